"""From a method and its task to the runs that it stands for, each named after all it rests on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from harness.data.task import Task
from harness.plugin.registry import BUNDLED, PluginFile, Registry
from harness.records import Record
from harness.runs.identity import Code, code_digest, digest
from harness.runs.plan import Method, Seeds


@dataclass(frozen=True)
class Job:
    """All that a worker needs besides the task."""

    method: Method
    files: tuple[PluginFile, ...]
    trusted: bool  # only bundled plugins are involved
    record: Record  # what is known before the run

    @property
    def run(self) -> str:
        return self.record.run


class JobMaker:
    def __init__(
        self,
        registry: Registry,
        files: tuple[PluginFile, ...] = (),
        command: list[str] | None = None,
    ) -> None:
        self.registry, self._files, self._command = registry, files, command or []
        self._code = Code(registry)

    def jobs(
        self,
        method: Method,
        task: Task,
        seeds: Seeds,
        tuning: dict[str, Any] | None = None,
    ) -> Iterator[Job]:
        """One job for each seed. `tuning` tells how the method's settings were found, if so."""
        parts = [part for choice in method.choices for part in choice.parts(self.registry)]
        trusted = all(part.plugin(self.registry).origin == BUNDLED for part in parts)
        settings, code = method.method_settings(self.registry), self._code.of(method.choices)
        window = list(task.train.block.x.shape[1:])
        common = Record(
            run="",
            data=method.data_label or task.name,
            model=method.model.label,
            optimizer=method.optimizer.label if method.optimizer else "",
            loss=method.loss.label if method.loss else "",
            seed=None,
            settings=method.task_settings() | settings,
            data_digest=digest([task.digest, task.facts.target, task.facts.inputs]),
            code_digest=code_digest(code),
            code=code,
            facts=task.facts,
            recipe=replace(task.recipe, model=method.model.name, window=window),
            n_train=len(task.train.block),
            n_validation=len(task.validation.block),
            n_test=len(task.test.block),
            tuning=tuning or {},
            experiment=method.experiment,
            suite=method.listing.suite,
            problem=method.listing.problem,
            classes=list(method.listing.classes),
            command=self._command,
        )
        # The samples stand for the data's settings: a moved or re-saved file is the same data.
        labels = [common.data, common.model, common.optimizer, common.loss, common.fold]
        tuned = tuning and [tuning["trials"], tuning["chosen"], tuning["on"]]
        listed = [common.suite, common.problem]
        identity = [labels, common.data_digest, settings, common.code_digest, tuned, listed]
        for seed in seeds:
            words = [common.data[:40], common.model, common.optimizer]
            if seed is not None:
                words.append(f"s{seed}")
            name = re.sub(r"[^\w-]+", "_", "-".join(filter(None, words)))
            record = replace(common, run=f"{name}-{digest([*identity, seed])[:10]}", seed=seed)
            yield Job(method, () if trusted else self._files, trusted, record)
