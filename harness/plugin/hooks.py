"""The three hooks through which every optimizer, model and loss is found, bundled or not."""

from typing import Any

import pluggy

PROJECT = "harness"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def harness_optimizers() -> dict[str, Any] | None:
    """Return {name: optimizer}. Several instances of one class are presets."""


@hookspec
def harness_models() -> dict[str, Any] | None:
    """Return {name: model}, where each is a Network or a Forecaster."""


@hookspec
def harness_losses() -> dict[str, Any] | None:
    """Return {name: loss}."""
