"""`check`: run the conformance kit on one plugin."""

from rich.console import Console

from harness.plugin.choice import Choice
from harness.plugin.registry import Registry
from harness.testing import MODEL_CHECKS, OPTIMIZER_CHECKS, CheckFailed


def check(choice: Choice, registry: Registry, console: Console) -> bool:
    plugin, failures = choice.build(registry), 0
    console.print(f"{choice.kind} {choice.label}", style="bold")
    for each in OPTIMIZER_CHECKS if choice.kind == "optimizer" else MODEL_CHECKS:
        try:
            each(plugin)
        except Exception as error:
            failures += 1
            kind = "" if isinstance(error, CheckFailed) else f"{type(error).__name__}: "
            console.print(f"  FAIL  {each.__doc__}\n        {kind}{error}", style="red")
        else:
            console.print(f"  pass  {each.__doc__}")
    return not failures
