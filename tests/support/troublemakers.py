"""A file plugin whose optimizers misbehave on demand."""

import ctypes
import os
import time
from dataclasses import dataclass
from pathlib import Path

import harness

STEP = 0.02


@dataclass(frozen=True)
class Walk:
    fault: str = ""

    def minimize(self, objective, rng):
        print("A plugin may print.")
        if self.fault == "raise" or os.environ.get("WALK_FAILS"):
            raise RuntimeError("a planned failure")
        if self.fault == "crash":
            ctypes.string_at(0)
        if self.fault == "exit":
            os._exit(3)
        # A test holds runs here for as long as it likes, and sees which processes they are in.
        if gate := os.environ.get("WALK_GATE"):
            Path(gate, f"{os.getpid()}.arrived").touch()
            while not Path(gate, "open").exists():
                time.sleep(0.02)
        best = objective.initial(1)[0]
        lowest = objective.loss(best)
        while True:
            trial = best + STEP * rng.standard_normal(objective.dim)
            if (loss := objective.loss(trial)) < lowest:
                best, lowest = trial, loss


@harness.hookimpl
def harness_optimizers():
    return {"walk": Walk()} | {fault: Walk(fault) for fault in ("raise", "crash", "exit")}
