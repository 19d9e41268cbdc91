"""What a repeated command runs again, and what it never serves from an old result."""

import os
import shutil

import numpy as np
import pandas as pd
from sweep_support import SMALL, TROUBLEMAKERS, assert_mirrored, run_here, saved

from harness.runs.study import Study


def run(output, *overrides):
    return run_here(output, *SMALL, *overrides)


def test_only_new_seeds_run_unless_rerun_is_asked_for(tmp_path):
    first = run(tmp_path, "optimizer=hs", "seeds=2")
    before = saved(tmp_path)
    assert run(tmp_path, "optimizer=hs", "seeds=2").equals(first)
    assert saved(tmp_path) == before
    assert len(assert_mirrored(tmp_path)[1]) == 1

    run(tmp_path, "optimizer=hs", "seeds=3")
    assert len(saved(tmp_path)) == 3 and before.items() < saved(tmp_path).items()

    run(tmp_path, "optimizer=hs", "seeds=3", "rerun=true")
    assert len(saved(tmp_path)) == 3 and not before.items() & saved(tmp_path).items()
    assert_mirrored(tmp_path)


def test_failed_runs_are_retried_and_never_replace_a_result(tmp_path, monkeypatch):
    walk = (f"plugins=[{TROUBLEMAKERS}]", "optimizer=walk")
    monkeypatch.setenv("WALK_FAILS", "yes")
    assert "failed" in set(run(tmp_path, *walk).status)
    monkeypatch.delenv("WALK_FAILS")
    assert set(run(tmp_path, *walk).status) == {"ok"}
    before = saved(tmp_path)
    monkeypatch.setenv("WALK_FAILS", "yes")
    run(tmp_path, *walk, "rerun=true")
    assert saved(tmp_path) == before
    assert_mirrored(tmp_path)


def test_changed_data_retires_the_old_runs(tmp_path):
    path, tables = tmp_path / "flow.csv", []
    for period in (9, 5):
        days = pd.date_range("2020-01-01", periods=200)
        flow = 2 + np.sin(np.arange(200) / period)
        pd.DataFrame({"date": days, "Q": flow}).to_csv(path, index=False)
        tables.append(run(tmp_path, "optimizer=hs", f"data.path={path}"))
    assert len(tables[1]) == 3 and not set(tables[0].run) & set(tables[1].run)
    assert len(assert_mirrored(tmp_path)[0]) == 6


def test_changed_plugin_code_retires_the_old_runs(tmp_path):
    plugin, scores = tmp_path / "walk.py", []
    for step in ("0.02", "0.05"):
        plugin.write_text(TROUBLEMAKERS.read_text().replace("STEP = 0.02", f"STEP = {step}"))
        table = run(tmp_path, f"plugins=[{plugin}]", "optimizer=walk")
        scores += list(table[table.optimizer == "walk"].test_nse)
    assert len(scores) == len(set(scores)) == len(saved(tmp_path)) == 2
    assert_mirrored(tmp_path)


def test_what_a_kill_leaves_in_the_folder_is_mended(tmp_path):
    run(tmp_path, "optimizer=hs", "seeds=2")
    runs, before = Study(tmp_path, "default").runs.folder, saved(tmp_path)
    halfway, damaged = before
    shutil.copytree(runs / halfway, runs / ".draft-old")
    os.utime(runs / ".draft-old", (0, 0))
    (runs / halfway).rename(runs / f".replaced-{halfway}")
    (runs / damaged / "run.json").write_text("")
    assert len(run(tmp_path, "optimizer=hs", "seeds=2")) == 4
    assert saved(tmp_path)[halfway] == before[halfway]
    assert not (runs / ".draft-old").exists()
    assert_mirrored(tmp_path)
