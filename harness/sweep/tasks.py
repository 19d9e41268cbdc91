"""A sweep's tasks. They are prepared when they are needed, and only the latest stay in memory."""

from collections import OrderedDict
from collections.abc import Callable

import pandas as pd

from harness.data.prepare import prepare
from harness.data.task import Task
from harness.errors import InputError
from harness.plugin.conceptual import ConceptualModel, needs_of
from harness.plugin.registry import Registry
from harness.runs.plan import Method

KEPT_BYTES = 256 * 2**20  # of samples; the latest task stays whatever its size


class Tasks:
    def __init__(
        self, registry: Registry, frame: pd.DataFrame | None, on_first_use: Callable[[Task], None]
    ) -> None:
        self._registry, self._frame, self._on_first_use = registry, frame, on_first_use
        self._kept: OrderedDict[str, Task] = OrderedDict()
        self._digests: dict[str, str] = {}
        models = registry.plugins["model"].items()
        self._conceptual = {name for name, p in models if isinstance(p.preset, ConceptualModel)}

    def key(self, method: Method) -> str:
        """Equal for methods that share a task."""
        model = self._conceptual_model(method)
        driven_by = model and (needs_of(model), getattr(model, "any_step", False))
        return repr((method.data, method.split, driven_by))

    def of(self, method: Method) -> Task:
        """The method's task: the same object each time, for as long as it is kept."""
        key = self.key(method)
        if key not in self._kept:
            self._forget_down_to(KEPT_BYTES)
            self._kept[key] = self._prepared(method, key)
        self._kept.move_to_end(key)
        return self._kept[key]

    def _prepared(self, method: Method, key: str) -> Task:
        if model := self._conceptual_model(method):
            from harness.data.forcing import simulation_task

            task = simulation_task(model, method.data, method.split, self._frame)
        else:
            task = prepare(method.data, method.split, self._frame)
        if key not in self._digests:
            self._digests[key] = task.digest
            self._on_first_use(task)
        elif self._digests[key] != task.digest:
            raise InputError(
                f"{task.name} changed while the sweep was running. Repeat the command: finished "
                "runs are kept."
            )
        return task

    def _conceptual_model(self, method: Method) -> ConceptualModel | None:
        choice = method.task_model or method.model
        return choice.build(self._registry) if choice.name in self._conceptual else None

    def _forget_down_to(self, n_bytes: int) -> None:
        while sum(map(_bytes_of, self._kept.values())) > n_bytes:
            self._kept.popitem(last=False)


def _bytes_of(task: Task) -> int:
    vectors = 8  # of each sample beside its window: the target in several forms, times and steps
    periods = (task.train, task.validation, task.test)
    return sum(period.block.x.nbytes + vectors * period.block.y.nbytes for period in periods)
