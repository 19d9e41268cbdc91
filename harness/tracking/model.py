"""A study's recommended forecast as an MLflow model: copies of its runs' files, and no pickle.

Every logged model names this module as its loader, so it must keep its name and `_load_pyfunc`.
"""

import json
import platform
import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.runs.store import PREDICTIONS
from harness.tracking.run_content import files_in
from harness.tracking.store import TrackedModel
from harness.version import __version__

if TYPE_CHECKING:
    from harness.runs.saved import SavedStudy

_DATA, _REQUIREMENTS = "data", "requirements.txt"
_ENVIRONMENTS = {"conda": "conda.yaml", "virtualenv": "python_env.yaml"}


def write_model(
    folder: Path, model: TrackedModel, model_id: str, run_id: str, runs_folder: Path
) -> None:
    """Write MLflow's model format by hand, as importing MLflow would take longer than a sweep."""
    for run in model.runs:
        copy = folder / _DATA / "runs" / run
        copy.mkdir(parents=True)
        for file in files_in(runs_folder / run):
            if file.name != PREDICTIONS and file.suffix in (".json", ".npz", ".csv"):
                shutil.copyfile(file, copy / file.name)
    python, requirement = platform.python_version(), f"optimizer-harness=={__version__}"
    flavor = {
        "loader_module": __name__,
        "data": _DATA,
        "env": _ENVIRONMENTS,
        "python_version": python,
        "config": {"plugins": []},
    }
    documents = {
        "MLmodel": {
            "flavors": {"python_function": flavor},
            "model_id": model_id,
            "model_uuid": model_id,
            "run_id": run_id,
            "utc_time_created": datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f"),
        },
        _ENVIRONMENTS["conda"]: {
            "name": "forecast",
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": [requirement]}],
        },
        _ENVIRONMENTS["virtualenv"]: {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": [f"-r {_REQUIREMENTS}"],
        },
    }
    for name, document in documents.items():  # JSON is YAML too
        (folder / name).write_text(json.dumps(document, indent=2), encoding="utf-8")
    (folder / _REQUIREMENTS).write_text(f"{requirement}\n", encoding="utf-8")


def _load_pyfunc(data: str, model_config: dict[str, Any]) -> "SavedStudy":
    """What `mlflow.pyfunc.load_model` calls."""
    from harness.plugin.registry import PluginFile, Registry
    from harness.runs.saved import SavedStudy

    registry = Registry(map(PluginFile.read, model_config["plugins"]))
    return SavedStudy(sorted(Path(data, "runs").iterdir()), registry)
