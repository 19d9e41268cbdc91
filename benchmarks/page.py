"""How long a report takes to write and to open: python benchmarks/page.py. Needs Chromium."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from browser import chromium
from simulated import Basin, store

# A name, then the numbers of tasks, methods, seeds and test samples.
STUDIES = [
    ("3 methods × 10 seeds, the demo's size", 1, 3, 10, 730),
    ("25 methods × 80 seeds", 1, 25, 80, 730),
    ("2,000 methods × 1 seed", 1, 2000, 1, 730),
    ("8 methods × 10 seeds, 140,000 test samples", 1, 8, 10, 140_000),
    ("30 tasks × 10 methods × 5 seeds", 30, 10, 5, 730),
    ("150 tasks × 10 methods × 5 seeds", 150, 10, 5, 730),
]


def simulate(folder: Path, tasks: int, methods: int, seeds: int, samples: int) -> None:
    basins = [Basin(f"river{task}", samples, step="m").add_baselines() for task in range(tasks)]
    for basin in basins:
        for method in range(methods):
            basin.add(f"o{method}", 1.5 + 2 * method / methods, seeds)
    store(folder, *basins)


def seconds_to_write(folder: Path) -> tuple[float, float]:
    """Of the whole command, in a new process: on the clock, and of all its processes' CPU time."""
    command = [sys.executable, "-m", "harness", "report", "study=simulated", f"output={folder}"]
    start, before = time.perf_counter(), os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    cpu = after.children_user + after.children_system
    return time.perf_counter() - start, cpu - before.children_user - before.children_system


def seconds_to_open(page_path: Path) -> float:
    """Until the first screen's figure is drawn."""
    with chromium() as browser:
        page = browser.new_page()
        page.goto(page_path.as_uri())
        page.wait_for_function("document.querySelector('header figure[data-drawn]')")
        return page.evaluate("performance.now()") / 1000


if __name__ == "__main__":
    print("| Study | Writing (s) | Its CPU time (s) | Opening (s) | Page (MB) |")
    print("| --- " * 5 + "|")
    for name, *size in STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            simulate(Path(folder), *size)
            written, cpu = seconds_to_write(Path(folder))
            path = Path(folder, "simulated", "report.html")
            opened, megabytes = seconds_to_open(path), path.stat().st_size / 1e6
            cells = (f"{value:.1f}" for value in (written, cpu, opened, megabytes))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
