from dataclasses import replace
from types import SimpleNamespace

import hydrology
import numpy as np
import pandas as pd
import pytest

from harness import InputError
from harness.data.forcing import simulation_task
from harness.data.forcing.evaporation import extraterrestrial_radiation, oudin
from harness.data.forcing.names import forcing_columns
from harness.data.reading.table import Table
from harness.data.settings import DataSettings, SplitSettings
from harness_plugins.conceptual import GR4J, HBV

BASIN = hydrology.basin()
ANY_STEP = SimpleNamespace(any_step=True)


def task_of(frame=BASIN, model=GR4J(), split=SplitSettings(), **data):  # noqa: B008
    return simulation_task(model, DataSettings(**data), split, frame)


def flow_in_mm(period):
    return period.observed / period.block.forcing.per_mm


def changed(column, name, values):
    return BASIN.assign(**{column: values}).rename(columns={column: name})


def test_radiation_is_that_of_fao_56():
    """Its example 8: 32.2 MJ/m² at 20° S on 3 September."""
    assert extraterrestrial_radiation(np.array([246]), -20)[0] == pytest.approx(32.2, abs=0.05)
    assert extraterrestrial_radiation(np.array([355]), 85)[0] == 0


def test_oudin_by_hand():
    days = np.array(["2001-09-03"] * 2, "M8[s]")
    expected = [32.2 / 2.45 * 20 / 100, 0]
    assert oudin(np.array([15.0, -6.0]), days, -20) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("names", "rain", "pet", "temperature"),
    [
        ("P E T", "P", "E", "T"),
        ("Ptot Evap Temp", "Ptot", "Evap", "Temp"),
        ("tmax tmin tmean Prec", "Prec", "", "tmean"),
        ("prcp(mm/day) tmax(C) tmin(C) swe(mm)", "prcp(mm/day)", "", "tmin(C) tmax(C)"),
        ("precip_mm pet_mm aet_mm temp_c water_temp", "precip_mm", "pet_mm", "temp_c"),
        ("rain rain_flag ET ET0 AirTemp_2m SoilTemp", "rain", "ET0", "AirTemp_2m"),
        ("precipitation solid_precip PotEvap temp_min", "precipitation", "PotEvap", ""),
        (
            "Niederschlag Verdunstung Lufttemperatur",
            "Niederschlag",
            "Verdunstung",
            "Lufttemperatur",
        ),
        ("RR ETP TN TX", "RR", "ETP", "TN TX"),
        ("tp potential_evaporation t2m", "tp", "potential_evaporation", "t2m"),
        ("pr eto tasmax tasmin", "pr", "eto", "tasmin tasmax"),
    ],
)
def test_forcing_is_found_by_name(names, rain, pet, temperature):
    table = Table("x", (pd.DataFrame(columns=["Q", *names.split()]),))
    for driver, expected in {"rain": rain, "pet": pet, "temperature": temperature}.items():
        assert forcing_columns(table, DataSettings(), driver, "Q") == expected.split()


def test_two_rain_gauges_need_a_choice():
    frame = BASIN.assign(rain_north=BASIN.rain * 1.1)
    with pytest.raises(InputError, match=r"'rain', 'rain_north'.*data\.rain"):
        task_of(frame)
    for choice in ({"rain": "rain_north"}, {"inputs": ("rain_north",)}):
        assert task_of(frame, **choice).facts.rain == "rain_north"


def test_evaporation_comes_from_oudin_without_a_column():
    frame = BASIN.drop(columns="pet")
    with pytest.raises(InputError, match=r"data\.latitude"):
        task_of(frame)
    expected = oudin(BASIN.temperature.to_numpy(), BASIN.index.to_numpy(), 48)
    np.testing.assert_allclose(task_of(frame, latitude=48).test.block.forcing.weather.pet, expected)


@pytest.mark.parametrize(
    ("frame", "area"),
    [
        (changed("flow", "flow (m3/s)", BASIN.flow * 200 / 86.4), 200),
        (changed("flow", "flow", BASIN.flow * 200 / 86.4), 200),
        (changed("flow", "Q (l/s)", BASIN.flow * 200_000 / 86.4), 200),
        (changed("flow", "flow_cfs", BASIN.flow * 200 / 86.4 * 35.314667), 200),
        (changed("flow", "flow (ML/day)", BASIN.flow * 200), 200),
        (changed("flow", "flow (mm/d)", BASIN.flow), 200),
        (changed("flow", "Qmm", BASIN.flow), 200),
        (changed("rain", "rain (in)", BASIN.rain / 25.4), None),
        (changed("rain", "pr (kg m-2 s-1)", BASIN.rain / 86_400), None),
        (changed("rain", "Rain (north gauge)", BASIN.rain), None),
        (changed("pet", "ETP (mm/jour)", BASIN.pet), None),
        (changed("flow", "Odet", BASIN.flow).iloc[:, ::-1], None),
        (BASIN.assign(stage=BASIN.flow**0.4).iloc[:, ::-1], None),
        (changed("pet", "pet (mm/h)", BASIN.pet / 24), None),
        (changed("temperature", "temperature (K)", BASIN.temperature + 273.15), None),
        (changed("temperature", "temp (°F)", BASIN.temperature * 1.8 + 32), None),
    ],
)
def test_units_are_converted(frame, area):
    test = task_of(frame, HBV(), area=area).test
    np.testing.assert_allclose(flow_in_mm(test), BASIN.flow.iloc[test.step], rtol=1e-6)
    for driver in ("rain", "pet", "temperature"):
        found = getattr(test.block.forcing.weather, driver)
        np.testing.assert_allclose(found, BASIN[driver], atol=1e-9)


CUMECS = changed("flow", "flow (m3/s)", BASIN.flow * 2000 / 86.4)


@pytest.mark.parametrize(
    ("frame", "data", "message"),
    [
        (CUMECS, {}, r"give the basin's area.*data\.area"),
        (CUMECS, {"area": 200}, r"more water leaves than falls.*data\.area=200 is probably wrong"),
        (CUMECS, {"area": 2e9}, r"vanishes.*it is in km²"),
        (CUMECS, {"area": 20_000}, r"vanishes.*data\.area=20,000"),
        (CUMECS.rename(columns={"flow (m3/s)": "flow"}), {}, r"If it is in m³/s, give data\.area"),
        (changed("rain", "rain", BASIN.rain / 25.4), {}, r"'rain \(in\)'"),
        (changed("rain", "rain", BASIN.rain.cumsum()), {}, "'rain' is probably in another unit"),
        (changed("pet", "pet", BASIN.pet * 30), {}, "'pet' is probably in another unit"),
        (changed("pet", "pet", -BASIN.pet), {}, "must count as positive"),
        (changed("rain", "rain", BASIN.rain - 1), {}, "'rain' is -1 on 2001"),
        (changed("temperature", "temperature", BASIN.temperature + 273), {}, r"temperature \(K\)"),
        (changed("flow", "stage", BASIN.flow), {}, "is a water level"),
        (changed("pet", "pet (W/m2)", BASIN.pet), {}, "needs a depth of water"),
        (changed("rain", "rain (0.1 mm)", BASIN.rain * 10), {}, "needs a depth of water"),
        (BASIN.drop(columns="rain"), {}, r"Set data\.rain to one of"),
        (BASIN.drop(columns="flow"), {}, r"Set data\.target"),
        (BASIN, {"rain": "flow"}, "which is the target"),
        (BASIN, {"warmup": "5y"}, "leaves nothing to calibrate on"),
        (BASIN, {"warmup": "99999y"}, "leaves nothing to calibrate on"),
        (BASIN, {"warmup": "365"}, "neither a span"),
        (BASIN, {"warmup": "soon"}, "neither a span"),
        (BASIN.resample("MS").mean(), {}, "daily model.*steps of 1 month"),
    ],
)
def test_impossible_input_names_its_cause(frame, data, message):
    with pytest.raises(InputError, match=message):
        task_of(frame, HBV(), **data)


@pytest.mark.parametrize(
    ("warmup", "first"),
    [("365d", 365), ("0", 0), ("0d", 0), ("6months", 181), ("2y", 730), ("2001-02-01", 31)],
)
def test_warm_up_is_simulated_and_not_scored(warmup, first):
    train = task_of(warmup=warmup).train
    assert train.step[0] == train.block.forcing.rows[0] == first
    assert train.block.forcing.weather.rain[0] == BASIN.rain.iloc[0]
    assert np.isfinite([train.persistence, train.block.previous]).all()


def test_a_gap_in_the_target_costs_only_its_own_day():
    frame = BASIN.assign(flow=BASIN.flow.where(np.arange(len(BASIN)) % 7 == 0))
    task = task_of(frame)
    steps = np.concatenate([task.train.step, task.validation.step, task.test.step])
    np.testing.assert_array_equal(steps, np.arange(371, len(BASIN), 7))
    np.testing.assert_array_equal(task.test.persistence, BASIN.flow.iloc[task.test.step - 7])


def test_a_gap_in_the_forcing_stops_unless_it_is_filled():
    frame = BASIN.copy()
    frame.loc["2001-03-05":"2001-03-09", "pet"] = np.nan
    with pytest.raises(InputError, match=r"'pet' is missing at 5 .*2001-03-05.*left has 5"):
        task_of(frame)
    with pytest.raises(InputError, match=r"missing at 2 .*left has 2"):
        task_of(frame, fill={"pet": "forward"})
    pet = task_of(frame, fill={"pet": "forward"}, fill_limit=5).test.block.forcing.weather.pet
    assert (pet[62:68] == BASIN.pet.iloc[62]).all()
    with pytest.raises(InputError, match="'rain' is missing at 1 "):
        task_of(BASIN.drop(index=BASIN.index[500]))


def test_training_is_handed_nothing_of_later_periods():
    task = task_of(model=GR4J(snow=True))
    later = BASIN.copy()
    later.iloc[task.test.step[0] :] *= 1.1
    other = task_of(later, GR4J(snow=True))
    for own, others in ((task.train, other.train), (task.validation, other.validation)):
        np.testing.assert_array_equal(own.block.y, others.block.y)
        weather = own.block.forcing.weather
        assert len(weather) == own.step[-1] + 1
        np.testing.assert_array_equal(weather.rain, others.block.forcing.weather.rain)


def test_what_drives_the_model_is_part_of_the_digest():
    wetter = BASIN.copy()
    wetter.loc["2001-01-05", "rain"] += 1  # in the warm-up, where there is no sample
    no_pet = BASIN.drop(columns="pet")
    tasks = [task_of(), task_of(wetter), task_of(no_pet, latitude=45), task_of(no_pet, latitude=46)]
    tasks += [task_of(CUMECS, area=2000), task_of(CUMECS, area=2100)]
    assert len({task.digest for task in tasks}) == len(tasks)


@pytest.mark.parametrize("summed", [(), ("rain",), ("rain", "flow")])
def test_hours_are_refused_or_added_up_to_days(summed):
    hours = pd.date_range("2001-01-01", periods=24 * 730, freq="h", name="time")
    hourly = (BASIN.reindex(hours, method="ffill") / 24).drop(columns="temperature")
    with pytest.raises(InputError, match=r"data\.resample=1d"):
        task_of(hourly)
    test = task_of(hourly, resample="1d", sum=summed, warmup="30d").test
    np.testing.assert_allclose(test.block.forcing.weather.rain, BASIN.rain[:730], atol=1e-9)
    np.testing.assert_allclose(test.block.forcing.weather.pet, BASIN.pet[:730])
    np.testing.assert_allclose(flow_in_mm(test), BASIN.flow.iloc[test.step])


def test_months_have_their_own_lengths():
    test = task_of(CUMECS, ANY_STEP, resample="1month", area=2000).test
    months = BASIN.resample("MS").sum()
    np.testing.assert_allclose(test.block.forcing.weather.rain, months.rain)
    np.testing.assert_allclose(flow_in_mm(test), months.flow.iloc[test.step])
    np.testing.assert_array_equal(test.block.forcing.weather.days, months.index.days_in_month)


def test_folds_and_an_empty_test_block():
    first = task_of(split=SplitSettings(folds=2, fold=1), warmup="100d")
    assert len(first.test.block.forcing.weather) == 730 + 365
    assert len(task_of(split=replace(SplitSettings(), test=0)).test.block) == 0
