"""Whole training runs, side by side with the peers, which must compute the same thing."""

import json
import math
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from cases import Case, Probe

from harness.compiled import shuffle, stream_from
from harness.plugin.fields import values_of
from harness_plugins.optimizers.box import start_in_box

HERE = Path(__file__).parent
ENVIRONMENTS = Path(os.environ.get("PEERS", HERE.parent / ".venv-peers"))
DEEP = (10,) * 5
HEADER = ("work", "product, s", "JAX, s", "ratio", "other peer", "its time, s", "ratio")
PYMOO = {"lshade": "de", "swarm": "pso", "sepcma": "cmaes"}
CHECKED_EPOCHS, CHECKED_EVALUATIONS = 2, 1000
# This compiles a whole loop as one function. Some cases gain by it and others lose.
WHOLE_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000"


def searches():
    yield row(Case("hs", 12, DEEP, 2048, 20_000), "nn.Sequential")
    for name in ("hs", "hs_paper", "rcga", "rcga_paper"):
        yield row(Case(name, 10, (32,), 311, 50_000), "MetaPerceptron")


def populations():
    for name in PYMOO:
        yield row(Case(name, 10, (32,), 1024, 20_000), "pymoo")


def gradients():
    for name in ("sgd", "adam", "adamw", "radam"):
        yield row(Case(name, 10, (32,), 1024, 500, batch=32))
    yield row(Case("rprop", 10, (32,), 1024, 2000, batch=1024))
    yield row(Case("rmsprop", 10, (256,), 311, 500, batch=16))
    yield row(Case("nadam", 12, DEEP, 311, 500, batch=16))


def recurrent():
    yield row(Case("adam", 10, (256,), 311, 100, batch=1, model="lstm"))
    yield row(Case("adam", 10, (32,), 2048, 20, batch=64, model="lstm", lags=30))
    yield row(Case("adam", 10, (32,), 1024, 5, batch=32, model="lstm", lags=365))
    yield row(Case("adam", 10, (32,), 1024, 200, batch=32, model="gru", lags=5))


def other_shapes():
    yield row(Case("hs", 200, (99,), 1000, 2000), "nn.Sequential")
    yield row(Case("hs", 10, (32,), 2048, 10_000, activation="tanh"), "nn.Sequential")
    yield row(Case("adam", 1, (32,), 5000, 1000, batch=5000))
    yield row(Case("adam", 10, (135, 135), 2048, 100, batch=2048))
    yield row(Case("adam", 10, (256,), 311, 5, batch=1, model="lstm", lags=2))


def row(case, other="eager torch"):
    with tempfile.TemporaryDirectory() as folder:
        message, expected = _describe(case, Path(folder, "case.npz"))
        jax = _fastest_jax(message)
        ours = case.seconds()
        slow = _other_peer(case, other, message)
    _compare(case, "JAX", jax, expected)
    _compare(case, other, slow, expected)
    return case, f"{ours:.3g}", *_beside(ours, jax), other, *_beside(ours, slow)


def _beside(ours, reply):
    if not reply:
        return "not installed", ""
    ratio = reply["seconds"] / ours
    return f"{reply['seconds']:.3g}", f"{ratio:.1f}" if ratio < 20 else f"{ratio:,.0f}"


def _fastest_jax(message):
    best = {"seconds": math.inf}
    for flags in (WHOLE_LOOPS, ""):
        reply = _ask("jax", {**message, "to_beat": best["seconds"]}, _python("jax"), flags)
        if reply and reply["seconds"] < best["seconds"]:
            best = reply
    return best


def _other_peer(case, peer, message):
    if peer == "pymoo":  # through the product's adapter
        short = replace(case, optimizer=PYMOO[case.optimizer], length=message["check"])
        return {"seconds": short.seconds(repeats=2) * case.length / short.length}
    python = _python("torch") if peer == "MetaPerceptron" else Path(sys.executable)
    return _ask("torch", {**message, "peer": peer}, python) if python.exists() else {}


def _describe(case, file):
    """Save what a peer needs to start where the product does, and to take the same batches."""
    used = case.method.used(case.layout.dim, case.rows) if hasattr(case.method, "used") else {}
    arrays = {}
    settings = values_of(case.method) | {name: used[name] for name in used.keys() - {"bw"}}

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
    check = CHECKED_EPOCHS if case.batch else CHECKED_EVALUATIONS
    losses = case.fit(length=check)["curve"]["train_loss"]
    fields = {name: getattr(case, name) for name in Case.__dataclass_fields__}
    extras = {
        "file": str(file),
        "names": [parameter.name for parameter in case.layout.parameters],
        "shapes": case.layout.shapes,
        "settings": settings,
        "check": check,
    }
    return fields | extras, {"first": losses[0], "later": losses[-1]}


def _compare(case, peer, reply, expected):
    """The first loss must agree closely, as must a gradient method's after two epochs. Searches
    draw other random numbers, evosax's are other variants, and so are optax's Nadam and Rprop:
    those must only be near."""
    if case.optimizer.endswith("_paper") or case.optimizer in PYMOO:
        later = 100
    elif not case.batch or (peer == "JAX" and case.optimizer in ("nadam", "rprop")):
        later = 5
    else:
        later = 1.02
    for name, factor in (("first", 1.001), ("later", later)):
        if name in reply and not 1 / factor < reply[name] / expected[name] < factor:
            raise SystemExit(f"{case}: {peer}'s {name} loss is {reply[name]}, not {expected[name]}")


def _ask(peer, message, python, flags=""):
    process = _start(peer, python, flags)
    print(json.dumps(message), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def _python(peer):
    return ENVIRONMENTS / peer / "bin" / "python"


@cache
def _start(peer, python, flags):
    flags = f"--xla_cpu_multi_thread_eigen=false {flags}".strip()
    one_thread = {"XLA_FLAGS": flags, "OMP_NUM_THREADS": "1"}
    return subprocess.Popen(
        [python, HERE / "peers" / f"{peer}_peer.py"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | one_thread | {"JAX_PLATFORMS": "cpu"},
    )
