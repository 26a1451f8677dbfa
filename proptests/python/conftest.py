import runpy
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    folder = tmp_path / "a földer"
    folder.mkdir()
    monkeypatch.chdir(folder)


@pytest.fixture
def example():
    """Copies an example here, with each key of `changes` replaced, and returns its path."""

    def copy(name, changes=None):
        text = (EXAMPLES / name).read_text()
        for old, new in (changes or {}).items():
            assert text.count(old) == 1
            text = text.replace(old, new)
        Path(name).write_text(text)
        return name

    return copy


@pytest.fixture
def command():
    """Runs the command with these arguments, and returns the finished process."""

    def run(*arguments):
        line = [sys.executable, "-m", "scissorhands", *arguments]
        return subprocess.run(line, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def dense(example):
    """A correct kernel, as a plain function."""
    return runpy.run_path(example("numpy_attention.py"))["decode"].__wrapped__
