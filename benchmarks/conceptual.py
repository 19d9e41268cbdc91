"""GR4J and HBV through the meter, side by side with JAX and grsuite, in µs for a parameter set.

The record is Fulda's, twice over: 7,305 days, all scored. The product's time is a whole
calibration's, divided by its evaluations, so it holds the optimizer's own work and the loss. The
peers only simulate, with unit hydrographs that are much shorter than the ranges allow.
"""

import json
import os
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from against_peers import ENVIRONMENTS

from harness import Forcing
from harness.data.forcing import Drive, simulation_task
from harness.data.settings import DataSettings, SplitSettings
from harness.data.task import Block
from harness.plugin.registry import Registry
from harness.settings import Budget
from harness.training.trained import Trained

HERE = Path(__file__).parent
REGISTRY = Registry()
DAYS = 7305
HEADER = ("work", "product, µs", "JAX, µs", "ratio", "grsuite, µs", "ratio")
TYPICAL = {
    "gr4j": [350, 0.5, 90, 1.7],
    "hbv": [0, 3, 1, 0.05, 0.1, 250, 0.7, 2, 2, 20, 0.3, 0.1, 0.02, 2.5],
}
OPTIMIZERS = ("sceua", "lshade", "swarm", "sepcma", "rcga", "hs", "dds")


def rows():
    for name in TYPICAL:
        model = REGISTRY.get("model", name).preset
        jax = _peer(name, "jax", "conceptual_jax_peer.py")
        grsuite = _peer(name, "grsuite", "grsuite_peer.py") if name == "gr4j" else None
        for optimizer in OPTIMIZERS:
            ours = _seconds_per_set(model, REGISTRY.get("optimizer", optimizer).preset, 20_000)
            yield _row(f"{name}, {optimizer}", ours, jax["together"], grsuite)
        ours = _seconds_per_set(model, _OneAtATime(), 2000)
        yield _row(f"{name}, one candidate at a time, from Python", ours, jax["alone"], grsuite)


class _OneAtATime:
    """A local search that waits for each loss before it draws the next candidate."""

    def minimize(self, objective, rng):
        best = np.zeros(objective.dim)
        lowest = objective.loss(best)
        for step in rng.normal(0, 0.05, (int(objective.evaluations), objective.dim)):
            if (loss := objective.loss(best + step)) < lowest:
                best, lowest = best + step, loss


@cache
def _record():
    fulda = DataSettings(source="fulda", area=2976, latitude=51, warmup="0")
    hbv = REGISTRY.get("model", "hbv").preset
    block = simulation_task(hbv, fulda, SplitSettings(test=0, validation=0)).train.block
    drive = block.forcing
    weather = Forcing(**{name: np.resize(each, DAYS) for name, each in vars(drive.weather).items()})
    flow = np.resize(block.observed / drive.per_mm, DAYS)
    drive = Drive(weather, np.arange(DAYS), np.ones(DAYS))
    return Block(np.zeros((DAYS, 1, 1), np.float32), flow, flow, forcing=drive)


def _seconds_per_set(model, optimizer, evaluations):
    """In processor time, as the median of three seeds, which leaves a first compilation out."""
    no_rows = Block(np.zeros((0, 1, 1), np.float32), np.zeros(0), np.zeros(0))
    trained = Trained(model, optimizer, Budget(evaluations))
    record, times = _record(), []
    for seed in range(3):
        started = time.process_time()
        spent = trained.fit(record, no_rows, seed).details["evaluations"]
        times.append((time.process_time() - started) / spent)
    return np.median(times)


def _peer(name, environment, script):
    """A peer's times. It must find the same error as the product for its first parameter set."""
    model, record = REGISTRY.get("model", name).preset, _record()
    weather = record.forcing.weather
    sets = TYPICAL[name] * np.random.default_rng(0).uniform(0.6, 1.4, (256, len(TYPICAL[name])))
    one_thread = {"XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false", "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "case.npz")
        np.savez(file, sets=sets, flow=record.y, **vars(weather))
        done = subprocess.run(
            [ENVIRONMENTS / environment / "bin" / "python", HERE / "peers" / script],
            input=json.dumps({"file": str(file), "model": name}),
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | one_thread | {"JAX_PLATFORMS": "cpu"},
            check=True,
        )
    reply = json.loads(done.stdout)
    flow = model.simulate(dict(zip(model.ranges, sets[0], strict=True)), weather)
    if not np.isclose(reply["first"], expected := np.mean((flow - record.y) ** 2), rtol=1e-3):
        raise SystemExit(f"{name}: {script} gives a loss of {reply['first']}, not {expected}")
    return reply


def _row(work, ours, jax, grsuite):
    cells = [work, f"{ours * 1e6:.3g}", f"{jax * 1e6:.3g}", f"{jax / ours:.1f}"]
    if grsuite is None:
        return [*cells, "", ""]
    return [*cells, f"{grsuite['alone'] * 1e6:.3g}", f"{grsuite['alone'] / ours:.1f}"]
