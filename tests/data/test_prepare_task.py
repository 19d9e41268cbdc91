import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prepared import PLAIN, series, task_of

from harness.data.new_data import NewData
from harness.data.prepare import prepare
from harness.data.recipe import Recipe
from harness.data.settings import DataSettings, SplitSettings
from harness.errors import InputError


def forecast_samples(recipe, frame, **options):
    period = NewData(frame, options).samples(recipe).period
    return period.block, pd.DatetimeIndex(period.time)


def unscaled(task):
    """All samples' times and windows, in the columns' own units."""
    periods, recipe = (task.train, task.validation, task.test), task.recipe
    names = recipe["inputs"] + [recipe["target"]] * recipe["autoregressive"]
    offset, span = np.array([recipe["scaling"][name] for name in names]).T
    x = np.concatenate([period.block.x for period in periods]) * span + offset
    return pd.DatetimeIndex(np.concatenate([period.time for period in periods])), x


@pytest.mark.parametrize("test", [0.2, "1987-01-01", 1987.0])
def test_fulda_gives_the_reference_scores(test):
    task = prepare(DataSettings(source="fulda", **PLAIN | {"lags": 2}), SplitSettings(test, 0))
    train, held = task.train.block, task.test.block

    def design(block):
        return np.column_stack([block.x.reshape(len(block), 10), np.ones(len(block))])

    # tmean is the mean of tmax and tmin. Without rcond, fitting their rounding gives 0.9136.
    linear = design(held) @ np.linalg.lstsq(design(train), train.y, rcond=1e-6)[0]
    scores = [1 - np.mean((p - held.y) ** 2) / held.y.var() for p in (held.previous, linear)]
    assert np.round(scores, 4).tolist() == [0.8652, 0.9134]
    assert (task.facts.unit, task.facts.rain, len(held)) == ("m³/s", "Prec", 731)
    assert "SPOTPY" in task.facts.credit
    assert pickle.loads(pickle.dumps(task)).digest == task.digest


def test_preparing_imports_nothing_heavy():
    code = (
        "import sys; from harness.data.prepare import *;"
        "prepare(DataSettings(source='fulda'), SplitSettings());"
        "assert not {'scipy', 'matplotlib', 'torch', 'spotpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    lags=st.integers(1, 4),
    lead=st.integers(0, 3),
    autoregressive=st.booleans(),
    freq=st.sampled_from(["10min", "h", "D", "W", "MS", "ME", "QS", "YS"]),
    holes=st.lists(st.tuples(st.integers(1, 118), st.integers(0, 2)), max_size=4),
)
def test_windows_equal_a_plain_loop(lags, lead, autoregressive, freq, holes):
    frame = series(120, freq, "1900-01-01")
    for row, column in holes:
        frame.iloc[row, [[0], [1], [0, 1]][column]] = np.nan
    task = task_of(
        frame.dropna(how="all"),
        0.4,
        0,
        lags=lags,
        lead=lead,
        autoregressive=autoregressive,
        inputs=("rain",),
    )

    back, flow, rain, expected = max(lead, 1), frame["Q"].tolist(), frame["rain"].tolist(), {}
    for t in range(max(back, (back if autoregressive else lead) + lags - 1), 120):
        window = [
            [rain[t - lead - age]] + ([flow[t - back - age]] if autoregressive else [])
            for age in reversed(range(lags))
        ]
        if np.isfinite([*np.ravel(window), flow[t], flow[t - back]]).all():
            expected[frame.index[t]] = window
    time, x = unscaled(task)
    assert list(time) == list(expected)
    np.testing.assert_allclose(x, list(expected.values()), atol=1e-4)
    test = task.test
    np.testing.assert_allclose(task.offset + task.span * test.block.y, frame["Q"][test.time])
    np.testing.assert_allclose(
        task.offset + task.span * test.block.previous, np.take(flow, test.step - back)
    )

    stored = Recipe(**json.loads(json.dumps(vars(task.recipe))))
    block, ahead = forecast_samples(stored, pd.concat([frame, series(130, freq, "1900")[120:]]))
    assert block.x[ahead.get_indexer(test.time)].tobytes() == test.block.x.tobytes()


def test_blocks_are_fractions_of_the_grid_and_scaling_never_clips():
    frame = series()
    frame.iloc[-1, 0] = 90
    task = task_of(frame)
    assert [(p.step[0], p.step[-1]) for p in (task.train, task.validation, task.test)] == [
        (1, 129),
        (130, 159),
        (160, 199),
    ]
    assert (task.offset, task.span) == (frame["Q"][:130].min(), np.ptp(frame["Q"][:130]))
    assert task.test.block.y[-1] > 1.8
    standard = task_of(frame, scaling="standard")
    assert standard.test.block.way_back.span == pytest.approx(frame["Q"][:130].std(ddof=0))
    assert standard.span == task.span  # so that their scaled scores can be compared


def test_the_test_block_changes_nothing_before_it():
    frame = series().assign(late=np.nan, flat=1.0)
    frame.iloc[159, 1] = 9000  # suspect, whatever follows it
    other = frame.copy()
    other.iloc[160:] = np.random.default_rng(1).uniform(8000, 9000, (40, 4))
    one, two = (
        task_of(each, 0.2, 0, suspect="drop", fill={"rain": "forward"}) for each in (frame, other)
    )
    assert one.recipe == two.recipe
    assert one.recipe["scaling"]["rain"][1] < 100
    assert one.train.block.x.tobytes() == two.train.block.x.tobytes()
    assert one.digest != two.digest


def test_the_digest_follows_samples_times_and_split():
    tasks = [
        task_of(series()),
        task_of(series(), 0.3),
        task_of(series(), 0.2, 0.1),
        task_of(series(), lags=2),
    ]
    assert len({task.facts.series for task in tasks}) == 1
    tasks.append(task_of(series(start="2001-01-01")))
    assert len({task.digest for task in tasks}) == 5
    assert task_of(series()).digest == tasks[0].digest


def test_stamps_that_wander_keep_their_step():
    monthly = series(freq="MS")
    monthly.index += pd.to_timedelta(monthly.index.days_in_month / 2, "D")
    summer_time = series(400).tz_localize("Europe/London")
    jittery = series(freq="15min")
    jittery.index += pd.to_timedelta(np.random.default_rng(0).integers(0, 20, 200), "s")
    for frame, step in [(monthly, "1 month"), (summer_time, "1 day"), (jittery, "15 minutes")]:
        task = task_of(frame)
        assert (task.facts.step, len(unscaled(task)[0])) == (step, len(frame) - 1)


def test_default_inputs_are_measurements_only():
    frame = series().assign(
        site=7.0, empty=np.nan, Q_flag=[0, 1] * 100, remark="ok", record=range(200)
    )
    frame["sparse"] = frame["rain"].where(np.arange(200) % 5 == 0)
    task = task_of(frame[["site", *frame.columns.drop("site")]])
    assert (task.facts.target, task.facts.inputs) == ("Q", ["rain"])
    for name in ("site", "empty", "Q_flag", "remark", "record", "sparse"):
        assert f"'{name}' (" in " ".join(task.notes)
    named = task_of(frame, target=" q", inputs=("SPARSE",))
    assert (
        "(80%) give no sample: 1 too early for a full window, 159 at gaps in 'sparse'"
        in " ".join(named.notes)
    )


def test_a_slip_stops_a_run_and_a_flood_does_not():
    frame = series()
    frame.iloc[170:176, 0] = [300, 4000, 1500, 600, 250, 90]
    assert task_of(frame).test.observed.max() == 4000
    frame.iloc[[20, 180], 1] = [5000, 80000]
    with pytest.raises(
        InputError, match="'rain' is 5000 on 2000-01-21; 'rain' is 80000 on 2000-06-29"
    ):
        task_of(frame)
    assert len(unscaled(task_of(frame, suspect="drop"))[0]) == 197
    assert task_of(frame, suspect="keep").recipe["scaling"]["rain"][1] > 4999
    assert task_of(frame, inputs=()).facts.inputs == []


def test_filling_is_of_inputs_only_and_from_the_past():
    frame = series()
    frame.iloc[10:14, 1] = frame.iloc[50, 0] = np.nan
    time, x = unscaled(task_of(frame, fill="forward", fill_limit=2))
    assert list(frame.index.difference(time)) == list(frame.index[[0, 13, 14, 50, 51]])
    assert x[9:12, 0, 0] == pytest.approx([frame["rain"].iloc[9]] * 3, abs=1e-5)
    assert unscaled(task_of(frame, fill={"rain": "zero"}))[1][10:14, 0, 0] == pytest.approx(
        0, abs=1e-5
    )


@pytest.mark.parametrize(
    ("fine", "coarse", "rule", "rows"), [("h", "1d", "D", 2400), ("D", "month", "MS", 3653)]
)
def test_resampling_equals_pandas_on_complete_bins(fine, coarse, rule, rows):
    frame = series(rows, fine)
    expected = frame.resample(rule).agg({"rain": "sum", "Q": "mean"})
    holed = frame.drop(frame.index[0])
    time, x = unscaled(task_of(holed, resample=coarse, sum=("rain",)))
    assert list(time) == list(expected.index[2:])
    np.testing.assert_allclose(x[:, 0], expected[1:-1], rtol=1e-5)


def test_files_of_different_steps_and_periods_are_joined(tmp_path):
    flow, rain = series(2400, "h")[["Q"]], series(300, start="1999-10-01")[["rain"]]
    flow.to_csv(tmp_path / "flow.csv.gz")
    rain.to_csv(tmp_path / "rain.csv")
    paths = (str(tmp_path / "flow.csv.gz"), str(tmp_path / "rain.csv"))
    with pytest.raises(InputError, match=r"do not line up.*data\.resample"):
        task_of(None, path=paths)
    task = task_of(None, path=paths, resample="1d")
    assert (task.name, task.facts.start, task.facts.end) == (
        "flow+rain",
        "2000-01-01",
        "2000-04-09",
    )
    assert unscaled(task)[1][0, 0] == pytest.approx(
        [rain["rain"]["2000-01-01"], flow["Q"][:24].mean()], abs=1e-4
    )
    block, time = forecast_samples(task.recipe, None, path=paths, end="2000-04-09")
    assert block.x[time.get_indexer(task.test.time)].tobytes() == task.test.block.x.tobytes()


def with_row(time):
    return pd.concat([series(freq="min"), series(1, start=time)])


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (series(), {"target": "rian"}, "did you mean 'rain'"),
        (series().rename(columns={"Q": "\ufffd"}), {"target": "유량"}, r"data\.encoding"),
        (series(), {"test": "2005-01-01"}, "nothing to test on.*2000-01-01 to 2000-07-18"),
        (series(), {"test": 20}, "must be a fraction"),
        (series(), {"test": "01/02/2000"}, "is no date"),
        (series(), {"validation": 0.9}, "nothing to train on"),
        (series(), {"start": "2001"}, "leave no row"),
        (series(), {"lags": 10**9}, "No usable samples.*data.lags=1000000000"),
        (series(), {"resample": "5h"}, "do not add up"),
        (series(), {"resample": "5m"}, "is no step"),
        (series(), {"fill": {"Q": "zero"}}, "only inputs"),
        (series(), {"inputs": (), "autoregressive": False}, "nothing to forecast 'Q' from"),
        (series().assign(Q=1.0), {"target": "Q"}, "nothing to learn"),
        (
            series().assign(rain=series(150)["rain"]),
            {},
            "test block.*'rain' is missing at 40 of 40",
        ),
        (series(100_000, "h"), {"lags": 5000}, "past the limit"),
        (with_row("2200-01-01"), {}, "no row between 2000-01-01 03:19 and 2200-01-01"),
        (series(1), {}, "only one row"),
        (series().reset_index(drop=True), {}, "none of its columns"),
    ],
)
def test_bad_input_is_explained(frame, options, message):
    with pytest.raises(InputError, match=message):
        task_of(frame, **options)


def test_frames_may_hold_their_time_in_any_form():
    frame = series()
    expected = task_of(frame).digest
    forms = [frame.reset_index(), frame.to_period(), frame.set_axis(frame.index.date)]
    forms += [frame.set_axis(frame.index.strftime("%d/%m/%Y")), frame.astype("Float64")[::-1]]
    assert [task_of(form).digest for form in forms] == [expected] * len(forms)


def test_forecasts_reach_past_the_last_observation():
    frame = series(freq="ME")
    recipe = task_of(frame, lags=2, lead=2).recipe
    block, time = forecast_samples(recipe, frame[:2].rename(columns=str.upper))
    assert list(time) == [pd.Timestamp("2000-04-30")]
    assert np.isnan(block.y).all()
    assert recipe["offset"] + recipe["span"] * block.previous == pytest.approx(frame["Q"].iloc[1])

    blind = task_of(frame, lead=0, autoregressive=False).recipe
    block, time = forecast_samples(blind, frame[["rain"]][:1])
    assert (list(time), block.x.shape) == ([frame.index[0]], (1, 1, 1))
    for new, message in [
        (frame[["Q"]], "lacks numbers for 'rain'"),
        (series(), "trained on steps of 1 month, but frame has steps of 1 day"),
        (frame[:1], "needs 2 complete steps in a row, and it has only 1"),
        (frame.assign(rain=np.nan), "'rain' is missing at 200 of 200"),
    ]:
        with pytest.raises(InputError, match=message):
            forecast_samples(recipe, new)


def test_synthetic_series_have_the_papers_shapes():
    karst = task_of(None, "2013-01-01", 0, source="karst_synthetic")
    assert (karst.train.block.x.shape, len(karst.test.block)) == ((311, 1, 10), 72)
    published = {"source": "urban_synthetic", "lead": 0, "autoregressive": False}
    urban = task_of(None, "2019-01-01", 0, **published)
    assert urban.train.block.x.shape == (2478, 1, 12)
    assert set(unscaled(urban)[0].year) == {2010, 2011, 2012, 2013, 2014, 2016, 2018, 2019}
    first_year = task_of(None, end="2010", **published)
    assert set(unscaled(first_year)[0].year) == {2010}
    assert first_year.train.block.x.shape[2] == 12
    for task in (karst, urban):
        assert task.facts.synthetic
        assert "synthetic" in task.notes[0]
    assert task_of(None, "2013-01-01", 0, source="karst_synthetic").digest == karst.digest
