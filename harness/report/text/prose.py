"""The methods paragraph and the commands that repeat a study, from the stored settings."""

import shlex

from harness.plugin.fields import format_value
from harness.records import Record
from harness.report.stats.bootstrap import DRAWS
from harness.report.stats.comparisons import Comparison
from harness.report.stats.duels import Standing
from harness.report.stats.significance import ALPHA
from harness.report.text.wording import baseline_name, counted, listed

_MOST_NAMED = 40


def commands(records: list[Record]) -> list[str]:
    """Each distinct command, in the order in which they were run."""
    in_order = sorted(records, key=lambda record: record.finished)
    lines = (shlex.join(["python", "-m", "harness", *record.command]) for record in in_order)
    return list(dict.fromkeys(lines))


def methods_paragraph(standing: Standing) -> str:
    comparison = standing.comparison
    sentences = _data(comparison) + _training(comparison)
    if comparison.baselines:
        baselines = listed(
            dict.fromkeys(baseline_name(e.typical.model) for e in comparison.baselines)
        )
        sentences.append(f"The same test samples were forecast by {baselines}.")
    if standing.among or standing.against:
        sentences.append(
            f"Methods were ranked by median {comparison.criterion.label}, with constant, diverged "
            "and failed runs placed last. A difference was accepted if it was significant over "
            "seeds (two-sided Mann-Whitney test, or sign test against a model without seeds; "
            f"Holm's correction; level {ALPHA}) and a paired block bootstrap of the test period "
            f"({DRAWS:,} resamples) gave a {1 - ALPHA:.0%} interval that excluded zero."
        )
    versions = sorted({f"{k} {v}" for run in comparison.runs for k, v in run.versions.items()})
    if versions:
        sentences.append(f"Software: {listed(versions, _MOST_NAMED)}.")
    return " ".join(sentences)


def shared_settings(records: list[Record]) -> dict[str, str]:
    """Each model's and optimizer's settings, with every value that they took."""
    values: dict[str, dict[str, dict[str, None]]] = {}
    for record in records:
        for key, value in record.settings.items():
            group, _, name = key.partition(".")
            if group in ("model", "optimizer"):
                owner = values.setdefault(f"{group}={getattr(record, group)}", {})
                owner.setdefault(name, {})[format_value(value)] = None
    return {
        owner: "; ".join(f"{name} = {listed(seen, 12)}" for name, seen in settings.items())
        for owner, settings in sorted(values.items())
    }


def _data(comparison: Comparison) -> list[str]:
    run = comparison.example
    facts, settings = run.facts, run.settings
    inputs = [*facts.inputs, *["its own past"] * settings["data.autoregressive"]]
    lead = settings["data.lead"]
    blocks = [f"{run.n_train:,} training samples"]
    if run.n_validation:
        blocks.append(f"{run.n_validation:,} validation samples from {facts.validation_start}")
    blocks.append(f"{run.n_test:,} test samples from {facts.test_start}")
    scaling = {"minmax": "min-max scaled", "standard": "standardized"}[settings["data.scaling"]]
    return [
        f"The {'synthetic ' * bool(facts.synthetic)}series {run.data} runs from "
        f"{facts.start} to {facts.end} at a step of {facts.step}.",
        *([f"Source: {facts.credit.rstrip('.')}."] if facts.credit else []),
        f"The target, {facts.target}, was "
        + (f"forecast {counted(lead, 'step')} ahead" if lead else "estimated at the same step")
        + f" from {counted(settings['data.lags'], 'step')} of {listed(inputs, _MOST_NAMED)}.",
        f"The record was split in time into {listed(blocks)}, and {scaling} on the training rows.",
    ]


def _training(comparison: Comparison) -> list[str]:
    entries = [entry for entry in comparison.entries if not entry.typical.is_baseline]
    if not entries:
        return []
    names = listed(sorted({entry.name.label for entry in entries}), _MOST_NAMED)
    counts = sorted({entry.seeds for entry in entries if entry.seeds})
    fewest = f"{counts[0]} to " if len(counts) > 1 else ""
    seeds = f", with {fewest}{counted(counts[-1], 'seed')} for each network" if counts else ""
    sentences = [f"We fitted {names}{seeds}."]
    if budget := dict(comparison.budget):
        cap = f" or {budget['seconds']:g} s" if "seconds" in budget else ""
        sentences.append(
            f"Each training run could spend {budget['evaluations']:,} evaluations{cap}, an "
            "evaluation being one forward pass over the training samples and a full gradient "
            f"costing {budget['gradient_cost']:g}"
            + (
                ", so that the methods' true costs were unequal."
                if comparison.unequal_cost
                else "."
            )
        )
        kept = "checkpoint with the lowest validation error"
        sentences.append(
            f"The {kept if comparison.example.n_validation else 'last checkpoint'} was kept."
        )
    if trials := sorted({e.typical.tuning.get("trials", 0) for e in entries if e.typical.tuning}):
        sentences.append(
            f"Methods marked as tuned had {listed(map(str, trials))} trials each, scored on the "
            "validation samples."
        )
    return sentences
