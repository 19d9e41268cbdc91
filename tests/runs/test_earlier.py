"""Runs on an earlier version of the series or the code are set apart, and never lost."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated import Basin
from sweep_support import SMALL, TROUBLEMAKERS, run_here

from harness.data.sketch import sketch_of
from harness.runs import identity
from harness.runs.study import Study

pytestmark = pytest.mark.filterwarnings("ignore:.*in earlier.csv")


def earlier(output):
    return pd.read_csv(output / "default" / "earlier.csv")


def test_an_appended_month_sets_the_sweep_apart_until_it_is_repeated(harness_command, river):
    sweep = ("data.path=flow.csv", *SMALL, "optimizer=hs,dds", "seeds=2", "workers=1")
    river[:270].to_csv("flow.csv")
    assert harness_command(*sweep)[0] == 0
    first = pd.read_csv("outputs/default/results.csv")

    river.to_csv("flow.csv")
    status, text = harness_command("data.path=flow.csv", *SMALL, "optimizer=hs")
    (line,) = (line for line in text.splitlines() if "earlier.csv" in line)
    assert status == 0 and line.startswith("6 runs") and "an earlier version of flow" in line
    assert "optimizer=hs,dds seeds=2" in line
    assert set(pd.read_csv("outputs/default/earlier.csv").run) == set(first.run)
    current = pd.read_csv("outputs/default/results.csv")
    assert len(current) == 3 and set(current.run).isdisjoint(first.run)
    with open("outputs/default/report.html", encoding="utf-8") as report:  # noqa: PTH123
        assert "an earlier version of flow" in report.read()


def test_a_corrected_input_is_a_new_version_and_going_back_restores_the_runs(tmp_path, river):
    corrected = river.copy()
    corrected.iloc[10, 1] += 5
    first = run_here(tmp_path, "model=linear", "data.lead=1,2", frame=river)
    assert len(run_here(tmp_path, "model=linear", frame=corrected)) == 2
    assert set(earlier(tmp_path).run) == set(first.run)
    assert run_here(tmp_path, "model=linear", frame=river).equals(first)


def test_another_series_under_the_same_name_retires_nothing(tmp_path, river):
    run_here(tmp_path, "model=linear", frame=river)
    table = run_here(tmp_path, "model=linear", frame=river * 2 + 1)
    assert list(table.data) == ["frame", "frame", "frame #2", "frame #2"]
    assert not (tmp_path / "default" / "earlier.csv").exists()


def test_two_versions_in_one_command_are_both_current(tmp_path, river):
    for folder, rows in (("a", 250), ("b", 300)):
        (tmp_path / folder).mkdir()
        river[:rows].to_csv(tmp_path / folder / "flow.csv")
    assert len(run_here(tmp_path, "model=linear", f"data.path={tmp_path}/[ab]/flow.csv")) == 4


def test_runs_of_two_cores_never_meet(tmp_path, river, monkeypatch):
    run_here(tmp_path, *SMALL, "optimizer=dds", frame=river)
    monkeypatch.setattr(identity, "_core_digest", lambda bundled: "another core")
    table = run_here(tmp_path, *SMALL, "optimizer=hs", frame=river)
    assert "dds" not in set(table.optimizer) and "dds" in set(earlier(tmp_path).optimizer)
    (group,) = Study(tmp_path, "default").catalogue().earlier
    assert (len(group.records), group.reason) == (3, "an earlier version of the harness")


@pytest.mark.slow
def test_an_edited_plugin_moves_only_its_own_runs(tmp_path, river):
    plugin = tmp_path / "walk.py"
    for step in ("0.02", "0.02  # a comment", "0.05"):
        assert not (tmp_path / "default" / "earlier.csv").exists()
        plugin.write_text(TROUBLEMAKERS.read_text().replace("STEP = 0.02", f"STEP = {step}"))
        table = run_here(tmp_path, *SMALL, f"plugins=[{plugin}]", "optimizer=walk,hs", frame=river)
    (group,) = Study(tmp_path, "default").catalogue().earlier
    assert len(table) == 4 and list(earlier(tmp_path).optimizer) == ["walk"]
    assert group.reason == "an earlier version of the optimizer walk" and len(group.baselines) == 2


def facts_of(flow):
    return Basin(series=str(flow.sum()), sketch=sketch_of(flow)).facts


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 1000), st.integers(100, 5000), st.floats(0, 0.25), st.floats(0.75, 1))
def test_a_cut_of_a_record_is_recognised_and_another_dry_river_is_not(seed, days, start, end):
    rng, time = np.random.default_rng(seed), pd.date_range("1990-01-01", periods=days)
    one, other = (
        pd.Series(rng.gamma(1, 9, days).round(2) * (np.arange(days) % 20 < 8), time) for _ in "ab"
    )
    cut = one.iloc[int(start * days) : int(end * days)]
    assert facts_of(one).same_series(facts_of(cut)) and facts_of(cut).same_series(facts_of(one))
    assert not facts_of(one).same_series(facts_of(other))
