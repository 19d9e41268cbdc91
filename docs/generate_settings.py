"""Write settings.md from the dataclass fields: python docs/generate_settings.py"""

from pathlib import Path

import harness_plugins
from harness.cli.listing import summary
from harness.config.keys import SECTIONS
from harness.plugin.fields import Range, fields_of, format_value, values_of

PAGE = Path(__file__).with_name("settings.md")


def page() -> str:
    lines = [
        "# Settings",
        "",
        "Generated from the code by `python docs/generate_settings.py`. In a terminal, see",
        "`python -m harness --help` and `python -m harness list optimizer=hs`.",
        "",
        "## Core",
        "",
        "| Setting | Default | Meaning |\n| --- | --- | --- |",
    ]
    for prefix, owner in SECTIONS:
        for name, field in fields_of(owner).items():
            default = _code(getattr(owner, name))
            lines.append(_row(f"`{prefix}{name}`", default, field.metadata["doc"]))
    for kind, heading, presets in (
        ("model", "Models", harness_plugins.harness_models()),
        ("loss", "Losses", harness_plugins.harness_losses()),
        ("optimizer", "Optimizers", harness_plugins.harness_optimizers()),
    ):
        lines += ["", f"## {heading}", "", f"Set these as `{kind}.<setting>=<value>`."]
        for shared in dict.fromkeys(map(type, presets.values())):
            lines += _section(
                {n: preset for n, preset in presets.items() if type(preset) is shared}
            )
    return "\n".join(lines) + "\n"


def _section(presets: dict[str, object]) -> list[str]:
    """One class, with a column for each of its presets."""
    first = next(iter(presets.values()))
    lines = ["", f"### {', '.join(presets)}", "", summary(first)]
    if fields := fields_of(first):
        lines += ["", _row("Setting", *presets, "Tuned over", "Meaning")]
        lines.append(_row(*["---"] * (len(presets) + 3)))
    for name, field in fields.items():
        values = (_code(values_of(preset)[name]) for preset in presets.values())
        lines.append(
            _row(f"`{name}`", *values, _space(field.metadata["tune"]), field.metadata["doc"])
        )
    return lines


def _space(space: object) -> str:
    if isinstance(space, Range):
        return f"{space.low:.3g} to {space.high:.3g}{', log' if space.log else ''}"
    return " ".join(map(_code, space or ()))


def _code(value: object) -> str:
    return f"`{format_value(value)}`"


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
