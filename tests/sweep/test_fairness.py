"""The fairness rules, end to end, through the Python interface."""

import numpy as np
import pytest
from sweep_support import run_here

import harness

PLAIN = ("data.transform=none", "data.change=false", "data.season=false", "data.means=[]")
PLAIN += ("data.scaling=minmax", "data.lags=2")


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    return tmp_path_factory.mktemp("outputs")


def test_the_baselines_on_fulda(output):
    table = harness.run(
        "model=linear", *PLAIN, "split.test=1987-01-01", "split.validation=0", f"output={output}"
    ).set_index("model")
    # From least squares in float64 on the raw file. Fulda's tmean is exactly (tmax + tmin) / 2,
    # and a fit that takes float32 rounding for two more inputs gives 0.9136 instead.
    assert list(table.test_nse[["linear", "persistence"]].round(4)) == [0.9134, 0.8652]
    assert list(table.reset_index().columns[1:11]) == [
        "run", "data", "optimizer", "seed", "status", "evaluations", "train_seconds",
        "n_train", "n_validation", "n_test",
    ]  # fmt: skip


def test_the_test_block_changes_no_weight_and_no_choice_of_tuning(output, river):
    flooded = river.copy()
    flooded.iloc[240:] = flooded.iloc[240:][::-1].to_numpy() * 3 + 1
    found = []
    for name, frame in (("dry", river), ("flooded", flooded)):
        table = run_here(
            output, "optimizer=hs,adam", "model=mlp,svr", "budget.evaluations=200", "tune=10",
            "workers=1", f"study={name}", frame=frame,
        )  # fmt: skip
        runs = [harness.load(output / name / "runs" / run) for run in table.run]
        found.append((table, [(run.weights, run.record.settings) for run in runs]))
    (dry, dry_runs), (wet, wet_runs) = found
    np.testing.assert_equal(dry_runs, wet_runs)
    assert len(dry) == 5 and (dry.test_mse != wet.test_mse).all()


def test_failures_stay_in_the_table(output):
    common = [*PLAIN, "split.validation=0", "model=mlp_5x10", "workers=1"]
    published = run_here(output, "optimizer=hs_paper", "study=published", *common).iloc[0]
    assert published.status == "constant" and "whatever the inputs" in published.note
    change = run_here(output, "optimizer=hs_paper", *common, "data.change=true", "study=change")
    assert change.status[0] == "constant" and "same change" in change.note[0]
    wild = run_here(
        output, "optimizer=sgd", "optimizer.lr=1e9", "budget.evaluations=30", "study=wild", *common
    )
    assert list(wild.status) == ["diverged", "ok", "ok", "ok"]
