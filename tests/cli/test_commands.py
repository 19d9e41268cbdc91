import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml

import harness

QUICK = ("budget.evaluations=100", "workers=1")


def python(code, folder):
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


@pytest.mark.slow
def test_the_headline_command_imports_no_heavy_framework(tmp_path):
    code = (
        "import sys; from harness.cli import main\n"
        "assert main(['optimizer=hs', 'model=mlp']) == 0\n"
        "print({'torch', 'pymoo', 'sklearn', 'mlflow'} & set(sys.modules))"
    )
    assert python(code, tmp_path) == "set()"
    table = pd.read_csv(tmp_path / "outputs/default/results.csv").set_index("model")
    assert table.test_nse["mlp"] > table.test_nse["persistence"]
    stored = {
        path.suffix for path in (tmp_path / "outputs/default/runs" / table.run["mlp"]).iterdir()
    }
    assert stored == {".json", ".csv", ".npz", ".png"}


@pytest.mark.slow
def test_help_list_and_a_misspelling_import_no_numerical_library(tmp_path):
    code = (
        "import sys; from harness.cli import main\n"
        "words = ['--help'], ['list'], ['--cfg', 'job'], ['optimizer.hmz=1']\n"
        "print([main(each) for each in words], {'numpy', 'numba', 'pandas'} & set(sys.modules))"
    )
    assert python(code, tmp_path) == "[0, 0, 0, 2] set()"
    assert not list(tmp_path.iterdir())


def test_cfg_job_prints_every_resolved_setting(harness_command):
    status, text = harness_command("optimizer=adam", "--cfg", "job", "optimizer.lr=0.5")
    config = yaml.safe_load(text)
    assert (status, config["optimizer"]["lr"], config["model"]["hidden"]) == (0, 0.5, [32])


def test_list_and_version(harness_command):
    assert "hms=50 hmcr=0.85" in harness_command("list")[1]
    assert "size of the harmony memory" in harness_command("list", "optimizer=hs")[1]
    assert harness_command("--version") == (0, f"optimizer-harness {harness.__version__}\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lsit", "did you mean 'list'"),
        ("data.path=river.csv data.target=flwo", "did you mean 'flow'"),
        ("data.path=rivr.csv", "rivr.csv"),
        ("optimizer=hs,lm model.hidden=[200,200]", "GiB"),
        ("model.hidden=[100000,100000]", "GiB"),
        ("report study=none", "holds no study"),
        ("predict data.path=river.csv", "needs run="),
        ("predict run=nowhere data.path=river.csv", "no readable run.json"),
        ("check", "needs optimizer=NAME"),
        ("plugins=[missing.py]", "Cannot read the plugin file"),
        pytest.param(
            "device=cuda", "finds no GPU", marks=pytest.mark.skipif("torch.cuda.is_available()")
        ),
    ],
)
def test_bad_input_exits_with_2_before_anything_is_written(
    harness_command, river, arguments, message
):
    river.to_csv("river.csv")
    status, text = harness_command(*arguments.split())
    assert status == 2 and message in text and "Traceback" not in text
    assert not Path("outputs").exists()


@pytest.mark.slow
def test_predict_reproduces_every_models_test_forecasts_and_goes_one_step_on(
    harness_command, river
):
    river.to_csv("river.csv")
    swept = harness_command("data.path=river.csv", "data.lags=3", "model=glob(*)", *QUICK)
    assert swept[0] == 0 and "Verdict" in swept[1]
    assert "Skipped model=gr4j" in swept[1] and "Skipped model=climatology" in swept[1]
    folders = list(Path("outputs/default/runs").glob("river-*"))
    assert len(folders) >= 7
    for folder in folders:
        assert (
            harness_command("predict", f"run={folder}", "data.path=river.csv", "to=f.csv")[0] == 0
        )
        forecast, stored = (
            pd.read_csv(file, index_col="time", parse_dates=True).predicted
            for file in ("f.csv", folder / "predictions.csv")
        )
        np.testing.assert_allclose(forecast[stored.index], stored, rtol=1e-6)
        assert forecast.index[-1] == river.index[-1] + pd.Timedelta(days=1)
        saved = harness.load(folder)
        np.testing.assert_allclose(saved.predict(river), forecast)
        if saved.record.optimizer:
            scaled = saved.to_torch()(torch.tensor(saved.inputs(river))).detach().numpy().ravel()
            recipe = saved.record.recipe
            np.testing.assert_allclose(
                recipe["offset"] + recipe["span"] * scaled, forecast, atol=1e-3
            )
    river.drop(columns="rain").to_csv("dry.csv")
    river.iloc[::7].to_csv("weekly.csv")
    for file, cause in (("dry.csv", "rain"), ("weekly.csv", "step")):
        status, text = harness_command("predict", f"run={folders[0]}", f"data.path={file}")
        assert status == 2 and cause in text
    assert harness_command("report", "metric=kge")[1].count("KGE") > 0


@pytest.mark.slow
def test_a_script_without_a_main_guard_runs_twice_and_changes_no_global_state(tmp_path):
    (tmp_path / "script.py").write_text(
        "import logging, os, random, signal, sys, numpy as np, harness\n"
        "def state():\n"
        "    return repr((dict(os.environ), os.getcwd(), sys.path, random.getstate(),\n"
        "        np.random.get_state(), logging.root.handlers, signal.getsignal(signal.SIGINT)))\n"
        "before = state()\n"
        "for seeds in (2, 3):\n"
        "    table = harness.run(f'seeds={seeds}', 'workers=2', 'budget.evaluations=50')\n"
        "print(len(table), state() == before)\n"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "6 True\n", done.stderr
