"""`make bench`: time the product and its peers side by side, and print Markdown tables.

python benchmarks/speed.py [TABLE ...]      or      make bench ONLY='loss searches'
"""

import os
import sys

import against_peers
import conceptual
import overheads
import problems

_RATE = ("work", "µs a pass", "GFLOP/s", "sgemm", "share")
_ADDED = ("interface", "µs a call", "library and kernel", "difference", "share")
TABLES = {
    "loss": (overheads.loss_rate, _RATE),
    "avx2": (overheads.avx2, _RATE),
    "searches": (against_peers.searches, against_peers.HEADER),
    "populations": (against_peers.populations, against_peers.HEADER),
    "gradients": (against_peers.gradients, against_peers.HEADER),
    "recurrent": (against_peers.recurrent, against_peers.HEADER),
    "shapes": (against_peers.other_shapes, against_peers.HEADER),
    "conceptual": (conceptual.rows, conceptual.HEADER),
    "losses": (problems.losses, problems.LOSS_HEADER),
    "modules": (problems.modules, problems.MODULE_HEADER),
    "adapters": (overheads.adapters, _ADDED),
    "long": (overheads.long_runs, ("work", "time an epoch, against a run of 1,000")),
    "cores": (overheads.two_cores, ("work", "one core, s", "two, s", "ratio", "same result")),
    "start": (overheads.start_up, ("command", "scores printed, s", "ended, s")),
}
_ON_ALL_CORES = ("cores", "start")


def main(names):
    if unknown := set(names) - set(TABLES):
        raise SystemExit(f"Unknown table {min(unknown)}. Choose from: {', '.join(TABLES)}.")
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    for name in names or TABLES:
        if cores:  # the peers inherit it, which holds JAX to one thread
            os.sched_setaffinity(0, cores if name in _ON_ALL_CORES else {max(cores)})
        rows, header = TABLES[name]
        print(f"\n### {name}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
        for row in rows():
            print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
