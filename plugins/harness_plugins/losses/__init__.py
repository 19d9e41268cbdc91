"""The bundled losses."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class MSE:
    """The mean squared error."""

    rowwise = prepared = True

    def value(self, observed: Any, predicted: Any) -> float:
        return float(((predicted - observed) ** 2).mean())

    def slope(self, observed: Any, predicted: Any) -> Any:
        return 2 * (predicted - observed) / observed.size


def presets() -> dict[str, Any]:
    return {"mse": MSE()}
