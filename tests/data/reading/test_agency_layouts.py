"""One synthetic record, laid out as agencies and loggers publish theirs."""

import calendar

import numpy as np
import pandas as pd
import pytest
from tables import river, surveyed

from harness.errors import InputError

DAILY = river(pd.date_range("1999-10-01", "2001-09-30", unit="s"))
HOURLY = river(pd.date_range("2020-03-01", periods=24 * 20, freq="h", unit="s"))
MONTHLY = river(pd.date_range("1980-10-01", periods=12 * 25, freq="MS", unit="s"))
MONTHS = list(calendar.month_abbr)[1:]


def rows(form, series=DAILY):
    """A line for each value: t is its time, q the value, r other numbers, and n counts."""
    other = river(series.index, seed=1)
    return "".join(
        form.format(t=t, q=q, r=other[t], n=n, wy=t.year + (t.month > 9), level=1 + n // 200) + "\n"
        for n, (t, q) in enumerate(series.items())
    )


def across(series, start, places, cell, blank):
    """A line for each value of the pattern `start`, with a cell for each of `places`."""
    place, places = places
    lines = []
    for opening, part in series.groupby(series.index.strftime(start), sort=False):
        values = dict(zip(getattr(part.index, place), part, strict=True))
        cells = (cell.format(values[at]) if at in values else blank for at in places)
        lines.append(opening + "".join(cells) + "\n")
    return "".join(lines)


def numbered(form, numbers):
    return "".join(form.format(number) for number in numbers)


DAYS, BY_MONTH, HOURS = ("day", range(1, 32)), ("month", range(1, 13)), ("hour", range(24))
USGS = "# U.S. Geological Survey\n#\nagency_cd\tsite_no\tdatetime\t{}\n5s\t15s\t20d\t14n\t10s\n"
WATER_MONTHS = [*range(10, 13), *range(1, 10)]

# Each layout's text, settings, series, target and inputs.
LAYOUTS = {
    "USGS daily, with extremes": (
        USGS.format("1_00010_00003\t2_00060_00001\t3_00060_00003\t3_00060_00003_cd")
        + "".join(
            f"USGS\t01022500\t{t:%F}\t{r}\t{1.2 * q:.1f}\t{q}\tA:e\n"
            for (t, q), r in zip(DAILY.items(), river(DAILY.index, 1), strict=True)
        ),
        {"autoregressive": False},
        DAILY,
        "3_00060_00003",
        ["1_00010_00003"],
    ),
    "USGS, two sites": (
        USGS.format("1_00060_00003\t1_00060_00003_cd")
        + rows("USGS\t01022500\t{t:%F}\t{r}\tA")
        + USGS.format("2_00060_00003\t2_00060_00003_cd")
        + rows("USGS\t01031500\t{t:%F}\t{q}\tA"),
        {"where": {"site_no": 1031500}},
        DAILY,
        "2_00060_00003",
        [],
    ),
    "HYDAT, a column per month": (
        "Daily Discharge (m3/s) (PARAM = 1) and Daily Water Level (m) (PARAM = 2)\n"
        + " ID,PARAM,TYPE,YEAR,DD"
        + numbered(",{},SYM", MONTHS)
        + "\n"
        + across(DAILY, "08MF005,1,4,%Y,%d", BY_MONTH, ",{},B", ",,")
        + across(DAILY / 8, "08MF005,2,4,%Y,%d", BY_MONTH, ",{},", ",,")
        + "\nDISCLAIMER\nIn no event shall the agency be liable, for anything.\n",
        {"where": {"PARAM": 1}},
        DAILY,
        "value",
        [],
    ),
    "HYDAT, a column per day": (
        "STATION_NUMBER,YEAR,MONTH,FULL_MONTH,MIN,MAX"
        + numbered(",FLOW{0},FLOW_SYMBOL{0}", DAYS[1])
        + "\n"
        + across(DAILY, "08MF005,%Y,%m,1,3.5,1999", DAYS, ",{},E", ",,"),
        {},
        DAILY,
        "FLOW",
        [],
    ),
    "ECCC real time": (
        " ID,Date,Water Level / Niveau d'eau (m),Grade,Symbol / Symbole,QA/QC,"
        "Discharge / Débit (cms),Grade,Symbol / Symbole,QA/QC\n"
        + rows("05AA004,{t:%FT%T}Z,{q},{level},,{level},{r},{level},,1", HOURLY),
        {},
        HOURLY,
        "Water Level / Niveau d'eau (m)",
        ["Discharge / Débit (cms)"],
    ),
    "ANA, raw and checked": (
        "//Sistema de Informações Hidrológicas\n//NivelConsistencia: 1 = Bruto, 2 = Consistido\n\n"
        "EstacaoCodigo;NivelConsistencia;Data;Hora;MediaDiaria;Maxima;DiaMaxima"
        + numbered(";Vazao{:02}", DAYS[1])
        + numbered(";Vazao{:02}Status", DAYS[1])
        + ";\n"
        + (
            across(DAILY + 1, "5500100;1;01/%m/%Y;;1;9;3", DAYS, ";{}", ";")
            + across(DAILY[::-1], "5500100;2;01/%m/%Y;;1;9;3", DAYS, ";{}", ";")
        )
        .replace(".", ",")
        .replace("\n", ";1" * 31 + ";\n"),
        {"where": {"NivelConsistencia": 2}},
        DAILY,
        "Vazao",
        [],
    ),
    "DWD hourly": (
        "STATIONS_ID;MESS_DATUM;QN_8;  R1;WRTR;eor\n"
        + rows("       2014;{t:%Y%m%d%H};    {level};  {q};{t.day};eor", HOURLY),
        {},
        HOURLY,
        "R1",
        [],
    ),
    "Campbell TOA5": (
        '"TOA5","Weir","CR1000","1","Std.32","CPU:w.CR1","2","Hourly"\n'
        '"TIMESTAMP","RECORD","BattV_Min","Lvl_m"\n"TS","RN","Volts","meters"\n"","","Min","Smp"\n'
        + rows('"{t:%F %T}",{n},{r},{q}', HOURLY),
        {},
        HOURLY,
        "Lvl_m",
        ["BattV_Min"],
    ),
    "HOBO": (
        '"Plot Title: 2001"\n"#","Date Time, GMT-05:00","Temp, °C (LGR S/N: 1)",'
        '"Water Level, meters (LGR S/N: 1)"\n'
        + rows("{n},{t:%m/%d/%y %I:%M:%S %p},{r},{q}", HOURLY),
        {},
        HOURLY,
        "Water Level, meters (LGR S/N: 1)",
        ["Temp, °C (LGR S/N: 1)"],
    ),
    "GRDC": (
        "# Title: GRDC STATION DATA FILE\n# Field delimiter: ;\n"
        "# missing values are indicated by -99.000\n# Altitude (m ASL): -3.5\n"
        "#     YYYY-MM-DD - Date\n# DATA\nYYYY-MM-DD;hh:mm; Value\n1999-09-30;--:--;   -99.000\n"
        + rows("{t:%F};--:--;{q:10.3f}"),
        {},
        DAILY,
        "Value",
        [],
    ),
    "GRDC monthly": (
        "# DATA\nYYYY-MM-DD;hh:mm; Original; Calculated; Flag\n"
        + rows("{t:%Y-%m}-00;--:--; {q}; -999.000; {level}", MONTHLY),
        {},
        MONTHLY,
        "Original",
        [],
    ),
    "CAMELS flow": (rows("01022500 {t:%Y %m %d} {q:8.2f} A"), {}, DAILY, "5", []),
    "NRFA": (
        "file,timestamp,2020-01-12T10:00:00\nstation,id,39001\nstation,name,Synthetic\n"
        "dataType,units,m3/s\ndata,first,1999-10-01\ndata,last,2001-09-30\n" + rows("{t:%F},{q},E"),
        {},
        DAILY,
        "2",
        [],
    ),
    "BoM Water Data Online": (
        '#"Station Long Name","Synthetic Creek"\n#"Parameter Type Name","Discharge"\n'
        "#Timestamp,Value,Quality Code,Interpolation Type\n"
        + rows("{t:%FT%T}.000+10:00,{q},{level}0,60{level}"),
        {},
        DAILY,
        "Value",
        [],
    ),
    "BoM rainfall": (
        "Product code,Bureau of Meteorology station number,Year,Month,Day,"
        "Rainfall amount (millimetres),Quality\n" + rows("IDCJAC0009,200101,{t:%Y,%m,%d},{q},Y"),
        {},
        DAILY,
        "Rainfall amount (millimetres)",
        [],
    ),
    "Hydstra": (
        "Time,410001,,410001,\nand,100.00,,141.00,\nDate,Rain (mm),,Discharge (ML/d),\n"
        ",Total,Qual,Mean,Qual\n" + rows("{t:%H:%M:%S %d/%m/%Y},{r},{level},{q},{level}"),
        {},
        DAILY,
        "Discharge (ML/d)",
        ["Rain (mm)"],
    ),
    "SNOTEL": (
        "#------\n# Reporting Frequency: Daily; Date Range: 1999-10-01 to 2001-09-30\n#\n"
        "Date,Snow Water Equivalent (in) Start of Day Values,Air Temperature Average (degF)\n"
        + rows("{t:%F},{q},{r}"),
        {},
        DAILY,
        "Snow Water Equivalent (in) Start of Day Values",
        ["Air Temperature Average (degF)"],
    ),
    "NDBC": (
        "#YY  MM DD hh mm WVHT   PRES\n#yr  mo dy hr mn    m    hPa\n"
        + rows("{t:%Y %m %d %H %M} {q} {r}", HOURLY[::-1]),
        {},
        HOURLY,
        "WVHT",
        ["PRES"],
    ),
    "CDEC": (
        "STATION_ID,DURATION,SENSOR_NUMBER,SENSOR_TYPE,DATE TIME,OBS DATE,VALUE,DATA_FLAG,UNITS\n"
        + rows(
            "FPT,H,1,RIV STG,{t:%Y%m%d %H%M},,{r}, ,FEET\nFPT,H,20,FLOW,{t:%Y%m%d %H%M},,{q}, ,CFS",
            HOURLY,
        ),
        {"where": {"SENSOR_TYPE": "flow"}},
        HOURLY,
        "VALUE",
        [],
    ),
    "KNMI hourly": (
        "# DD : wind direction\n# STN,YYYYMMDD,   HH,   RH\n#\n"
        + "".join(
            f"  260,{t - pd.Timedelta('1h'):%Y%m%d},{(t.hour - 1) % 24 + 1:5},{q:6}\n"
            for t, q in HOURLY.items()
        ),
        {},
        HOURLY,
        "RH",
        [],
    ),
    "ZRXP": (
        "#SANR1|*|RINVAL-777.0|*|\n#LAYOUT(timestamp,value,primary_status)|*|\n"
        "20200229230000 -777.0 1\n" + rows("{t:%Y%m%d%H%M%S} {q} {t.day}", HOURLY),
        {},
        HOURLY,
        "value",
        [],
    ),
    "NASA POWER": (
        "-BEGIN HEADER-\nDates (month/day/year): 10/01/1999 through 09/30/2001\n"
        "The value for missing source data that cannot be computed: -99\n-END HEADER-\n"
        "YEAR,DOY,PRECTOTCORR\n1999,273,-99\n" + rows("{t:%Y,%j},{q}"),
        {},
        DAILY,
        "PRECTOTCORR",
        [],
    ),
    "a row per station": (
        "station" + numbered(",{:%F}", DAILY.index) + "\nupper" + numbered(",{}", DAILY) + "\n",
        {},
        DAILY,
        "upper",
        [],
    ),
    "water years across": (
        "Water Year"
        + numbered(",{}", [MONTHS[month - 1].upper() for month in WATER_MONTHS])
        + ",Total\n"
        + "".join(
            f"{1981 + n}" + numbered(",{}", year) + f",{year.sum():.0f}\n"
            for n, year in enumerate(MONTHLY.to_numpy().reshape(-1, 12))
        )
        + "Mean"
        + ",9" * 13,
        {},
        MONTHLY,
        "value",
        [],
    ),
    "spans of years": (
        "Año;Oct;Nov;Dic;Ene;Feb;Mar;Abr;May;Jun;Jul;Ago;Sep\n"
        + "".join(
            f"{1980 + n}-{(81 + n) % 100:02}" + numbered(";{}", year) + "\n"
            for n, year in enumerate(MONTHLY.to_numpy().reshape(-1, 12))
        ),
        {},
        MONTHLY,
        "value",
        [],
    ),
    **{
        f"months as {names[:5]}": (
            f"Year,{names}\n" + across(MONTHLY, "%Y", BY_MONTH, ",{}", ","),
            {},
            MONTHLY,
            "value",
            [],
        )
        for names in (
            "J,F,M,A,M,J,J,A,S,O,N,D",
            "I,II,III,IV,V,VI,VII,VIII,IX,X,XI,XII",
            "Janv.,F\ufffdvr.,Mars,Avr.,Mai,Juin,Juil.,Ao\ufffdt,Sept.,Oct.,Nov.,D\ufffdc.",
        )
    },
    "hours in twelves": (
        "Date"
        + "".join(f",{(h - 1) % 12 + 1} {'AP'[h // 12]}M" for h in HOURS[1])
        + "\n"
        + across(HOURLY, "%F", HOURS, ",{}", ","),
        {},
        HOURLY,
        "value",
        [],
    ),
    "two-digit years": ("YY MM DD Q\n" + rows("{t:%y %m %d} {q}"), {}, DAILY, "Q", []),
    "aligned with spaces": (
        "DATE TIME STAGE\n     (ft)\n---- ---- ----\n" + rows("{t:%F %H:%M} {q}", HOURLY),
        {},
        HOURLY,
        "STAGE",
        [],
    ),
    "months without a header": (
        across(MONTHLY, "%Y", BY_MONTH, " {}", " -999"),
        {},
        MONTHLY,
        "value",
        [],
    ),
    "days without a header": (across(DAILY, "%Y %m", DAYS, " {}", " -999"), {}, DAILY, "value", []),
    "days by number, in short rows": (
        "Year Month" + numbered(" {}", DAYS[1]) + "\n" + across(DAILY, "%Y %m", DAYS, " {}", ""),
        {},
        DAILY,
        "value",
        [],
    ),
    "hours by the clock": (
        "date" + numbered(",{:02}:00", HOURS[1]) + "\n" + across(HOURLY, "%F", HOURS, ",{}", ","),
        {},
        HOURLY,
        "value",
        [],
    ),
    "hours by number": (
        "ANO;MES;DIA"
        + numbered(";Q{0:02};V{0:02}", HOURS[1])
        + "\n"
        + across(HOURLY, "%Y;%m;%d", HOURS, ";{};V", ";;"),
        {},
        HOURLY,
        "Q",
        [],
    ),
    "month, day and year": (rows("2001 {t:%m %d %Y} {q}"), {}, DAILY, "5", []),
    "day, month, year and hour": (rows("{t:%d %m %Y %H} {q}", HOURLY), {}, HOURLY, "5", []),
    "month and year": (rows("{t:%m,%Y},{q}", MONTHLY), {}, MONTHLY, "3", []),
    "year and day": (rows("{t:%Y %j} {q}"), {}, DAILY, "3", []),
    "date and hhmm": (rows("{t:%Y%m%d %H%M} {q}", HOURLY), {}, HOURLY, "3", []),
    "day of the month as Date": (
        "Year,Month,Date,Q\n" + rows("{t:%Y,%b,%d},{q}"),
        {},
        DAILY,
        "Q",
        [],
    ),
    "water year, newest first": (
        "water_year,month,day,Q\n" + rows("{wy},{t:%b,%d},{q}", DAILY[::-1]),
        {},
        DAILY,
        "Q",
        [],
    ),
    "water year called Year": (
        "Year,Month,Q\n" + rows("{wy},{t:%m},{q}", MONTHLY),
        {},
        MONTHLY,
        "Q",
        [],
    ),
    "water year beside a date": ("WY,date,Q\n" + rows("{wy},{t:%F},{q}"), {}, DAILY, "Q", []),
    "midnight and an hour": (
        "date,hour,Q\n" + rows("{t:%F} 00:00,{t.hour},{q}", HOURLY),
        {},
        HOURLY,
        "Q",
        [],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_run_gets_the_record(tmp_path, layout):
    text, settings, expected, target, inputs = LAYOUTS[layout]
    (path := tmp_path / "gauge.txt").write_text(text, encoding="utf-8")
    found = surveyed(path, **settings)
    assert (found.window.target, list(found.window.inputs)) == (target, inputs)
    read = found.series.frame[target].dropna()
    assert list(read.index) == list(expected.index)
    np.testing.assert_array_equal(read, expected)
    assert not found.suspects


@pytest.mark.parametrize(
    ("layout", "told"),
    [
        ("USGS, two sites", r"'site_no' \(01022500, 01031500\)\."),
        ("HYDAT, a column per month", r"'PARAM' \(1, 2\)\."),
        ("ANA, raw and checked", r"'NivelConsistencia' \(1, 2\)\."),
        ("CDEC", r"'SENSOR_NUMBER' \(1, 20\)\."),
    ],
)
def test_stacked_layouts_name_their_key(tmp_path, layout, told):
    (path := tmp_path / "gauge.txt").write_text(LAYOUTS[layout][0], encoding="utf-8")
    with pytest.raises(InputError, match=f"told apart by {told}"):
        surveyed(path)
