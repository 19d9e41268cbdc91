"""Mirroring a study, by direct SQL and through MLflow's client. The client judges both."""

import json
import math
import shutil
import sys
from contextlib import closing

import pytest
from sweep_support import assert_mirrored, client_of, mlflow_runs
from tracking_support import (
    add_users_work,
    assert_users_work_is_there,
    files_of,
    save,
    track,
    tracked,
)

from harness.records import EarlierRuns
from harness.report.figures.colours import method_colours
from harness.report.stats.methods import label_methods, label_runs
from harness.runs.catalogue import Catalogue
from harness.runs.study import Study
from harness.tracking.database import open_database
from harness.tracking.location import locate, sqlite_uri
from harness.tracking.sqlite_store import SqliteStore
from harness.tracking.views import RUNS_VIEW, VIEW_PREFIX, state_of
from harness.tracking.writer import open_store


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """One store for each path, shared because MLflow's client is slow to open another."""
    folders = {kind: tmp_path_factory.mktemp(kind) for kind in ("own", "named")}
    open_database(folders["named"] / "mlflow.db").close()
    return folders


def place_in(stores, kind, name, monkeypatch):
    if kind == "named":
        monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(stores[kind] / "mlflow.db"))
    return Study(stores["own"], name), stores[kind]


@pytest.fixture(params=["own", "named"])
def place(request, stores, tmp_path, monkeypatch):
    """A fresh study, and the folder of its store."""
    return place_in(stores, request.param, tmp_path.name, monkeypatch)


def only_run(study, store):
    (run,), _ = mlflow_runs(store, study.name)
    return run


def views_of(study, store):
    tags = client_of(store).get_experiment_by_name(study.name).tags
    return {
        json.loads(tags[key])["name"]: state_of(tags[key]) for key in tags if VIEW_PREFIX in key
    }


def shown_in(view, study, store):
    """The runs that MLflow's page lists for a view."""
    client = client_of(store)
    order = f"{view['orderByKey']} {'ASC' if view['orderByAsc'] else 'DESC'}"
    experiment = client.get_experiment_by_name(study.name).experiment_id
    return client.search_runs([experiment], view["searchFilter"], order_by=[order])


def described(study, store):
    client, run_id = client_of(store), only_run(study, store).info.run_id
    run, (model,) = client.get_run(run_id), models_of(study, store)
    (used,) = run.inputs.dataset_inputs
    own_to_a_store = ("mlflow.parentRunId", "mlflow.harness.origin", "mlflow.harness.labels")
    history = client.get_metric_history(run_id, "curve_train_loss")
    return {
        "info": (run.info.run_name, run.info.status, run.info.start_time, run.info.end_time),
        "params": run.data.params,
        "tags": {key: value for key, value in run.data.tags.items() if key not in own_to_a_store},
        "metrics": run.data.metrics,
        "curve": sorted((point.step, point.value) for point in history),
        "dataset": (
            used.dataset.name,
            used.dataset.digest,
            used.dataset.source,
            used.tags[0].value,
        ),
        "files": sorted((file.path, file.file_size) for file in client.list_artifacts(run_id)),
        "views": views_of(study, store),
        "model": (model.name, model.status, model.params, model.tags["harness.members"]),
        "outputs": len(client.get_run(model.source_run_id).outputs.model_outputs),
    }


def models_of(study, store):
    client = client_of(store)
    return client.search_logged_models([client.get_experiment_by_name(study.name).experiment_id])


def test_direct_sql_stores_what_mlflows_client_does(stores, monkeypatch):
    study = Study(stores["own"], "twins")
    save(
        study,
        settings={"optimizer.hmcr": None, "data.transform": "auto", "split.fold": 2},
        used={"optimizer.hmcr": 0.95, "data.transform": "sqrt"},
        scores={"test_nse": 0.5, "test_kge": math.nan, "test_mse": math.inf, "validation_rmse": 1},
        parameters={"x1": 350.0},
        parameter_units={"x1": "mm"},
        at_bounds=["x1"],
        final_train_loss=1.0,
        problem="shallow",
    )
    with closing(open_store(locate(study.output), study.name)) as store:
        assert isinstance(store, SqliteStore), "Test this release of MLflow, and add its revision."
    tracked(study)
    tracked(place_in(stores, "named", "twins", monkeypatch)[0])
    ours, theirs = (described(study, store) for store in stores.values())
    assert ours == theirs
    assert ours["params"].items() >= {"optimizer.hmcr": "0.95", "data.transform": "sqrt"}.items()
    assert ours["params"].items() >= {"model.hidden": "[32]", "loss": "mse", "fold": "2"}.items()
    assert (
        ours["tags"].items() >= {"unit.x1": "mm", "at_bounds": "x1", "problem": "shallow"}.items()
    )
    assert ours["metrics"].items() >= {"test_nse": 0.5, "x1": 350, "final_train_loss": 1}.items()
    assert not {"test_kge", "test_mse"} & ours["metrics"].keys()
    assert ours["curve"] == [(0, 3), (3, 2), (100, 1)]
    assert [name for name, _ in ours["files"]] == ["run.json", "weights.npz"]


def test_a_repeated_run_keeps_all_that_a_user_added(place, tmp_path):
    study, store = place
    record = save(study, scores={"test_nse": 0.9, "test_kge": 0.8}, stop="seconds")
    (study.runs.folder / record.run / "hydrograph.png").write_text("of the first repetition")
    tracked(study)
    client, run_id = client_of(store), only_run(study, store).info.run_id
    add_users_work(store, run_id, tmp_path)
    client.update_run(run_id, "FINISHED", "my favourite")
    client.set_terminated(run_id)  # as `with mlflow.start_run(run_id)` does
    client.set_tag(run_id, "mlflow.runColor", "#123456")
    client.set_tag(run_id, "status", "doubtful")

    save(study, finished=1.75e9, curve={"evaluations": [0, 3, 100], "train_loss": [3, 2, 0.5]})
    save(study, optimizer="adam")  # so that the labels change
    tracked(study)
    assert_users_work_is_there(store, run_id)
    run = client.get_run(run_id)
    assert (run.info.run_name, run.data.tags["mlflow.runColor"]) == ("my favourite", "#123456")
    assert run.data.tags["status"] == "doubtful" and "stop" not in run.data.tags
    assert (run.data.metrics["test_nse"], run.data.metrics["curve_train_loss"]) == (0.5, 0.5)
    assert math.isnan(run.data.metrics.get("test_kge", math.nan))
    assert len(client.get_metric_history(run_id, "curve_train_loss")) <= 4
    assert "hydrograph.png" not in files_of(store, run_id)
    assert len(mlflow_runs(store, study.name)[0]) == 2


def test_a_failed_run_that_succeeds_loses_its_note_and_gains_its_settings(place):
    study, store = place
    unresolved = {"optimizer.par": None}
    save(study, settings=unresolved, status="failed", note="It raised.", scores={}, curve={})
    tracked(study)
    run = only_run(study, store)
    assert (run.info.status, run.data.tags["mlflow.note.content"]) == ("FAILED", "It raised.")
    save(study, settings=unresolved, used={"optimizer.par": 0.3}, finished=1.75e9)
    tracked(study)
    run = only_run(study, store)
    assert (run.info.status, run.data.params["optimizer.par"]) == ("FINISHED", "0.3")
    assert "mlflow.note.content" not in run.data.tags


def test_more_seeds_and_methods_join_one_comparison_with_the_reports_labels(place, tmp_path):
    study, store = place
    for seed in range(2):
        save(study, seed, nse=0.5 + seed / 100, command=["seeds=2"])
    study.report_path.write_text("of two seeds")
    first = tracked(study)
    add_users_work(store, first.study_run_id, tmp_path)
    save(study, 2, nse=0.4, command=["seeds=3"])
    for seed in range(3):
        save(study, seed, "adam", 0.9 - seed / 100, {"model.hidden": [8]}, command=["seeds=3"])
    study.report_path.unlink()
    study.report_path.write_text("of three seeds")
    tracked(study)

    runs, (parent,) = mlflow_runs(store, study.name)
    assert {run.data.tags["mlflow.parentRunId"] for run in runs} == {first.study_run_id}
    assert_users_work_is_there(store, parent.info.run_id)
    report = client_of(store).download_artifacts(parent.info.run_id, "report.html", str(tmp_path))
    assert (tmp_path / report).read_text() == "of three seeds"
    by_run, records = {run.data.tags["run"]: run for run in runs}, study.records()
    assert {key: run.info.run_name for key, run in by_run.items()} == label_runs(records)
    for tag, label in (("method", label_methods), ("mlflow.runColor", method_colours)):
        assert {key: run.data.tags[tag] for key, run in by_run.items()} == label(records)

    views = views_of(study, store)
    scores = {
        name: [run.data.metrics["test_nse"] for run in shown_in(view, study, store)]
        for name, view in views.items()
    }
    assert scores == {
        "Runs, best first": [0.9, 0.89, 0.88, 0.51, 0.5, 0.4],
        "Charts by method": [0.89, 0.5],
    }
    assert "params.`model.hidden`" in views["Runs, best first"]["selectedColumns"]

    study.report_path.unlink()
    tracked(study)
    assert "report.html" not in files_of(store, parent.info.run_id)


@pytest.mark.parametrize(
    ("metric", "n_test", "order"),
    [
        ("rmse", 3, ("metrics.`test_rmse`", True)),
        ("pbias", 3, ("metrics.`test_nse`", False)),
        ("kge", 0, ("metrics.`validation_kge`", False)),
    ],
)
def test_the_view_is_ordered_by_the_verdicts_metric(stores, tmp_path, metric, n_test, order):
    study = Study(stores["own"], tmp_path.name)
    save(study, n_test=n_test)
    tracked(study, metric=metric)
    view = views_of(study, study.output)["Runs, best first"]
    assert (view["orderByKey"], view["orderByAsc"]) == order


def test_each_task_has_its_own_charts(place):
    study, store = place
    for lead in (1, 2, 12):
        save(study, settings={"data.lead": lead}, run=f"lead{lead}", data_digest=f"{lead}")
    tracked(study)
    charts = [view for name, view in views_of(study, store).items() if name.startswith("Charts")]
    shown = [[run.data.tags["run"] for run in shown_in(view, study, store)] for view in charts]
    assert sorted(shown) == [["lead1"], ["lead12"], ["lead2"]]


def test_earlier_and_removed_runs_stay_but_do_not_pose_as_current(place):
    study, store = place
    old, removed, new = (save(study, seed, nse=0.9 - seed / 10) for seed in range(3))
    tracked(study)
    shutil.rmtree(study.runs.folder / removed.run)
    tracked(study, catalogue=Catalogue([new], [EarlierRuns([old], "an earlier version", [])]))
    for view in views_of(study, store).values():
        assert [run.data.tags["run"] for run in shown_in(view, study, store)] == [new.run]
    names = [run.info.run_name for run in mlflow_runs(store, study.name)[0]]
    assert sorted(name.endswith("(earlier)") for name in names) == [False, True, True]

    tracked(study)  # as after going back to the earlier file
    view = views_of(study, store)["Runs, best first"]
    assert [run.data.tags["run"] for run in shown_in(view, study, store)] == [old.run, new.run]


def test_a_view_that_a_user_has_saved_anew_stays_theirs(place):
    study, store = place
    save(study)
    experiment = tracked(study).experiment_id
    client_of(store).set_experiment_tag(experiment, VIEW_PREFIX + RUNS_VIEW, "mine")
    save(study, optimizer="adam")
    tracked(study)
    assert client_of(store).get_experiment(experiment).tags[VIEW_PREFIX + RUNS_VIEW] == "mine"


def test_a_new_choice_is_a_new_model_and_the_old_one_is_unchanged(place):
    study, store = place
    save(study)
    tracked(study)
    tracked(study)
    (first,) = models_of(study, store)
    better = save(study, optimizer="adam", nse=0.9)
    tracked(study)
    marks = {model.model_id: model.tags["current"] for model in models_of(study, store)}
    assert marks.pop(first.model_id) == "false"
    ((second, mark),) = marks.items()
    members = [
        [file.path for file in client_of(store).list_logged_model_artifacts(model, "data/runs")]
        for model in (first.model_id, second)
    ]
    assert mark == "true" and members[0] != members[1] == [f"data/runs/{better.run}"]


def test_a_deleted_experiment_or_run_comes_back_with_a_users_work(place, tmp_path):
    study, store = place
    save(study)
    experiment = tracked(study).experiment_id
    client, run_id = client_of(store), only_run(study, store).info.run_id
    add_users_work(store, run_id, tmp_path)
    for delete, target in ((client.delete_run, run_id), (client.delete_experiment, experiment)):
        delete(target)
        tracked(study)
        assert [len(found) for found in mlflow_runs(store, study.name)] == [1, 1]
        assert_users_work_is_there(store, run_id)


def test_a_renamed_experiment_keeps_its_runs(place):
    study, store = place
    save(study)
    client_of(store).rename_experiment(tracked(study).experiment_id, f"{study.name} archived")
    tracked(study)
    for name in (study.name, f"{study.name} archived"):
        assert [len(found) for found in mlflow_runs(store, name)] == [1, 1]


def test_a_run_left_half_logged_is_completed(stores, monkeypatch):
    study, store = place_in(stores, "named", "default", monkeypatch)
    save(study)
    tracked(study)
    client_of(store).update_run(only_run(study, store).info.run_id, "RUNNING")
    tracked(study)
    assert_mirrored(study.output, store)


def test_two_folders_that_share_an_experiment_keep_their_own_comparisons(
    stores, tmp_path, monkeypatch
):
    ours, store = place_in(stores, "named", "shared", monkeypatch)
    theirs = Study(tmp_path, "shared")
    save(ours, 0), save(theirs, 1)
    assert tracked(theirs).study_run_id != tracked(ours).study_run_id
    assert [run.data.tags["current"] for run in mlflow_runs(store, "shared")[0]] == ["true"] * 2


def test_more_runs_than_one_page_are_all_known(tmp_path):
    from harness.tracking.client_store import ClientStore

    study = Study(tmp_path, "default")
    for seed in range(1010):
        save(study, seed, curve={}, scores={}, settings={"data.inputs": []}, n_validation=0)
    assert not track(study).problem
    assert len(ClientStore(locate(tmp_path), "default").logged()) == 1011


def test_later_databases_are_made_without_mlflow(tmp_path, stores, monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow.store.tracking.sqlalchemy_store", None)
    monkeypatch.setitem(sys.modules, "harness.tracking.client_store", None)
    study = Study(tmp_path, "default")
    save(study)
    assert not track(study).problem
