"""Equal tuning: what is searched, and on which loss."""

from dataclasses import dataclass, replace

import pytest
from sweep_support import run_here

import harness
from harness import Range
from harness.config.planner import Request
from harness.plugin.choice import Choice
from harness.plugin.registry import Registry
from harness.runs.study import Study
from harness.sweep.spaces import search_space

QUICK = ("optimizer=adam", "budget.evaluations=60", "tune=6", "workers=1")


def trials_and_runs(output):
    study = Study(output, "default")
    return list(study.trials.records()), [run for run in study.records() if run.optimizer]


@pytest.mark.slow
def test_the_best_trial_runs_on_other_seeds_whatever_the_workers(tmp_path, river):
    arguments = (*QUICK, "model.hidden=[4]", "seeds=2", "loss=mae")
    run_here(tmp_path, *arguments, frame=river)
    trials, runs = trials_and_runs(tmp_path)
    best = min(trials, key=lambda trial: min(trial.curve["validation_loss"]))
    assert len(trials) == 6 and None in [trial.settings["optimizer.lr"] for trial in trials]
    assert all(trial.loss == "mae" and not trial.n_test for trial in trials)
    assert [run.settings["optimizer.lr"] for run in runs] == [best.settings["optimizer.lr"]] * 2
    assert {trial.seed for trial in trials}.isdisjoint(run.seed for run in runs)
    tuning = runs[0].tuning
    assert tuning["evaluations"] == pytest.approx(sum(trial.evaluations for trial in trials))
    assert min(best.curve["validation_loss"]) == tuning["best_loss"] <= tuning["default_loss"]
    assert {"optimizer.batch_size", "optimizer.decay", "optimizer.lr"} <= set(tuning["chosen"])

    run_here(tmp_path, *arguments, frame=river)
    assert [t.finished for t in trials_and_runs(tmp_path)[0]] == [t.finished for t in trials]
    run_here(tmp_path / "parallel", *arguments, "workers=2", frame=river)
    assert [run.curve["train_loss"] for run in trials_and_runs(tmp_path / "parallel")[1]] == [
        run.curve["train_loss"] for run in runs
    ]


def test_tuning_on_the_training_loss_keeps_the_model_and_the_users_interval(tmp_path, river):
    own = ("tune_on=train", "split.validation=0", "optimizer.lr=interval(0.1,2)")
    run_here(tmp_path, *QUICK, *own, frame=river)
    trials, (run,) = trials_and_runs(tmp_path)
    assert all(0.1 <= trial.settings["optimizer.lr"] <= 2 for trial in trials)
    assert all(trial.settings["model.hidden"] == [32] for trial in trials)
    assert run.tuning["best_loss"] == min(t.final_train_loss for t in trials if t.status == "ok")


def test_what_tuning_may_change():
    arguments = ["optimizer=hs,hs_paper,hs_adam", "optimizer.adjusted=9", "model=mlp,mlp_5x10"]
    plan = Request(arguments).plan()
    spaces = {
        choice.name: set(search_space(choice, plan.registry))
        for method, _ in plan.methods
        for choice in method.choices
    }
    assert (spaces["mlp"], spaces["mlp_5x10"]) == ({"hidden"}, set())
    assert "hms" in spaces["hs"] and "adjusted" not in spaces["hs"]
    assert "hms" not in spaces["hs_paper"]
    assert {"share", "first.hms", "second.lr"} <= spaces["hs_adam"]


def test_an_optimizer_that_declares_no_space_gets_one_within_its_limits():
    @dataclass(frozen=True)
    class Mine:
        step: float = 0.5
        members: int = 20
        parents: int = harness.setting(4, minimum=2, maximum=8)
        greedy: bool = True

    registry = Registry()
    registry.plugins["optimizer"]["mine"] = replace(registry.get("optimizer", "hs"), preset=Mine())
    assert search_space(Choice("optimizer", "mine", "mine"), registry) == {
        "step": Range(0.05, 5, log=True),
        "members": Range(5, 80, log=True),
        "parents": Range(2, 8, log=True),
    }


def test_tuning_on_validation_needs_that_block(tmp_path):
    with pytest.raises(harness.InputError, match=r"split\.validation"):
        run_here(tmp_path, "tune=2", "split.validation=0")
