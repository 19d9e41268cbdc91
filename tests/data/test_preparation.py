import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prepared import PLAIN, series, storms, task_of

from harness.data.new_data import NewData
from harness.data.recipe import Recipe
from harness.errors import InputError

AUTO = dict.fromkeys(PLAIN, "auto")


def test_the_plain_preparation_gives_the_samples_of_format_1():
    assert task_of(None, source="fulda", lags=2).digest == "abae7f00c957c10e"


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    transform=st.sampled_from(["none", "sqrt", "log"]),
    change=st.booleans(),
    season=st.booleans(),
    means=st.sampled_from([(), (4,), (3, 9)]),
    scaling=st.sampled_from(["minmax", "standard"]),
    known=st.sampled_from([(), ("rain",)]),
    lags=st.integers(1, 3),
    lead=st.integers(0, 4),
)
def test_any_preparation_leads_back_to_the_target_and_never_holds_it(**data):
    frame, back = storms(150), max(data["lead"], 1)
    frame.iloc[[30, 130], 0] = [0, np.nan]
    task = task_of(frame, suspect="keep", **data)
    test, block = task.test, task.test.block
    np.testing.assert_allclose(block.way_back.forecast(block.y), frame["Q"][test.time])
    np.testing.assert_allclose(block.way_back.forecast(block.previous), test.persistence)
    assert (test.forecast(block.previous) == frame["Q"].shift(back)[test.time]).all()
    assert block.way_back.forecast(np.full(len(block), -1e3)).min() == 0

    stored = Recipe(**json.loads(json.dumps(vars(task.recipe))))
    again = NewData(frame[100:], {}).samples(stored).period
    rows = np.searchsorted(again.time, test.time)
    np.testing.assert_allclose(again.block.x[rows], block.x, atol=1e-6)

    # Whatever comes after the time of issue changes neither the last sample nor its way back.
    later = frame.copy()
    later.iloc[-back:, 0] *= 3
    if not data["known"]:
        later.iloc[len(frame) - data["lead"] :, 1] += 5
    other = task_of(later, suspect="keep", **data).test.block
    assert (other.x[-1] == block.x[-1]).all() and other.y[-1] != block.y[-1]
    zero = np.zeros(len(block))
    assert other.way_back.forecast(zero)[-1] == block.way_back.forecast(zero)[-1]


def test_features_equal_a_calculation_by_hand():
    frame = storms(400)
    data = {"transform": "sqrt", "change": True, "season": True, "scaling": "standard"}
    task = task_of(frame, lags=2, lead=3, means=(5,), **data)
    means = frame.rolling(5).mean()
    columns = [frame["rain"], means["rain"], means["Q"] ** 0.5, frame["Q"] ** 0.5]
    scaled = [(each - each[:260].mean()) / each[:260].std(ddof=0) for each in columns]
    x, change = task.test.block.x[-1], (frame["Q"] ** 0.5).diff(3)
    np.testing.assert_allclose(x[:, [0, 1, 2, 5]].T, [each[-5:-3] for each in scaled], atol=1e-6)
    angle = 2 * np.pi * (frame.index[-1].day_of_year - 1) / 365.25
    np.testing.assert_allclose(x[-1, 3:5], [np.sin(angle), np.cos(angle)], atol=0.03)
    expected = (change - change[:260].mean()) / change[:260].std(ddof=0)
    np.testing.assert_allclose(task.test.block.y, expected[320:])
    assert task.train.step[0] == 3 + 1 + 4


@pytest.mark.parametrize(("lags", "lead"), [(1, 4), (3, 4), (3, 6), (5, 2), (2, 0)])
def test_a_known_input_runs_unbroken_up_to_the_time_forecast(lags, lead):
    frame = series().assign(plan=np.arange(200.0) / 7)
    task = task_of(frame, lags=lags, lead=lead, inputs=(), known=("plan",))
    offset, span = task.recipe.scaling["plan"]
    steps = np.rint(7 * (offset + span * task.test.block.x[-1, :, :-1]))
    assert set(steps.ravel()) == set(range(199 - lead - lags + 1, 200))


def test_a_running_mean_bridges_short_gaps_only():
    frame = series()
    frame.iloc[50, 1] = frame.iloc[100:108, 1] = np.nan
    lost = np.setdiff1d(np.arange(10, 130), task_of(frame, means=(10,)).train.step)
    assert list(lost) == [51, *range(101, 113)]


def test_auto_suits_the_series_and_says_so():
    river = task_of(storms(), **AUTO)
    chosen = river.recipe.preparation
    assert (chosen["transform"], chosen["change"], chosen["lags"]) == ("sqrt", True, 3)
    assert "data.transform=sqrt data.change=true" in river.notes[-1]

    rng, time = np.random.default_rng(0), storms().index
    cycle = 3 * np.sin(2 * np.pi * time.day_of_year / 365) + rng.normal(size=len(time))
    noisy = task_of(pd.DataFrame({"level": cycle}, time), **AUTO).recipe
    chosen = noisy.preparation
    assert (chosen["transform"], chosen["change"], chosen["season"]) == ("none", False, True)
    assert not noisy.never_negative
    assert task_of(series(), **AUTO).digest == task_of(series()).digest


def test_auto_respects_what_is_given_and_needs_no_validation_block():
    task = task_of(storms(), 0.2, 0, **AUTO | {"lags": 2, "season": True, "autoregressive": False})
    chosen = task.recipe.preparation
    assert (chosen["lags"], chosen["season"], chosen["change"]) == (2, True, False)
    assert "data.lags" not in task.notes[-1]


def test_auto_spends_no_samples_on_history_where_gaps_are_many():
    frame = storms()
    frame.iloc[::5, 0] = np.nan
    assert len(task_of(frame, **AUTO).train.block) > 0.9 * len(task_of(frame).train.block)


def test_the_test_block_has_no_say_in_auto_or_the_thresholds():
    frame, other = storms(), storms()
    other.iloc[1200:] = series(300).to_numpy() - 9
    one, two = (task_of(each, suspect="keep", **AUTO) for each in (frame, other))
    assert one.recipe == two.recipe
    assert [two.facts.drought, two.facts.flood] == list(frame["Q"][:975].quantile([0.1, 0.95]))
    given = task_of(frame, suspect="keep", flood=7.0, **AUTO)
    assert given.facts.flood == 7 and given.digest != one.digest


def test_samples_whose_inputs_leave_the_training_range_are_marked():
    frame = series()
    frame.iloc[130:] = frame[:70].to_numpy()
    frame.iloc[170, 1] = frame["rain"].max() + 1
    task = task_of(frame, lags=2, lead=2)
    assert list(task.test.step[task.test.outside]) == [172, 173]
    assert not task.train.outside.any()


def test_folds_divide_the_last_half_and_each_sees_only_its_past():
    frame = storms(1000)
    folds = [task_of(frame, folds=3, fold=fold, **AUTO) for fold in (1, 2, 3)]
    assert np.concatenate([fold.test.step for fold in folds]).tolist() == list(range(500, 1000))
    assert len({fold.facts.series for fold in folds}) == 1
    for fold in folds:
        start, end = fold.facts.test_start, fold.facts.end
        assert fold.digest == task_of(frame, start, end=end, **AUTO).digest


def test_without_a_test_block_validation_moves_to_the_end():
    task = task_of(storms(1000), 0, **AUTO)
    assert (task.validation.step[0], task.validation.step[-1]) == (850, 999)
    assert task.test.block.x.shape == (0, *task.train.block.x.shape[1:])
    assert task.facts.test_start is None
    assert task_of(storms(1000), 0, 0, **AUTO).train.step[-1] == 999


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"known": ("Q",)}, "give away the answer"),
        ({"known": ("rian",)}, "did you mean 'rain'"),
        ({"change": True, "autoregressive": False}, "change one of them"),
        ({"target": "level", "transform": "log"}, "never negative"),
        ({"means": (500,)}, r"data\.means"),
        ({"known": ("rain",), "lead": 10**9}, "past the limit"),
        ({"lead": 10**9}, "No usable samples"),
        ({"fold": 2}, r"set split\.folds"),
        ({"folds": 2, "fold": 3}, "past the last"),
        ({"folds": 2, "test": 0}, "drop one"),
        ({"folds": 2, "validation": "2000-03-01"}, "must be a fraction"),
        ({"test": 0, "validation": "2030"}, "nothing to validate on"),
    ],
)
def test_settings_that_cannot_work_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        task_of(series().assign(level=np.sin(np.arange(200))), **options)
