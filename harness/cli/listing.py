"""--help, --cfg job and `list`. None of them imports a numerical library."""

import inspect
from typing import Any

import yaml
from rich.console import Console

from harness.config.grid import options_of
from harness.config.interpolation import nested
from harness.config.keys import SECTIONS
from harness.config.planner import Request
from harness.plugin.fields import fields_of, format_value, values_of
from harness.runs.plan import Plan

_USAGE = """\
At equal cost, which optimizer solves your problem best, and which method forecasts best?

  python -m harness optimizer=hs model=mlp                   one run on the Fulda river
  python -m harness optimizer=hs,rcga,adam seeds=10          a sweep, with a verdict
  python -m harness data.path=flow.csv data.target=Q         your own file
  python -m harness model=gr4j optimizer=sceua loss=kge      calibrate a conceptual model
  python -m harness experiment=benchmark optimizer=hs,adam   48 problems

Commands
  list [optimizer=NAME] [model=NAME] [loss=NAME]   the plugins and their settings
  inspect data.path=FILE                           what is read from a file
  report study=NAME [metric=kge] [figures=all]     write the study's report again
  ui study=NAME [port=5000]                        compare the runs in MLflow
  predict study=NAME data.path=FILE [to=FILE]      forecast with a study's best methods
  predict run=FOLDER data.path=FILE [to=FILE]      forecast with one stored run
  check optimizer=NAME | model=NAME | loss=NAME    test a plugin against its contract

Flags
  --cfg job           print the resolved settings, and run nothing
  --config-dir DIR    look for YAML files in DIR/data, DIR/experiment and so on
  --version, --help   (-m is accepted, and not needed)
"""


def show_help(request: Request, console: Console) -> None:
    console.print(_USAGE, "\nGroups (choose with group=name)", sep="")
    for group, options in sorted(request.composer.options.items()):
        console.print(f"  {group}: {', '.join(sorted(options))}", soft_wrap=False)
    console.print("\nSettings (key=value; commas, range(...) and glob(...) sweep)")
    for prefix, owner in SECTIONS:
        console.print(*_described(prefix, owner), sep="\n")


def show_plugins(request: Request, console: Console) -> None:
    """Every plugin in brief or, for those that are named, each setting with its meaning."""
    registry = request.registry
    named = [
        (kind, str(name))
        for kind in registry.plugins
        if kind in request.axes
        for name in options_of(kind, request.axes[kind], request.composer)
    ]
    for kind, name in named:
        preset = registry.get(kind, name).preset
        console.print(f"{name}: {summary(preset)}", style="bold")
        console.print(*_described(f"{kind}.", preset), "", sep="\n")
    if named:
        return
    for kind, plugins in registry.plugins.items():
        heading = "Losses" if kind == "loss" else f"{kind.capitalize()}s"
        console.print(f"{heading} ({kind}=NAME, {kind}.SETTING=VALUE)", style="bold")
        for name, plugin in plugins.items():
            console.print(f"  {name:<15} {summary(plugin.preset)}")
            if values := values_of(plugin.preset):
                listed = " ".join(f"{key}={format_value(value)}" for key, value in values.items())
                console.print(f"  {'':<15} {listed}", style="dim")
        console.print()
    console.print("For each setting's meaning: python -m harness list optimizer=hs")


def show_config(plan: Plan, console: Console) -> None:
    for place, (method, seeds) in enumerate(plan.methods):
        names = {f"{choice.kind}.name": choice.name for choice in method.choices}
        values = method.task_settings() | names | method.method_settings(plan.registry)
        values |= {"seed": seeds[0] or 0} | values_of(plan.sweep)
        if place:
            console.print("---")
        console.print(yaml.safe_dump(nested(values), allow_unicode=True, sort_keys=False), end="")


def summary(preset: Any) -> str:
    doc = inspect.getdoc(preset) or ""
    is_generated = doc.startswith(f"{type(preset).__name__}(")  # by @dataclass
    return "" if is_generated else doc.partition("\n")[0]


def _described(prefix: str, owner: Any) -> list[str]:
    fields = fields_of(owner)
    lines = []
    for name, value in values_of(owner).items():
        default = f"{prefix}{name}={format_value(value)}"
        lines.append(f"  {default:<34} {fields[name].metadata.get('doc', '')}".rstrip())
    return lines
