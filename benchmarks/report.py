"""How often the verdict errs, and how long a report takes: python benchmarks/report.py"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from simulated import Basin, equal_methods, equal_methods_with_habits, standing_of, store

from harness.report.figures.single import draw_run
from harness.report.page import write_report

TRIALS = 1000


def error_rates() -> None:
    def planted(share: float) -> Callable[[int], Basin]:
        return lambda trial: Basin(seed=trial).add("a", 2 * (1 - share)).add("b", 2)

    scenarios: dict[str, Callable[[int], Basin]] = {
        "2 equal methods": equal_methods,
        "5 equal methods": lambda trial: equal_methods(trial, methods=5),
        "2 equal methods, each with its own habits": equal_methods_with_habits,
        "RMSE 10% lower": planted(0.1),
        "RMSE 20% lower": planted(0.2),
    }
    print(f"{'10 seeds, 400 test samples':45}{'a winner':>10}{'by seeds alone':>16}")
    for name, simulate in scenarios.items():
        standings = [standing_of(simulate(trial)) for trial in range(TRIALS)]
        named = sum(standing.winner is not None for standing in standings)
        naive = sum(all(duel.p <= 0.05 for duel in standing.of_leader) for standing in standings)
        print(f"{name:45}{named / TRIALS:10.1%}{naive / TRIALS:16.1%}")


def timed(name: str, tasks: int, methods: int, seeds: int, samples: int = 730) -> None:
    basins = [Basin(f"river{task}", samples, step="m").add_baselines() for task in range(tasks)]
    for basin in basins:
        for method in range(methods):
            basin.add(f"o{method}", 1.5 + 2 * method / methods, seeds)
    with tempfile.TemporaryDirectory() as folder:
        study, records = store(Path(folder), *basins)
        start = time.perf_counter()
        size = write_report(study, records).path.stat().st_size
        built = time.perf_counter()
        write_report(study, records)
        reused = time.perf_counter()
        draw_run(study, records[-1])
        drawn = time.perf_counter()
    print(f"{name:45}{built - start:8.1f}{size / 1e6:8.1f}{reused - built:8.2f}", end="")
    print(f"{drawn - reused:10.2f}")


def times() -> None:
    print(f"{'':45}{'built s':>8}{'MB':>8}{'again s':>8}{'one run s':>10}")
    timed("8 methods x 10 seeds", 1, 8, 10)
    timed("25 methods x 80 seeds", 1, 25, 80)
    timed("2,000 methods x 1 seed", 1, 2000, 1)
    timed("20 tasks x 10 methods x 10 seeds", 20, 10, 10)
    timed("5 tasks x 40 methods x 10 seeds", 5, 40, 10)
    timed("8 methods x 10 seeds, 140,000 test samples", 1, 8, 10, 140_000)


if __name__ == "__main__":
    for part in (times, error_rates):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
