"""`python -m harness ui`, in a real browser.

HARNESS_SCREENSHOTS=docs/images renews the picture in the docs.
"""

import json
import os
import re
import socket
from itertools import takewhile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from browser import chromium
from pandas.testing import assert_frame_equal
from rich.console import Console
from sweep_support import (
    LOOPBACK,
    PATIENCE,
    all_ended,
    children,
    client_of,
    eventually,
    finish,
    free_port,
    mlflow_runs,
    running,
    sweep,
)
from tracking_support import save

import harness
from harness.cli.ui import serve
from harness.data.settings import DataSettings
from harness.data.sources import load_table
from harness.errors import InputError
from harness.report.figures.colours import method_colours
from harness.report.stats.methods import label_runs
from harness.runs.study import Study
from harness.tracking import Tracker, server
from harness.tracking.browser import presets_script
from harness.tracking.location import sqlite_uri
from harness.tracking.views import RUNS_VIEW, VIEW_PREFIX, state_of

SWEEP = ("optimizer=hs,adam", "model.hidden=[4],[8,8]", "seeds=3", "budget.evaluations=300")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A study whose folder was moved after its sweep, the links to it, and the server's process."""
    folder = tmp_path_factory.mktemp("ui")
    sweep(folder / "before", *SWEEP, "workers=1")
    output = (folder / "before").rename(folder / "after 100%")
    with running("harness", "ui", f"output={output}", f"port={free_port()}") as process:
        said = "".join(takewhile(lambda line: "Ctrl-C" not in line, process.stdout))
        links = dict(re.findall(r"(\w+):\n(http\S+)", said))
        assert links, said
        yield SimpleNamespace(study=Study(output, "default"), links=links, process=process)
        family = children(process)
        process.terminate()
        assert "Traceback" not in finish(process)
        eventually(lambda: all_ended(family))


@pytest.fixture(scope="module")
def page():
    """One tab for all tests, as MLflow's scripts take seconds to load."""
    with chromium() as browser:
        from playwright.sync_api import expect

        expect.set_options(timeout=PATIENCE * 1000)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(PATIENCE * 1000)
        outside = []
        foreign = re.compile(rf"^https?://(?!{re.escape(LOOPBACK)}:)")
        page.route(foreign, lambda route: (outside.append(route.request.url), route.abort()))
        yield page
        assert outside == []


def names_best_first(study):
    records = study.records()
    names = label_runs(records)
    return [names[each.run] for each in sorted(records, key=lambda each: -each.scores["test_nse"])]


def expect_the_runs(page, study):
    """The table lists the study's runs best first, with their methods, settings and scores."""
    from playwright.sync_api import expect

    for place, name in enumerate(names_best_first(study)[:10]):
        expect(page.locator(f'[row-index="{place}"]').get_by_role("link").first).to_have_text(name)
    for heading in ("method", "model.hidden", "test_nse", "test_rmse"):
        expect(
            page.get_by_role("columnheader").get_by_text(heading, exact=True)
        ).to_be_in_viewport()
    expect(page.get_by_role("link", name="Model registry")).to_be_visible()  # not among GenAI's


def photograph(page, name):
    if folder := os.environ.get("HARNESS_SCREENSHOTS"):
        page.wait_for_timeout(2000)
        page.screenshot(path=Path(folder, name))


@pytest.mark.slow
def test_the_server_is_one_local_process(served):
    sockets = [
        connection.laddr.ip
        for member in children(served.process)
        for connection in member.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert sockets == [LOOPBACK]


@pytest.mark.slow
def test_the_link_opens_on_the_runs_and_every_way_back_leads_there(served, page):
    page.goto(served.links["Runs"])
    expect_the_runs(page, served.study)
    photograph(page, "mlflow-runs.png")

    page.get_by_role("link", name=names_best_first(served.study)[0]).click()
    page.get_by_role("tab", name="Artifacts").wait_for()
    page.get_by_role("main").get_by_role("link", name="default", exact=True).first.click()
    expect_the_runs(page, served.study)

    for place in (0, 1):
        page.locator(f'[row-index="{place}"]').get_by_role("checkbox").first.check()
    page.get_by_role("button", name="Compare", exact=True).click()
    page.get_by_text("Comparing 2 Runs").first.wait_for()
    page.go_back()
    expect_the_runs(page, served.study)


@pytest.mark.slow
def test_the_charts_have_each_method_once_in_the_reports_colour_on_log_axes(served, page):
    page.goto(served.links["Runs"])
    page.get_by_role("button", name=re.compile("Runs, best first|Views")).click()
    page.get_by_text("Charts by method").click()
    plot = "[...document.querySelectorAll('.js-plotly-plot')].find(p => p.data?.[0]?.type %s 'bar')"
    page.wait_for_function(plot % "==")
    records = served.study.records()
    colours = method_colours(records)
    bars = page.evaluate(f"{plot % '=='}.data.flatMap(trace => trace.marker.color)")
    assert sorted(bars) == sorted(set(colours.values()))

    page.get_by_text("Loss against evaluations").scroll_into_view_if_needed()
    page.wait_for_function(f"{plot % '!='}?.data.some(trace => trace.y?.length)")
    axes, lines = page.evaluate(
        f"(p => [[p.layout.xaxis.type, p.layout.yaxis.type], "
        f"p.data.filter(t => t.y?.length).map(t => t.marker.color)])({plot % '!='})"
    )
    assert axes == ["log", "log"]
    solid = [colour for colour in lines if len(colour) == len("#rrggbb")]  # each has a faint twin
    assert sorted(solid) == sorted({colours[each.run] for each in records if each.curve})


@pytest.mark.slow
def test_links_inside_the_attached_report_lead_somewhere(served, page):
    from playwright.sync_api import expect

    page.goto(served.links["Report"])
    report = page.frame_locator("iframe.mlflow-html-iframe")
    link = report.locator('a[href^="#"]').last
    link.click()
    expect(report.locator(link.get_attribute("href"))).to_be_in_viewport()
    report.get_by_role("button", name="CSV").first.click()
    expect(report.locator("dialog textarea")).to_have_value(re.compile(",.*\n.*,"))


@pytest.mark.slow
def test_the_recommended_forecast_loads_and_registers_without_pickles(
    served, monkeypatch, tmp_path
):
    import mlflow

    study = served.study
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(study.output / "mlflow.db"))
    monkeypatch.setenv("MLFLOW_ALLOW_PICKLE_DESERIALIZATION", "false")
    (model,) = mlflow.search_logged_models(["1"], "tags.current = 'true'", output_format="list")
    files = Path(mlflow.artifacts.download_artifacts(model.model_uri, dst_path=tmp_path)).rglob("*")
    assert {file.suffix for file in files} <= {"", ".yaml", ".txt", ".json", ".npz", ".csv"}

    series = load_table(DataSettings(source="fulda")).parts[0].tail(400)
    expected = harness.load(study.folder).predict(series)
    mlflow.register_model(model.model_uri, "fulda")
    for uri in (f"runs:/{model.source_run_id}/forecast-fulda", "models:/fulda/1"):
        assert_frame_equal(mlflow.pyfunc.load_model(uri).predict(series), expected)


@pytest.mark.slow
def test_a_study_is_logged_to_a_server_and_ui_links_to_it(served, tmp_path, monkeypatch):
    address = served.links["Runs"].partition("/#")[0]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    save(study := Study(tmp_path, "remote"))
    console = Console(record=True)
    assert serve(study, None, console) == 0
    assert f"{address}/#/experiments/2/runs" in console.export_text()
    assert [len(found) for found in mlflow_runs(address, "remote")] == [1, 1]
    assert not (tmp_path / "mlflow.db").exists()


def test_ui_keeps_the_order_of_the_last_sweep_and_tells_of_a_repair(tmp_path):
    save(study := Study(tmp_path, "default"))
    with Tracker(study) as tracker:
        tracker.compare(study.catalogue(), "kge")
        assert tracker.finish() is None
    (tmp_path / "mlflow.db").unlink()
    with Tracker(study, note=(notes := []).append) as tracker:
        assert tracker.finish() is None
    assert "mlflow.db was missing" in notes[0]
    view = client_of(tmp_path).get_experiment("1").tags[VIEW_PREFIX + RUNS_VIEW]
    assert state_of(view)["orderByKey"] == "metrics.`test_kge`"


def test_a_name_cannot_end_the_presets_script():
    view = json.dumps({"state": json.dumps({"selectedColumns": ["</script>"]})})
    script = presets_script({"1": {VIEW_PREFIX + RUNS_VIEW: view}})
    assert "selectedColumns" in script and "<" not in script


def test_a_taken_port_is_replaced_only_if_it_is_the_default(monkeypatch):
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(server, "DEFAULT_PORT", port)
        with server.listen(None) as other:
            assert other.getsockname()[1] != port
        with pytest.raises(InputError, match=f"Port {port} is taken"):
            server.listen(port)


def test_a_study_without_runs_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="no runs"):
        serve(Study(tmp_path, "misspelt"), None, Console())
    assert not list(tmp_path.iterdir())
