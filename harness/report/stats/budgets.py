"""A run's budget as something to group by, and in words."""

from dataclasses import fields

from harness.records import Record
from harness.settings import Budget

DEFAULT_BUDGET = Budget()


def budget_of(run: Record) -> Budget | None:
    """None for a model that no optimizer trains."""
    keys = {field.name: f"budget.{field.name}" for field in fields(Budget)}
    stored = {name: run.settings[key] for name, key in keys.items() if key in run.settings}
    return Budget(**stored) if stored else None


def is_unequal(budget: Budget | None) -> bool:
    """Whether a gradient is charged less than it costs, as in the papers' protocols."""
    return budget is not None and budget.gradient_cost < DEFAULT_BUDGET.gradient_cost


def budget_order(budget: Budget) -> tuple[float, ...]:
    return budget.evaluations, budget.seconds or 0, budget.gradient_cost, budget.box


def describe_budget(budget: Budget | None) -> str:
    if budget is None:
        return ""
    words = [f"{budget.evaluations:,} evaluations"]
    if budget.seconds:
        words.append(f"at most {budget.seconds:g} s")
    if budget.box != DEFAULT_BUDGET.box:
        words.append(f"box × {budget.box:g}")
    if budget.gradient_cost != DEFAULT_BUDGET.gradient_cost:
        words.append(f"gradient cost {budget.gradient_cost:g}")
    if is_unequal(budget):
        words.append("unequal cost")
    return ", ".join(words)
