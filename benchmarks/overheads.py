"""What the harness adds to the arithmetic, to other libraries' loops, and to start-up."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from cases import Case, Probe

from harness import compiled
from harness.training.threads import one_thread

SMALL = Case("adam", 10, (32,), 311, 100_000)
_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+sse4.2"}
_SGEMM = """
import timeit, numpy as np
a = np.ones((1536, 1536), np.float32)
print(2 * 1536**3 / min(timeit.repeat(lambda: a @ a, number=1, repeat=150)) / 1e9)
"""


@compiled.kernel
def _repeat_loss(meter, w):
    while compiled.running(meter):
        compiled.loss(meter, w, np.inf)


@compiled.kernel
def _repeat_gradient(meter, w, rows, out):
    while compiled.running(meter):
        compiled.gradient(meter, w, rows, out)


BARE_LOSS = Probe(lambda o, rng: _repeat_loss(o.meter, o.initial(1)[0].astype(np.float32)))


def loss_rate():
    """Whole passes, with no early exit. A multiply-add counts as two operations."""
    # OPENBLAS_* may pin an older processor's kernels, which would flatter the product.
    clean = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
    if os.environ.get("NUMBA_CPU_NAME") == "haswell":
        clean["OPENBLAS_CORETYPE"] = "Haswell"
    peak = float(_output([sys.executable, "-c", _SGEMM], clean | {"OPENBLAS_NUM_THREADS": "1"}))
    for features, hidden in ((12, (10,) * 5), (10, (256,))):
        for rows in (2048, 50_000, 700_000):
            case = Case("loss", features, hidden, rows, 30_000_000 // rows)
            operations = 2 * rows * sum(np.prod(shape) for shape in case.layout.shapes[::2])
            seconds = case.seconds(BARE_LOSS, repeats=5) / case.length
            rate = operations / seconds / 1e9
            name = str(case).rpartition(", ")[0]
            yield name, f"{seconds * 1e6:,.1f}", f"{rate:.0f}", f"{peak:.0f}", f"{rate / peak:.0%}"


def avx2():
    """The same, with kernels and sgemm both held to AVX2."""
    script = Path(__file__).with_name("speed.py")
    lines = _output([sys.executable, script, "loss"], os.environ | _AVX2).splitlines()
    return [line.strip("| ").split(" | ") for line in lines if line.startswith("| loss")]


def adapters():
    kernel = SMALL.seconds(BARE_LOSS) / SMALL.length

    def from_python(objective, rng):
        w = objective.initial(1)[0]
        while True:
            objective.loss(w)

    yield _overhead("`objective.loss(w)`", SMALL.seconds(Probe(from_python)) / SMALL.length, kernel)
    for name in ("ga", "de", "pso", "cmaes", "pattern_search"):
        case = replace(SMALL, optimizer=name, length=3000)
        ours, theirs = np.min([(case.seconds(repeats=1), _pymoo_alone(case)) for _ in range(3)], 0)
        yield _overhead(name, ours / case.length, kernel + theirs)
    yield from _torch_classes()


def _overhead(name, ours, floor):
    difference, share = (ours - floor) * 1e6, ours / floor - 1
    return name, f"{ours * 1e6:.1f}", f"{floor * 1e6:.1f}", f"{difference:+.1f}", f"{share:+.0%}"


def _pymoo_alone(case):
    """Seconds per candidate of the same algorithm under pymoo's `minimize`, on a trivial loss."""
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    class Trivial(Problem):
        def _evaluate(self, x, out, *args, **kwargs):
            out["F"] = np.einsum("ij,ij->i", x, x)

    low, high = case.layout.low.astype(float), case.layout.high.astype(float)
    problem = Trivial(n_var=len(low), n_obj=1, xl=low, xu=high)
    with one_thread():
        result = minimize(problem, case.method._build(len(low)), ("n_eval", case.length), seed=1)
    return result.exec_time / result.algorithm.evaluator.n_eval


def _torch_classes():
    import torch

    rows, w, slopes = np.arange(16), np.full(385, 0.1, np.float32), np.ones(385, np.float32)
    base = Case("adam", 10, (32,), 320, 500, batch=16)
    steps = base.length * 20
    kernel = base.seconds(Probe(lambda o, rng: _repeat_gradient(o.meter, w, rows, slopes))) / steps

    def alone(kind):
        tensor = torch.zeros(385, requires_grad=True)
        tensor.grad, optimizer = torch.full((385,), 0.01), kind([tensor])
        started = time.perf_counter()
        for _ in range(steps):
            optimizer.step()
        return time.perf_counter() - started

    for name in ("sgd", "adam", "adamw", "radam"):
        case = replace(base, optimizer=name)
        real = replace(case.method, compiled=False)
        kind = getattr(torch.optim, real.torch_class)
        with one_thread():
            ours, theirs = np.min(
                [(case.seconds(real, repeats=1), alone(kind)) for _ in range(5)], 0
            )
        yield _overhead(f"torch.optim.{real.torch_class}", ours / steps, kernel + theirs / steps)


def long_runs():
    """Dead units decay their moments toward denormals, which must not slow a long run down."""
    for name in ("adam", "rmsprop", "adadelta"):
        short, long = (Case(name, 12, (10,) * 5, 311, epochs, 16) for epochs in (1000, 100_000))
        yield long, f"{long.seconds(repeats=1) / short.seconds() / 100:.2f}"


def two_cores():
    for case in (
        Case("hs", 10, (32,), 700_000, 1000),
        Case("adam", 10, (32,), 700_000, 800, 21_875),
    ):
        one, two = (min((case.fit(threads=n) for _ in range(2)), key=_seconds) for n in (1, 2))
        same = one["curve"]["train_loss"] == two["curve"]["train_loss"]
        times = _seconds(one), _seconds(two)
        yield case, f"{times[0]:.2f}", f"{times[1]:.2f}", f"{times[0] / times[1]:.2f}", same


def _seconds(details):
    return details["train_seconds"]


def start_up():
    harness = [sys.executable, "-m", "harness"]
    with tempfile.TemporaryDirectory() as folder:
        headline = [*harness, "optimizer=hs", "model=mlp", f"output={folder}", "rerun=true"]
        caches = {name: str(Path(folder, name)) for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
        yield "the headline command, with empty caches", *_wall(headline, 1, os.environ | caches)
        yield "the headline command again", *_wall(headline, 5, os.environ | caches)
    for word in ("--help", "list", "optimizer.hmz=3"):
        yield f"`{word}`", *_wall([*harness, word], 5)


def _wall(command, repeats, environment=os.environ):
    """The seconds until the scores are printed, if any are, and until the process ends."""
    scores, ends = [], []
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    for _ in range(repeats):
        started, said = time.perf_counter(), ""
        with subprocess.Popen(command, env=environment | {"PYTHONUNBUFFERED": "1"}, **pipes) as run:
            for line in run.stdout:
                said += line
                if line.startswith("persistence"):
                    scores.append(time.perf_counter() - started)
        ends.append(time.perf_counter() - started)
        if run.returncode and "did you mean" not in said:
            raise SystemExit(said)
    return f"{min(scores):.2f}" if scores else "", f"{min(ends):.2f}"


def _output(command, environment):
    return subprocess.run(
        command, env=environment, check=True, capture_output=True, text=True
    ).stdout
