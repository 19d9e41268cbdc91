"""The scores of a forecast. Their formulas load NumPy, so they stand apart from this list."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Metric:
    label: str
    best: Literal["lowest", "highest", "zero", "one"]
    in_target_unit: bool = False

    @property
    def sign(self) -> int:
        """What turns a value into a merit, of which more is always better, and back."""
        return 1 if self.best == "highest" else -1

    @property
    def decimals(self) -> int | None:
        """To show. Scores that have 1 as their top get a fixed number; others go by their size."""
        return 4 if self.best == "highest" else None

    def value(self, score: Any) -> Any:
        """A score that is best at zero or one counts by its distance from there."""
        ideal = {"zero": 0, "one": 1}.get(self.best)
        return score if ideal is None else abs(score - ideal)

    def merit(self, score: Any) -> Any:
        return self.sign * self.value(score)


METRICS = {
    "mse": Metric("MSE", "lowest"),
    "rmse": Metric("RMSE", "lowest", in_target_unit=True),
    "mae": Metric("MAE", "lowest", in_target_unit=True),
    "nse": Metric("NSE", "highest"),
    "log_nse": Metric("log NSE", "highest"),
    "kge": Metric("KGE", "highest"),
    "r2": Metric("squared correlation", "highest"),
    "variance_ratio": Metric("variance ratio", "one"),
    "pbias": Metric("percent bias", "zero"),
    "peak_error": Metric("peak error", "zero", in_target_unit=True),
    "peak_height_error": Metric("peak height error", "zero", in_target_unit=True),
    "peak_timing": Metric("peak timing", "zero"),
    "skill": Metric("skill over persistence", "highest"),
    "flood_csi": Metric("flood CSI", "highest"),
    "flood_hit_rate": Metric("flood hit rate", "highest"),
    "flood_false_alarm_ratio": Metric("flood false-alarm ratio", "lowest"),
    "drought_csi": Metric("drought CSI", "highest"),
    "drought_hit_rate": Metric("drought hit rate", "highest"),
    "drought_false_alarm_ratio": Metric("drought false-alarm ratio", "lowest"),
    "mse_scaled": Metric("scaled MSE", "lowest"),
    "rmse_scaled": Metric("scaled RMSE", "lowest"),
    "mae_scaled": Metric("scaled MAE", "lowest"),
}


def score(
    observed: "NDArray",
    predicted: "NDArray",
    persistence: "NDArray",
    step: "NDArray",
    span: float,
    flood: float | None = None,
    drought: float | None = None,
) -> dict[str, float]:
    """Every metric of one forecast.

    Args:
        observed: The target, in its own unit.
        predicted: The forecast of each sample, in that unit.
        persistence: The last value that was known when each sample was forecast.
        step: Each sample's position on the time grid.
        span: What the scaled errors are divided by.
        flood: A value above this is a flood. Without it, the flood scores are NaN.
        drought: A value at or below this is a drought, likewise.

    Returns:
        The scores, by the names in `METRICS`. One that has no meaning on these samples is NaN,
        and so is every score of a forecast that is not finite throughout.
    """
    from harness.metrics.formulas import Observations, Scores

    scores = Scores(Observations(observed, persistence, step, span, flood, drought), predicted)
    return {name: float(scores[name]) for name in METRICS}
