"""`harness predict`: forecast from new data with one run, or with what a study recommends."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from harness.cli.forecast_file import RUN_COLUMNS, check_destination, write_forecasts
from harness.config.overrides import RESET
from harness.config.planner import Request
from harness.data.grid import when
from harness.data.new_data import OPTIONS, NewData
from harness.data.settings import DataSettings
from harness.errors import InputError, unknown
from harness.plugin.fields import fields_of, updated
from harness.records import Record
from harness.runs.band import COVERAGE
from harness.runs.saved import STUDY_COLUMNS, Issued, SavedRun, SavedStudy
from harness.runs.study import Study
from harness.settings import SweepSettings

_STUDY_CHOICES = ("target", "known", "autoregressive", "lead")  # data.* keys that pick runs
_MOST_STRETCHES = 5


def predict(request: Request, console: Console) -> int:
    """Write the forecasts and say what the newest are. Its own keys: run, to, series and step."""
    _check_keys(request)
    data = request.section("data.", DataSettings(), OPTIONS)
    given = {key.split(".")[1] for key in request.axes if _is_data_option(request, key)}
    options = {name: getattr(data, name) for name in OPTIONS if name in given}
    if "run" in request.own:
        _with_run(request, options, console)
    else:
        _with_study(request, options, console)
    return 0


def _with_run(request: Request, options: dict[str, Any], console: Console) -> None:
    folder = _run_folder(request)
    saved = SavedRun(folder, request.registry)
    record = saved.record
    data = _new_data(record, options)
    default = folder.parent.parent / "forecasts" / f"{_stem(record, options)}-{folder.name}.csv"
    destination = _destination(request, default, options)
    issued = saved.issue(data)
    write_forecasts(issued.table[RUN_COLUMNS], destination)

    last = issued.table.iloc[-1]
    console.print(
        f"{len(issued.table):,} forecasts of {_quantity(record)}. The last is "
        f"{last['predicted']:.6g}, for {when(last['time'])}."
    )
    _warn(issued, console)
    if record.status != "ok":
        console.print(f"This run is {record.status}. {record.note}", style="yellow")
    console.print(f"Forecasts: {destination}")


def _with_study(request: Request, options: dict[str, Any], console: Console) -> None:
    from harness.report.figures.export import warm_up

    study, choice = _study(request), _choice(request)
    saved = SavedStudy.recommended_in(study, request.registry, choice)
    record = next(iter(saved.members.values()))[0].record
    data = _new_data(record, options)
    default = study.folder / "forecasts" / f"{_stem(record, options, choice)}.csv"
    destination = _destination(request, default, options)
    warm_up()
    issued = saved.issue(data)
    write_forecasts(issued.table[STUDY_COLUMNS], destination)

    console.print(f"{len(issued.table):,} forecasts of {_quantity(record)}. The newest:")
    for lead, seeds in saved.members.items():
        newest = issued.table[issued.table["lead"] == lead].iloc[-1]
        console.print(_newest_line(newest, [run.record for run in seeds]))
    _warn(issued, console)
    console.print(f"Forecasts: {destination}")
    # Never beside `to=`, where a picture of that name may be the user's own.
    _draw(issued, record, default.with_suffix(".png"), console)


def _draw(issued: Issued, record: Record, path: Path, console: Console) -> None:
    from harness.report.figures.issued import draw_forecast

    try:
        path.parent.mkdir(exist_ok=True)
        draw_forecast(issued.table, issued.observed, record.facts, path)
    except OSError as error:
        console.print(f"The hydrograph cannot be written to {path}: {error.strerror}.")
    else:
        console.print(f"Hydrograph: {path}")


def _check_keys(request: Request) -> None:
    is_study = "run" not in request.own
    names = (*OPTIONS, *_STUDY_CHOICES) if is_study else OPTIONS
    allowed = ["study", "output", "plugins", *(f"data.{name}" for name in names)]
    for key in request.axes:
        setting = ".".join(key.split(".")[:2])  # data.fill.rain is an entry of data.fill
        if setting in allowed:
            continue
        if setting.startswith("data.") and setting.removeprefix("data.") in fields_of(DataSettings):
            raise InputError(f"{key} was fixed in training, so predict cannot change it.")
        raise unknown("setting of predict", key, ["run", "to", "series", "step", *allowed])
    if not is_study and (extra := {"series", "step"} & set(request.own)):
        raise InputError(f"{min(extra)}= chooses among a study's runs, so it cannot go with run=.")


def _is_data_option(request: Request, key: str) -> bool:
    return key.startswith("data.") and request.axes[key][0] is not RESET


def _choice(request: Request) -> dict[str, Any]:
    choice: dict[str, Any] = {k: request.own[k] for k in ("series", "step") if k in request.own}
    data = request.section("data.", DataSettings(), set(_STUDY_CHOICES) - {"lead"})
    for name in _STUDY_CHOICES:
        if f"data.{name}" in request.axes:
            choice[name] = getattr(data, name)
    if "lead" in choice:  # the one setting that may have several values
        leads = request.axes["data.lead"]
        choice["lead"] = [updated(data, {"lead": lead}, "data.").lead for lead in leads]
    return choice


def _run_folder(request: Request) -> Path:
    folder = Path(request.own["run"]).expanduser()
    if folder.exists():
        return folder.resolve()
    # Then it may be a name from results.csv.
    sweep = request.section("", SweepSettings())
    named = [each / request.own["run"] for each in sorted(sweep.output_folder.glob("*/runs"))]
    named.sort(key=lambda path: path.parent.parent.name != sweep.study)
    return next((path for path in named if path.is_dir()), folder)


def _study(request: Request) -> Study:
    sweep = request.section("", SweepSettings())
    study = Study(sweep.output_folder, sweep.study)
    if study.runs.folder.is_dir():
        return study
    if "study" not in request.axes:
        raise InputError("predict needs run=FOLDER or study=NAME, and data.path=FILE.")
    others = sorted(path.parent.name for path in sweep.output_folder.glob("*/runs"))
    if not others:
        raise InputError(f"{sweep.output_folder} holds no study. Run one, or set output=.")
    raise unknown("study", sweep.study, others)


def _new_data(record: Record, options: Mapping[str, Any]) -> NewData:
    if options.get("path"):
        return NewData(None, options)
    if record.settings["data.path"] or not record.settings["data.source"]:
        raise InputError("predict needs the series to forecast from: add data.path=FILE.")
    bundled = {name: record.settings.get(f"data.{name}") for name in ("source", "station")}
    return NewData(None, options, bundled)


def _stem(record: Record, options: Mapping[str, Any], choice: Any = None) -> str:
    """A default name, which differs for files of one name, and for sheets or stations of a file."""
    paths = [Path(path).expanduser().resolve() for path in options.get("path", ())]
    name = paths[0].name.removesuffix(".gz").rsplit(".", 1)[0] if paths else record.data
    source = repr((paths, options.get("sheet"), options.get("where"), choice))
    safe = re.sub(r"[^\w.+-]", "_", name).lstrip(".")[:60]
    return f"{safe}-{hashlib.sha256(source.encode()).hexdigest()[:6]}"


def _destination(request: Request, default: Path, options: Mapping[str, Any]) -> Path:
    path = Path(request.own.get("to") or default).expanduser().resolve()
    if any(path == Path(each).expanduser().resolve() for each in options.get("path", ())):
        raise InputError(f"to={path} would overwrite the series itself: name another file.")
    check_destination(path)
    return path


def _quantity(record: Record) -> str:
    facts = record.facts
    name = f"synthetic {facts.target}" if facts.synthetic else facts.target
    return f"{name} in {facts.unit}" if facts.unit and facts.unit not in name else name


def _newest_line(newest: pd.Series, seeds: list[Record]) -> str:
    first = seeds[0]
    method = " + ".join(filter(None, (first.model, first.optimizer)))
    if len(seeds) > 1:
        method += f", mean of {len(seeds)} seeds"
    band = ""
    if pd.notna(newest["low"]):
        band = f" ({COVERAGE:.0%} band {newest['low']:.4g} to {newest['high']:.4g})"
    return (
        f"  lead {newest['lead']}, for {when(newest['time'])}: {newest['predicted']:.5g}{band}, "
        f"by {method}"
    )


def _warn(issued: Issued, console: Console) -> None:
    for note in (*issued.notes, *_outside_notes(issued.table)):
        console.print(note, style="yellow")


def _outside_notes(table: pd.DataFrame) -> list[str]:
    """Which forecasts extrapolate, by stretches of their times of issue."""
    outside = table.groupby("issued")["outside"].any()
    if not outside.any():
        return []
    stretch = (outside != outside.shift()).cumsum()[outside]
    spans = [
        " to ".join(dict.fromkeys((when(times[0]), when(times[-1]))))
        for times in list(stretch.groupby(stretch).groups.values())[-_MOST_STRETCHES:]
    ]
    latest = "most recently " if stretch.nunique() > len(spans) else ""
    notes = [
        f"Less sure, as an input is outside its training range: {table['outside'].sum():,} of the "
        f"forecasts, {latest}issued {', '.join(spans)}."
    ]
    if outside.iloc[-1]:
        notes.append("The newest forecast is one of them.")
    return notes
