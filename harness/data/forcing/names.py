"""Find the columns of rain, evaporation and temperature by their names."""

import re

from harness.data.reading.table import Table, match
from harness.data.reading.units import name_and_unit
from harness.data.reading.vocabulary import EXTREMES, named_as, words
from harness.data.settings import DataSettings
from harness.errors import InputError

MEANING = {"rain": "rain", "pet": "potential evaporation", "temperature": "air temperature"}

# What the reader's vocabulary does not tell apart. Each is sought among a name's whole words.
_PART_OF_RAIN = r"solid|liquid|snow\w*|frac\w*|cum\w*|type|form|days|duration|sd|std"
_POTENTIAL = r"pet|etp|et [0o]|et[or]|etref|pe|ep|pev\w*|peti|pot(ential)? ?(et|evap\w*)|etpot"
_EVAPORATION = r"evap\w*|e|et|evt|\w*verdunstung|\w*(증발|蒸[发発])\w*"
_ACTUAL = r"act(ual)?|aet|eta|real"
_TEMPERATURE = r"t|t[agmxn]|tm[kp]|tas(min|max)?|t(ave|moy|med)|\w*temperatur\w*|\w*气温"
_NOT_AIR = r"w(ater|asser)\w*|wtmp|eau|soil|ground|stream|river|dew\w*|wet|00010|range|sd|std"
_LOWEST, _HIGHEST = (
    rf"{EXTREMES[end]}|t(as|emp)?{end[:3]}|{short}"
    for end, short in (("minimum", "tn"), ("maximum", "tx"))
)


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
    free = [
        name
        for name in table.columns
        if name not in {target, *taken} and not named_as("label", name)
    ]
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

    candidates = [name for name in free if driver_named(name) == driver]
    if driver == "rain":
        return single([name for name in candidates if not _has(_PART_OF_RAIN, name)])
    if driver == "pet":
        possible = [name for name in candidates if not _has(_ACTUAL, name)]
        return single([name for name in possible if _has(_POTENTIAL, name)] or possible)
    air = [name for name in candidates if not (_has(_NOT_AIR, name) or named_as("logger", name))]
    lowest, highest = ([name for name in air if _has(end, name)] for end in (_LOWEST, _HIGHEST))
    if means := [name for name in air if name not in lowest + highest]:
        return single(means)
    return single(lowest) + single(highest) if lowest and highest else []


def driver_named(name: str) -> str:
    """The driver that a column is named like, if any."""
    if named_as("rain", name) and not _has(r"et|evap\w*", name):
        return "rain"
    if named_as("temperature", name):
        return "temperature"
    if named_as("flow", name):  # as in Q_e or flow_t
        return ""
    if _has(f"{_POTENTIAL}|{_EVAPORATION}", name):
        return "pet"
    return "temperature" if _has(_TEMPERATURE, name) else ""


def _has(pattern: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\S)(?:{pattern})(?!\S)", words(name_and_unit(name)[0] or name)))
