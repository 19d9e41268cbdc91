"""How often the verdicts err, in simulation: python benchmarks/report.py [forecasts|optimizers]"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from simulated import Basin, equal_habits, equal_methods, standing_of

from harness.report.stats.problems import find_problems
from harness.report.stats.races import run_races

TRIALS = 1000
SEEDS = 6


def planted(trial: int, share: float, n_test: int = 400) -> Basin:
    """One method's errors are smaller by `share`, and each keeps its errors at every seed."""
    basin = Basin(n_test=n_test, seed=trial)
    return basin.add_habit("a", 2 * (1 - share), SEEDS).add_habit("b", 2, SEEDS)


def forecasts() -> None:
    equal = partial(equal_habits, seeds=SEEDS)
    scenarios: dict[str, Callable[[int], Basin]] = {
        "Equal, with new errors at each seed": partial(equal_methods, seeds=SEEDS),
        "Equal, autocorrelation 0.7": equal,
        "Equal, 0.95": partial(equal, decay=0.95),
        "Equal, 0.99": partial(equal, decay=0.99),
        "Equal, 0.95, with a common bias": partial(equal, decay=0.95, bias=2),
        "Equal, 0.9, 72 samples": partial(equal, decay=0.9, n_test=72),
        "Equal, 0.7, 1,500 samples": partial(equal, n_test=1500),
        "Equal, 0.95, 1,500 samples": partial(equal, decay=0.95, n_test=1500),
        "Equal, 0.95, 2 folds": partial(equal, decay=0.95, folds=2),
        "Equal, 0.7, 4 folds": partial(equal, folds=4),
        "Equal, 0.95, 4 folds": partial(equal, decay=0.95, folds=4),
        "Equal, 0.7, 4 folds, each fit 30% lucky": partial(equal, folds=4, luck=0.3),
        "RMSE 20% lower": partial(planted, share=0.2),
        "RMSE 40% lower": partial(planted, share=0.4),
        "RMSE 20% lower, 1,500 samples": partial(planted, share=0.2, n_test=1500),
    }
    print("| Truth | Names a winner | A test over seeds alone would |\n| --- | --- | --- |")
    for name, simulate in scenarios.items():
        duels = [standing_of(simulate(trial)).among[0] for trial in range(TRIALS)]
        named = sum(duel.ruling == "better" for duel in duels) / TRIALS
        by_seeds = sum(duel.p <= 0.05 for duel in duels) / TRIALS
        print(f"| {name} | {named:.1%} | {by_seeds:.1%} |", flush=True)


def optimizers() -> None:
    print('| Truth | Seeds | Says "optimizes best" | The interval excludes 1 |')
    print("| --- | --- | --- | --- |")
    for name, slowness in (("Equal", 1), ("One is 1.5 times as fast", 1.5)):
        for seeds in (5, 10):
            races = []
            for trial in range(TRIALS):
                basin = Basin(n_test=2, seed=trial)
                basin.add_descent("a", 1, seeds).add_descent("b", slowness, seeds)
                races += run_races(*find_problems(basin.records))
            named = sum(race.ruling == "better" for race in races) / TRIALS
            clear = sum(race.ratios["evaluations"].is_clear for race in races) / TRIALS
            print(f"| {name} | {seeds} | {named:.1%} | {clear:.1%} |", flush=True)


if __name__ == "__main__":
    for table in (forecasts, optimizers):
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            table()
