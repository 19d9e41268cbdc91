"""Means over time, against the same record at its full resolution."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import river, surveyed


def days(series, **data):
    return surveyed(series.to_frame("Q"), resample="1d", **data).series.frame["Q"]


def hours(count, **options):
    return pd.date_range("2020-01-01", periods=count, freq="h", unit="s", **options)


def test_a_logger_that_reads_more_often_in_storms():
    time = pd.date_range("2020-01-01", periods=288 * 40, freq="5min")
    since_storm = (np.arange(len(time)) - 100) % (288 * 3)
    truth = pd.Series(100 + 3000 * np.exp(-(((since_storm - 40) / 15) ** 2)), time)
    logged = truth[(truth > 110) | (time.minute == 0)]
    expected = truth.resample("D").mean()
    assert (logged.resample("D").mean() / expected).max() > 2
    np.testing.assert_allclose(days(logged, suspect="keep"), expected, rtol=0.005)


@pytest.mark.parametrize("hourly_days", [slice(0, 45), slice(0, 5), slice(50, 60), slice(20, 30)])
def test_a_change_of_interval_leaves_no_gap_but_a_lost_reading_does(hourly_days):
    full = river(pd.date_range("2020-01-01", periods=96 * 60, freq="15min"))
    slow = np.isin(np.arange(len(full)) // 96, range(60)[hourly_days])
    logged = full[~slow | (full.index.minute == 0)]
    expected = logged.resample("D").mean()
    for form in (logged, logged.reindex(full.index)):
        np.testing.assert_allclose(days(form), expected)
    lost = full.index[slow][96 + 20]
    assert list(np.flatnonzero(days(logged.drop(lost)).isna())) == [hourly_days.start + 1]


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 999), off=st.sampled_from([(0, 9), (-9, 9), (-9, 0), (-100, 100)]))
def test_stamps_a_little_off_and_an_extra_reading(seed, off):
    rain = river(hours(24 * 20), seed)
    seconds = np.random.default_rng(seed).integers(*off, len(rain))
    logged = rain.set_axis(rain.index + pd.to_timedelta(seconds, "s"))
    logged[pd.Timestamp("2020-01-05 10:20")] = extra = rain["2020-01-05 10:00"]
    found, expected = days(logged), rain.resample("D").mean()
    np.testing.assert_allclose(found.drop("2020-01-05"), expected.drop("2020-01-05"))
    assert found["2020-01-05"] == pytest.approx(expected["2020-01-05"], rel=0.02)
    rain["2020-01-05 10:00"] += extra
    np.testing.assert_allclose(days(logged, sum=["Q"]), rain.resample("D").sum())


def test_readings_at_no_pace_are_weighted_and_a_long_silence_is_a_gap():
    minutes = np.cumsum(np.random.default_rng(0).integers(1, 90, 1500))
    truth = pd.Series(
        10 + np.sin(np.arange(minutes[-1]) / 900),
        pd.date_range("2020-01-01", periods=minutes[-1], freq="min"),
    )
    logged = truth.iloc[minutes - 1]
    found = days(logged[(logged.index < "2020-01-10 03:00") | (logged.index > "2020-01-10 20:00")])
    found, expected = found[1:-1], truth.resample("D").mean()[1:-1]
    assert list(found.index[found.isna()]) == [pd.Timestamp("2020-01-10")]
    np.testing.assert_allclose(found.fillna(expected), expected, rtol=0.005)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Asia/Kolkata", "America/Chicago"])
@pytest.mark.parametrize(("step", "rule"), [("1d", "D"), ("1month", "MS")])
def test_days_and_months_follow_the_files_own_clock(tmp_path, zone, step, rule):
    flow = river(hours(24 * 366, tz=zone)).rename("Q")
    flow.to_csv(tmp_path / "flow.csv")
    expected = flow.resample(rule).mean().tz_localize(None)
    for source in (tmp_path / "flow.csv", flow.to_frame(), flow.reset_index()):
        found = surveyed(source, resample=step, start="2020-02").series.frame["Q"]
        pd.testing.assert_series_equal(found, expected["2020-02":], check_freq=False)


def test_hourly_flow_with_an_offset_joins_the_rain_of_its_own_day(tmp_path):
    flow = river(hours(24 * 30, tz="Asia/Tokyo")).rename("Q")
    flow.to_csv(tmp_path / "flow.csv")
    flow.resample("D").mean().tz_localize(None).rename("P").to_csv(tmp_path / "rain.csv")
    both = surveyed([tmp_path / "flow.csv", tmp_path / "rain.csv"], resample="1d").series.frame
    assert len(both) == 30
    np.testing.assert_allclose(both["Q"], both["P"])


def test_a_gauge_that_reports_only_when_it_rains_is_filled_before_it_is_summed(tmp_path):
    rain = (river(hours(24 * 30), 1) - 18).clip(lower=0).round(1).rename("rain")
    rain.iloc[[0, -1]] = 1
    river(hours(24 * 30)).rename("Q").to_csv(tmp_path / "flow.csv")
    rain[rain > 0].to_csv(tmp_path / "rain.csv")
    files = [tmp_path / "flow.csv", tmp_path / "rain.csv"]
    found = surveyed(files, resample="1d", sum=["rain"], fill="zero").series.frame["rain"]
    np.testing.assert_allclose(found, rain.resample("D").sum())
