"""The methods paragraph and the commands that repeat a study, from the stored settings."""

from harness.plugin.fields import format_value
from harness.records import Record
from harness.report.stats.across import AcrossProblems
from harness.report.stats.anytime import TARGET_DECADES, TARGETS_PER_DECADE
from harness.report.stats.comparisons import Comparison
from harness.report.stats.duels import Standing
from harness.report.stats.methods import is_tuned
from harness.report.stats.period import DRAWS
from harness.report.stats.problems import ProblemRuns
from harness.report.stats.significance import ALPHA
from harness.report.text.wording import baseline_name, counted, listed

_MOST_NAMED, _MOST_VALUES = 40, 12
_ON_COST = (
    "Costs were compared as expected running times, which count the runs that never arrive, to the "
    "worse of two optimizers' median final losses. The area under the anytime curve is over "
    f"{TARGET_DECADES * TARGETS_PER_DECADE} targets between the starting loss and the best found."
)


def commands(records: list[Record]) -> list[str]:
    """Each distinct command, in the order in which they were run."""
    in_order = sorted(records, key=lambda record: record.finished)
    distinct = {tuple(record.command): record for record in in_order}
    return list(dict.fromkeys(record.repeat for record in distinct.values()))


def methods_paragraph(standing: Standing) -> str:
    comparison = standing.comparison
    sentences = _data(comparison) + _training(comparison)
    if comparison.baselines:
        baselines = listed(
            dict.fromkeys(baseline_name(each.typical.model) for each in comparison.baselines)
        )
        sentences.append(f"The baselines were {baselines}.")
    if standing.among or standing.against:
        sentences.append(
            f"Methods were ranked by median {comparison.criterion.label}, with constant, diverged "
            "and failed runs placed last. A difference was accepted if it was significant over "
            "seeds (two-sided Mann-Whitney test, or sign test against a model without seeds; "
            f"Holm's correction; level {ALPHA}) and a paired block bootstrap of the test period "
            f"({DRAWS:,} resamples, with the block length set by the errors' autocorrelation) gave "
            f"a {1 - ALPHA:.0%} interval that excluded zero. Each pair of methods was compared on "
            "the test samples that both had."
        )
    versions = sorted({f"{k} {v}" for run in comparison.runs for k, v in run.versions.items()})
    if versions:
        sentences.append(f"Software: {listed(versions, _MOST_NAMED)}.")
    return " ".join(sentences)


def problem_paragraph(problem: ProblemRuns) -> str:
    return (
        f"Each optimizer minimized the {problem.loss_label} over "
        f"{counted(problem.n_weights, 'parameter')} on {problem.example.n_train:,} samples, with "
        f"{problem.budget:,} evaluations to spend. Final losses were compared by a two-sided "
        "Mann-Whitney test over seeds, with Holm's correction, "
        f"at level {ALPHA}. {_ON_COST} Intervals are from a bootstrap over seeds."
    )


def across_problems_paragraph(across: AcrossProblems) -> str:
    return (
        f"On {across.title}, optimizers were ranked by {across.ranking.measure}, and the problems "
        "on one series were averaged. Pairs were compared by Wilcoxon's signed-rank test over "
        f"series, with Holm's correction, at level {ALPHA}. {_ON_COST} Ratios were averaged "
        "geometrically, with Student's interval over series."
    )


def shared_settings(records: list[Record]) -> dict[str, str]:
    """Each model's, optimizer's and loss's settings, with every value that they took."""
    values: dict[str, dict[str, dict[str, None]]] = {}
    for record in {(id(r.settings), r.model, r.optimizer, r.loss): r for r in records}.values():
        for key, value in record.settings.items():
            group, _, name = key.partition(".")
            if group in ("model", "optimizer", "loss"):
                owner = values.setdefault(f"{group}={getattr(record, group)}", {})
                owner.setdefault(name, {})[format_value(value)] = None
    return {
        owner: "; ".join(
            f"{name} = {listed(seen, _MOST_VALUES)}" for name, seen in settings.items()
        )
        for owner, settings in sorted(values.items())
    }


def _data(comparison: Comparison) -> list[str]:
    run, key = comparison.example, comparison.key
    facts, kind = run.facts, "synthetic series" if run.facts.synthetic else "series"
    sentences = [
        f"The {kind} {run.data} runs from {facts.start} to {facts.end} at a step of {facts.step}."
    ]
    if facts.credit:
        sentences.append(f"Source: {facts.credit.rstrip('.')}.")
    runs = [method.typical for method in comparison.contenders or comparison.methods]
    when = (
        f"forecast {counted(key.lead, 'step')} ahead" if key.lead else "estimated at the same step"
    )
    sources = ", or from ".join(dict.fromkeys(map(_inputs, runs)))
    sentences.append(f"The target, {facts.target}, was {when} from {sources}.")
    if key.known:
        sentences.append(f"Perfect foresight of {listed(key.known, _MOST_NAMED)} was assumed.")
    blocks = [f"{run.n_train:,} training samples"]
    if run.n_validation:
        blocks.append(f"{run.n_validation:,} validation samples from {facts.validation_start}")
    if run.n_test:
        blocks.append(f"{run.n_test:,} test samples from {facts.test_start}")
    if len(comparison.folds) > 1:
        sentences.append(
            f"There were {len(comparison.folds)} consecutive test periods, each forecast by a fit "
            "to its own past, and their forecasts were scored together. The last had "
            f"{listed(blocks)}."
        )
    else:
        sentences.append(f"The record was split in time into {listed(blocks)}.")
    preparations = dict.fromkeys(_preparation(run) for run in runs if not run.recipe.forcing)
    if preparations:
        sentences.append(f"The samples were prepared with {'; or with '.join(preparations)}.")
    return sentences


def _inputs(run: Record) -> str:
    inputs = list(run.facts.inputs)
    if run.recipe.forcing:
        return f"the whole past of {listed(inputs, _MOST_NAMED)}"
    if run.settings["data.autoregressive"]:
        inputs.append("its own past")
    return f"{counted(run.recipe.lags, 'step')} of {listed(inputs, _MOST_NAMED)}"


def _preparation(run: Record) -> str:
    preparation, steps = run.recipe.preparation, []
    if transform := {"sqrt": "square root", "log": "logarithm"}.get(preparation["transform"]):
        steps.append(f"the target's {transform}")
    if preparation["change"]:
        steps.append("the change from the last known value as what is learnt")
    if preparation["season"]:
        steps.append("the time of year")
    if means := preparation["means"]:
        steps.append(f"running means over {listed(map(str, means), _MOST_NAMED)} steps")
    scaling = preparation.get("scaling") or run.settings["data.scaling"]
    steps.append(f"{'min-max' if scaling == 'minmax' else scaling} scaling on the training rows")
    return listed(steps, _MOST_NAMED)


def _training(comparison: Comparison) -> list[str]:
    methods = [method for method in comparison.methods if not method.is_baseline]
    if not methods:
        return []
    names = listed(sorted({method.name.full for method in methods}), _MOST_NAMED)
    counts = sorted({method.n_seeds for method in methods if method.n_seeds})
    fewest = f"{counts[0]} to " if len(counts) > 1 else ""
    seeds = (
        f", with {fewest}{counted(counts[-1], 'seed')} for each that needs one" if counts else ""
    )
    sentences = [f"We fitted {names}{seeds}."]
    if budget := comparison.budget:
        cap = f" or {budget.seconds:g} s" if budget.seconds else ""
        unequal = (
            ", so that the methods' true costs were unequal" if comparison.unequal_cost else ""
        )
        losses = listed(sorted({method.typical.loss for method in methods} - {""}))
        kept = "checkpoint with the lowest validation loss"
        sentences += [
            f"Each training run could spend {budget.evaluations:,} evaluations{cap}, an evaluation "
            "being one forward pass over the training samples and a full gradient costing "
            f"{budget.gradient_cost:g}{unequal}.",
            f"The loss was {losses}, and the "
            f"{kept if comparison.example.n_validation else 'last checkpoint'} was kept.",
        ]
    if trials := sorted({m.typical.tuning["trials"] for m in methods if is_tuned(m.typical)}):
        sentences.append(
            f"Methods marked as tuned had {listed(map(str, trials))} trials each, scored by "
            f"{comparison.tuning_measure}."
        )
    return sentences
