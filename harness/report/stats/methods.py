"""Which runs are one method, and what methods and tasks are called. Imports nothing heavy."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from harness.plugin.fields import format_value
from harness.records import Record

Key = TypeVar("Key")
_TASK = ("data.", "split.")


@dataclass(frozen=True)
class Method:
    """All that defines a run but its seed, its task and what tuning chose for that task."""

    model: str
    optimizer: str
    settings: tuple[tuple[str, str], ...]
    trials: int  # of tuning
    sees_more: bool  # persistence, where the models are denied the target's past


@dataclass(frozen=True)
class Name:
    label: str
    model: str  # the model with its settings, and
    optimizer: str  # the rest: the two axes of the heat map


def label_methods(records: Iterable[Record]) -> dict[str, str]:
    """Each run's label, which it shares with the runs that differ only in seed or task."""
    return {run: name.label for run, name in name_methods(records).items()}


def name_methods(records: Iterable[Record], *, ignore: tuple[str, ...] = ()) -> dict[str, Name]:
    """Each run's method's name. Settings that start with one of `ignore` make no new method."""
    methods = {record.run: _method_of(record, _TASK + ignore) for record in records}
    distinct = list(dict.fromkeys(methods.values()))
    values: dict[tuple[str, ...], set[str]] = {}
    for method in distinct:
        for key, value in method.settings:
            values.setdefault(_owned(method, key), set()).add(value)
    count_trials = len({method.trials for method in distinct} - {0}) > 1

    parts = {}
    for method in distinct:
        shown = {key: text for key, text in method.settings if len(values[_owned(method, key)]) > 1}
        model = method.model + shown.pop("model.hidden", "")
        of_model = [_short(key, text) for key, text in shown.items() if key.startswith("model.")]
        rest = [_short(key, text) for key, text in shown.items() if not key.startswith("model.")]
        if method.trials:
            rest.append(f"tuned in {method.trials} trials" if count_trials else "tuned")
        if method.sees_more:
            rest.append("knows the target's past")
        whole = " + ".join(filter(None, (model, method.optimizer)))
        parts[method] = (
            _qualified(whole, of_model + rest),
            _qualified(model, of_model),
            _qualified(method.optimizer, rest),
        )
    labels = _unique({method: part[0] for method, part in parts.items()})
    return {run: Name(labels[method], *parts[method][1:]) for run, method in methods.items()}


def label_tasks(records: Iterable[Record]) -> dict[str, str]:
    """Each data digest's label: the data's name, and how its cut differs from its namesakes'."""
    tasks = {record.data_digest: record for record in records}
    labels = {}
    for digest, task in tasks.items():
        namesakes = [other for other in tasks.values() if other.data == task.data]
        details = [
            _short(key, format_value(value))
            for key, value in task.settings.items()
            if key.startswith(_TASK) and any(o.settings.get(key) != value for o in namesakes)
        ]
        if task.facts.synthetic and "synthetic" not in task.data:
            details.append("synthetic")
        labels[digest] = _qualified(task.data, details)
    return _unique(labels)


def _method_of(record: Record, ignore: tuple[str, ...]) -> Method:
    chosen = record.tuning.get("chosen", ())
    settings = sorted(
        (key, format_value(value))
        for key, value in record.settings.items()
        if not key.startswith(ignore) and key not in chosen
    )
    return Method(
        record.model,
        record.optimizer,
        (*settings, ("code", record.code_digest)),
        record.tuning.get("trials", 1) if record.tuning else 0,
        record.model == "persistence" and record.settings.get("data.autoregressive") is False,
    )


def _owned(method: Method, key: str) -> tuple[str, ...]:
    """A setting with its owner: Adam's rate is not shown for differing from SGD's."""
    owners = {
        "model": (method.model,),
        "optimizer": (method.optimizer,),
        "code": (method.model, method.optimizer),
    }
    return (key, *owners.get(key.partition(".")[0], ()))


def _short(key: str, value: str) -> str:
    return f"code={value[:6]}" if key == "code" else f"{key.split('.', 1)[-1]}={value}"


def _qualified(name: str, details: list[str]) -> str:
    return f"{name} ({', '.join(details)})" if details else name


def _unique(labels: Mapping[Key, str]) -> dict[Key, str]:
    total, seen = Counter(labels.values()), Counter[str]()
    unique = {}
    for key, label in labels.items():
        seen[label] += 1
        unique[key] = f"{label} #{seen[label]}" if total[label] > 1 else label
    return unique
