"""The report's files: what is written, when, and what is taken away."""

import html
import math
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from simulated import Basin, store

from harness.errors import InputError
from harness.execution.child import ChildDiedError
from harness.records import EarlierRuns
from harness.report import build
from harness.report.figures import export
from harness.report.figures.single import draw_run
from harness.report.page import write_report


@pytest.fixture
def rendered(monkeypatch):
    """Replaces the renderer, which has tests of its own, and lists the titles that it is given."""
    titles = []

    def render(spec, suffixes):
        titles.append(" ".join(spec["title"]["text"]))
        return [b"picture"] * len(suffixes)

    monkeypatch.setattr("harness.report.figures.charts.render", render)
    return titles


def stems(study, suffix=".pdf"):
    return {path.stem for path in (study.folder / "figures").glob(f"*{suffix}")}


def two_optimizers(name="river"):
    return Basin(name, 40).add("hs", seeds=2).add("adam", 1, seeds=2).add_baselines()


def test_one_task_has_its_figures_under_plain_names(tmp_path, rendered):
    study, records = store(tmp_path, two_optimizers())
    report = write_report(study, records)
    training = {"convergence", "targets", "validation"}
    forecasts = {"spread", "hydrograph", "ensemble", "low_flow", "flow_duration", "scatter"}
    assert stems(study) == stems(study, ".png") == training | forecasts
    page = report.path.read_text(encoding="utf-8")
    markup = re.sub(r"<script.*?</script>", "", page, flags=re.DOTALL)
    assert report.verdict[0] in html.unescape(re.sub(r"<.*?>", "", markup))
    targets = re.findall(r'(?:href|src)="([^"]*)"', markup)
    assert all(to == "data:," or f'id="{to.removeprefix("#")}"' in markup for to in targets)


def test_every_task_is_on_the_page_and_files_are_written_on_request(tmp_path, rendered):
    study, records = store(tmp_path, *(two_optimizers(f"../r{n}") for n in range(8)))

    def hydrographs():
        return sum(stem.endswith("hydrograph") for stem in stems(study))

    page = write_report(study, records).path.read_text(encoding="utf-8")
    assert all(f"<h3>../r{n}" in page for n in range(8))
    assert hydrographs() == 6
    rendered.clear()
    write_report(study, records, all_figures=True)
    assert hydrographs() == 8
    assert {title[:5] for title in rendered} == {"../r6", "../r7"}  # the others are kept


def test_a_repeat_loads_no_heavy_library(tmp_path, rendered):
    study, records = store(tmp_path, two_optimizers())
    report = write_report(study, records)
    code = (
        "import sys, pathlib; from harness.runs.study import Study; "
        "from harness.report.page import write_report; "
        "from harness.report.figures.colours import method_colours; "
        "study = Study(pathlib.Path(sys.argv[1]), 'simulated'); "
        "records = list(study.runs.records()); method_colours(records); "
        "print(len(write_report(study, records).verdict), "
        "{'altair', 'scipy', 'jinja2', 'pandas', 'vl_convert'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, study.output], text=True)
    assert output.split() == [str(len(report.verdict)), "set()"]


def test_a_change_rebuilds_and_removes_only_our_stale_files(tmp_path, rendered):
    study, records = store(tmp_path, two_optimizers(), two_optimizers("b"))
    write_report(study, records)
    (study.folder / "figures" / "mine.pdf").touch()
    baselines = [run for run in records if run.is_baseline and run.data == "b"]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: write_report(study, baselines, "mae"), range(2))
    assert first == second
    assert "MAE" in " ".join(first.verdict)
    assert {"hydrograph", "mine"} <= stems(study)
    assert not any("convergence" in stem or "river" in stem for stem in stems(study))


def test_a_report_that_cannot_be_renewed_does_not_stay(tmp_path, rendered):
    study, records = store(tmp_path, two_optimizers())
    write_report(study, records[1:])
    for run in records:
        (study.runs.folder / run.run / "predictions.csv").write_text("time,obs")
    with pytest.raises(InputError, match=r"predictions\.csv"):
        write_report(study, records)
    assert not study.report_path.exists()
    assert not [*(study.folder / "figures").iterdir(), *(study.folder / "tables").iterdir()]


def test_an_interrupted_report_leaves_no_half(tmp_path, rendered, monkeypatch):
    study, records = store(tmp_path, two_optimizers())

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(build, "write_page", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_report(study, records)
    assert not study.report_path.exists() and not stems(study)


def test_bad_input_leaves_the_report_in_place(tmp_path, rendered):
    study, records = store(tmp_path, two_optimizers())
    write_report(study, records)
    with pytest.raises(InputError, match="did you mean 'kge'"):
        write_report(study, records, "kgee")
    with pytest.raises(InputError, match="no runs"):
        write_report(study, [])
    assert study.report_path.exists() and "hydrograph" in stems(study)


def test_earlier_runs_have_a_section_of_their_own(tmp_path, rendered):
    old = Basin("old", 40).add("rcga", seeds=2).add("dds", seeds=2)
    study, records = store(tmp_path, two_optimizers(), old)
    current = [run for run in records if run.data != "old"]
    assert "Earlier runs" not in write_report(study, current).path.read_text(encoding="utf-8")
    earlier = EarlierRuns(old.records, "an earlier version of old", ["python -m harness again"])
    page = write_report(study, current, earlier=[earlier]).path.read_text(encoding="utf-8")
    before, after = page.split("<h2>Earlier runs</h2>")
    assert "rcga" in after and "an earlier version of old" in after
    assert "4 runs on" in after and "<pre>python -m harness again</pre>" in after
    assert "rcga" not in before


def test_the_script_is_kept_and_a_cache_that_cannot_be_written_is_no_fault(tmp_path, monkeypatch):
    maker = Mock(**{"call.return_value": "script"})
    monkeypatch.setattr(export, "Child", lambda *_, background: maker)
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda _: tmp_path / "cache")
    (tmp_path / "cache").touch()  # a file where the folder should be
    assert export.script_bundle() == "script"
    (tmp_path / "cache").unlink()
    export.script_bundle()
    maker.reset_mock()
    assert export.script_bundle() == "script" and not maker.call.called


def test_without_a_renderer_the_page_is_written_and_no_old_picture_stays(
    tmp_path, monkeypatch, caplog
):
    renderer = Mock(**{"call.return_value": [b"png", b"pdf"]})
    monkeypatch.setattr(export, "_renderer", lambda: renderer)
    study, records = store(tmp_path, two_optimizers())
    write_report(study, records)
    assert "spread" in stems(study)
    renderer.call.side_effect = ChildDiedError(-5, "")  # as under ulimit -v
    export._warn_once.cache_clear()
    assert write_report(study, records[1:]).path.exists()
    assert "spread" not in stems(study)
    assert caplog.text.count("ulimit -v") == 1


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
    "make",
    [
        lambda: Basin(n_test=1).add("hs", seeds=1),
        lambda: Basin(n_test=20).add("hs", seeds=1, n_validation=0),
        lambda: Basin().add("hs", seeds=2, status="failed"),
        lambda: Basin(n_test=20).add("hs", seeds=2, stop="seconds"),
        lambda: undefined(Basin(n_test=20).add("hs", seeds=2).add_baselines()),
        exploded,
    ],
)
def test_odd_studies(tmp_path, rendered, make):
    study, records = store(tmp_path, make())
    assert write_report(study, records).verdict
    drawn = [path.name for path in draw_run(study, records[0])]
    assert drawn == ([] if records[0].status == "failed" else ["hydrograph.png", "convergence.png"])
