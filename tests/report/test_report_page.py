import html
import math
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from simulated import Basin, store

from harness.errors import InputError
from harness.report.figures import style
from harness.report.figures.canvas import Canvas
from harness.report.figures.hydrograph import (
    Forecast,
    draw_hydrograph,
    keep_extremes,
    largest_peaks,
)
from harness.report.figures.progress import cost_to_reach
from harness.report.figures.single import draw_run
from harness.report.page import write_report
from harness.report.stats.comparisons import compare
from harness.report.stats.criterion import Criterion
from harness.report.text.papers import paper_tables

NASTY = "=1+1 <script> a_b%$ $x^$ |"


@pytest.fixture(scope="module")
def nasty(tmp_path_factory):
    basin = Basin(NASTY, 60, target=NASTY, rain=NASTY, inputs=[NASTY], synthetic=True)
    for optimizer in ("hs", "adam"):
        for hidden in ([8], [16]):
            settings = {"model.hidden": hidden}
            command = [f"data.target={NASTY}"]
            basin.add(optimizer, seeds=2, model=NASTY, settings=settings, command=command)
    study, records = store(tmp_path_factory.mktemp("nasty"), basin.add_baselines())
    return study, records, write_report(study, records)


def test_the_page_has_everything_and_needs_no_network(nasty):
    study, _, report = nasty
    page = report.path.read_text(encoding="utf-8")
    names = ["convergence", "heat_map", "hydrograph", "scatter", "spread", "targets"]
    assert sorted(path.stem for path in (study.folder / "figures").glob("*.pdf")) == names
    assert re.findall(r'src="([^,]*)', page) == ["data:image/png;base64"] * len(names)
    assert all((study.folder / link).exists() for link in re.findall(r'<a href="([^#"]+)', page))
    assert all(sentence in html.unescape(page) for sentence in report.verdict)
    assert f"python -m harness 'data.target={NASTY}'" in html.unescape(page)


def test_users_text_stays_text(nasty):
    study, _, report = nasty
    assert "<script" not in report.path.read_text(encoding="utf-8")
    tables = study.folder / "tables"
    board = pd.read_csv(tables / "leaderboard.csv")
    assert board["Method"].str.startswith(f"'{NASTY}").sum() == 4
    latex = r"=1+1 \textless{}script\textgreater{} a\_b\%\$ \$x\textasciicircum{}\$ \textbar{}"
    assert latex in (tables / "leaderboard.tex").read_text(encoding="utf-8")
    markdown = r"=1+1 &lt;script&gt; a\_b%\$ \$x^\$ \|"
    assert markdown in (tables / "leaderboard.md").read_text(encoding="utf-8")
    assert all("synthetic" in path.read_text(encoding="utf-8") for path in tables.iterdir())


def test_the_leaderboard_holds_medians_and_quartiles(nasty):
    study, records, _ = nasty
    board = pd.read_csv(study.folder / "tables" / "leaderboard.csv").set_index("Method")
    expected = np.quantile([record.scores["test_nse"] for record in records[:2]], [0.5, 0.25, 0.75])
    row = board.loc[f"'{NASTY}[8] + hs", ["Test NSE", "Lower quartile", "Upper quartile"]]
    assert row.tolist() == pytest.approx(expected)


def test_a_repeat_imports_neither_matplotlib_nor_scipy(nasty):
    study, _, report = nasty
    code = (
        "import sys, pathlib; from harness.runs.study import Study; "
        "from harness.report.page import write_report; "
        "study = Study(pathlib.Path(sys.argv[1]), 'simulated'); "
        "print(len(write_report(study, list(study.runs.records())).verdict), "
        "{'matplotlib', 'scipy', 'jinja2'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, study.output], text=True)
    assert output.split() == [str(len(report.verdict)), "set()"]


def test_a_change_rebuilds_and_removes_only_our_stale_files(tmp_path):
    study, records = store(
        tmp_path, Basin(n_test=20).add_baselines(), Basin("b", 20).add_baselines()
    )
    write_report(study, records)
    (study.folder / "figures" / "mine.png").touch()
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: write_report(study, records[:2], "mae"), range(2))
    assert first == second
    assert "only baselines. In test MAE" in first.verdict[0]
    stems = {path.stem for path in (study.folder / "figures").iterdir()}
    assert stems == {"hydrograph", "scatter", "mine"}


def undefined(basin):
    basin.results = [
        replace(r, record=replace(r.record, scores=dict.fromkeys(r.record.scores, math.nan)))
        for r in basin.results
    ]
    return basin


def exploded():
    basin = Basin(n_test=40)
    curve = {"evaluations": [0, 1], "seconds": [0, 0], "train_loss": [1e30, math.nan]}
    curve["validation_loss"] = [math.inf, math.nan]
    changes = {"status": "diverged", "curve": curve, "selected": 1}
    basin.add_run("mlp", "sgd", 0, np.full(40, np.inf), changes=changes)
    return basin


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Basin(n_test=1).add("hs", seeds=1), "undefined"),
        (lambda: Basin(n_test=20).add("hs", seeds=1, n_validation=0), "mlp + hs has a test NSE"),
        (lambda: Basin().add("hs", seeds=2, status="failed"), "no method gave a usable forecast"),
        (lambda: Basin(n_test=20).add("hs", seeds=2, stop="seconds"), "every run was cut short"),
        (lambda: undefined(Basin(n_test=20).add("hs", seeds=2).add_baselines()), "undefined"),
        (exploded, "no method gave a usable forecast"),
    ],
)
def test_odd_studies(tmp_path, make, words):
    study, records = store(tmp_path, make())
    assert words in write_report(study, records).verdict[0]
    drawn = [path.name for path in draw_run(study, records[0])]
    assert drawn == ([] if records[0].status == "failed" else ["hydrograph.png", "convergence.png"])


def test_several_tasks_get_a_rank_diagram_and_safe_file_names(tmp_path):
    basins = [Basin(name, 20).add("hs", seeds=1, status="failed") for name in ("../a", "b")]
    study, records = store(
        tmp_path, *(basin.add("de", seeds=1, status="failed") for basin in basins)
    )
    assert "no method" in write_report(study, records).verdict[0]
    assert (study.folder / "figures" / "across-ranks.png").exists()
    assert (study.folder / "tables" / "1-a-leaderboard.csv").exists()


def test_bad_input(nasty):
    study, records, _ = nasty
    with pytest.raises(InputError, match="did you mean 'kge'"):
        write_report(study, records, "kgee")
    with pytest.raises(InputError, match="no runs"):
        write_report(study, [])


def test_figures_show_text_as_typed_and_leave_matplotlib_as_it_was(tmp_path):
    before = dict(matplotlib.rcParams.items())
    with style.styled(), matplotlib.rc_context({"svg.fonttype": "none"}):
        Canvas(NASTY, 6, 1).figure.savefig(tmp_path / "title.svg")
    assert NASTY in ElementTree.parse(tmp_path / "title.svg").getroot().itertext()
    assert dict(matplotlib.rcParams.items()) == before


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("installed", [True, False])
def test_korean_is_drawn_or_one_line_names_the_font(tmp_path, monkeypatch, caplog, installed):
    if not installed:
        monkeypatch.setattr(style, "_fallback_families", list)
    elif not style._fallback_families():
        pytest.skip("no Korean font is installed")
    style._advise_on_fonts.cache_clear()
    with style.styled():
        Canvas("도림천 유량", 6, 1).save(tmp_path / "korean.png")
    assert caplog.text.count("fonts-noto-cjk") == (not installed)


def test_a_long_record_keeps_its_peaks():
    flow = np.random.default_rng(0).random(700_001)
    flow[[5, 350_000, 700_000]] = 7, 9, 8
    rows = keep_extremes(flow)
    assert len(rows) <= 2400
    assert {5, 350_000, 700_000} <= set(rows)
    time = np.datetime64("2000-01-01", "s") + 900 * np.arange(len(flow))
    assert [flow[rows].max() for rows in largest_peaks(time, flow)] == [9, 8, 7]


def test_no_line_crosses_a_gap():
    time = np.datetime64("2000-01-01", "s") + 86400 * np.array([0, 1, 2, 3, 6, 7, 8])
    table = pd.DataFrame({"time": time, "observed": np.arange(7.0)})
    (run,) = Basin().add("hs", seeds=1).records
    canvas = draw_hydrograph(
        "", run, table, [Forecast("f", np.ones(7), {"color": "r"})], zoom=False
    )
    drawn = canvas.figure.axes[0].lines[0].get_ydata()
    np.testing.assert_array_equal(drawn, [0, 1, 2, 3, np.nan, 4, 5, 6])


def test_cost_to_reach():
    curve = {"evaluations": [0, 10, 100], "train_loss": [1, 0.04, 0.01]}
    (run,) = Basin().add("hs", seeds=1, curve=curve).records
    assert [cost_to_reach(run, "train", rmse, 10) for rmse in (3, 1.5, 0.5)] == [10, 100, math.inf]
    assert cost_to_reach(replace(run, status="diverged"), "train", 3, 10) == math.inf


def tables_of(basin):
    (comparison,) = compare(basin.records, Criterion("nse"))
    return {table.name: table for table in paper_tables(comparison)}


def test_karst_tables():
    basin = Basin(inputs=list("abcdefghi"))
    for model in ("mlp", "lstm"):
        for hidden in (32, 256):
            settings = {"model.hidden": [hidden], "budget.gradient_cost": 1}
            basin.add("adam", seeds=1, model=model, settings=settings, experiment="karst")
    for kernel in ("rbf", "linear"):
        basin.add("", seeds=[None], model="svr", settings={"model.kernel": kernel})
    mlp, lstm, svr = tables_of(basin).values()
    assert [row["Structure"] for row in lstm.rows] == ["10-256-1", "10-32-1"]
    assert [row["Structure"] for row in svr.rows] == ["Linear", "RBF"]
    assert mlp.rows[1]["Testing RMSE"] == basin.records[0].scores["test_rmse_scaled"]
    assert "unequal cost" in mlp.caption


def test_harmony_search_tables():
    basin = Basin().add("hs_paper", 9, 3, experiment="mlphs", status="constant").add("sgd", 2, 3)
    table = tables_of(basin)["mlphs_table_2"]
    assert list(table.columns) == ["Optimizer", "SGD", "HS (as published)"]
    for row, metric in zip(table.rows, ("rmse", "mae", "variance_ratio"), strict=True):
        scores = [record.scores[f"test_{metric}"] for record in basin.records[:3]]
        assert row["HS (as published)"] == np.median(scores)
    assert "HS (as published): 3 constant" in table.note


def test_timing_tables():
    basin = Basin()
    for hidden in ([1], [3], [3, 3]):
        for seed, seconds in enumerate((1e-4, 2e-4, 9e-4)):
            changes = {"experiment": "timing", "train_seconds": seconds * sum(hidden)}
            basin.add("adam", seeds=[seed], settings={"model.hidden": hidden}, **changes)
    nodes, layers = tables_of(basin).values()
    assert nodes.cells == [["Adam", "0.4000", "1.200"]]
    assert layers.cells == [["Adam", "1.200", "2.400"]]
