"""What a loss, and a third party's torch module, cost on the product's path.

python benchmarks/problems.py [losses] [modules]
"""

import sys
import time
from dataclasses import dataclass, replace

import numpy as np
from cases import REGISTRY, Case, Probe, samples

from harness.data.task import WayBack
from harness.settings import Budget
from harness.training.layout import Layout
from harness.training.trained import Trained

LOSS_HEADER = ("work", "mse, µs a pass", "mae", "kge", "peak")
MODULE_HEADER = ("work", "product, µs", "eager loop, µs", "ratio")
_REPEATS = 9


def losses():
    """Whole passes and gradients through the meter, with each loss's time as a multiple of MSE's.

    The target is the change of a square root, so kge and peak take the whole way back.
    """
    for case in (
        Case("rcga", 10, (32,), 2048, 2000),
        Case("rcga", 12, (10,) * 5, 2048, 2000),
        Case("rcga", 5, (16,), 2048, 100, model="lstm", lags=5),
        Case("adam", 10, (32,), 2048, 500, batch=2048),
        Case("adam", 12, (10,) * 5, 2048, 300, batch=2048),
        Case("adam", 5, (16,), 2048, 30, batch=2048, model="lstm", lags=5),
    ):
        way_back = WayBack(np.ones(case.rows), 0.5, "sqrt", floor=0.0)
        block = replace(case.samples, observed=way_back.forecast(case.samples.y), way_back=way_back)
        best = dict.fromkeys(("mse", "mae", "kge", "peak"), np.inf)
        for _ in range(_REPEATS):
            for name in best:
                budget, loss = (
                    Budget(case.length, gradient_cost=1),
                    REGISTRY.get("loss", name).preset,
                )
                trained = Trained(case.network, case.method, budget, loss=loss)
                fit = trained.fit(block, samples(0, case.lags, case.features), 0)
                best[name] = min(best[name], fit.details["train_seconds"])
        mse, *others = best.values()
        yield case, f"{1e6 * mse / case.length:.1f}", *(f"{each / mse:.2f}" for each in others)


@dataclass(frozen=True)
class Outsider:
    """Networks that have only a torch module."""

    kind: str
    width: int

    def module(self, lags, features):
        from torch import nn

        if self.kind == "GRU":
            gru = replace(REGISTRY.get("model", "gru").preset, hidden=(self.width,))
            return gru.module(lags, features)
        first = [nn.Flatten(), nn.Linear(lags * features, self.width)]
        if self.kind == "convolution":
            first = [nn.Conv1d(lags, self.width, features), nn.Flatten()]
        return nn.Sequential(*first, nn.GELU(), nn.Linear(self.width, 1))


def modules():
    for kind, width, rows in (
        ("MLP", 8, 300),
        ("MLP", 32, 2048),
        ("MLP", 256, 20_000),
        ("convolution", 8, 1000),
        ("GRU", 16, 1000),
    ):
        for call in ("loss", "population of 50", "gradient of 32 rows", "Adam step"):
            ours, eager = _module_times(Outsider(kind, width), samples(rows, 3, 4), call)
            work = f"{call}, {kind} of {width}, {rows:,} rows"
            yield work, f"{1e6 * ours:,.0f}", f"{1e6 * eager:,.0f}", f"{eager / ours:.2f}"


def _module_times(network, block, call):
    """Seconds for one point, through the objective and in a loop as a user would write it."""
    import torch

    module = Layout(network, *block.x.shape[1:]).module()
    x, y, rows = torch.tensor(block.x), torch.tensor(block.y).float(), np.arange(32)
    best = {}

    def eager_loss(w):
        torch.nn.utils.vector_to_parameters(torch.tensor(w).float(), module.parameters())
        with torch.no_grad():
            return torch.nn.functional.mse_loss(module(x).ravel(), y).item()

    def eager_gradient(w):
        torch.nn.utils.vector_to_parameters(torch.tensor(w).float(), module.parameters())
        backward()
        return torch.cat([parameter.grad.ravel() for parameter in module.parameters()]).numpy()

    def backward():
        module.zero_grad()
        torch.nn.functional.mse_loss(module(x[rows]).ravel(), y[rows]).backward()

    if call == "Adam step":
        return _step_times(network, block, backward, torch.optim.Adam(module.parameters()))

    def compare(objective, rng):
        points = objective.initial(50 if len(block) < 10_000 else 5)
        ours, eager = {
            "loss": (lambda: [*map(objective.loss, points)], eager_loss),
            "population of 50": (lambda: objective.losses(points), eager_loss),
            "gradient of 32 rows": (
                lambda: [objective.loss_and_grad(w, rows) for w in points],
                eager_gradient,
            ),
        }[call]
        for _ in range(_REPEATS):
            for name, work in (("ours", ours), ("eager", lambda: [*map(eager, points)])):
                started = time.thread_time()
                work()
                best[name] = min(
                    best.get(name, np.inf), (time.thread_time() - started) / len(points)
                )

    Trained(network, Probe(compare), Budget(10**12)).fit(block, samples(0, 3, 4), 0)
    return best["ours"], best["eager"]


def _step_times(network, block, backward, optimizer):
    """Seconds for a step on 32 rows, in a whole run of adam and with torch's own."""
    adam = replace(REGISTRY.get("optimizer", "adam").preset, batch_size=32)
    epochs = max(1, 5000 // len(block))
    steps, ours, eager = epochs * -(-len(block) // 32), np.inf, np.inf
    for _ in range(_REPEATS):
        trained = Trained(network, adam, Budget(epochs, gradient_cost=1))
        ours = min(ours, trained.fit(block, samples(0, 3, 4), 0).details["train_seconds"])
        started = time.perf_counter()
        for _ in range(steps):
            backward()
            optimizer.step()
        eager = min(eager, time.perf_counter() - started)
    return ours / steps, eager / steps


if __name__ == "__main__":
    for table, header in ((losses, LOSS_HEADER), (modules, MODULE_HEADER)):
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            for cells in (header, ["---"] * len(header), *table()):
                print("|", " | ".join(map(str, cells)), "|")
            print()
