"""One small table, written in the many ways that files come."""

import datetime
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.data.reading import cells
from harness.data.reading.read import read_table
from harness.errors import InputError

NAN = float("nan")
DAYS = ["2020-01-12", "2020-01-13", "2020-01-14"]


@pytest.fixture
def read(tmp_path):
    def read(text, name="gauge.csv", **options):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, **options)

    return read


def holds(frame, times, **columns):
    assert list(frame.index) == [pd.Timestamp(time) for time in times]
    assert list(frame.columns) == list(columns)
    np.testing.assert_array_equal(frame.to_numpy().T, list(columns.values()))


BODY = "2020-01-12,1.5,0\n2020-01-13,2.25,\n2020-01-14,3,4\n"
LAYOUTS = {
    "plain": "date,Q,P\n" + BODY,
    "windows": "\ufeff" + ("date,Q,P\n" + BODY).replace("\n", "\r\n") + "\x1a",
    "old mac": ("date,Q,P\n" + BODY).replace("\n", "\r"),
    "titles": "Fulda gauge\nStation:,42\nExported,2021-03-01\n\ndate,Q,P\n" + BODY,
    "dated preamble": "valid since,height\n01.01.1952,140.48\n\ndate,Q,P\n" + BODY,
    "units": "date,Q,P\n,m3/s,mm\n" + BODY,
    "units in words": "date,Q,P\n,cubic feet per second,Millimeter\n" + BODY,
    "commented units": "date,Q,P\n#,m³/s,mm/day\n" + BODY,
    "commented header": "# made by numpy\n# date,Q,P\n" + BODY,
    "comments": '# a 5" gauge, old\ndate,Q,P\n# one, two, three\n' + BODY + "#2020-01-15,9,9\n",
    "logger": '"TOA5","CR1000"\n"date","Q","P"\n"TS","cfs","in"\n"","Avg","Tot"\n' + BODY,
    "footer": "date,Q,P\n" + BODY + "\nMean,2.25,2\nSource: the agency\n",
    "repeated header": "date,Q,P\n" + BODY.replace("\n2020-01-14", "\ndate,Q,P\n2020-01-14"),
    "undated first row": "date,Q,P\n,7,7\n" + BODY,
    "empty margins": ",,,,\n,date,Q,,P\n,2020-01-12,1.5,,0\n,,,,\n,2020-01-13,2.25\n"
    ",2020-01-14,3,,4",
    "padded": " date , Q , P \n" + BODY.replace(",", " , "),
    "time last": "Q,P,date\n1.5,0,2020-01-12\n2.25,,2020-01-13\n3,4,2020-01-14\n",
    "unsorted, repeated": "date,Q,P\n2020-01-14,3,\n" + BODY + "2020-01-12,1.5,0\n",
    "semicolons": "sep=;\ndate;Q;P\n12.01.2020;1,5;0\n13.01.2020;2.25;\n14.01.2020;3;4\n",
    "quoted commas": 'date,Q,P\n2020-01-12,"1,5",0\n2020-01-13,"2,25",\n2020-01-14,3,4\n',
    "spaces": "date  Q  P\n2020-01-12  1.5 0\n2020-01-13 2.25 NA\n 2020-01-14 3\t4\n",
    "codes": "date|Q|P\n2020-01-12|1.5|0\n2020-01-13|2.25|-9999.0\n2020-01-14|3|4\n",
    "camels": "44.82\nYear Mnth Day Hr Q P\n2020 01 12 12\t1.5\t0\n2020 01 13 12\t2.25\t-999\n"
    "2020 01 14 12\t3\t4",
    "day of year": "year,doy,Q,P\n2020,12,1.5,0\n2020,13,2.25,\n2020,14,3,4\n",
    "time of peak": "date,Q,P,peak\n2020-01-12,1.5,0,9:15\n2020-01-13,2.25,,17:40\n"
    "2020-01-14,3,4,3:05",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(read, layout):
    holds(read(LAYOUTS[layout]), DAYS, Q=[1.5, 2.25, 3], P=[0, NAN, 4])


def test_columns_without_a_header_are_named_by_position(read):
    holds(
        read("Einheit:;m³/s\nWerte:\n" + BODY.replace(",", ";")),
        DAYS,
        **{"2": [1.5, 2.25, 3], "3": [0, NAN, 4]},
    )
    holds(read("2020 1 12 5\n2020 1 13 6\n2020 1 14 7\n"), DAYS, **{"4": [5, 6, 7]})


def test_names_that_look_like_units_or_numbers(read):
    assert list(read("Station,Fulda\ndate,mm\n2020-01-12,1\n2020-01-13,2\n")) == ["mm"]
    assert list(read("Flows\n,1001,1002\n" + BODY)) == ["1001", "1002"]
    assert list(read("date,Q,Q\n" + BODY)) == ["Q", "Q_3"]
    assert list(read("time Q (m3/s)\n2020-01-12 06:00 1\n2020-01-12 07:00 2\n")) == ["Q (m3/s)"]


@pytest.mark.parametrize(
    ("cells", "times"),
    [
        (["12/01/2020", "13/01/2020"], DAYS[:2]),
        (["1/12/20", "1/13/20"], DAYS[:2]),
        (["20-01-12", "20-01-13"], DAYS[:2]),
        (["12-Jan-55", "13-JAN-55"], ["1955-01-12", "1955-01-13"]),
        (['"Sunday, January 12, 2020"', '"Jan 13th, 2020"'], DAYS[:2]),
        (["2020년 1월 12일", "2020. 1. 13."], DAYS[:2]),
        (["01.01.2020", "01.02.2020"], ["2020-01-01", "2020-02-01"]),
        (["20200112", "20200113"], DAYS[:2]),
        (["43842", "43843"], DAYS[:2]),
        (["2020011223", "2020011224"], ["2020-01-12 23:00", "2020-01-13"]),
        (["202001120615", "202001120630"], ["2020-01-12 06:15", "2020-01-12 06:30"]),
        (["2020-01", "2020-02"], ["2020-01-01", "2020-02-01"]),
        (["202001", "202002"], ["2020-01-01", "2020-02-01"]),
        (["Jan-20", "Feb-20"], ["2020-01-01", "2020-02-01"]),
        (["1999", "2000"], ["1999-01-01", "2000-01-01"]),
        (["1/13/2020 12:00 AM", "1/13/2020 12:30 PM"], ["2020-01-13", "2020-01-13 12:30"]),
        (["2020-01-12 23:59:59.999", "2020-01-13 24:00"], DAYS[1:]),
        (
            ["2020-10-25T02:00+02:00", "2020-10-25T02:00+01:00"],
            ["2020-10-25T00Z", "2020-10-25T01Z"],
        ),
        (["2020/1/12 1:00 PST", "2020/1/12 2:00 -0800"], ["2020-01-12T09Z", "2020-01-12T10Z"]),
    ],
)
def test_dates(read, cells, times):
    holds(read(f"time,Q\n{cells[0]},1\n{cells[1]},2\n"), times, Q=[1, 2])


@pytest.mark.parametrize(
    ("header", "rows", "options"),
    [
        ("date,time", ["13/01/2020,9:00", "13/01/2020,10:00"], {}),
        ("date,hour", ["20200113,9", "20200113,10"], {}),
        ("date,time", ["2020-01-13,900", "2020-01-13,1000"], {}),
        ("YYYY,MM,DD,hh,mm", ["2020,1,13,9,0", "2020,1,13,10,0"], {}),
        ("a,b,c,d", ["2020,1,13,9", "2020,1,13,10"], {"time": ["a", "b", "c", "d"]}),
        ("day,at", ["2020#013,9:00", "2020#013,10:00"], {"date_format": "%Y#%j"}),
    ],
)
def test_times_in_several_columns(read, header, rows, options):
    frame = read(f"{header},Q\n{rows[0]},1\n{rows[1]},2\n", **options)
    holds(frame, ["2020-01-13 09:00", "2020-01-13 10:00"], Q=[1, 2])


def test_usgs_rdb_across_a_clock_change(read):
    text = "# USGS\nagency_cd\tdatetime\ttz_cd\tQ\tQ_cd\n5s\t20d\t6s\t14n\t10s\n"
    for clock, zone, value in [("01:30", "EDT", 1), ("01:00", "EST", "Ice"), ("01:30", "EST", 3)]:
        text += f"USGS\t2014-11-02 {clock}\t{zone}\t{value}\tP\n"
    frame = read(text)
    holds(frame, pd.date_range("2014-11-02T05:30Z", periods=3, freq="30min"), Q=[1, NAN, 3])
    assert frame.attrs["notes"] == ["Read as missing in 'Q': 'Ice' (1)."]


@pytest.mark.parametrize(
    ("delimiter", "cells", "values"),
    [
        (";", ["1,234", "2,345", "3"], [1.234, 2.345, 3]),
        (";", ["1.234,5", "1.234", "987"], [1234.5, 1234, 987]),
        ("\t", ["1,234.5", "1,234", "987"], [1234.5, 1234, 987]),
        ("\t", ["1,234", "0,5", "1 234,5"], [1.234, 0.5, 1234.5]),
        ("\t", ["−1.5", "1.5E3", "12.5 mm"], [-1.5, 1500, 12.5]),
        ("\t", ["(1.5)", "2.5-", "\uff13"], [-1.5, -2.5, 3]),
        ("\t", ["<0.1", "inf", "1"], [NAN, NAN, 1]),
    ],
)
def test_numbers(read, delimiter, cells, values):
    rows = [("date", "Q"), *zip(DAYS, cells, strict=True)]
    holds(read("\n".join(map(delimiter.join, rows))), DAYS, Q=values)


def test_a_later_row_never_changes_how_an_earlier_number_is_read(read):
    text = "date;Q\n2020-01-12;987\n2020-01-13;1.234\n2020-01-14;"
    assert read(text + "5")["Q"].iloc[1] == 1.234
    with pytest.raises(InputError, match=r"line 3: '1\.234' in column 'Q'.*data\.decimal"):
        read(text + "1.234,5")
    assert read(text + "1.234,5", decimal="comma")["Q"].tolist() == [987, 1234, 1234.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows with a date"),
        ("Q,P\n1,2\n3,4\n", "no rows with a date"),
        ("date,Q\n01/02/2020,1\n01/03/2020,2\n", r"line 2: '01/02/2020'.*data\.date_format"),
        ("date,Q,P\n" + BODY + "2020-02-30,1,1\n", "line 5: '2020-02-30' is not a date"),
        ("date,Q,P\n2020-13-11,1,1\n" + BODY, "line 2: '2020-13-11' is not a date"),
        ("date,Q,P\n" + BODY + "2020-01-12,9,0\n", r"2020-01-12 disagree: 'Q' is 1\.5 and 9"),
        ("date,Q,P\n" + BODY + "2020-01-15,1,5,0\n", "line 5 has 4 cells, not 3"),
        ("date Q P\n2020-01-12 1 2\n2020-01-13 2\n2020-01-14 3 4\n", "line 3 has 2 cells"),
        ('date,Q,P\n2020-01-11,1,"2\n' + BODY, "line 2 opens a quote"),
        ("date,Q\n2020-01-12 00:00Z,1\n2020-01-12 01:00,2\n", "line 3.*no time zone"),
        ("date,Q,date,P\n2020-01-12,1,2020-01-13,0\n", "line 2: .* hold different dates"),
        ("Year Jan Feb Mar Apr\n2020 1 2 3 4\n2021 1 2 4\n", "line 3 has 4 cells"),
        ("date,Q\n2020-01-12,high\n2020-01-13,low\n", "no column of numbers"),
        (("date,Q,P\n" + BODY).encode("utf-16"), "data.encoding=utf-16"),
        (gzip.compress(BODY.encode(), mtime=0)[:-9], "cannot be read"),
        (b"PK\x03\x04 broken", "no readable workbook"),
        (b"PAR1 broken", "Parquet file is damaged"),
    ],
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=f"gauge.csv: .*{message}"):
        read(text)


def test_options(read, tmp_path):
    text = "date,Q\n01/02/2020,-1\n01/03/2020,-999\n01/03/2020,-997\n"
    frame = read(text, date_format="monthfirst", missing=["NA", -1], repeated="mean")
    holds(frame, ["2020-01-02", "2020-01-03"], Q=[NAN, -998])
    assert list(read(("날짜,강수량\n" + "2020-01-12,1\n").encode("cp949"), encoding="cp949")) == [
        "강수량"
    ]
    with pytest.raises(InputError, match="did you mean 'encoding'"):
        read(text, encodng="cp949")
    with pytest.raises(InputError, match=r"did you mean .*gauge\.csv"):
        read_table(tmp_path / "gage.csv")


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Made on", datetime.date(2021, 1, 1), 3])
    sheet = book.create_sheet("flows")
    for row in [[None, "Mean flow", None], [None, "Q", "P\n(mm)"]]:
        sheet.append(row)
    for day, row in zip(DAYS, [[1.234, "a"], ["2,5", -999], [3, 4]], strict=True):
        sheet.append([datetime.datetime.fromisoformat(day), *row])
    book.save(tmp_path / "a.xlsx")
    holds(read_table(tmp_path / "a.xlsx"), DAYS, **{"Q": [1.234, 2.5, 3], "P (mm)": [NAN, NAN, 4]})
    with pytest.raises(InputError, match="did you mean 'flows'"):
        read_table(tmp_path / "a.xlsx", sheet="flow")
    sheet["XFD1000000"] = "stray"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="past the limit"):
        read_table(tmp_path / "a.xlsx")


def test_archives_are_measured_before_they_are_unpacked(read, monkeypatch, tmp_path):
    monkeypatch.setattr(cells, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="more than the limit"):
        read(gzip.compress(BODY.encode() * 1000, mtime=0))
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 20_000)
    with pytest.raises(InputError, match="more than the limit"):
        read_table(tmp_path / "a.xlsx")


def test_files_continue_each_other_or_stand_side_by_side(tmp_path):
    def files(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text)
        return read_table([tmp_path / f"{name}.csv" for name in texts])

    early, late = "2020-01-12,1\n2020-01-13,2\n", "2020-01-13,2\n2020-01-14,3\n"
    holds(files(a="date,Q\n" + early, b="date,Q\n" + late), DAYS, Q=[1, 2, 3])
    holds(files(a="date,Q\n" + early, b="date,P\n" + late), DAYS, Q=[1, 2, NAN], P=[NAN, 2, 3])
    both = files(flow="date,value\n" + early, rain="date,value\n2020-01-12,7\n2020-01-13,0\n")
    holds(both, DAYS[:2], **{"flow.value": [1, 2], "rain.value": [7, 0]})
    with pytest.raises(InputError, match="2020-01-13 disagree"):
        files(a="date,Q\n" + early, b="date,Q\n" + late.replace(",2", ",5"))


@st.composite
def tables(draw):
    rows, step = draw(st.integers(30, 45)), draw(st.sampled_from(["1D", "18h", "990min"]))
    time = pd.date_range(
        draw(st.dates(datetime.date(1900, 1, 1), datetime.date(2030, 1, 1))),
        periods=rows,
        freq=step,
        unit="s",
    )
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    names = draw(
        st.lists(st.sampled_from(["Q", "rain", "T_air", "유량", "Höhe"]), min_size=1, unique=True)
    )
    values = rng.normal(0, 10.0 ** draw(st.integers(0, 4)), (rows, len(names)))
    values = values.round(draw(st.sampled_from([0, 1, 2, 4])))
    values[(rng.random(values.shape) < 0.1) | (values == -999) | (values == -9999)] = NAN
    return pd.DataFrame(values, time.rename("time"), names)


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(
    table=tables(),
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", " .", " ,", "|.", ",,"]),
    dates=st.sampled_from(["%Y-%m-%dT%H:%M", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %H:%M", "%Y%m%d%H%M"]),
    absent=st.sampled_from(["", "NA", "-999", "#N/A", "Lücke"]),
    preamble=st.sampled_from(["", "Gauge 7\n\n", "# since 2001-01-01, in m\n", "\ufeff"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    pack=st.booleans(),
    backwards=st.booleans(),
)
def test_random_text_tables_read_back(
    tmp_path_factory, table, marks, dates, absent, preamble, newline, pack, backwards
):
    text = preamble + table.iloc[:: -1 if backwards else 1].to_csv(
        sep=marks[0],
        decimal=marks[1],
        date_format=dates,
        na_rep=absent or "NA" * (marks[0] == " "),
        lineterminator=newline,
    )
    path = tmp_path_factory.getbasetemp() / "random.txt"
    path.write_bytes(gzip.compress(text.encode(), mtime=0) if pack else text.encode())
    pd.testing.assert_frame_equal(read_table(path), table, check_freq=False, check_exact=True)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(table=tables(), as_index=st.booleans())
def test_random_workbooks_and_parquet_read_back(tmp_path_factory, table, as_index):
    folder = tmp_path_factory.getbasetemp()
    stored = table if as_index else table.reset_index()
    stored.to_excel(folder / "random.xlsx", index=as_index, startrow=2, startcol=1)
    stored.to_parquet(folder / "random.parquet")
    for name in ("random.xlsx", "random.parquet"):
        pd.testing.assert_frame_equal(read_table(folder / name), table, check_freq=False)
