"""Made-up run folders for the tracking tests, and a writer that runs in the test's own process."""

import math
from dataclasses import replace

import numpy as np
from simulated import RECIPE, Basin
from sweep_support import client_of

from harness.records import Record, RunResult
from harness.tracking.location import locate
from harness.tracking.overview import overview_of
from harness.tracking.writer import Writer

FACTS = Basin().facts


def save(study, seed=0, optimizer="hs", nse=0.5, settings=None, **changes):
    record = Record(
        run=f"l'eau 강-mlp-{optimizer}-{seed}",
        data="l'eau 강",
        model="mlp",
        optimizer=optimizer,
        seed=seed,
        settings={
            "model.hidden": [32],
            "data.lead": 1,
            "data.autoregressive": True,
            "data.inputs": ["x" * 9000],
        }
        | (settings or {}),
        data_digest="d" * 64,
        code_digest="c" * 64,
        facts=FACTS,
        recipe=replace(RECIPE, window=[1, 2]),
        n_train=9,
        n_validation=3,
        n_test=3,
        status="ok",
        scores={"test_nse": nse, "validation_rmse": 1 - nse, "test_mse": math.inf},
        curve={"evaluations": [0, 0.2, 3, 100], "train_loss": [4, 3, 2, 1]},
        command=["optimizer=hs", "seeds=3"],
        versions={"numpy": "2.0"},
        finished=1.7e9,
        loss="mse",
    )
    record = replace(record, **changes)
    study.runs.save(RunResult(record, {"w": np.ones(3)}), None)
    return record


def track(study, metric="nse", catalogue=None, thorough=False):
    """What a command does, without the child process. Returns the receipt."""
    writer = Writer(locate(study.output), study.name, thorough)
    writer.log()
    writer.compare(overview_of(study, catalogue or study.catalogue(), metric))
    return writer.finish()


def tracked(study, **options):
    receipt = track(study, **options)
    assert not receipt.problem, receipt.problem
    return receipt


def add_users_work(store, run_id, folder):
    """All that a user can add to a run."""
    client = client_of(store)
    assert "mine.txt" not in files_of(store, run_id)
    client.set_tag(run_id, "mlflow.note.content", "Looks odd in March.")
    client.set_tag(run_id, "reviewed", "yes")
    client.log_param(run_id, "gauge", "north")
    client.log_metric(run_id, "test_flood_cost", 7.0)
    (folder / "mine.txt").write_text("my file")
    client.log_artifact(run_id, str(folder / "mine.txt"))
    client.log_artifact(run_id, str(folder / "mine.txt"), "plots")


def assert_users_work_is_there(store, run_id):
    client = client_of(store)
    run = client.get_run(run_id)
    assert run.info.lifecycle_stage == "active"
    assert run.data.tags["mlflow.note.content"] == "Looks odd in March."
    assert (run.data.tags["reviewed"], run.data.params["gauge"]) == ("yes", "north")
    assert run.data.metrics["test_flood_cost"] == 7
    assert [point.value for point in client.get_metric_history(run_id, "test_flood_cost")] == [7]
    assert {"mine.txt", "plots"} <= files_of(store, run_id)


def files_of(store, run_id):
    from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

    _artifact_repos_cache.clear()  # it would remember where a moved run used to be
    return {file.path for file in client_of(store).list_artifacts(run_id)}
