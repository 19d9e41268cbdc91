"""Declared codes, zones, water years, units, and what an earlier file settles for a later one."""

import datetime

import pandas as pd
import pytest

from harness.data.reading.preamble import declared_codes
from harness.data.reading.read import read_files, read_table
from harness.data.reading.units import name_and_unit, same_unit
from harness.data.settings import DataSettings
from harness.errors import InputError


@pytest.fixture
def file(tmp_path):
    def file(text, name="gauge"):
        (path := tmp_path / f"{name}.csv").write_bytes(
            text if isinstance(text, bytes) else text.encode()
        )
        return str(path)

    return file


@pytest.mark.parametrize(
    ("line", "codes"),
    [
        ("# missing values are indicated by -777.000", [-777]),
        ("#CUNITm|*|RINVAL-777|*|TZUTC-5|*|", [-777]),
        ("Fehlwert:; -99,9", [-99.9]),
        ("NoData, 9999", [9999]),
        ("Missing data: -8888 or -7777", [-8888, -7777]),
        ("# -1 = no data", [-1]),
        ("# 8888 marks a gap", [8888]),
        ("_FillValue = 1e+20", [1e20]),
        ("missing value code: 0", [0]),
        ("missing_value: -5", [-5]),
        ("Latitude: -33.5, missing: -99", [-99]),
        ("Missing values: 12", []),
        ("Missing days: 0", []),
        ("gaps: 1990-1995", []),
        ("missing since 2001-03-04", []),
        ("255 - missing data", []),
        ("Datum -3.5 m", []),
        ("Station, Water Gap, -75.1, 40.9", []),
    ],
)
def test_declared_codes(line, codes):
    assert declared_codes([line]) == codes


@pytest.mark.parametrize(
    ("head", "name"),
    [
        ("Station,Fulda\nRiver,Main\n", "2"),
        ("Owner,Agency\nOperator,Smith\n", "2"),
        ("Area,123\n", "2"),
        ("Time zone,UTC\n", "2"),
        ("# Fulda, Germany\n", "2"),
        ("Station,Fulda\nwhen,Q\n", "Q"),
        ("Station,Fulda\n\nwhen,x\n", "x"),
        ("#DATE,X\n", "X"),
        ("#,date,x\n", "x"),
        ("% time,x\n", "x"),
        ("Logger,7\nTimestamp,x\nTS,m\n,Max\n", "x"),
    ],
)
def test_the_right_name_or_a_number(file, head, name):
    assert list(read_table(file(head + "2020-01-12,1\n2020-01-13,2\n"))) == [name]


def hourly(*zones, name="Q"):
    lines = (f"2020-01-12 {hour:02}:00{zone},{hour}\n" for hour, zone in enumerate(zones))
    return f"time,{name}\n" + "".join(lines)


@pytest.mark.parametrize(
    ("zones", "first"),
    [
        ((" CST", " CST"), "2020-01-12 00:00"),
        ((" BST", " BST"), "2020-01-12 00:00"),
        ((" IST", " IST"), "2020-01-12 00:00"),
        ((" WIB", " WIB"), "2020-01-12 00:00"),
        ((" CST", " CST", " CST", " CDT"), "2020-01-12 06:00Z"),
        ((" BST", " GMT"), "2020-01-11 23:00Z"),
        (("+05:30", "+05:30"), "2020-01-11 18:30Z"),
        ((" UTC-3", " UTC-3"), "2020-01-12 03:00Z"),
    ],
)
def test_a_zone_is_applied_only_if_it_is_sure(file, zones, first):
    assert read_table(file(hourly(*zones)), repeated="first").index[0] == pd.Timestamp(first)


def test_cst_in_a_usgs_file_is_chicago(file):
    text = "datetime\ttz_cd\tQ\n2020-01-12 00:00\tCST\t1\n2020-01-12 01:00\tCST\t2\n"
    assert read_table(file(text)).index[0] == pd.Timestamp("2020-01-12 06:00Z")


def test_an_unsure_zone_is_never_guessed_into_a_join(file):
    flow = file(hourly(" CST", " CST"), "flow")
    for zone in ("Z", " IST"):
        with pytest.raises(InputError, match=r"flow are in CST.*offset"):
            read_table([flow, file(hourly(zone, zone, name="P"), "rain")])
    assert len(read_table([flow, file(hourly(" CST", " CST", name="P"), "rain")])) == 2


@pytest.mark.parametrize(
    ("stamp", "options"),
    [
        ("2020-01-{}T00:00+09:00", {}),
        ("2020-01-{} 00:00 JST", {}),
        ("{}/01/2020 00:00 +0900", {"date_format": "%d/%m/%Y %H:%M %z"}),
    ],
)
def test_a_daily_date_joins_the_rain_of_that_date(file, stamp, options):
    flow = file("date,Q\n" + "".join(f"{stamp.format(day)},{day}\n" for day in (12, 13, 14)), "q")
    rain = file("date,P\n2020-01-12,12\n2020-01-13,13\n2020-01-14,14\n", "p")
    both = read_table([flow, rain], **options)
    assert both["Q"].tolist() == both["P"].tolist() == both.index.day.tolist()


def test_two_digit_years_under_a_pattern_follow_the_century_rule(file):
    last = datetime.date.today().year + 1
    text = f"date,Q\n15/01/{(last + 1) % 100:02},1\n15/01/68,2\n15/01/{last % 100:02},3\n"
    for pattern in (None, "%d/%m/%y"):
        years = read_table(file(text), date_format=pattern).index.year
        assert list(years) == [last - 99, 1968, last]


def test_a_water_year_whose_start_is_not_evident_is_a_question(file):
    def monthly(months):
        return file(
            "WY,month,Q\n" + "".join(f"{y},{m},{m}\n" for y in (2001, 2002) for m in months)
        )

    with pytest.raises(InputError, match=r"data\.water_year=to_sep.*from_oct"):
        read_table(monthly(range(1, 13)))
    assert read_table(monthly(range(1, 13)), water_year="to_sep").index[0] == pd.Timestamp(
        "2000-10"
    )
    july = monthly([*range(7, 13), *range(1, 7)])
    with pytest.raises(InputError, match=r"to_jun.*from_jul"):
        read_table(july)
    assert read_table(july, water_year="from_jul").index[-1] == pd.Timestamp("2003-06")
    with pytest.raises(InputError, match="water_year=10 is unknown"):
        read_table(july, water_year=10)


def test_a_water_years_rule_is_kept_for_water_years_only(file):
    def read(name, rows, fallback=None):
        return read_files(DataSettings(path=(file(f"{name},month,Q\n{rows}"),)), fallback)

    found = read("WY", "2001,9,1\n2002,10,2\n2002,11,3\n").conventions
    for name, year in [("WY", 2002), ("year", 2003)]:
        assert read(name, "2003,10,1\n2003,11,2\n", found).parts[0].index[0].year == year


def test_numbers_that_count_nothing_are_not_taken_for_dates(file):
    for name, start in [("Date", 1), ("Date", 100), ("time", 4384), ("Date", 1990.25)]:
        with pytest.raises(InputError, match="date"):
            read_table(file(f"{name},Q\n" + "".join(f"{start + n},1.5\n" for n in range(40))))


def test_many_undecodable_numbers_stop_the_reading(file):
    text = "date;Q\n" + "".join(f"2020-01-{day:02};1\xa0{day}00,5\n" for day in range(1, 10))
    text = (text + text[7:].replace("-01-", "-02-")).encode("cp1252")
    with pytest.raises(InputError, match=r"18 numbers in 'Q'.*data\.encoding"):
        read_table(file(text))
    assert read_table(file(text), encoding="cp1252")["Q"].iloc[0] == 1100.5


def test_an_earlier_file_settles_only_what_a_new_one_leaves_open(file):
    def table(text, fallback=None):
        return read_files(DataSettings(path=(file(text),)), fallback)

    found = table("# missing: -7\ndate;Q\n03.13.2018;1,234.5\n03.14.2018;987\n").conventions
    new = table("date;Q\n03.04.2018;1,234\n03.05.2018;-7\n", found).parts[0]["Q"]
    assert new.dropna().to_dict() == {pd.Timestamp("2018-03-04"): 1234}
    for dates in (("2018-04-03", "2018-04-13"), ("03.04.2018", "13.04.2018")):
        new = table("date;Q\n{};1,234\n{};0,5\n".format(*dates), found).parts[0]["Q"]
        assert new.to_dict() == {pd.Timestamp("2018-04-03"): 1.234, pd.Timestamp("2018-04-13"): 0.5}


def test_a_column_is_matched_across_spellings_but_not_across_units(file):
    table = read_files(DataSettings(path=(file("date,Q_cms,T\n,,K\n2020-01-12,1,280\n"),)))
    assert table.counterpart("Q (m3/s)") == table.counterpart("Q") == "Q_cms"
    assert table.counterpart("P") is None
    for name, unit in [("Q (cfs)", ""), ("T", "°C")]:
        with pytest.raises(InputError, match="was trained on"):
            table.counterpart(name, unit)
    assert name_and_unit("q_mm_per_day") == ("q", "mm/day")
    assert name_and_unit("gauge_c") == ("gauge_c", "")
    assert same_unit("m³ s-1", "cumecs")
    assert same_unit("mm", "mm/d")
    assert not same_unit("l/s", "m3/s")
