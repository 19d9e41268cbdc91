"""Fill in ${...}: another setting, ${oc.env:NAME}, or ${now:%Y}."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness.errors import InputError


class Verbatim(str):
    """Text that is final, such as the name of a file that exists. Nothing in it is filled in."""


def has_reference(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(has_reference, value.values()))
    if isinstance(value, list | tuple):
        return any(map(has_reference, value))
    return isinstance(value, str) and not isinstance(value, Verbatim) and "${" in value


def resolved(wanted: Mapping[str, Any], known: Mapping[str, Any], now: datetime) -> dict[str, Any]:
    """The values of `wanted` with their references filled in. All keys are dotted.

    Args:
        wanted: The settings that hold references.
        known: The other settings that these may name.
        now: What ${now:...} formats, so that a whole command sees one time.
    """
    try:
        with _resolving_now(now):
            tree = OmegaConf.create(nested({k: _plain(v) for k, v in {**known, **wanted}.items()}))
            return {key: _lookup(tree, key) for key in wanted}
    except OmegaConfBaseException as error:
        raise InputError(f"Cannot resolve ${{...}}: {str(error).splitlines()[0]}.") from error


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted keys as sections, one level deep."""
    tree: dict[str, Any] = {}
    for key, value in values.items():
        section, _, name = key.partition(".")
        if name:
            tree.setdefault(section, {})[name] = value
        else:
            tree[key] = value
    return tree


def _plain(value: Any) -> Any:
    """As OmegaConf takes it, with what is verbatim escaped."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Verbatim):
        return re.sub(r"(\\*)\$\{", r"\1\1\\${", "".join(value))
    return value if isinstance(value, bool | int | float | str | None) else repr(value)


def _lookup(tree: Any, key: str) -> Any:
    section, _, name = key.partition(".")
    value = tree[section][name] if name else tree[key]
    return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value


@contextmanager
def _resolving_now(now: datetime) -> Iterator[None]:
    """OmegaConf's resolvers are global, so a program's own `now` is used, and none is left."""
    if OmegaConf.has_resolver("now"):
        yield
        return
    OmegaConf.register_new_resolver("now", now.strftime)
    try:
        yield
    finally:
        OmegaConf.clear_resolver("now")
