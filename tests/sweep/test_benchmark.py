"""The bundled list of problems is what its page says it is."""

import re
from collections import Counter

import pytest

from harness.config.composer import CONF
from harness.config.planner import Request
from harness.sweep.checks import check
from harness.sweep.tasks import Tasks


@pytest.fixture(scope="module")
def problems():
    plan = Request(["experiment=benchmark", "optimizer=hs"]).plan()
    tasks = Tasks(plan.registry, None, lambda task: None)
    return [(m, tasks.of(m), check(m, tasks.of(m), plan)) for m, _ in plan.methods]


def test_each_problem_has_the_size_and_the_classes_that_the_list_states(problems):
    text = (CONF / "experiment" / "benchmark.yaml").read_text(encoding="utf-8")
    stated = dict(re.findall(r"(\w+):  # ([\d,]+) parameters", text))
    assert {method.listing.problem: f"{dim:,}" for method, _, dim in problems} == stated
    assert (min(dims := [dim for _, _, dim in problems]), max(dims)) == (4, 3000)
    models = Counter(method.listing.classes[0] for method, _, _ in problems)
    assert models == {"shallow MLP": 12, "deep MLP": 12, "LSTM": 12, "conceptual": 12}
    for method, _, dim in problems:
        assert ("non-smooth loss" in method.listing.classes) == (method.loss.name == "mae")
        assert ("up to 20 parameters" in method.listing.classes) == (dim <= 20)


def test_only_fulda_is_real_and_no_other_series_serves_twice(problems):
    real = [task.name for _, task, _ in problems if not task.facts.synthetic]
    synthetic = [task for _, task, _ in problems if task.facts.synthetic]
    assert real == ["fulda"] * 2 and all("synthetic" in task.name for task in synthetic)
    for place, task in enumerate(synthetic):
        assert not any(task.facts.same_series(other.facts) for other in synthetic[:place])
