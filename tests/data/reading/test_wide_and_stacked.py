"""Random series are spread over columns or stacked in rows, and must read back the same."""

import calendar

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import river

from harness.data.reading.read import from_frame, read_table
from harness.data.settings import DataSettings
from harness.errors import InputError

quickly = settings(max_examples=50, derandomize=True, deadline=None, database=None)
GERMAN = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"
# For each step: the patterns of a row's opening cells, the part that columns count, and headings.
SPREADS = {
    "MS": (
        [{"Year": "%Y"}],
        "month",
        [calendar.month_abbr.__getitem__, lambda n: GERMAN.split()[n - 1], "M{:02}".format, str],
    ),
    "D": (
        [{"Year": "%Y", "Month": "%m"}, {"Date": "%Y-%m"}, {"Data": "01/%m/%Y"}],
        "day",
        ["Flow{:02}".format, "Day {}".format, str],
    ),
    "h": (
        [{"Date": "%Y-%m-%d"}, {"Year": "%Y", "Month": "%m", "Day": "%d"}, {"Datum": "%d.%m.%Y"}],
        "hour",
        ["{}h".format, "{:02}:00".format, "H{:02}".format, "{:02}00".format, str],
    ),
}


def saved(frame, folder, form):
    if form == "xlsx":
        frame.to_excel(path := folder / "random.xlsx", index=False)
    else:
        frame.to_csv(path := folder / "random.csv", sep=form[0], decimal=form[1], index=False)
    return path


@st.composite
def wide_tables(draw):
    step = draw(st.sampled_from(list(SPREADS)))
    openings, part, headings = SPREADS[step]
    opening, heading = draw(st.sampled_from(openings)), draw(st.sampled_from(headings))
    start = pd.Timestamp(draw(st.integers(1900, 2020)), draw(st.integers(1, 12)), 1)
    time = pd.date_range(start, periods=draw(st.integers(100, 400)), freq=step, unit="s")
    series = river(time, draw(st.integers(0, 99))) * draw(st.sampled_from([1, 100]))
    series = series.round(2).drop(time[draw(st.lists(st.integers(1, 98), max_size=4))])
    lines = {}
    for stamp, value in series.items():
        cells = tuple(map(stamp.strftime, opening.values()))
        lines.setdefault(cells, dict(zip(opening, cells, strict=True)))[getattr(stamp, part)] = (
            value
        )
    places = sorted(set(getattr(time, part)))
    frame = pd.DataFrame(list(lines.values()), columns=[*opening, *places])
    if draw(st.booleans()):
        frame["Mean"] = frame[places].mean(axis=1).round(2)
    if draw(st.booleans()):
        for place in places:
            frame.insert(frame.columns.get_loc(place) + 1, "flag", "E", allow_duplicates=True)
    frame.columns = [heading(name) if name in places else name for name in frame.columns]
    return frame[:: draw(st.sampled_from([1, -1]))], series


@quickly
@given(table=wide_tables(), form=st.sampled_from([",.", ";,", "\t.", "xlsx"]))
def test_wide_tables_read_back(tmp_path_factory, table, form):
    frame, series = table
    read = read_table(saved(frame, tmp_path_factory.getbasetemp(), form)).squeeze().dropna()
    pd.testing.assert_series_equal(read, series, check_names=False, check_freq=False)


@quickly
@given(
    key=st.sampled_from(["PARAM", "station", "what"]),
    labels=st.sampled_from([[1, 2], ["flow", "stage", "rain"], ["00060", "00065"]]),
    order=st.sampled_from(["blocks", "by time", "shuffled"]),
    form=st.sampled_from([",.", ";,", "xlsx"]),
    seed=st.integers(0, 99),
)
def test_stacked_tables_give_one_series_or_none(tmp_path_factory, key, labels, order, form, seed):
    time = pd.date_range("2001-01-01", periods=60, unit="s")
    series = {label: river(time, seed + n)[7 * n :] for n, label in enumerate(labels)}
    frame = pd.concat(series, names=[key, "date"]).rename("value").reset_index()
    if order != "blocks":
        frame = frame.sample(frac=1, random_state=seed)
    frame = frame.sort_values("date") if order == "by time" else frame
    path = saved(frame, tmp_path_factory.getbasetemp(), form)
    with pytest.raises(
        InputError, match=f"'{key}' .{', '.join(sorted(map(str, labels)))}."
    ) as stop:
        read_table(path)
    assert "data.repeated" not in str(stop.value)
    wanted = labels[seed % len(labels)]
    read = read_table(path, where={key: wanted})["value"]
    pd.testing.assert_series_equal(read, series[wanted], check_names=False, check_freq=False)


def table_of(frame, fallback=None, **data):
    return from_frame(frame, DataSettings(**data), fallback)


@pytest.mark.parametrize(
    ("step", "count"), [("D", 12), ("D", 24), ("D", 31), ("MS", 31), ("h", 24)]
)
def test_numbered_gauges_are_not_unstacked(step, count):
    time = pd.date_range("2001-01-01", periods=60, freq=step)
    frame = pd.DataFrame({f"Q{n}": n * river(time) for n in range(1, count + 1)})
    for form in (frame, frame.reset_index()):
        assert table_of(form).columns == list(frame)


def test_naming_a_column_takes_a_wide_table_as_it_stands():
    frame = pd.DataFrame(np.arange(60.0).reshape(5, 12), columns=calendar.month_abbr[1:])
    frame.insert(0, "Year", range(2001, 2006))
    kept = table_of(frame, target="Mar")
    assert kept.parts[0]["Mar"].tolist() == [2, 14, 26, 38, 50]
    assert table_of(frame, kept.conventions).columns == kept.columns


def test_stations_that_share_no_time_are_still_told_apart():
    frame = river(pd.date_range("2001-01-01", periods=60)).to_frame("Q")
    frame["station"] = ["upper"] * 30 + ["lower"] * 30
    with pytest.raises(InputError, match=r"'station' \(lower, upper\)"):
        table_of(frame)
    assert len(table_of(frame, where={"station": ["upper", "lower"]}).parts[0]) == 60


def test_two_keys_are_named_together_and_mistakes_are_explained():
    flow = river(pd.date_range("2001-01-01", periods=30))
    parts = {(s, v): flow + len(s + v) for s in ("A 1", "B 22") for v in ("Q", "level")}
    frame = pd.concat(parts, names=["site name", "var", "date"]).rename("x").reset_index()
    with pytest.raises(InputError, match=r'where=\{site_name:"A 1",var:Q\}'):
        table_of(frame)
    picked = table_of(frame, where={"site_name": "A 1", "var": "Q"})
    np.testing.assert_array_equal(picked.parts[0]["x"], flow + 4)
    with pytest.raises(InputError, match="no row has H in 'var', which holds Q, level"):
        table_of(frame, where={"var": "H"})
    single = flow.to_frame("x").assign(kind=1.0)
    with pytest.raises(InputError, match="did you mean 'kind'"):
        table_of(single, where={"kinds": 1})
    assert table_of(single, {}, where={"var": "Q"}).columns == ["x", "kind"]
