import io

import numpy as np
from rich.console import Console
from simulated import Basin

from harness.cli.scores import show_tables
from harness.report.stats.methods import label_methods


def printed(*basins, metric="nse"):
    runs = [record for basin in basins for record in basin.records]
    console = Console(file=io.StringIO(), markup=False, soft_wrap=True)
    show_tables(runs, label_methods(runs), metric, console)
    return console.file.getvalue().strip().splitlines()


def test_a_task_lists_its_methods_best_first_by_the_metric():
    basin = (
        Basin(n_test=50).add("worse", 3, 3).add("better", 1, 3).add("broken", 1, 3, status="failed")
    )
    _, heading, _, *rows = printed(basin, metric="mae")
    assert "MAE" in heading
    assert [row.split()[0] for row in rows] == ["better", "worse", "broken"]
    assert f"{np.median([run.scores['test_nse'] for run in basin.records[3:6]]):.4f}" in rows[0]


def test_a_hundred_files_fit_one_screen_in_natural_order():
    lines = printed(
        *(Basin(f"r{n}", 9).add("a", seeds=1).add_baselines() for n in range(100, 0, -1))
    )
    assert len(lines) <= 16
    assert [line.split()[0] for line in lines[3:6]] == ["r1", "r2", "r3"]


def test_folds_get_a_column_each():
    basin = Basin(n_test=30)
    for part in basin.folds(3):
        part.add("a", seeds=1)
    assert printed(basin)[1].count("NSE, fold") == 3


def test_a_suite_gets_one_row_for_each_optimizer():
    basins = [Basin(f"r{n}", 9) for n in range(24)]
    for basin in basins:
        for optimizer, loss in (("hs", 2), ("adam", 1)):
            basin.add(optimizer, seeds=1, suite="list v1", final_train_loss=loss)
    title, _, _, first, second = printed(*basins)
    assert title == "list v1: 24 problems"
    assert (first.split()[:3], second.split()[:3]) == (["adam", "24", "24"], ["hs", "24", "0"])
