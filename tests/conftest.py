import numpy as np
import pandas as pd
import pytest

from harness.cli import main
from harness.data.task import Block
from harness.plugin.fields import updated
from harness.plugin.registry import Registry
from harness.settings import Budget
from harness.training.trained import Trained


@pytest.fixture(scope="session")
def registry():
    return Registry()


@pytest.fixture(scope="session")
def preset(registry):
    """preset("optimizer", "hs", hms=3)"""
    return lambda kind, name, **changes: updated(registry.get(kind, name).preset, changes)


@pytest.fixture(scope="session")
def make_block():
    def make(rows=40, lags=2, features=3, seed=0):
        x = np.random.default_rng(seed).random((rows, lags, features), np.float32)
        previous = x[:, -1, 0].astype(float)
        return Block(x, 0.5 * previous + 0.5 * x[:, 0, -1] ** 2, previous)

    return make


@pytest.fixture(scope="session")
def fit(make_block, preset):
    """Train a small network. The optimizer may be a bare function of (objective, rng)."""

    def train(optimizer, evaluations=100, model=None, block=None, validation=0, seed=0, **extra):
        if not hasattr(optimizer, "minimize"):
            optimizer = type("Probe", (), {"minimize": staticmethod(optimizer)})()
        block = make_block() if block is None else block
        held_out = make_block(validation, *block.x.shape[1:], seed=1)
        threads = extra.pop("threads", 1)
        model = model or preset("model", "mlp", hidden=[4])
        trained = Trained(model, optimizer, Budget(evaluations, **extra), threads=threads)
        return trained.fit(block, held_out, seed)

    return train


@pytest.fixture
def river():
    """A small synthetic daily series: a linear reservoir that rain fills."""
    rng = np.random.default_rng(0)
    rain = rng.gamma(0.5, 6, 300).round(1)
    flow = np.convolve(rain, [0, *0.7 ** np.arange(20)])[:300] + rng.random(300) + 2
    days = pd.date_range("2020-01-01", periods=300, name="time")
    return pd.DataFrame({"flow": flow.round(3), "rain": rain}, days)


@pytest.fixture
def harness_command(tmp_path, monkeypatch, capsys):
    """Run the command line in an empty folder; gives the status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)

    def run(*arguments):
        status = main(arguments)
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run
