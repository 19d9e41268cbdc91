"""`check`: run the conformance kit on one plugin."""

from collections.abc import Callable, Sequence
from typing import Any

from rich.console import Console

from harness import testing
from harness.plugin.choice import Choice
from harness.plugin.registry import Registry


def check(choice: Choice, registry: Registry, console: Console) -> bool:
    """Print the result of each check of the chosen plugin, and say whether all passed."""
    plugin, failures = choice.build(registry), 0
    console.print(f"{choice.kind} {choice.label}", style="bold")
    for each in _checks(choice.kind, plugin):
        try:
            each(plugin)
        except Exception as error:
            failures += 1
            kind = "" if isinstance(error, testing.CheckFailed) else f"{type(error).__name__}: "
            console.print(f"  FAIL  {each.__doc__}\n        {kind}{error}", style="red")
        else:
            console.print(f"  pass  {each.__doc__}")
    return not failures


def _checks(kind: str, plugin: Any) -> Sequence[Callable[[Any], None]]:
    if kind == "model":
        return testing.checks_for_model(plugin)
    return testing.OPTIMIZER_CHECKS if kind == "optimizer" else testing.LOSS_CHECKS
