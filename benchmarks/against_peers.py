"""Whole training runs, side by side with the peers, which must compute the same thing."""

import json
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from cases import Case, Probe

from harness.compiled import shuffle, stream_from
from harness.plugin.fields import values_of
from harness.training.trained import evaluator_for
from harness_plugins.optimizers.box import start_in_box

HERE = Path(__file__).parent
DEEP = (10,) * 5
HEADER = ("work", "product, s", "JAX, s", "ratio", "other peer", "its time, s", "ratio")


def searches():
    for name in ("hs", "hs_paper", "rcga", "rcga_paper"):
        for features, hidden, rows in ((12, DEEP, 2048), (10, (32,), 311)):
            yield row(Case(name, features, hidden, rows, 100_000), "MetaPerceptron")
    yield row(Case("hs", 12, DEEP, 2048, 20_000), "nn.Sequential")


def gradients():
    for features, hidden in ((10, (32,)), (10, (256,)), (12, DEEP)):
        for name in ("sgd", "adagrad", "rmsprop", "adadelta", "adam", "nadam"):
            yield row(Case(name, features, hidden, 311, 1000, batch=16))


def recurrent():
    for width in (32, 256):
        yield row(Case("adam", 10, (width,), 311, 1000, batch=1, model="lstm"))
    yield row(Case("adam", 10, (32,), 2048, 50, batch=64, model="lstm", lags=30))


def other_shapes():
    yield row(Case("hs", 7, (13, 7), 1000, 50_000), "nn.Sequential")
    yield row(Case("hs", 1, (32,), 5000, 20_000), "nn.Sequential")
    yield row(Case("hs", 200, (99,), 1000, 2000), "nn.Sequential")
    yield row(Case("hs", 10, (32,), 2048, 20_000, activation="tanh"), "nn.Sequential")
    yield row(Case("adam", 7, (13, 7), 1000, 300, batch=7))
    yield row(Case("adam", 1, (32,), 5000, 1000, batch=5000))
    yield row(Case("adam", 200, (99,), 1000, 100, batch=32))
    yield row(Case("adam", 10, (135, 135), 2048, 100, batch=2048))
    yield row(Case("adam", 10, (32,), 2048, 300, batch=64, activation="tanh"))
    yield row(Case("adam", 10, (256,), 311, 10, batch=1, model="lstm", lags=2))
    yield row(Case("adam", 5, (23,), 311, 50, batch=1, model="lstm", lags=7))
    yield row(Case("adam", 10, (256,), 311, 30, batch=16, model="lstm", lags=4))


def row(case, other="eager torch"):
    with tempfile.TemporaryDirectory() as folder:
        message, expected = _describe(case, Path(folder, "case.npz"))
        jax = _ask("jax", message)
        ours = case.seconds()
        slow = _ask("torch", {**message, "peer": other})
    _compare(case, "JAX", jax, expected)
    _compare(case, other, slow, expected)
    theirs, slowest = jax["seconds"], slow["seconds"]
    ratios = f"{theirs / ours:.1f}", f"{slowest / ours:,.0f}"
    return case, f"{ours:.3g}", f"{theirs:.3g}", ratios[0], other, f"{slowest:.3g}", ratios[1]


def _describe(case, file):
    """Save what a peer needs to start where the product does, and to take the same batches."""
    arrays, settings = {}, values_of(case.method)

    def note_start(objective, rng):
        members = settings.get("hms") or settings.get("population") or 1
        arrays["starts"], box = start_in_box(objective, rng, members, settings.get("bound"))
        arrays["bound"] = box.high
        order, stream, orders = np.arange(case.rows), stream_from(rng), []
        for _ in range(case.length if case.batch else 0):
            shuffle(order, stream)
            orders.append(order.astype(np.int32))
        arrays["orders"] = np.array(orders)

    case.fit(Probe(note_start))
    np.savez(file, x=case.samples.x, y=case.samples.y.astype(np.float32), **arrays)
    check = 2 if case.batch else 1000
    forecast = evaluator_for(case.layout, case.samples).predict(arrays["starts"][0])
    expected = {
        "first": np.mean((forecast - case.samples.y) ** 2),
        "later": case.fit(length=check)["curve"]["train_loss"][-1],
    }
    fields = {name: getattr(case, name) for name in Case.__dataclass_fields__}
    extras = {"file": str(file), "shapes": case.layout.shapes, "settings": settings, "check": check}
    return fields | extras, expected


def _compare(case, peer, reply, expected):
    """The first loss must agree closely, as must a gradient method's after two epochs. Searches
    draw other random numbers, and optax's Nadam lacks torch's schedule: those must be near."""
    loose = not case.batch or (peer, case.optimizer) == ("JAX", "nadam")
    roughly = 100 if case.optimizer.endswith("_paper") else 5
    for name, factor in (("first", 1.001), ("later", roughly if loose else 1.02)):
        if name in reply and not 1 / factor < reply[name] / expected[name] < factor:
            raise SystemExit(f"{case}: {peer}'s {name} loss is {reply[name]}, not {expected[name]}")


def _ask(peer, message):
    process = _start(peer)
    print(json.dumps(message), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


@cache
def _start(peer):
    python = HERE.parent / ".venv-peers" / peer / "bin" / "python"
    one_thread = {"XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false", "OMP_NUM_THREADS": "1"}
    return subprocess.Popen(
        [python, HERE / "peers" / f"{peer}_peer.py"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | one_thread | {"JAX_PLATFORMS": "cpu"},
    )
