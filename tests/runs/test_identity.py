"""What changes a run's identity, and what does not."""

import sys

import pytest

from harness.plugin.choice import Choice
from harness.plugin.registry import PluginFile, Registry
from harness.plugin.source import summarize
from harness.runs import identity
from harness.runs.identity import Code, code_digest

PLUGIN = """
from dataclasses import dataclass
import harness
{top}

@dataclass(frozen=True)
class Walk:
    class_path: str = "collections.Counter"

    def minimize(self, objective, rng):
        {inside}

@harness.hookimpl
def harness_optimizers():
    return {{"walk": Walk()}}
"""
STEP = 'def step(x):\n    if x < 0:\n        raise ValueError("negative")\n    return 2 * x\n'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for name in ("sizes", "deeper", "own_class"):
        sys.modules.pop(name, None)


def code_and_choice(folder, **changes):
    registry = Registry([PluginFile.read(folder / "walk.py")])
    return Code(registry), [Choice("optimizer", "walk", "walk", changes)]


def digest_of(folder, **changes):
    code, choices = code_and_choice(folder, **changes)
    return code_digest(code.of(choices))


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("2 * x", "2*(x)  # doubled", True),
        ("(x):\n", '(x: float) -> float:\n    """Double."""\n', True),
        ('"negative"', 'f"{x} is below zero"', True),
        ("\n", "\r\n", True),
        ("2 * x", "3 * x", False),
        ("x < 0", "x <= 0", False),
        ("ValueError", "StopIteration", False),
    ],
)
def test_only_what_computes_counts(old, new, is_same):
    before, after = (summarize(text.encode()).digest for text in (STEP, STEP.replace(old, new)))
    assert (before == after) is is_same


@pytest.mark.parametrize(
    ("top", "inside"),
    [("from sizes import STEP", "pass"), ("", "import sizes"), ("", "__import__('sizes')")],
)
def test_a_neighbour_counts_wherever_it_is_imported(folder, top, inside):
    (folder / "walk.py").write_text(PLUGIN.format(top=top, inside=inside))
    (folder / "sizes.py").write_text("from deeper import STEP")
    digests = []
    for text in ("STEP = 1", "STEP = 1  # one", "STEP = 22"):
        (folder / "deeper.py").write_text(text)
        digests.append(digest_of(folder))
    assert digests[0] == digests[1] != digests[2]


def test_the_class_behind_a_class_path_counts(folder):
    (folder / "walk.py").write_text(PLUGIN.format(top="", inside="pass"))
    digests = []
    for rate in (1, 1, 2):
        (folder / "own_class.py").write_text(f"class Step:\n    rate = {rate}")
        digests.append(digest_of(folder, class_path="own_class.Step"))
    assert digests[0] == digests[1] != digests[2]


def test_the_versions_of_a_plugins_libraries_are_recorded(folder):
    import psutil

    (folder / "walk.py").write_text(PLUGIN.format(top="", inside="import psutil"))
    code, choices = code_and_choice(folder, class_path="filelock.FileLock")
    versions = code.versions(choices)
    assert versions["psutil"] == psutil.__version__ and "filelock" in versions


def test_the_core_is_what_computes():
    package = identity._PACKAGE
    hashed = {file for pattern in identity._COMPUTING for file in package.glob(pattern)}
    names = {file.relative_to(package).as_posix() for file in hashed}
    assert all(list(package.glob(pattern)) for pattern in identity._COMPUTING)
    assert {"compiled/meter.py", "data/windows.py", "training/objective.py"} <= names
    assert not {"errors.py", "runs/study.py", "sweep/sweep.py", "cli/commands.py"} & names
