import io

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from harness.cli.inspect import inspect
from harness.data.settings import DataSettings, SplitSettings
from harness.errors import InputError

PLAIN = {"transform": "none", "change": False, "season": False, "means": ()}


@pytest.fixture
def console():
    return Console(file=io.StringIO(), width=300)


@pytest.fixture
def smooth(tmp_path):
    step = np.arange(1000)
    frame = pd.DataFrame(
        {"[/b] $Q_$": 10 + np.sin(step / 40), "rain": step % 7 * 0.5},
        pd.date_range("2020-01-01", periods=1000, freq="h"),
    )
    frame.iloc[100:103, 0], frame.iloc[500, 1] = -999, 80000
    frame.to_csv(tmp_path / "smooth.csv")
    return (str(tmp_path / "smooth.csv"),)


def test_fulda(tmp_path, console):
    data = DataSettings(source="fulda", lags=2, **PLAIN)
    inspect(data, SplitSettings(0.2, 0), tmp_path / "new", console)
    shown = console.file.getvalue()
    for fact in ("3,653 rows", "Step: 1 day", "1987-01-01", "0.8652", "0.913", "SPOTPY"):
        assert fact in shown
    assert "longer lead" not in shown
    assert (tmp_path / "new" / "fulda.png").read_bytes().startswith(b"\x89PNG")


def test_gaps_suspects_and_a_trivial_lead_are_shown(tmp_path, console, smooth):
    inspect(DataSettings(path=smooth, lags=1, **PLAIN), SplitSettings(), tmp_path, console)
    shown = console.file.getvalue()
    assert "Gaps in '[/b] $Q_$': 1; steps missing: 3; the longest is from 2020-01-05" in shown
    for fact in ("-999 (3)", "'rain' is 80000", "1 at gaps in 'rain'", "data.lead=24"):
        assert fact in shown


def test_without_a_test_block_the_baselines_are_scored_on_validation(tmp_path, console, smooth):
    inspect(DataSettings(path=smooth), SplitSettings(0, 0.15), tmp_path, console)
    shown = console.file.getvalue()
    assert "validation NSE" in shown
    assert "The target is a guess" in shown


@pytest.mark.parametrize("mistake", [{"lags": 900}, {"target": "flow"}])
def test_what_was_read_is_shown_before_a_failure(tmp_path, console, smooth, mistake):
    with pytest.raises(InputError):
        inspect(DataSettings(path=smooth, **mistake), SplitSettings(), tmp_path, console)
    assert "1,000 rows from 2020-01-01" in console.file.getvalue()
    assert (tmp_path / "smooth.png").exists()
