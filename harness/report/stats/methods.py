"""Which runs are one method, and what methods, tasks and runs are called. Imports nothing heavy."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from harness.plugin.fields import format_value
from harness.records import Record
from harness.report.stats.tasks import CUTTING, StudyTasks, numbered_apart, task_key

BUDGETS_APART = ("budget",)  # each budget has its own comparison, so it is in no method's name
WITHOUT_INPUTS = ("persistence", "climatology")  # one method each, whatever the lags and inputs
_POSING = ("model.", "loss", *CUTTING)  # shown with the model; the rest, with the optimizer


@dataclass(frozen=True)
class MethodName:
    label: str  # without what all of the study's methods share
    full: str
    model: str  # with its settings, inputs and loss
    optimizer: str  # with its settings; empty if there is none


@dataclass(frozen=True)
class _Identity:
    """All that defines a run but its seed, its task, its fold and what tuning chose for these."""

    model: str
    optimizer: str
    loss: str
    settings: tuple[tuple[str, str], ...]
    trials: int  # of tuning
    is_tuned: bool
    sees_more: bool
    has_lags: bool


def label_methods(records: Iterable[Record]) -> dict[str, str]:
    """Each run's label, which it shares with the runs that differ only in seed, fold or task."""
    return {run: name.label for run, name in name_methods(records).items()}


def label_tasks(records: Iterable[Record]) -> dict[str, str]:
    """The label of each data digest's task."""
    records = list(records)
    labels = StudyTasks(records).labels()
    return {run.data_digest: labels[task_key(run)] for run in records}


def label_runs(records: Iterable[Record]) -> dict[str, str]:
    """A name for each run that no other has, such as "10-32-1 + adam, lead 3, seed 4"."""
    records = sorted(records, key=lambda run: run.run)
    methods, tasks = label_methods(records), StudyTasks(records).labels()
    one_name = len({run.data for run in records}) == 1
    names = {}
    for run in records:
        parts = [methods[run.run]]
        if len(tasks) > 1:
            task = tasks[task_key(run)]
            parts.append(task.removeprefix(f"{run.data}, ") if one_name else task)
        if run.fold:
            parts.append(f"fold {run.fold}")
        if run.seed is not None:
            parts.append(f"seed {run.seed}")
        names[run.run] = ", ".join(parts)
    return numbered_apart(names)


def name_methods(
    records: Iterable[Record], *, ignore: tuple[str, ...] = ()
) -> dict[str, MethodName]:
    """Each run's method's name. The settings or groups in `ignore` make no new method."""
    records = list(records)
    identities = _identities(records, ignore)
    runs: dict[_Identity, list[Record]] = defaultdict(list)
    for run in records:
        runs[identities[run.run]].append(run)
    values: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for method in runs:
        for key, value in method.settings:
            values[_owned(method, key)].add(value)
    count_trials = len({method.trials for method in runs} - {0}) > 1
    structures = _structures(runs)

    models, optimizers = {}, {}
    for method in runs:
        shown = {key: text for key, text in method.settings if len(values[_owned(method, key)]) > 1}
        shown = {key: text for key, text in shown.items() if text != "auto"}
        name = method.model
        if method in structures and shown.pop("model.hidden", ""):
            name = f"{name} {structures[method]}"
        of_model = [_short(key, text) for key, text in shown.items() if key.startswith(_POSING)]
        rest = [_short(key, text) for key, text in shown.items() if not key.startswith(_POSING)]
        if method.trials:
            search = "tuned" if method.is_tuned else "model searched"
            rest.append(f"{search} in {method.trials} trials" if count_trials else search)
        if method.sees_more:
            rest.append("knows the target's past")
        models[method], optimizers[method] = (name, of_model), (method.optimizer, rest)
    names = _names(models, optimizers, [m for m, own in runs.items() if not own[0].is_baseline])
    return {run: names[method] for run, method in identities.items()}


def without_repeats(runs: Iterable[Record], method_of: Mapping[str, Hashable]) -> list[Record]:
    """One task's runs, with one for each method, seed and fold: the one with the most samples.

    Two spellings of a split give the same run twice, and so do two sets of lags for a baseline that
    reads no inputs.
    """
    in_order = sorted(runs, key=lambda run: (run.fold or 0, run.n_test, run.n_train))
    return list({(method_of[run.run], run.seed, run.fold): run for run in in_order}.values())


def knows_more(run: Record) -> bool:
    """Whether this is persistence, on a task that denies the models the target's past."""
    return run.model == "persistence" and not run.settings["data.autoregressive"]


def searched_settings(run: Record) -> list[str]:
    """The dotted keys that tuning searched."""
    return run.tuning.get("chosen", [])


def is_tuned(run: Record) -> bool:
    """Whether the method's own settings were searched: its optimizer's, if it has one."""
    own = "optimizer." if run.optimizer else "model."
    return any(key.startswith(own) for key in searched_settings(run))


def searches_model(run: Record) -> bool:
    return any(key.startswith("model.") for key in searched_settings(run))


def hidden_layers(run: Record) -> list[int]:
    """The widths of a network's hidden layers; empty for other models."""
    hidden = run.settings.get("model.hidden")
    widths: list[Any] = list(hidden) if isinstance(hidden, list | tuple) else [hidden]
    return widths if all(type(width) is int for width in widths) else []


def input_units(runs: list[Record]) -> set[int]:
    """How many numbers a network's first layer takes in these runs of it.

    That is a whole window if the weights are those of a plain stack of layers. Any other network
    is taken to read one step at a time.
    """
    counted = next((run for run in runs if run.n_weights), None)
    reads_steps = False
    if counted:
        lags, features = _window(counted)
        layers = pairwise([lags * features, *hidden_layers(counted), 1])
        reads_steps = counted.n_weights != sum((before + 1) * after for before, after in layers)
    return {features * (1 if reads_steps else lags) for lags, features in map(_window, runs)}


def structure(hidden: list[int], inputs: set[int]) -> str:
    """A network as the papers name it: 10-32-1, or 5×10 for five hidden layers of ten."""
    is_even = len(set(hidden)) == 1
    if len(inputs) == 1 and not (is_even and len(hidden) > 2):
        return "-".join(map(str, [*inputs, *hidden, 1]))
    return f"{len(hidden)}×{hidden[0]}" if is_even else format_value(hidden)


def _window(run: Record) -> list[int]:
    features = len(run.facts.inputs) + run.settings["data.autoregressive"]
    return run.recipe.window or [run.recipe.lags, features]


def _structures(runs: dict[_Identity, list[Record]]) -> dict[_Identity, str]:
    """A network has one name under every optimizer, so its inputs are counted over them all."""
    networks: dict[_Identity, tuple[object, ...]] = {
        method: (method.model, *(item for item in method.settings if item[0].startswith(_POSING)))
        for method, own in runs.items()
        if hidden_layers(own[0])
    }
    pooled: dict[tuple[object, ...], list[Record]] = defaultdict(list)
    for method, network in networks.items():
        pooled[network] += runs[method]
    names = {key: structure(hidden_layers(own[0]), input_units(own)) for key, own in pooled.items()}
    return {method: names[network] for method, network in networks.items()}


def _identities(records: list[Record], ignore: tuple[str, ...]) -> dict[str, _Identity]:
    """Seeds share their settings object, so a large study needs few of these worked out."""
    tasks = StudyTasks(records)
    known: dict[tuple[object, ...], _Identity] = {}
    identities = {}
    for run in records:
        plugins = (run.model, run.optimizer, run.loss)
        key = (id(run.settings), run.data_digest, *plugins, repr(run.tuning))
        if key not in known:
            known[key] = _identity(run, tasks, ignore)
        identities[run.run] = known[key]
    return identities


def _identity(run: Record, tasks: StudyTasks, ignore: tuple[str, ...]) -> _Identity:
    searched = searched_settings(run)
    settings = {
        key: format_value(value)
        for key, value in run.settings.items()
        if not key.startswith(CUTTING) and key not in searched
    }
    if run.model not in WITHOUT_INPUTS:
        settings |= tasks.choices_of(run)
    if run.loss:
        settings["loss"] = run.loss
    return _Identity(
        run.model,
        run.optimizer,
        run.loss,
        tuple(sorted(item for item in settings.items() if not _is_among(item[0], ignore))),
        run.tuning.get("trials", 0),
        is_tuned(run),
        knows_more(run),
        has_lags=not (run.is_baseline or run.recipe.forcing),
    )


def _is_among(key: str, names: tuple[str, ...]) -> bool:
    return key in names or key.partition(".")[0] in names


def _owned(method: _Identity, key: str) -> tuple[str, ...]:
    """A setting with its owner: Adam's rate is not shown for differing from SGD's."""
    if key == "data.lags" and method.has_lags:
        return (key,)
    if key.startswith(("model.", *CUTTING)):
        return key, method.model
    if key.startswith("optimizer."):
        return key, method.optimizer
    return (key, method.loss) if key.startswith("loss.") else (key,)


_Parts = dict[_Identity, tuple[str, list[str]]]  # a name, and the details that go in brackets


def _names(
    models: _Parts, optimizers: _Parts, contenders: list[_Identity]
) -> dict[_Identity, MethodName]:
    model, optimizer = {}, {}
    for method, (name, details) in models.items():
        if method.optimizer:
            model[method] = _qualified(name, details)
            optimizer[method] = _qualified(*optimizers[method])
        else:
            model[method] = _qualified(name, details + optimizers[method][1])
            optimizer[method] = ""
    full = {m: " + ".join(filter(None, (model[m], optimizer[m]))) for m in models}
    n_models = len({model[method] for method in contenders})
    n_optimizers = len({optimizer[method] for method in contenders} - {""})
    one_plugin = len({method.model for method in contenders}) == 1

    labels = dict(full)
    for method in contenders:
        if n_models == 1 and n_optimizers > 1:
            labels[method] = optimizer[method]
        elif n_optimizers == 1 and n_models > 1:
            labels[method] = model[method]
        if one_plugin and models[method][0] != method.model:  # its structure names it
            labels[method] = labels[method].removeprefix(f"{method.model} ")
    labels = numbered_apart(labels)
    return {m: MethodName(labels[m], full[m], model[m], optimizer[m]) for m in models}


def _short(key: str, value: str) -> str:
    return f"{key.split('.', 1)[-1]}={value}"


def _qualified(name: str, details: list[str]) -> str:
    return f"{name} ({', '.join(details)})" if details else name
