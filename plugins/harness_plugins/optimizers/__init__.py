"""The bundled optimizers."""

from typing import Any

from harness_plugins.optimizers import pymoo_methods, torch_methods
from harness_plugins.optimizers.dds import DDS
from harness_plugins.optimizers.harmony import (
    HarmonySearch,
    ImprovedHarmonySearch,
    SelfAdaptiveHarmonySearch,
)
from harness_plugins.optimizers.hybrid import Hybrid
from harness_plugins.optimizers.levenberg_marquardt import LevenbergMarquardt
from harness_plugins.optimizers.lshade import LSHADE
from harness_plugins.optimizers.mealpy_method import AnyMealpy
from harness_plugins.optimizers.rcga import RCGA
from harness_plugins.optimizers.sceua import SCEUA
from harness_plugins.optimizers.sepcma import SepCMA
from harness_plugins.optimizers.swarm import Swarm


def presets() -> dict[str, Any]:
    return {
        "hs": HarmonySearch(),
        "hs_paper": HarmonySearch(hms=50, hmcr=0.85, par=0.4, bw=0.0003, bound=15.0),
        "ihs": ImprovedHarmonySearch(),
        "sghs": SelfAdaptiveHarmonySearch(),
        "rcga": RCGA(),
        "rcga_paper": RCGA(population=50, mutation_rate=0.15, bound=15.0),
        "dds": DDS(),
        "sceua": SCEUA(),
        "lshade": LSHADE(),
        "swarm": Swarm(),
        "sepcma": SepCMA(),
        "lm": LevenbergMarquardt(),
        "hs_adam": Hybrid(),
        "adam_hs": Hybrid(first="adam", second="hs"),
        **torch_methods.presets(),
        **pymoo_methods.presets(),
        "mealpy": AnyMealpy(),
    }
