"""What each command does."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from harness.cli import listing
from harness.config.planner import Request
from harness.errors import InputError, unknown

if TYPE_CHECKING:
    from harness.runs.study import Study


def dispatch(words: list[str]) -> int:
    # Users' text is never markup, and a path stays on one line, where it can be clicked.
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    if {"-h", "--help"} & set(words) or words[:1] == ["help"]:
        listing.show_help(Request([]), console)
        return 0
    name = "run"
    if words and words[0][:1] not in "-~" and "=" not in words[0]:
        name = words.pop(0)
    if name not in _COMMANDS:
        raise unknown("command", name, _COMMANDS)
    if name == "inspect":  # a bare file name is the data
        words = [
            word if "=" in word or not Path(word).is_file() else f"data.path={word}"
            for word in words
        ]
    command, own_keys = _COMMANDS[name]
    request = Request(words, own_keys)
    try:
        return command(request, console)
    finally:
        for problem in request.registry.problems:
            console.print(problem, style="yellow")


def _run(request: Request, console: Console) -> int:
    plan = request.plan()
    if request.flags.cfg:
        listing.show_config(plan, console)
        return 0
    from harness.cli.terminal import ProgressBar, show_files, show_verdict
    from harness.sweep.sweep import Sweep

    with ProgressBar(console, plan) as observer:
        summary = Sweep(plan, observer).run()
    show_verdict(summary, console)
    show_files(summary, plan, console)
    return 1 if summary.failures else 0


def _list(request: Request, console: Console) -> int:
    _allow(request, "list", "optimizer", "model", "loss", "plugins")
    listing.show_plugins(request, console)
    return 0


def _inspect(request: Request, console: Console) -> int:
    plan = request.plan()
    from harness.cli.inspect import inspect

    tasks = {repr((each.data, each.split)): each for each, _ in plan.methods}
    for method in tasks.values():
        inspect(method.data, method.split, plan.sweep.output_folder / plan.sweep.study, console)
    return 0


def _report(request: Request, console: Console) -> int:
    _allow(request, "report", "study", "output", "metric", "experiment")
    figures = request.own.get("figures")
    if figures not in (None, "all"):
        raise InputError(f"figures takes only 'all', for every task's files, and not '{figures}'.")
    from harness.report.page import write_report

    study = _study(request)
    catalogue = study.write_tables()
    for line in catalogue.notes:
        console.print(line, style="yellow")
    metric, every = request.plan().sweep.metric, figures == "all"
    report = write_report(study, catalogue.current, metric, catalogue.earlier, all_figures=every)
    console.print(*report.verdict, f"\nReport: {report.path}", sep="\n")
    return 0


def _ui(request: Request, console: Console) -> int:
    _allow(request, "ui", "study", "output", "experiment", "port")
    port = request.own.get("port")
    if port is not None and not (port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(f"port must be a whole number from 1 to 65535, not {port}.")
    from harness.cli.ui import serve

    return serve(_study(request), int(port) if port else None, console)


def _predict(request: Request, console: Console) -> int:
    from harness.cli.predict import predict

    return predict(request, console)


def _check(request: Request, console: Console) -> int:
    kinds = [kind for kind in request.registry.plugins if kind in request.axes]
    if not kinds:
        raise InputError("check needs optimizer=NAME, model=NAME or loss=NAME.")
    plan = request.plan()
    from harness.cli.check import check

    choices = {repr(c): c for method, _ in plan.methods for c in method.choices if c.kind in kinds}
    passed = [check(choice, plan.registry, console) for choice in choices.values()]
    return 0 if all(passed) else 1


def _allow(request: Request, command: str, *keys: str) -> None:
    for key in request.axes:
        if key not in keys:
            raise unknown(f"setting of {command}", key, keys)


def _study(request: Request) -> "Study":
    from harness.runs.study import Study

    sweep = request.plan().sweep
    study = Study(sweep.output_folder, sweep.study)
    if not study.runs.folder.is_dir():
        others = sorted(path.parent.name for path in sweep.output_folder.glob("*/runs"))
        if not others:
            raise InputError(f"{sweep.output_folder} holds no study. Run one, or set output=.")
        raise unknown("study", sweep.study, others)
    return study


_COMMANDS: dict[str, tuple[Callable[[Request, Console], int], tuple[str, ...]]] = {
    "run": (_run, ()),
    "list": (_list, ()),
    "inspect": (_inspect, ()),
    "report": (_report, ("figures",)),
    "ui": (_ui, ("port",)),
    "predict": (_predict, ("run", "to", "series", "step")),
    "check": (_check, ()),
}
