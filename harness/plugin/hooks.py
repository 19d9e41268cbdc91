"""The two hooks through which every optimizer and model is found, bundled or not."""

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
