"""Rank settings by validation loss over several series. The test blocks are never scored.

    python benchmarks/defaults.py 'data.path=basins/*.csv' optimizer=hs optimizer.hms=5,10 seeds=2

For each optimizer setting and model, it prints the geometric mean over series and seeds of the
validation MSE relative to linear regression's. Lower is better. In brackets is the same mean of the
final training loss.
"""

import math
import sys
from collections import defaultdict
from statistics import geometric_mean

from harness.config.planner import Request
from harness.plugin.fields import format_value
from harness.runs.jobs import JobMaker
from harness.runs.runner import baseline_scores, execute
from harness.sweep.tasks import Tasks
from harness.sweep.tuning import without_test


def label(choice):
    changes = (f"{key}={format_value(value)}" for key, value in choice.changes.items())
    return " ".join([choice.label, *changes])


def main(overrides):
    plan = Request(overrides).plan()
    maker, tasks = JobMaker(plan.registry, plan.files), Tasks(plan.registry, None, lambda _: None)
    blind, results = {}, defaultdict(lambda: defaultdict(list))
    for method, seeds in plan.methods:
        if not method.optimizer:
            continue
        if (key := tasks.key(method)) not in blind:
            task = without_test(tasks.of(method))
            blind[key] = task, baseline_scores(task)["linear"]["validation_mse"]
        task, linear = blind[key]
        for job in maker.jobs(method, task, seeds):
            record = execute(job, task).record
            ratio = record.scores.get("validation_mse", math.inf) / linear
            pair = (ratio, record.final_train_loss or math.inf)
            results[label(method.optimizer)][label(method.model)].append(pair)
    for optimizer, by_model in results.items():
        cells = []
        for model, pairs in by_model.items():
            validation, training = map(geometric_mean, zip(*pairs, strict=True))
            cells.append(f"{model} {validation:.3f} ({training:.3g})")
        print(f"{optimizer:<50}", *cells, sep="  ")


if __name__ == "__main__":
    main(sys.argv[1:])
