"""Which steps make a sample, and the samples themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from harness.data.task import Block, WayBack
from harness.errors import InputError

MAX_SAMPLE_VALUES = 250_000_000  # samples x lags x features; 1 GB


@dataclass(frozen=True)
class Window:
    """The sample for step t holds `lags` steps of each input, ending at t - lead.

    The target's own past is the last feature. It ends at t - `back`, so it never holds the answer.
    """

    target: str
    inputs: tuple[str, ...]
    lags: int
    lead: int
    autoregressive: bool

    @property
    def back(self) -> int:
        return max(self.lead, 1)

    @property
    def features(self) -> dict[str, int]:
        """Each feature's column, and how many steps before the target it ends."""
        past = {self.target: self.back} if self.autoregressive else {}
        return dict.fromkeys(self.inputs, self.lead) | past

    def known(self, frame: pd.DataFrame, steps: int) -> dict[str, NDArray[np.bool_]]:
        """For each feature, the steps for which its whole window is there."""
        return {
            name: _complete(frame[name].to_numpy(), self.lags, end, steps)
            for name, end in self.features.items()
        }

    def scorable(self, frame: pd.DataFrame) -> dict[str, NDArray[np.bool_]]:
        """As `known`, but the target must also be there at t and, for persistence, at t - back."""
        known, target = self.known(frame, len(frame)), frame[self.target].to_numpy()
        scored = ~np.isnan(target) & _complete(target, 1, self.back, len(frame))
        return {self.target: scored & known.pop(self.target, True), **known}

    def check_size(self, samples: int) -> None:
        if samples * self.lags * len(self.features) > MAX_SAMPLE_VALUES:
            raise InputError(
                f"{samples:,} samples x {self.lags:,} lags x {len(self.features)} features are "
                f"past the limit of {MAX_SAMPLE_VALUES:,} values. Lower data.lags, name fewer "
                "data.inputs, or shorten the record with data.start or data.resample."
            )

    def cut(
        self, frame: pd.DataFrame, at: NDArray[np.int64], scaling: Mapping[str, Sequence[float]]
    ) -> Block:
        """The samples for the steps `at`, which may lie past the last row."""

        def scaled(name: str) -> NDArray[np.float64]:
            offset, span = scaling[name]
            return (frame[name].to_numpy() - offset) / span

        x = np.empty((len(at), self.lags, len(self.features)), np.float32)
        for feature, (name, end) in enumerate(self.features.items()):
            windows = sliding_window_view(scaled(name).astype(np.float32), self.lags)
            x[:, :, feature] = windows[at - end - self.lags + 1]
        target = np.pad(scaled(self.target), self.back, constant_values=np.nan)
        way_back = WayBack(*scaling[self.target])  # type: ignore[arg-type]
        return Block(x, target[at + self.back], target[at], way_back=way_back)


def all_of(masks: Mapping[str, NDArray[np.bool_]]) -> NDArray[np.bool_]:
    return np.logical_and.reduce(list(masks.values()))


def _complete(values: NDArray[np.float64], lags: int, end: int, steps: int) -> NDArray[np.bool_]:
    """For each step t, whether the `lags` values up to t - end are all there."""
    complete, first = np.zeros(steps, bool), end + lags - 1
    if first < steps and lags <= len(values):
        gaps = np.concatenate([[0], np.cumsum(np.isnan(values))])
        whole = (gaps[lags:] == gaps[:-lags])[: steps - first]
        complete[first : first + len(whole)] = whole
    return complete
