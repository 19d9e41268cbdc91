from pathlib import Path

import pandas as pd
import pytest

WALK = """
from dataclasses import dataclass
import harness

@dataclass(frozen=True)
class RandomWalk:
    step: float = 0.02

    def minimize(self, objective, rng):
        best = objective.initial(1)[0]
        lowest = objective.loss(best)
        while True:
            trial = best + self.step * rng.standard_normal(objective.dim)
            if (loss := objective.loss(trial)) < lowest:
                best, lowest = trial, loss

@harness.hookimpl
def harness_optimizers():
    return {"walk": RandomWalk()}
"""


def test_a_plain_file_plugin_gets_overrides_globs_and_tuning(harness_command):
    Path("walk.py").write_text(WALK)
    common = ("plugins=[walk.py]", "budget.evaluations=50", "model.hidden=[3]")
    assert harness_command(*common, "optimizer=glob(wal*)", "optimizer.step=0.1,0.2")[0] == 0
    assert harness_command(*common, "optimizer=walk", "tune=3")[0] == 0
    table = pd.read_csv("outputs/default/results.csv").query("optimizer == 'walk'")
    assert len(table) == 3 and {0.1, 0.2} < set(table["optimizer.step"])
    assert harness_command(*common, "optimizer=walk", "optimizer.step=big")[0] == 2


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import not_installed", "No module named 'not_installed'"),
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        (WALK.replace("@harness.hookimpl", ""), "@harness.hookimpl"),
        (WALK.replace("harness_optimizers", "harness_optimisers"), "harness_optimisers"),
        (WALK.replace("RandomWalk()}", "RandomWalk}"), "register an instance"),
        (WALK.replace("def minimize", "def optimize"), "needs the method minimize"),
    ],
)
def test_a_broken_plugin_is_named_in_one_line_and_the_others_work(harness_command, source, reason):
    Path("broken.py").write_text(source)
    Path("good.py").write_text(WALK.replace('"walk"', '"stroll"'))
    status, text = harness_command("list", "plugins=[broken.py,good.py]")
    (line,) = (line for line in text.splitlines() if "broken.py" in line)
    assert status == 0 and reason in line and "stroll" in text


def test_a_duplicate_name_names_both_owners(harness_command):
    Path("mine.py").write_text(WALK.replace('"walk"', '"hs"'))
    status, text = harness_command("plugins=[mine.py]")
    assert status == 2 and "optimizer-harness" in text and "mine.py" in text


def test_check_passes_a_sound_plugin_and_fails_a_broken_one(harness_command):
    Path("walk.py").write_text(WALK)
    Path("uphill.py").write_text(WALK.replace("< lowest", "> lowest"))
    assert harness_command("check", "plugins=[walk.py]", "optimizer=walk")[0] == 0
    status, text = harness_command("check", "plugins=[uphill.py]", "optimizer=walk")
    assert status == 1 and "FAIL" in text


def test_an_experiment_file_may_name_the_plugin_that_it_chooses(harness_command):
    Path("walk.py").write_text(WALK)
    Path("mine.yaml").write_text("defaults:\n  - override /optimizer: walk\nplugins: [walk.py]")
    status, text = harness_command("experiment=mine.yaml", "--cfg", "job")
    assert status == 0 and "name: walk" in text
