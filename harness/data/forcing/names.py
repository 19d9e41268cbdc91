"""Find the columns of rain, evaporation and temperature by their names."""

import re
from collections.abc import Callable

from harness.data.columns import rain_among
from harness.data.reading.table import Table, match
from harness.data.reading.units import name_and_unit
from harness.data.settings import DataSettings
from harness.errors import InputError

MEANING = {"rain": "rain", "pet": "potential evaporation", "temperature": "air temperature"}


def _any_word(pattern: str) -> Callable[[str], bool]:
    """A test of whether a word of a column's name is `pattern`: AirTemp_2m has four words."""

    def test(name: str) -> bool:
        stem = name_and_unit(name)[0]
        split = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stem))
        words = [*split, *re.findall(r"[^\W_]+", stem)]
        return any(re.fullmatch(pattern, word, re.IGNORECASE) for word in words)

    return test


_is_label = _any_word(r"flags?|q[acn]|quality|code|cd|status|id|sd|std")
_is_other_rain = _any_word(r"ptot|tp|pr|pcp|rsk|pl[uv]+i\w*|neerslag|pioggia")
_is_partial_rain = _any_word(r"solid|liquid|snow\w*|frac\w*|cum\w*|type|form|days|duration")
_is_potential = _any_word(r"pet|etp|et[0or]|etref|pe|ep|pev\w*|peti|potev\w*|etpot")
_is_evaporation = _any_word(r"[eé]vap\w*|e|et|evt|\w*verdunstung|\w*증발\w*|\w*蒸[发発]\w*")
_is_actual = _any_word(r"act(ual)?|aet|eta|real")
_is_temperature = _any_word(
    r"t|ta|tg|tm|tmk|tmp|tas(m..)?|t2m?|tair|\w*temp\w*|t(mean|avg|ave|moy|med|max|min|x|n)"
    r"|\w*기온|\w*[气気]温"
)
_is_not_air = _any_word(r"water\w*|wasser\w*|eau|soil|ground|stream|river|dew\w*|wet|00010|range")
_is_lowest = _any_word(r"\w*min|min\w*|tn|low\w*|최저\w*|最低\w*")
_is_highest = _any_word(r"\w*max|max\w*|tx|high\w*|최고\w*|最高\w*")


def forcing_columns(table: Table, data: DataSettings, driver: str, target: str) -> list[str]:
    """The column that holds a driver; the day's lowest and highest temperature; or nothing.

    Args:
        table: What was read.
        data: Its data.rain, data.pet or data.temperature decides. Otherwise names do, and among
            several that fit, those in data.inputs come first.
        driver: "rain", "pet" or "temperature".
        target: The flow's column, which drives nothing.
    """
    if given := getattr(data, driver):
        column = table.column(given, f"data.{driver}")
        if column == target:
            raise InputError(f"data.{driver} names '{column}', which is the target.")
        return [column]
    taken = {match(name, table.columns) for other in MEANING if (name := getattr(data, other))}
    free = [name for name in table.columns if name not in {target, *taken} and not _is_label(name)]
    inputs = {match(name, table.columns) for name in data.inputs or ()}

    def single(names: list[str]) -> list[str]:
        names = [name for name in names if name in inputs] or names
        if len(names) > 1:
            listed = ", ".join(f"'{name}'" for name in names)
            raise InputError(
                f"Several columns of {table.name} look like {MEANING[driver]}: {listed}. Choose "
                f"one with data.{driver}."
            )
        return names

    evaporation = [name for name in free if _is_potential(name) or _is_evaporation(name)]
    if driver == "pet":
        possible = [name for name in evaporation if not _is_actual(name)]
        return single([name for name in possible if _is_potential(name)] or possible)
    free = [name for name in free if name not in evaporation]
    if driver == "rain":
        rain = [name for name in free if rain_among([name]) or _is_other_rain(name)]
        return single([name for name in rain if not _is_partial_rain(name)])
    air = [name for name in free if _is_temperature(name) and not _is_not_air(name)]
    lowest, highest = ([name for name in air if test(name)] for test in (_is_lowest, _is_highest))
    if means := [name for name in air if name not in lowest + highest]:
        return single(means)
    return single(lowest) + single(highest) if lowest and highest else []


def is_weather(name: str) -> bool:
    """Whether a column is named like one of the drivers."""
    tests = (_is_other_rain, _is_potential, _is_evaporation, _is_temperature)
    return bool(rain_among([name])) or any(test(name) for test in tests)
