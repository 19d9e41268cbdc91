import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from prepared import storms

import harness
from harness.config.planner import Request
from harness.runs.ensemble import ensemble_forecast
from harness.runs.jobs import JobMaker
from harness.runs.runner import execute
from harness.runs.study import Study
from harness.sweep.tasks import Tasks

FLOW = "Q (m3/s)"
RIVER = storms(600).rename(columns={"Q": FLOW}).assign(temp=np.sin(np.arange(600) / 58) * 9 + 9)
NETWORKS = ("optimizer=adam", "model.hidden=[4]", "budget.evaluations=200")


def store(study, *overrides):
    """A sweep's runs, without its report and its tracking."""
    plan = Request(overrides).plan()
    maker, tasks = JobMaker(plan.registry), Tasks(plan.registry, None, lambda note: None)
    for method, seeds in plan.methods:
        task = tasks.of(method)
        for job in maker.jobs(method, task, seeds):
            study.runs.save(execute(job, task), task)
    return study


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    RIVER.to_csv(folder / "river.csv", date_format="%m.%d.%Y")
    data = (f"data.path={folder / 'river.csv'}", "data.lags=3")
    study = Study(folder / "outputs", "river")
    store(study, *data, "data.lead=1,3", "model=mlp,persistence", "seeds=2", *NETWORKS)
    store(
        Study(folder / "outputs", "known"), *data, "data.lead=3", "data.known=rain", "model=linear"
    )
    return folder


@pytest.fixture
def study(stored, harness_command, monkeypatch):
    """The stored studies in the working folder. Only one test pays for the picture."""
    shutil.copytree(stored, ".", dirs_exist_ok=True)
    monkeypatch.setattr("harness.cli.predict._draw", lambda *arguments: None)
    monkeypatch.setattr("harness.report.figures.export.warm_up", lambda: None)
    return Study(Path("outputs").resolve(), "river")


@pytest.fixture
def run(study):
    record = next(r for r in study.records() if r.optimizer and r.recipe.lead == 1)
    return study.runs.folder / record.run


@pytest.fixture
def predict(harness_command, run):
    """Forecast from a frame; gives the status, the text and the forecasts."""

    def command(frame, *words, to="f.csv", **csv):
        frame.to_csv("new.csv", **csv)
        chosen = [] if any(word.startswith("study=") for word in words) else [f"run={run}"]
        status, text = harness_command("predict", *chosen, "data.path=new.csv", f"to={to}", *words)
        return status, text, pd.read_csv(to) if status == 0 and to.endswith(".csv") else None

    return command


def changed(row, column, value, frame=RIVER):
    frame = frame.copy()
    frame.iloc[row, frame.columns.get_loc(column)] = value
    return frame


def test_a_study_issues_the_mean_of_its_best_methods_seeds_as_the_report_scores_it(study, predict):
    status, text, written = predict(RIVER, "study=river")
    assert status == 0 and "lead 3, for 2001-08-25" in text and "mean of 2 seeds" in text
    assert list(written) == ["issued", "lead", "time", "predicted", "low", "high"]
    assert written.iloc[-2:, :3].to_numpy().tolist() == [
        ["2001-08-22", 1, "2001-08-23"],
        ["2001-08-22", 3, "2001-08-25"],
    ]
    table = harness.load(study.folder).predict(RIVER)
    np.testing.assert_allclose(table.iloc[:, 3:], written.iloc[:, 3:])
    for lead, forecasts in table.set_index("time").groupby("lead"):
        seeds = [r for r in study.records() if r.optimizer and r.recipe.lead == lead]
        alone = [harness.load(study.runs.folder / each.run).predict(RIVER) for each in seeds]
        np.testing.assert_allclose(forecasts["predicted"], np.mean(alone, axis=0))
        scored = ensemble_forecast(study.runs, seeds).set_index("time").drop(columns="observed")
        np.testing.assert_allclose(forecasts.loc[scored.index, list(scored)], scored, rtol=1e-5)
    assert (table["low"] >= 0).all() and (table["low"] < table["high"]).all()
    assert set(predict(RIVER, "study=river", "data.lead=3")[2]["lead"]) == {3}


@pytest.mark.slow
def test_a_study_draws_its_hydrograph(stored, harness_command):
    shutil.copytree(stored, ".", dirs_exist_ok=True)
    status, text = harness_command("predict", "study=river", "data.path=river.csv")
    (picture,) = Path("outputs/river/forecasts").glob("river-*.png")
    assert status == 0 and picture.name in text and picture.read_bytes()[1:4] == b"PNG"


def test_the_last_fold_decides_and_several_series_are_a_question(study, predict):
    RIVER.to_csv("other.csv")
    folds = ("split.folds=2", "model=linear,persistence")
    store(study, "data.path=other.csv", "data.target=rain", "data.known=[],[temp]", *folds)
    status, text, _ = predict(RIVER, "study=river")
    assert status == 2 and "series=other data.known=[temp]; series=river" in text
    assert predict(RIVER, "study=river", "series=other", "data.known=[]")[0] == 0
    assert "It has: other, river" in predict(RIVER, "study=river", "series=rhine")[1]
    ((member,),) = harness.load(study.folder, series="other", known=[]).members.values()
    assert (member.record.model, member.record.fold) == ("linear", 2)


def test_known_inputs_come_from_future_rows(study, predict):
    future = changed(slice(-3, None), FLOW, np.nan, changed(slice(-3, None), "temp", np.nan))
    status, text, forecasts = predict(future, "study=known")
    assert status == 0 and list(forecasts.iloc[-1, :3]) == ["2001-08-19", 3, "2001-08-22"]
    _, text, hindcasts = predict(RIVER, "study=known")
    assert "No forecast reaches past the last observation" in text and hindcasts.equals(forecasts)
    wetter = predict(changed(-3, "rain", 30, future), "study=known")[2]
    assert wetter["predicted"].iloc[-1] > 2 * forecasts["predicted"].iloc[-1]
    assert "rows end on 2001-08-21" in predict(future[:-1], "study=known")[1]
    blank = changed(-2, "rain", np.nan, future)
    assert "'rain' is missing on 2001-08-21" in predict(blank, "study=known")[1]


@pytest.mark.parametrize(("transform", "change"), [("sqrt", True), ("log", False), ("none", True)])
def test_the_torch_module_includes_the_way_back(study, transform, change):
    own = Study(study.output, "torch")
    store(
        own,
        "data.path=river.csv",
        f"data.transform={transform}",
        f"data.change={change}",
        *NETWORKS,
    )
    saved = harness.load(own.runs.folder / own.runs.names()[0])
    output = saved.to_torch()(torch.tensor(saved.inputs(RIVER))).detach().numpy().ravel()
    forecast = saved.record.recipe["offset"] + saved.record.recipe["span"] * output
    np.testing.assert_allclose(forecast, saved.predict(RIVER), rtol=1e-4, atol=1e-4)


def test_only_a_forecast_is_ever_replaced(predict, run):
    Path("notes.csv").write_text("time,predicted,remark\n")
    for path in ("river.csv", "new.csv", "notes.csv", run / "run.json", run / "predictions.csv"):
        RIVER.to_csv("new.csv")
        before = Path(path).read_bytes()
        assert predict(RIVER, to=str(path))[0] == 2 and Path(path).read_bytes() == before
    assert predict(RIVER, to="outputs")[0] == predict(RIVER, to="f.json")[0] == 2
    expected = predict(RIVER)[2]
    assert list(expected) == ["time", "predicted"]
    readers = {
        "xlsx": partial(pd.read_excel, engine="calamine"),
        "parquet": pd.read_parquet,
        "csv.gz": pd.read_csv,
    }
    for suffix, read in readers.items():
        assert predict(RIVER[:50], to=f"f.{suffix}")[0] == predict(RIVER, to=f"f.{suffix}")[0] == 0
        np.testing.assert_allclose(read(f"f.{suffix}")["predicted"], expected["predicted"])


def test_each_file_has_its_own_default_output(harness_command, run):
    Path("west").mkdir()
    for name in ("gauge.north.csv", "gauge.south.csv", "west/gauge.south.csv"):
        RIVER.to_csv(name)
        assert harness_command("predict", f"run={run.name}", f"data.path={name}")[0] == 0
    assert len(list(Path("outputs/river/forecasts").glob("gauge.*.csv"))) == 3


def test_a_gap_that_prevents_the_newest_forecast_is_named_and_can_be_filled(predict, run):
    gap = changed(-2, "rain", np.nan)
    status, text, _ = predict(gap)
    assert (
        status == 2 and "'rain' is missing on 2001-08-21" in text and "data.end=2001-08-20" in text
    )
    assert not Path("f.csv").exists()
    assert predict(gap, "data.end=2001-08-20")[2]["time"].iloc[-1] == "2001-08-21"
    expected = predict(changed(-2, "rain", 0))[2]
    for fill in ("data.fill=zero", "data.fill={rain:zero}", "data.fill.rain=zero"):
        assert predict(gap, fill)[2].equals(expected)
    assert f"'{FLOW}' is missing on 2001-08-22" in predict(changed(-1, FLOW, np.nan))[1]
    assert predict(changed(-30, "rain", np.nan))[0] == 0
    with pytest.raises(harness.InputError, match="'rain' is missing on 2001-08-21"):
        harness.load(run).predict(gap)


def test_finer_data_is_resampled_and_today_may_be_unfinished(predict):
    hours = pd.date_range(RIVER.index[-40], periods=40 * 24 + 7, freq="h", name="time")
    hourly = RIVER.reindex(hours, method="ffill")
    hourly["rain"] /= 24
    assert "finer data with data.resample" in predict(hourly)[1]
    assert "does not suit" in predict(hourly, "data.resample=6h")[1]
    expected, resampled = (
        predict(RIVER[-40:])[2],
        predict(hourly, "data.resample=1d", "data.sum=rain")[2],
    )
    assert resampled["time"].equals(expected["time"])
    np.testing.assert_allclose(resampled["predicted"], expected["predicted"], rtol=1e-5)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (RIVER.assign(temp=RIVER["temp"] + 273.15)[-30:], "'temp' lies outside its training range"),
        (RIVER.assign(**{FLOW: RIVER[FLOW] * 1000}), f"'{FLOW}' lies outside its training range"),
        (RIVER.rename(columns={FLOW: "Q (cfs)"}), "Convert the column"),
        (changed(-1, FLOW, -888), "-888"),
        (changed(-1, FLOW, -8)[-9:], "is -8 on 2001-08-22"),
    ],
)
def test_foreign_data_is_refused(predict, frame, message):
    status, text, _ = predict(frame)
    assert status == 2 and message in text


def test_a_record_flood_is_forecast_and_marked(predict, run):
    flood = changed(slice(-3, None), FLOW, RIVER[FLOW].max() * np.array([1.5, 3, 5]))
    status, text, forecasts = predict(flood)
    assert status == 0 and forecasts["predicted"].iloc[-1] > RIVER[FLOW].max()
    assert "2001-08-20 to 2001-08-22" in text and "The newest forecast is one of them" in text
    assert list(harness.load(run).outside(flood)[-4:]) == [False, True, True, True]


def test_dates_are_read_in_the_order_found_in_training(predict):
    hours = RIVER[-30:].set_axis(pd.date_range(end="2018-03-12", periods=30, name="time"))
    assert predict(hours, date_format="%m.%d.%Y")[2]["time"].iloc[-1] == "2018-03-13"
    single = Study(Path("outputs"), "single")
    store(single, "data.path=river.csv", "model=linear", "data.lags=1", "data.means=[]")
    forecasts = predict(hours[-9:-8], "study=single", date_format="%m.%d.%Y")[2]
    assert list(forecasts["time"]) == ["2018-03-05"]


def test_what_training_fixed_is_refused(predict):
    for word in ("data.lags=2", "data.transform=log", "data.area=3", "data.lead=2"):
        assert "was fixed in training" in predict(RIVER, word)[1]


def test_a_format_1_study_is_forecast_without_a_band(harness_command):
    shutil.copytree(Path(__file__).parents[1] / "runs/format_1", "old")
    frame = harness.read_table("old/synthetic.csv")
    saved = harness.load("old")
    forecasts = saved.predict(frame)
    (seeds,) = saved.members.values()
    alone = [each.predict(frame) for each in seeds]
    np.testing.assert_allclose(forecasts["predicted"], np.mean(alone, axis=0))
    assert forecasts["low"].isna().all()
    with pytest.raises(harness.InputError, match="outside its training range"):
        saved.predict(frame + 1e3)
