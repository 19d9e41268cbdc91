"""Every torch.optim class that suits a dense network. SparseAdam needs sparse gradients."""

from dataclasses import dataclass
from typing import Any, Literal

import harness
from harness import Range, setting
from harness_plugins.optimizers.torch_adapter import CompiledAdapter, Rates, TorchAdapter

_RATE_SPAN = 30  # tuning tries rates up to this many times the default, and as many times below it


def _rate(rates: Rates, description: str = "The learning rate") -> float | None:
    description += f"; by default {rates.network:g}"
    if rates.conceptual != rates.network:
        description += f", and {rates.conceptual:g} for a conceptual model"
    highest = max(rates.network * _RATE_SPAN, 3 * rates.conceptual)
    space = Range(rates.network / _RATE_SPAN, highest, log=True)
    return setting(None, description, above=0, tune=space)


def _all_rows() -> int:
    return setting(0, "The number of rows in a step, or 0 for all", minimum=0)


def _eps(default: float) -> float:
    return setting(default, "The small number that guards the division", above=0)


def _weight_decay(default: float = 0.0) -> float:
    return setting(default, "The strength of the pull towards zero", minimum=0)


def _momentum() -> float:
    return setting(0.0, "The share of the last step that is kept", minimum=0, below=1)


def _amsgrad() -> bool:
    return setting(False, "Whether to keep the largest second moment (Reddi et al., 2018)")


@dataclass(frozen=True)
class SGD(CompiledAdapter):
    """Gradient descent on mini-batches."""

    rates = Rates(network=0.03, conceptual=0.3)
    lr: float | None = _rate(rates)
    momentum: float = _momentum()
    nesterov: bool = setting(False, "Whether the momentum is Nesterov's")
    weight_decay: float = _weight_decay()
    torch_class = "SGD"

    def __post_init__(self) -> None:
        if self.nesterov and not self.momentum:
            raise ValueError("optimizer.nesterov needs optimizer.momentum above 0.")


@dataclass(frozen=True)
class GD(SGD):
    """Gradient descent on all rows."""

    batch_size: int | None = _all_rows()


@dataclass(frozen=True)
class ASGD(CompiledAdapter):
    """torch's ASGD. The run keeps its iterate, as torch's own parameters do, not its average."""

    rates = Rates(network=0.03, conceptual=0.3)
    lr: float | None = _rate(rates)
    lambd: float = setting(1e-4, "How fast the rate and the weights shrink", minimum=0)
    alpha: float = setting(0.75, "The power with which the rate falls", minimum=0)
    weight_decay: float = _weight_decay()
    torch_class = "ASGD"


@dataclass(frozen=True)
class Adagrad(CompiledAdapter):
    """Adagrad (Duchi, Hazan and Singer, 2011)."""

    rates = Rates(network=0.03, conceptual=0.3)
    lr: float | None = _rate(rates)
    eps: float = _eps(1e-10)
    lr_decay: float = setting(0.0, "torch's own decay of the rate, for each step", minimum=0)
    weight_decay: float = _weight_decay()
    torch_class = "Adagrad"


@dataclass(frozen=True)
class RMSprop(CompiledAdapter):
    """RMSprop (Tieleman and Hinton, 2012)."""

    rates = Rates(network=0.001, conceptual=0.05)
    lr: float | None = _rate(rates)
    eps: float = _eps(1e-8)
    alpha: float = setting(0.99, "The share of the mean square that is kept", minimum=0, below=1)
    momentum: float = _momentum()
    centered: bool = setting(False, "Whether to divide by the deviation, not the root mean square")
    weight_decay: float = _weight_decay()
    torch_class = "RMSprop"


@dataclass(frozen=True)
class Adadelta(CompiledAdapter):
    """Adadelta (Zeiler, 2012)."""

    rates = Rates(network=1.0, conceptual=1.0)
    lr: float | None = _rate(rates)
    eps: float = _eps(1e-6)
    rho: float = setting(0.9, "The share of the mean squares that is kept", minimum=0, maximum=1)
    weight_decay: float = _weight_decay()
    torch_class = "Adadelta"


@dataclass(frozen=True)
class _Moments(CompiledAdapter):
    rates = Rates(network=0.003, conceptual=0.1)
    lr: float | None = _rate(rates)
    eps: float = _eps(1e-8)
    betas: tuple[float, float] = setting(
        (0.9, 0.999), "The shares of the two moments that are kept", minimum=0, below=1
    )
    weight_decay: float = _weight_decay()


@dataclass(frozen=True)
class Adam(_Moments):
    """Adam (Kingma and Ba, 2015)."""

    amsgrad: bool = _amsgrad()
    torch_class = "Adam"


@dataclass(frozen=True)
class AdamW(Adam):
    """Adam with decoupled weight decay (Loshchilov and Hutter, 2019)."""

    weight_decay: float = _weight_decay(0.01)
    torch_class = "AdamW"


@dataclass(frozen=True)
class NAdam(_Moments):
    """Adam with Nesterov's momentum (Dozat, 2016)."""

    momentum_decay: float = setting(0.004, "The pace of the momentum's schedule", minimum=0)
    torch_class = "NAdam"


@dataclass(frozen=True)
class Adamax(_Moments):
    """Adam on the infinity norm (Kingma and Ba, 2015)."""

    rates = Rates(network=0.01, conceptual=0.3)
    lr: float | None = _rate(rates)
    torch_class = "Adamax"


@dataclass(frozen=True)
class RAdam(_Moments):
    """Rectified Adam (Liu et al., 2020)."""

    rates = Rates(network=0.003, conceptual=0.3)
    lr: float | None = _rate(rates)
    torch_class = "RAdam"


@dataclass(frozen=True)
class Rprop(CompiledAdapter):
    """Resilient backpropagation (Riedmiller and Braun, 1993), on all rows."""

    batch_size: int | None = _all_rows()
    rates = Rates(network=0.01, conceptual=0.1)
    lr: float | None = _rate(rates, "The first step size")
    etas: tuple[float, float] = setting(
        (0.5, 1.2), "The factors on a step size when its sign changes, and when it holds", above=0
    )
    step_sizes: tuple[float, float] = setting(
        (1e-6, 50.0), "The smallest and the largest step size", above=0
    )
    torch_class = "Rprop"

    def __post_init__(self) -> None:
        if not self.etas[0] < 1 < self.etas[1]:
            raise ValueError("optimizer.etas must be one factor below 1, then one above.")


@dataclass(frozen=True)
class Adafactor(TorchAdapter):
    """Adafactor (Shazeer and Stern, 2018)."""

    rates = Rates(network=0.01, conceptual=0.1)
    lr: float | None = _rate(rates)
    torch_class, per_layer = "Adafactor", True


@dataclass(frozen=True)
class Muon(TorchAdapter):
    """Muon (Jordan et al., 2024). It takes only matrices, so a bias counts as one row."""

    rates = Rates(network=0.001, conceptual=0.03)
    lr: float | None = _rate(rates)
    weight_decay: float = _weight_decay()
    torch_class, per_layer = "Muon", True


@dataclass(frozen=True)
class LBFGS(TorchAdapter):
    """Limited-memory BFGS (Liu and Nocedal, 1989) on all rows. It returns once it stalls."""

    batch_size: int | None = _all_rows()
    lr: float = setting(1.0, "The first step that the line search tries", above=0)
    history_size: int = setting(
        10, "The number of steps that are remembered", minimum=1, tune=Range(3, 100, log=True)
    )
    line_search_fn: Literal["strong_wolfe"] | None = setting(
        "strong_wolfe", "The line search, or null for none"
    )
    # torch's tolerances are absolute, and would stop it at the small losses of scaled data.
    tolerance_grad: float = setting(1e-12, "The gradient below which no step is taken", minimum=0)
    tolerance_change: float = setting(1e-14, "The change below which no step is taken", minimum=0)
    torch_class = "LBFGS"

    def check(self, dim: int) -> None:
        harness.require_population(self.history_size, dim, "history_size")
        super().check(dim)


@dataclass(frozen=True)
class AnyTorch(TorchAdapter):
    """Any torch optimizer, torch's own or a third party's, by its class path."""

    class_path: str = setting("torch.optim.Adam", "The class, as package.module.Class")
    lr: float | None = setting(
        None,
        "The learning rate; by default the class's own",
        above=0,
        tune=Range(1e-4, 0.1, log=True),
    )
    per_layer = True


def presets() -> dict[str, Any]:
    return {
        "sgd": SGD(),
        "gd": GD(),
        "adagrad": Adagrad(),
        "rmsprop": RMSprop(),
        "adadelta": Adadelta(),
        "adam": Adam(),
        "nadam": NAdam(),
        "adamw": AdamW(),
        "adamax": Adamax(),
        "radam": RAdam(),
        "rprop": Rprop(),
        "asgd": ASGD(),
        "adafactor": Adafactor(),
        "muon": Muon(),
        "lbfgs": LBFGS(),
        "torch": AnyTorch(),
    }
