"""Links into MLflow's pages, and presets for what those pages keep only in the browser."""

import json
from collections.abc import Mapping
from urllib.parse import urlencode

from harness.tracking.tags import Tags
from harness.tracking.views import CHARTS_VIEW, RUNS_VIEW, VIEW_PREFIX, state_of
from harness.tracking.writer import Receipt

_SCRIPT = """
// Each preset is made once, so that what a user then chooses in the page stays.
for (const [key, preset] of Object.entries(%(presets)s)) {
  if (localStorage.getItem("harness:" + key) !== preset) {
    localStorage.setItem("harness:" + key, preset);
    localStorage.setItem(key, preset);
  }
}
// MLflow's menu opens every saved view as a table.
const pushState = history.pushState.bind(history);
history.pushState = (...entry) => {
  pushState(...entry);
  if (/[?]viewStateShareKey=%(charts)s[-0-9]*$/.test(location.hash))
    setTimeout(() => location.replace(location.href + "&compareRunsMode=CHART"));
};
"""
_MODEL_TRAINING = "machine_learning"  # MLflow otherwise opens its pages for language models


def links(server: str, workspace: str, receipt: Receipt, has_report: bool) -> dict[str, str]:
    """The addresses of a study's runs, its charts and its report, by their titles."""

    def link(page: str = "", **query: str) -> str:
        if workspace:
            query["workspace"] = workspace
        parameters = urlencode({"workflowType": _MODEL_TRAINING, **query})
        return f"{server.rstrip('/')}/#/experiments/{receipt.experiment_id}/runs{page}?{parameters}"

    found = {
        "Runs": link(viewStateShareKey=RUNS_VIEW),
        "Charts": link(viewStateShareKey=CHARTS_VIEW, compareRunsMode="CHART"),
    }
    if has_report:
        found["Report"] = link(f"/{receipt.study_run_id}/artifacts/report.html")
    return found


def presets_script(experiments: Mapping[str, Tags]) -> str:
    """JavaScript by which every way back from a run leads to its study's runs, best first.

    Args:
        experiments: The tags of each experiment, by its id.
    """
    presets: dict[str, object] = {
        "mlflow.workflowType_v1": _MODEL_TRAINING,
        "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": True,
    }
    for experiment_id, tags in experiments.items():
        if state := state_of(tags.get(VIEW_PREFIX + RUNS_VIEW, "")):
            key = f'MLflowLocalStorage-1.1-ExperimentPage-["{experiment_id}"]-ReactComponentState'
            presets[key] = state
    encoded = json.dumps({key: json.dumps(preset) for key, preset in presets.items()})
    safe = encoded.replace("<", r"\u003c")  # a setting's name must not end the script
    return _SCRIPT % {"presets": safe, "charts": CHARTS_VIEW}
