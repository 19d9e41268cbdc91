"""An experiment's list of problems, each of which fixes a series, a model, a loss and a budget."""

from collections.abc import Iterator, Mapping
from typing import Any

from hydra.core.override_parser.types import Glob

from harness.config.overrides import Axes
from harness.errors import InputError, unknown
from harness.runs.plan import Listing

_NARROWING = ("data", "model", "loss")  # typed, these pick among the problems that name one
_POSING = ("data.", "split.", "model.", "loss.", "budget.")


def listed_problems(
    values: Mapping[str, Any], declared: Axes, typed: Axes
) -> Iterator[tuple[Listing, Axes]]:
    """Each problem that the command asks for, with the axes of its sweep.

    An experiment without a list is one unnamed problem.

    Args:
        values: The experiment's settings, by dotted key.
        declared: The sweep that it declares.
        typed: The command line's axes, which win over all else.
    """
    problems = {
        key.removeprefix("problems."): _as_mapping(key, settings)
        for key, settings in values.items()
        if key.startswith("problems.")
    }
    if not problems:
        if "problems" in typed:
            raise InputError("problems= picks from an experiment's list: add experiment=benchmark.")
        yield Listing(), declared | typed
        return
    suite = str(values.get("suite") or "problems")
    if any(key.startswith(_POSING) and key not in declared for key in typed):
        suite += ", changed"  # so that its results are not cited as the list's
    names = [name for name in _named(typed, list(problems)) if _fits(problems[name], typed)]
    if not names:
        asked = " ".join(f"{key}=" for key in (*_NARROWING, "problems") if key in typed)
        raise InputError(
            f"No problem of this experiment fits {asked} as given: these only pick among its "
            f"problems, which are {', '.join(problems)}."
        )
    for name in names:
        settings = dict(problems[name])
        listing = Listing(suite, name, tuple(map(str, settings.pop("classes", ()))))
        own = {key: [value] for key, value in settings.items()}
        overriding = {
            key: options
            for key, options in typed.items()
            if key != "problems" and not (key in _NARROWING and key in own)
        }
        yield listing, declared | own | overriding


def _as_mapping(key: str, settings: Any) -> Mapping[str, Any]:
    if not isinstance(settings, Mapping):
        raise InputError(f"{key} must be a mapping of settings, such as {{model: mlp, loss: kge}}.")
    return settings


def _named(typed: Axes, names: list[str]) -> list[str]:
    asked = typed.get("problems", names)
    if isinstance(asked[0], Glob):
        return asked[0].filter(names)
    asked = [str(name) for each in asked for name in (each if isinstance(each, list) else [each])]
    for name in asked:
        if name not in names:
            raise unknown("problem", name, names)
    return asked


def _fits(settings: Mapping[str, Any], typed: Axes) -> bool:
    for group in _NARROWING:
        if group in typed and group in settings:
            options = typed[group]
            if isinstance(options[0], Glob):
                options = options[0].filter([settings[group]])
            if settings[group] not in options:
                return False
    return True
