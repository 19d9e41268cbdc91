"""The report as people meet it: on a screen, on a phone, on paper, by mail and inside MLflow."""

import shutil
import subprocess
from unittest.mock import patch

import pytest
from browser import chromium
from simulated import Basin, store

from harness.report.page import write_report

pytestmark = pytest.mark.slow
NASTY = "</script><img src=x onerror=alert(1)> \"a'\\ @x ${y}"
HYDROGRAPH = "figure[data-chart=hydrograph]"


def report_of(folder, *basins):
    """The page alone in a folder, as after mailing it."""
    study, records = store(folder / "outputs", *basins)
    with patch("harness.report.build.save_chart"):
        return shutil.move(write_report(study, records).path, folder / "report.html")


@pytest.fixture(scope="module")
def basin():
    basin = Basin(NASTY, 200, target=NASTY)
    for optimizer, error in (("hs", 3), ("adam", 1), (NASTY, 2)):
        basin.add(optimizer, error, seeds=5, command=[f"data.target={NASTY}"])
    return basin.add_baselines()


@pytest.fixture(scope="module")
def report(tmp_path_factory, basin):
    return report_of(tmp_path_factory.mktemp("page"), basin)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page logs anything, raises, or asks for another file."""
    context, complaints = browser.new_context(), []

    def open_page(path, width=1280, height=720):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": height})
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri())
        page.on("request", lambda ask: ask.url[:5] in ("data:", "blob:") or complaints.append(ask))
        return page

    yield open_page
    context.close()
    assert complaints == []


def drawn(page, selector):
    figure = page.locator(selector).first
    figure.scroll_into_view_if_needed()
    figure.and_(page.locator("[data-drawn]")).wait_for()
    figure.scroll_into_view_if_needed()
    return figure


def every_figure(page):
    return [drawn(page, f"figure >> nth={n}") for n in range(page.locator("figure").count())]


def leaderboard(page):
    return page.locator("table", has=page.get_by_role("button", name="Test NSE")).first


def test_the_first_screen_has_the_answer_and_a_picture(visit, report):
    page = visit(report)
    page.wait_for_selector("header figure[data-drawn] .mark-line")
    panels = page.locator("header .panels").bounding_box()
    assert panels["y"] + panels["height"] <= 720
    assert "adam" in page.locator(".answer p").first.inner_text()
    assert "predict" in page.locator(".answer pre").inner_text()
    assert page.locator(f"{HYDROGRAPH}[data-drawn]").count() == 0  # not before it is needed


def test_every_figure_is_drawn_and_users_text_stays_text(visit, report):
    page = visit(report)
    for figure in every_figure(page):
        assert figure.locator(".role-mark > *").count() > 0
    assert page.locator("img").count() == 0
    assert NASTY in page.locator(f"{HYDROGRAPH} .choice").inner_text()
    assert NASTY[:30] in page.locator(f"{HYDROGRAPH} .panels").text_content()
    assert NASTY in leaderboard(page).inner_text()


def test_a_table_sorts_by_value_with_empty_cells_last(visit, report):
    page = visit(report)
    table = leaderboard(page)

    def column(heading):
        place = table.locator("th").all_text_contents().index(heading)
        cells = table.locator(f"td:nth-child({place + 1})").all()
        return [float(value) if (value := c.get_attribute("data-value")) else None for c in cells]

    heading = next(
        text
        for text in table.locator("th").all_text_contents()
        if None in column(text) and any(column(text))
    )
    values = sorted(value for value in column(heading) if value is not None)
    empty = [None] * (len(column(heading)) - len(values))
    for expected in (values[::-1], values):
        table.get_by_role("button", name=heading).first.click()
        assert column(heading) == expected + empty


def test_hover_zoom_and_choice(visit, report, basin):
    page = visit(report)
    figure = drawn(page, HYDROGRAPH)
    panel = figure.locator(".panel").nth(1)
    panel.scroll_into_view_if_needed()
    observed = panel.locator(".mark-line path[stroke='#000000']").bounding_box()
    peak = basin.observed.argmax()
    x = observed["x"] + observed["width"] * peak / (len(basin.observed) - 1)
    page.mouse.move(x, observed["y"])
    tip = page.locator("#tip").inner_text()
    assert str(basin.task.test.time[peak]) in tip and f"{basin.observed[peak]:.4g}" in tip
    assert "adam" in tip

    def dates():
        return set(panel.locator(".role-axis-label").first.locator("text").all_text_contents())

    whole, middle = dates(), observed["y"] + observed["height"] / 2
    page.mouse.move(observed["x"] + 100, middle)
    page.mouse.down()
    page.mouse.move(observed["x"] + 200, middle, steps=2)
    page.mouse.up()
    assert dates() != whole
    figure.get_by_role("button", name="Reset zoom").click()
    assert dates() == whole

    lines = panel.locator(".mark-line path")
    before = lines.count()
    figure.get_by_role("button", name="persistence", exact=True).click()
    assert lines.count() == before + 1
    figure.get_by_role("button", name="None").click()
    assert lines.count() == 0


def test_sent_alone_it_hands_over_its_tables_and_figures(visit, report):
    page = visit(report)
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").first.click()
    name = download.value.suggested_filename
    kept = report.parent / "outputs" / "simulated" / "tables" / name
    assert download.value.path().read_bytes() == kept.read_bytes()
    with page.expect_download() as download:
        drawn(page, "header figure").get_by_role("button", name="PNG").click()
    assert download.value.path().read_bytes().startswith(b"\x89PNG")


def test_in_a_sandboxed_frame_links_scroll_and_files_are_shown(visit, report):
    host = report.with_name("host.html")
    host.write_text("<iframe sandbox=allow-scripts width=800 height=600></iframe>")
    page = visit(host)
    page.evaluate(  # as MLflow shows an artifact
        "html => document.querySelector('iframe').src = "
        "URL.createObjectURL(new Blob([html], {type: 'text/html'}))",
        report.read_text(encoding="utf-8"),
    )
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Which forecasts better?").click()
    assert (
        0 < frame.get_by_role("heading", name="Which forecasts better?").bounding_box()["y"] < 150
    )
    frame.get_by_role("button", name="LaTeX").first.click()
    assert r"\begin{tabular}" in frame.locator("dialog textarea").input_value()


def test_on_a_phone_text_is_legible_and_names_stay_in_view(visit, report):
    page = visit(report, 375, 700)
    for figure in every_figure(page):
        heights = figure.locator("svg text").evaluate_all(
            "texts => texts.filter(t => t.textContent).map(t => t.getScreenCTM())"
            ".map(m => Math.hypot(m.a, m.b))"
        )
        assert min(heights) > 0.95  # drawn at this width, not shrunk to it
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    table = leaderboard(page)
    assert table.evaluate(
        "table => (table.parentNode.scrollLeft = 300, table.parentNode.scrollLeft)"
    )
    assert 0 <= table.locator("td").first.bounding_box()["x"] < 20


def test_on_a4_no_column_test_or_figure_is_lost(visit, report, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext, of poppler-utils")
    page = visit(report)
    page.pdf(path=tmp_path / "page.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "page.pdf", "-"], text=True)
    printed = "".join(text.split())
    cells = page.locator("th, td").all_text_contents()
    assert [cell for cell in cells if "".join(cell.split()) not in printed] == []
    for axis_title in ("targets reached (%)", "share of time exceeded (%)", "Peak 1"):
        assert "".join(axis_title.split()) in printed
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 1000})  # or the browser would shrink the page
    assert page.evaluate("document.documentElement.scrollWidth") == 703


def test_a_folded_task_opens_with_its_figures(visit, tmp_path):
    basins = [Basin(f"river {n}", 40).add("hs", seeds=2).add_baselines() for n in range(1, 12)]
    page = visit(report_of(tmp_path, *basins))
    options = page.locator("optgroup[label='Which forecasts better?'] option")
    titles = [text for text in options.all_text_contents() if text.startswith("river")]
    assert [title.split(",")[0] for title in titles] == [f"river {n}" for n in range(1, 12)]
    last = options.last.get_attribute("value")
    assert page.locator(f"#{last} table").count() == 0
    page.get_by_label("Go to a section").select_option(last)
    assert drawn(page, f"#{last} {HYDROGRAPH}").locator(".mark-line").count() > 0
