"""Read `key=value` in Hydra's grammar, but take names and paths as they are typed."""

import glob
import os
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, QuotedString
from hydra.errors import HydraException

from harness.data.settings import DataSettings
from harness.errors import InputError
from harness.plugin.fields import hints_of, takes_text
from harness.settings import SweepSettings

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
    if key in _TEXT_KEYS and not _FUNCTION.fullmatch(text):
        values = _text_values(key, text)
    else:
        values = _hydra_values(key, text)
    if key == "data.path":
        values = [path for value in values for path in _matching_files(value)]
    return Override(key, values)


def _hydra_values(key: str, text: str) -> list[Any]:
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException as error:
        if text.startswith("{") and text.endswith("}"):  # names that the grammar has no room for
            pairs = (piece.rpartition(":") for piece in _split(text[1:-1]))
            return [{_unquoted(name): _unquoted(value) for name, _, value in pairs}]
        if not re.search(r"[][(){}'\"]", text):
            return _split(text)
        reason = str(error).splitlines()[0].replace("key=", f"{key}=")
        raise InputError(f"Cannot read {key}={text}: {reason}. Check its brackets.") from error
    if isinstance(override._value, Glob):
        return [override._value]
    if override.is_interval_sweep():
        raise InputError(f"{key}={text} has no finite grid: use range(...), a list, or tune=N.")
    if not override.is_sweep_override():
        return [override.value()]
    values = list(islice(override.sweep_iterator(), MAX_RUNS + 1))
    if not 0 < len(values) <= MAX_RUNS:
        raise InputError(f"{key}={text} must give from 1 to {MAX_RUNS:,} values.")
    return [_plain(value) for value in values]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def _text_values(key: str, text: str) -> list[Any]:
    if key in _NEVER_SPLIT or (key == "data.path" and _is_file(text)):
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
    for token in re.findall(r"""(?:^|(?<=[\[,]))\s*(?:"[^"]*"|'[^']*')|.""", text, re.DOTALL):
        depth = max(0, depth + (token in ("(", "[")) - (token in (")", "]")))
        if token == "," and not depth:
            pieces.append("")
        else:
            pieces[-1] += token
    return [piece.strip() for piece in pieces]


def _unquoted(text: str) -> str | None:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    return None if text == "null" else text


def _is_file(text: str) -> bool:
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113 (these never raise)


def _matching_files(value: Any) -> list[Any]:
    if not isinstance(value, str) or _is_file(value):
        return [value]
    pattern = re.sub(r"^glob\((.*)\)$", r"\1", value)
    if not re.search(r"[*?[]", pattern):
        return [value]
    if files := sorted(glob.glob(str(Path(pattern).expanduser()), recursive=True)):  # noqa: PTH207
        return files
    raise InputError(f"No file matches data.path={value}. Check the folder and the pattern.")
