"""What a new user has: the wheel, an empty folder, and the manual."""

import os
import re
import runpy
import shlex
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    for project in (ROOT, ROOT / "examples" / "harness_example"):
        build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, project]
        subprocess.run(build, check=True, capture_output=True)
    return sorted(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def scripts(wheels, tmp_path_factory):
    """A new environment with both wheels. It borrows this one's libraries, but not its harness."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    install = ["pip", "--python", folder, "install", "--no-deps", "--no-index", *wheels]
    subprocess.run([sys.executable, "-m", *install], check=True, capture_output=True)
    Path(paths["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return Path(paths["scripts"])


@pytest.fixture
def shell(scripts, tmp_path):
    def run(line):
        program, *arguments = shlex.split(line)
        done = subprocess.run(
            [scripts / program, *arguments], cwd=tmp_path, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, f"{line}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    return run


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def save_python_blocks(page, folder):
    for code in blocks(page, "python"):
        (folder / code.split()[1]).write_text(code)  # each starts with its file's name


def test_the_wheel_adds_two_packages_and_nothing_else(wheels):
    names = zipfile.ZipFile(wheels[-1]).namelist()
    top = {name.partition("/")[0] for name in names if ".dist-info" not in name}
    assert top == {"harness", "harness_plugins"}
    assert {"harness/py.typed", "harness/conf/config.yaml", "harness/data/camels_fr.sha256"} <= set(
        names
    )


def test_the_headline_command_and_an_experiment(shell, scripts):
    assert str(scripts.parent) in shell("python -c 'import harness; print(harness.__file__)'")
    assert "mlp + hs" in shell("python -m harness optimizer=hs model=mlp")
    assert "synthetic" in shell("harness experiment=mlphs budget.evaluations=20")


def test_the_tutorial(shell, tmp_path):
    save_python_blocks("plugins.md", tmp_path)
    printed = [shell(line) for block in blocks("plugins.md", "sh") for line in block.splitlines()]
    assert "Verdict" in printed[1] and (tmp_path / "outputs/walk/report.html").exists()
    assert "10 passed" in shell("python -m pytest -q test_walk.py")


def test_the_python_example(shell, tmp_path):
    save_python_blocks("python.md", tmp_path)
    assert shell("python example.py").endswith("for 2022-09-27\n")


def test_the_example_package(shell, tmp_path):
    optimizers = "optimizer=one_plus_one,annealing,sep_cma"
    shell(f"harness check {optimizers} model=conv")
    shell(f"harness {optimizers} model=mlp,conv budget.evaluations=300")
    table = pd.read_csv(tmp_path / "outputs/default/results.csv").dropna(subset="optimizer")
    assert list(table.status) == ["ok"] * 6 and list(table.evaluations) == [300] * 6


def test_the_table_of_settings_is_current():
    generator = runpy.run_path(ROOT / "docs" / "generate_settings.py")
    stored = generator["PAGE"].read_text(encoding="utf-8")
    assert stored == generator["page"](), "Run: python docs/generate_settings.py"
