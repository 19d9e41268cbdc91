"""What the figures draw, and that each is a valid chart that the renderer turns into a picture."""

import shutil
import struct
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import altair as alt
import numpy as np
import pandas as pd
import pytest
import vl_convert
from simulated import Basin, in_memory

from harness.report.figures import gallery
from harness.report.figures.charts import numbers
from harness.report.figures.colours import OBSERVED, Palette, method_colours
from harness.report.figures.forecasts import detail_for
from harness.report.figures.hydrograph import hydrograph_of, largest_peaks
from harness.report.figures.issued import draw_forecast
from harness.report.figures.series import draw_series
from harness.report.figures.timeline import OUTSIDE, Timeline, keep_extremes
from harness.report.findings import analyse

NASTY = "a\"b'c\\d</text> @x ${y}"
DAYS = np.datetime64("2000-01-01") + np.arange(100)


def figures_of(*basins):
    """The first figure of each name in the basins' report."""
    study, records = in_memory(*basins)
    findings = analyse(study, records, "nse")
    palette, found = Palette(records, findings.labels), {}
    for section in findings.sections:
        looks = palette.looks(gallery.labels_of(section.subject))
        for figure in gallery.draw(section.subject, looks, study.runs.predictions, detail_for(1)):
            found.setdefault(figure.name, figure)
    return found


def row_of(figure, kind, method, panel=0):
    rows = figure.panels[panel].rows
    return next(row for row in rows if (row["kind"], row.get("method")) == (kind, method))


@pytest.fixture(scope="module")
def everything():
    """A figure of every kind, with odd text wherever a user's can go."""
    basin = Basin(NASTY, 90, target=NASTY, unit="'")
    tuning = {"trials": 5, "evaluations": 5000, "seconds": 1.0, "chosen": ["optimizer.lr"]}
    tuning |= {"on": "validation", "default_loss": 0.3, "best_loss": 0.2}
    for fold in basin.folds(2):
        for hidden in ([8], [16]):
            fold.add(NASTY, 1, 2, settings={"model.hidden": hidden})
            fold.add("hs", 2, 2, settings={"model.hidden": hidden})
        parameters = {"parameters": {NASTY: 3.0, "x2": 0.5}, "at_bounds": ["x2"]}
        fold.add(
            "dds", 2, 2, model="gr4j", settings={"optimizer.lr": 1}, tuning=tuning, **parameters
        )
        fold.add_baselines()
    return figures_of(basin)


def test_every_figure_is_valid_vega_lite_and_draws_its_methods(everything):
    assert set(everything) == {
        *("convergence", "validation", "targets", "ranks", "skill", "spread", "heat_map", "folds"),
        *("tuning", "parameters", "hydrograph", "ensemble", "low_flow", "flow_duration", "scatter"),
    }
    for name, figure in everything.items():
        spec = figure.spec(NASTY)
        alt.VConcatChart.validate(spec | {"datasets": {}})
        # A fault in an expression raises nothing: it leaves the picture empty.
        svg = ElementTree.fromstring(vl_convert.vegalite_to_svg(spec))
        texts = "".join(svg.itertext())
        assert NASTY in texts and float(svg.get("width")) > 400, name
        assert [label for label in figure.shown or figure.looks if label not in texts] == [], name


def test_a_pdf_has_no_type_3_font(everything, tmp_path):
    if not shutil.which("pdffonts"):
        pytest.skip("needs pdffonts, of poppler-utils")
    path = everything["spread"].save(tmp_path / "spread.pdf", "도림천 \x01\\b")
    fonts = subprocess.check_output(["pdffonts", path], text=True)
    assert "TrueType" in fonts and "Type 3" not in fonts


def test_ten_methods_share_each_figure_and_differ_in_look():
    basin = Basin(n_test=60)
    for place, optimizer in enumerate(("hs", "rcga", "dds", "adam", "sgd")):
        for hidden in ([32], [10] * 5):
            basin.add(optimizer, 1 + place, 2, settings={"model.hidden": hidden})
    figures = figures_of(basin.add_baselines())
    assert {"hs", "adam"} <= set(figures["convergence"].shown)
    looks = {label: look for label, look in figures["hydrograph"].looks.items() if label != OUTSIDE}
    assert len({look.colour for look in looks.values()}) == len(looks) == 13
    assert set(method_colours(basin.records).values()) | {OBSERVED.colour} == {
        look.colour for look in looks.values()
    }


def test_colours_do_not_follow_the_scores():
    def colours(*errors):
        basin = Basin(n_test=20).add("hs", errors[0], 1).add("adam", errors[1], 1)
        return [method_colours(basin.records)[run.run] for run in basin.records]

    assert colours(1, 5) == colours(5, 1)


def test_the_figures_hold_the_runs_values():
    basin = Basin(n_test=200).add("hs", seeds=3).add("adam", 1, seeds=3).add_baselines()
    figures, runs = figures_of(basin), basin.records[3:6]
    scores = sorted(run.scores["test_nse"] for run in runs)
    assert sorted(row_of(figures["spread"], "dots", "adam")["value"]) == pytest.approx(scores, 1e-4)
    final = np.median([run.curve["train_loss"][-1] for run in runs])
    assert row_of(figures["convergence"], "line", "adam")["loss"][-1] == pytest.approx(final, 1e-3)
    duration = row_of(figures["flow_duration"], "line", "observed")
    exceeded = [100 * np.mean(basin.observed > level) for level in duration["value"]]
    assert exceeded == pytest.approx(duration["exceeded"], abs=1)


def test_a_peak_panel_has_room_for_a_forecast_far_above_the_observation():
    basin = Basin(n_test=100)
    basin.add_run("svr", "", None, 5 * basin.observed)
    peak = next(p for p in figures_of(basin)["hydrograph"].panels if "Peak 1" in p.title)
    assert max(peak.rows[-1]["value"]) == pytest.approx(5 * basin.observed.max(), 1e-3)
    assert "domain" not in str(peak.chart["layer"][0]["encoding"]["y"]["scale"])


def test_an_optimizer_that_blows_up_does_not_flatten_the_others():
    wild = {"evaluations": [0, 1, 10], "seconds": [0, 1, 2], "train_loss": [1e30] * 3}
    basin = Basin(n_test=20).add("hs", seeds=1).add("sgd", seeds=1, curve=wild, selected=0)
    figure = figures_of(basin)["convergence"]
    assert set(row_of(figure, "line", "sgd")["loss"]) == {None}
    assert "Above the scale: sgd." in figure.caption


def test_methods_with_different_samples_are_joined_on_time_and_marked():
    whole = pd.DataFrame({"time": DAYS[:3], "observed": [1.0, 2, 3], "predicted": [4.0, 5, 6]})
    tables = {"late": whole[1:].assign(outside=[False, True]), "whole": whole}
    flows = hydrograph_of(tables, dict.fromkeys(tables, OBSERVED), Basin().facts)
    np.testing.assert_array_equal(
        list(flows.series.values()), [[1, 2, 3], [np.nan, 5, 6], [4, 5, 6]]
    )
    assert (flows.rows[-1]["method"], flows.rows[-1]["tick"]) == (OUTSIDE, [2])


def test_a_long_record_keeps_its_peaks():
    flow = np.random.default_rng(0).random(700_001)
    flow[[5, 350_000, 700_000]] = 7, 9, 8
    rows = keep_extremes(flow, 2400)
    assert len(rows) <= 2402
    assert {5, 350_000, 700_000} <= set(rows)
    time = np.datetime64("2000-01-01", "s") + 900 * np.arange(len(flow))
    assert [flow[rows].max() for rows in largest_peaks(time, flow, 900)] == [9, 8, 7]


def test_no_line_crosses_a_gap_and_single_storms_go_end_to_end():
    timeline = Timeline(DAYS[[0, 1, 2, 3, 60, 61, 62]], may_pack=True)
    line = timeline.line("flow", OBSERVED, np.arange(7.0))
    assert line["value"] == [0, 1, 2, 3, None, 4, 5, 6]
    assert line["x"] == [0, 1, 2, 3, 3, 4, 5, 6]
    assert timeline.params == {"tick_values": [0, 4], "tick_texts": ["2000-01-01", "2000-03-01"]}


def test_rounding_keeps_a_stage_that_varies_in_its_last_digits():
    assert numbers([1234.567, 1234.512, np.inf]) == [1234.567, 1234.512, None]
    assert numbers([0.123456, 1234.56, -1e308]) == [0.1235, 1235, -1e308]


def size_of(png):
    return struct.unpack(">II", png.read_bytes()[16:24])


@pytest.mark.parametrize("is_observed", [True, False])
def test_the_forecast_hydrograph(tmp_path, is_observed):
    days, flow = pd.DatetimeIndex(DAYS), np.linspace(5, 30, 100)
    table = {"issued": days, "lead": 1, "time": days + pd.Timedelta(days=1), "predicted": flow}
    forecasts = pd.DataFrame(table | {"low": flow - 1, "high": flow + 1, "outside": flow > 29})
    observed = pd.Series(flow if is_observed else np.nan, days)
    draw_forecast(forecasts, observed, replace(Basin().facts, target=NASTY), tmp_path / "f.png")
    assert min(size_of(tmp_path / "f.png")) > 700


def test_a_files_columns_get_a_panel_each(tmp_path):
    column = pd.Series(np.arange(100.0), pd.DatetimeIndex(DAYS))
    columns = {NASTY: column, "empty": column * np.nan, "one": column[:1]}
    draw_series(tmp_path / "all.png", NASTY, columns, {"test": DAYS[[80, 99]]}, {NASTY: [DAYS[5]]})
    draw_series(tmp_path / "one.png", NASTY, {"flow": column})
    assert size_of(tmp_path / "all.png")[1] > 2 * size_of(tmp_path / "one.png")[1] > 500
