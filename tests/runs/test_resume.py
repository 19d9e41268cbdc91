"""What a repeated command runs again, and what it never serves from an old result."""

import os
import re
import shutil

import pandas as pd
import pytest
from sweep_support import SMALL, TROUBLEMAKERS, assert_mirrored, run_here, saved

import harness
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


@pytest.mark.parametrize("name", ["predictions.csv", "validation.csv", "weights.npz", "run.json"])
@pytest.mark.parametrize("is_missing", [False, True])
def test_a_damaged_file_is_named_and_repaired(tmp_path, river, name, is_missing):
    run_here(tmp_path, *SMALL, frame=river)
    file = Study(tmp_path, "default").runs.folder / next(iter(saved(tmp_path))) / name
    file.write_bytes(file.read_bytes()[:-3])
    if is_missing:
        file.unlink()
    with pytest.raises(harness.InputError, match=re.escape(str(file))):
        harness.load(file.parent)
        for block in ("test", "validation"):
            Study(tmp_path, "default").runs.predictions(file.parent.name, block)
    with pytest.warns(UserWarning, match=re.escape(f"{file} was missing or damaged")):
        run_here(tmp_path, *SMALL, frame=river)
    assert Study(tmp_path, "default").runs.damaged_file(harness.load(file.parent).record) is None


@pytest.mark.parametrize("content", ["", '{"asked', "[]"])
def test_a_damaged_current_json_is_named_and_written_anew(tmp_path, river, content):
    first = run_here(tmp_path, "model=linear", frame=river)
    (tmp_path / "default" / "current.json").write_text(content)
    with pytest.warns(UserWarning, match="current.json was missing or damaged"):
        assert run_here(tmp_path, "model=linear", frame=river).equals(first)
    assert not Study(tmp_path, "default").catalogue().damage


def test_a_reused_run_takes_the_new_way_of_reading_and_filling(tmp_path, river):
    first = run_here(tmp_path, *SMALL, frame=river)
    again = run_here(tmp_path, *SMALL, "data.fill=zero", "data.missing=-888", frame=river)
    recipe = harness.load(tmp_path / "default" / "runs" / first.run[0]).record.recipe
    assert again.train_seconds.equals(first.train_seconds)
    assert (recipe.fill, recipe.reading["missing"]) == ({"rain": "zero"}, [-888])


def test_curves_hold_the_best_loss_so_far_at_each_checkpoint(tmp_path, river):
    table = run_here(tmp_path, *SMALL, "optimizer=adam", "optimizer.lr=0.01,0.3", frame=river)
    curves = harness.curves("default", tmp_path)
    stored = pd.read_csv(tmp_path / "default" / "curves.csv")
    pd.testing.assert_frame_equal(curves, stored, check_dtype=False)
    assert " ".join(curves) == (
        "run problem optimizer seed evaluations seconds train_loss validation_loss"
    )
    assert set(curves.optimizer) == {"adam (lr=0.01)", "adam (lr=0.3)"}
    assert curves.problem.nunique() == 1
    for run, curve in curves.groupby("run"):
        assert curve.train_loss.is_monotonic_decreasing
        assert curve.train_loss.iloc[-1] == table.set_index("run").final_train_loss[run]


def test_what_a_kill_leaves_in_the_folder_is_mended(tmp_path):
    run(tmp_path, "optimizer=hs", "seeds=2")
    runs, before = Study(tmp_path, "default").runs.folder, saved(tmp_path)
    halfway, damaged = before
    shutil.copytree(runs / halfway, runs / ".draft-old")
    os.utime(runs / ".draft-old", (0, 0))
    (runs / halfway).rename(runs / f".replaced-{halfway}")
    (runs / damaged / "run.json").write_text("")
    with pytest.warns(UserWarning, match="run.json was missing or damaged"):
        assert len(run(tmp_path, "optimizer=hs", "seeds=2")) == 5
    assert saved(tmp_path)[halfway] == before[halfway]
    assert not (runs / ".draft-old").exists()
    assert_mirrored(tmp_path)
