"""Rank settings by validation loss over several series. The test blocks are never scored.

    python benchmarks/defaults.py 'data.path=basins/*.csv' optimizer=hs optimizer.hms=5,10 seeds=2

It prints, for each optimizer setting and model, the geometric mean over series and seeds of the
validation MSE relative to linear regression's. Lower is better.
"""

import math
import sys
from collections import defaultdict
from statistics import geometric_mean

from harness.config.planner import Request
from harness.data.prepare import prepare
from harness.plugin.fields import format_value
from harness.runs.runner import JobMaker, baseline_scores, execute
from harness.sweep.tuning import without_test


def main(overrides: list[str]) -> None:
    plan = Request(overrides).plan()
    maker, tasks = JobMaker(plan.registry, plan.files), {}
    ratios: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for method, seeds in plan.methods:
        key = repr((method.data, method.split))
        if key not in tasks:
            task = without_test(prepare(method.data, method.split))
            tasks[key] = task, baseline_scores(task)["linear"]["validation_mse"]
        task, linear = tasks[key]
        changes = {k: v for choice in method.choices for k, v in choice.changes.items()}
        label = " ".join(
            [method.choices[-1].label, *(f"{k}={format_value(v)}" for k, v in changes.items())]
        )
        for job in maker.jobs(method, task, seeds):
            loss = execute(job, task).record.scores.get("validation_mse", math.inf)
            ratios[label][method.model.label].append(loss / linear)
    for label, by_model in ratios.items():
        means = (f"{model} {geometric_mean(values):.3f}" for model, values in by_model.items())
        print(f"{label:<60}", *means)


if __name__ == "__main__":
    main(sys.argv[1:])
