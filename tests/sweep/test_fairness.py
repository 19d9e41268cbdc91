"""The fairness rules, end to end, through the Python interface."""

import numpy as np
import pytest

import harness
from harness.config.planner import Request
from harness.runs.study import Study
from harness.sweep.spaces import search_space


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    return tmp_path_factory.mktemp("outputs")


def test_the_baselines_on_fulda(output):
    table = harness.run(
        "model=linear", "split.test=1987-01-01", "split.validation=0", f"output={output}"
    ).set_index("model")
    # From least squares in float64 on the raw file. Fulda's tmean is exactly (tmax + tmin) / 2,
    # and a fit that takes float32 rounding for two more inputs gives 0.9136 instead.
    assert table.test_nse.round(4).to_dict() == {"linear": 0.9134, "persistence": 0.8652}
    assert list(table.reset_index().columns[1:11]) == [
        "run", "data", "optimizer", "seed", "status", "evaluations", "train_seconds",
        "n_train", "n_validation", "n_test",
    ]  # fmt: skip


def test_the_test_block_changes_no_weight_and_no_choice_of_tuning(output, river):
    flooded = river.copy()
    flooded.iloc[240:] = flooded.iloc[240:][::-1].to_numpy() * 3 + 1
    found = []
    for name, frame in (("dry", river), ("flooded", flooded)):
        table = harness.run(
            "optimizer=hs,adam", "model=mlp,svr", "budget.evaluations=200", "tune=10", "workers=1",
            f"output={output}", f"study={name}", frame=frame,
        )  # fmt: skip
        runs = [harness.load(output / name / "runs" / run) for run in table.run]
        found.append((table, [(run.weights, run.record.settings) for run in runs]))
    (dry, dry_runs), (wet, wet_runs) = found
    np.testing.assert_equal(dry_runs, wet_runs)
    assert len(dry) == 5 and (dry.test_mse != wet.test_mse).all()


def test_tuning(output, river):
    arguments = ["optimizer=adam", "model.hidden=[4]", "budget.evaluations=60", "tune=6", "seeds=2"]
    arguments += [f"output={output}", "study=tuned", "workers=1"]
    harness.run(*arguments, frame=river)
    study = Study(output, "tuned")
    trials, runs = list(study.trials.records()), [r for r in study.records() if r.optimizer]
    best = min(trials, key=lambda trial: trial.scores["validation_mse"])
    assert len(trials) == 6 and 0.003 in [trial.settings["optimizer.lr"] for trial in trials]
    assert all(trial.settings["model.hidden"] == [4] and not trial.n_test for trial in trials)
    assert [run.settings["optimizer.lr"] for run in runs] == [best.settings["optimizer.lr"]] * 2
    assert {trial.seed for trial in trials}.isdisjoint(run.seed for run in runs)
    assert runs[0].tuning["evaluations"] == sum(trial.evaluations for trial in trials)
    harness.run(*arguments, frame=river)
    assert list(study.trials.records()) == trials  # replayed, not run again
    harness.run(*arguments, "study=parallel", "workers=2", frame=river)
    assert [r.scores for r in Study(output, "parallel").records() if r.optimizer] == [
        run.scores for run in runs
    ]


def test_what_tuning_may_change():
    plan = Request(
        ["optimizer=hs,hs_paper,hs_adam", "optimizer.adjusted=9", "model=mlp,mlp_5x10"]
    ).plan()
    spaces = {
        choice.name: set(search_space(choice, plan.registry))
        for method, _ in plan.methods
        for choice in method.choices
    }
    assert (spaces["mlp"], spaces["mlp_5x10"]) == ({"hidden"}, set())
    assert spaces["hs"] == {"hms", "redrawn", "bw_share"}
    assert "hms" not in spaces["hs_paper"]
    assert {"share", "first.hms", "second.lr"} <= spaces["hs_adam"]


def test_tuning_needs_a_validation_block(output):
    with pytest.raises(harness.InputError, match=r"split\.validation"):
        harness.run("tune=2", "split.validation=0", f"output={output}")


def test_failures_stay_in_the_table(output):
    common = [f"output={output}", "split.validation=0", "model=mlp_5x10", "workers=1"]
    published = harness.run("optimizer=hs_paper", "study=published", *common).iloc[0]
    assert published.status == "constant" and "whatever the inputs" in published.note
    wild = harness.run(
        "optimizer=sgd", "optimizer.lr=1e9", "budget.evaluations=30", "study=wild", *common
    )
    assert list(wild.status) == ["diverged", "ok", "ok"]


def test_a_copy_of_data_that_has_since_changed_gets_its_old_runs_back(tmp_path, river):
    (tmp_path / "copy").mkdir()
    tables = []
    for folder, frame in ((tmp_path, river), (tmp_path, river + 1), (tmp_path / "copy", river)):
        frame.to_csv(folder / "river.csv")
        own = f"data.path={folder / 'river.csv'}", f"output={tmp_path}"
        tables.append(set(harness.run(*own, "model=linear").run))
    assert tables[0].isdisjoint(tables[1]) and tables[2] == tables[0] | tables[1]
