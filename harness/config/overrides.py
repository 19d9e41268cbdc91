"""Read `key=value` in Hydra's grammar, but take names and paths as they are typed."""

import glob
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, IntervalSweep, QuotedString
from hydra.errors import HydraException

from harness.config.interpolation import Verbatim, has_reference, resolved
from harness.data.settings import DataSettings
from harness.errors import InputError
from harness.plugin.fields import Range, hints_of, takes_text
from harness.settings import SweepSettings

Axes = dict[str, list[Any]]  # the values that each key takes in a sweep

MAX_RUNS = 200_000
RESET = object()  # the value of `~key`: back to the default

_TEXT_KEYS = {
    prefix + name
    for prefix, owner in (("data.", DataSettings()), ("", SweepSettings()))
    for name, hint in hints_of(owner).items()
    if takes_text(hint)
}
_NEVER_SPLIT = {"study", "output", "data.date_format"}
_FUNCTION = re.compile(r"(choice|range|sort|shuffle|tag|str)\(.*\)")
_INTERVAL = re.compile(r"(tag\(.*,\s*|int\()*interval\(.*\)")
_ESCAPED = r"\\([][(){}:=, ])"  # as in Hydra's grammar
_TOKEN = re.compile(
    r"""(?:^|(?<=[\[,:]))\s*(?:"[^"]*"|'[^']*')"""  # a quoted value
    r"|\$\{(?:[^{}]|\{[^{}]*\})*\}"  # a reference
    rf"|{_ESCAPED}|.",
    re.DOTALL,
)


@dataclass(frozen=True)
class Override:
    key: str
    values: list[Any]  # one, or the points of a sweep; a Glob stands for a group's options


def parse(argument: str) -> Override:
    key, equals, text = argument.partition("=")
    if key.startswith("~") and re.fullmatch(r"[\w.]+", key[1:]):
        return Override(key[1:], [RESET])
    key = key.lstrip("+").strip()
    if not (equals and key):
        raise InputError(
            f"Cannot read '{argument}': write key=value, with no spaces around = and with quotes "
            "around a value that has spaces. See --help."
        )
    if not text.strip():
        raise InputError(f"{key} has no value. Write {key}=VALUE, or leave it out.")
    if key == "data.where" and text.startswith("{") and text.endswith("}"):
        values = [_text_mapping(key, piece) for piece in _split(text)]  # 1.10 is not 1.1
    elif (key in _TEXT_KEYS or key.startswith("data.where.")) and not _FUNCTION.fullmatch(text):
        values = _text_values(key, text)
    else:
        values = _hydra_values(key, text)
    if key == "data.path":
        values = [path for value in values for path in _matching_files(value)]
    return Override(key, values)


def retyped(key: str, value: Any) -> Any:
    """A value that came as text, from the environment or a YAML file, as if it had been typed."""
    if not isinstance(value, str) or key in _TEXT_KEYS:
        return Verbatim(value) if isinstance(value, str) else value
    with suppress(InputError):
        if len(values := _hydra_values(key, value)) == 1:
            return values[0]
    return value


def is_interval(value: Any) -> bool:
    """Whether a YAML file's value is a search space, written as on the command line."""
    return isinstance(value, str) and bool(_INTERVAL.fullmatch(value.strip()))


def _hydra_values(key: str, text: str) -> list[Any]:
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException as error:
        if text.startswith("{") and text.endswith("}"):  # names that the grammar has no room for
            return [_text_mapping(key, piece) for piece in _split(text)]
        if not re.search(r"[][(){}'\"]", text):
            return _split(text)
        reason = str(error).splitlines()[0].replace("key=", f"{key}=")
        raise InputError(f"Cannot read {key}={text}: {reason}. Check its brackets.") from error
    if isinstance(override._value, Glob):
        return [override._value]
    if isinstance(override._value, IntervalSweep):
        return [_search_range(key, text, override._value)]
    if not override.is_sweep_override():
        return [override.value()]
    try:
        values = list(islice(override.sweep_iterator(), MAX_RUNS + 1))
    except (ValueError, ArithmeticError, HydraException) as error:
        raise InputError(f"{key}={text} gives no values: its step must not be 0.") from error
    if not 0 < len(values) <= MAX_RUNS:
        raise InputError(f"{key}={text} must give from 1 to {MAX_RUNS:,} values.")
    return [_plain(value) for value in values]


def _text_mapping(key: str, text: str) -> dict[str | None, str | None]:
    return dict(_entry(key, piece) for piece in _split(text[1:-1]) if piece)


def _entry(key: str, text: str) -> tuple[str | None, str | None]:
    """The name and the value in `name:value`, either of which may be quoted."""
    found = re.fullmatch(r"""(.+?):\s*("[^"]*"|'[^']*'|[^:]*)""", text, re.DOTALL)
    if not found:
        raise InputError(f"Cannot read '{text}' in {key}: write each entry as name:value.")
    return _unquoted(found[1]), _unquoted(found[2])


def _search_range(key: str, text: str, interval: Any) -> Range:
    is_log = "log" in interval.tags
    if not interval.start < interval.end or (is_log and interval.start <= 0):
        raise InputError(
            f"{key}={text} is no search space: the lower end comes first, and must be above 0 on "
            "a log scale."
        )
    return Range(interval.start, interval.end, is_log)


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def _text_values(key: str, text: str) -> list[Any]:
    if key == "data.path" and _is_file(text):
        return [Verbatim(text)]
    if key in _NEVER_SPLIT:
        return [_unquoted(text)]
    values = [
        [_unquoted(item) for item in _split(piece[1:-1]) if item]
        if piece.startswith("[") and piece.endswith("]")
        else _unquoted(piece)
        for piece in _split(text)
    ]
    return [values] if key == "plugins" and len(values) > 1 else values


def _split(text: str) -> list[str]:
    """At the commas that no bracket or quote encloses."""
    pieces, depth = [""], 0
    for token in (match[0] for match in _TOKEN.finditer(text)):
        depth = max(0, depth + (token in ("(", "[", "{")) - (token in (")", "]", "}")))
        if token == "," and not depth:
            pieces.append("")
        else:
            pieces[-1] += token
    return [piece.strip() for piece in pieces]


def _unquoted(text: str) -> str | None:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    if text == "null":
        return None
    return text if _is_file(text) else re.sub(_ESCAPED, r"\1", text)


def _is_file(text: str) -> bool:
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113 (these never raise)


def _matching_files(value: Any) -> list[Any]:
    """The files that one value of data.path sweeps over. A list is one choice: files to join."""
    if isinstance(value, list):
        return [[Verbatim(path) if path and _is_file(path) else path for path in value]]
    if not isinstance(value, str):
        return [value]
    if has_reference(value) and not _is_file(value):
        try:
            value = Verbatim(resolved({"path": value}, {}, datetime.now())["path"])
        except InputError:  # it names another setting, and is resolved with the rest
            return [value]
    if _is_file(value):
        return [Verbatim(value)]
    pattern = re.sub(r"^glob\((.*)\)$", r"\1", value)
    if not re.search(r"[*?[]", pattern):
        return [value]
    if files := sorted(glob.glob(str(Path(pattern).expanduser()), recursive=True)):  # noqa: PTH207
        return list(map(Verbatim, files))
    raise InputError(f"No file matches data.path={value}. Check the folder and the pattern.")
