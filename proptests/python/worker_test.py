"""Subjects that misbehave, and the command."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import scissorhands
from scissorhands._commands import program
from scissorhands._installation import library_folder
from scissorhands._server import Server
from scissorhands._subjects import declaration_of

DEMO = str(Path(__file__).parents[2] / "data" / "demo-model")
IN_THE_LOOP = "        keys, values = "


def at_three_tokens(example, statement):
    planted = f"        if n == 3:\n            {statement}\n{IN_THE_LOOP}"
    return example("numpy_attention.py", {IN_THE_LOOP: planted})


@pytest.mark.parametrize(
    ("statement", "kind", "words"),
    [
        ("__import__('os').abort()", "crash", "signal 6"),
        ("1 / 0", "error", "ZeroDivisionError: division by zero\n"),
        ("return None", "error", "and is a NoneType"),
        ("return q[0]", "error", "and has the shape"),
        ("v[row, n] = 0", "memory", "the input 'v'"),
        ("raise scissorhands.Unsupported('too hard')", "error", "too hard; a step cannot be"),
    ],
)
def test_a_fault_in_a_step_is_a_shrunk_failure(example, statement, kind, words):
    failure = scissorhands.check(at_three_tokens(example, statement)).failure
    assert (failure["kind"], failure["tokens"]) == (kind, 3)
    assert words in failure["message"]


@pytest.mark.parametrize("statement", ["import nowhere", "from numpy import nowhere"])
def test_an_import_that_fails_in_a_step_gives_no_verdict_on_the_kernel(example, command, statement):
    subject = at_three_tokens(example, statement)
    for arguments in (["check"], ["compare", "--model", DEMO]):
        run = command(*arguments, "--subject", subject, "--json")
        result = json.loads(run.stdout)
        assert (run.returncode, result["verdict"]) == (3, "not run")
        assert statement in result["reason"]


def test_a_resumed_check_that_cannot_run_a_failed_case_keeps_its_record(example, command):
    subject = at_three_tokens(example, "import helper; return None")
    arguments = ("check", "--subject", subject, "--no-shrink", "--results", "kept.jsonl")
    Path("helper.py").touch()
    assert command(*arguments).returncode == 1
    Path("helper.py").unlink()
    resumed = command(*arguments)
    assert resumed.returncode == 3
    assert "failed in an earlier run" in resumed.stderr
    assert command("merge", "kept.jsonl").returncode == 1


def test_a_failure_that_cannot_be_run_again_is_not_said_to_have_passed(example):
    Path("helper.py").write_text("import os\nos.remove(__file__)\n")
    subject = at_three_tokens(example, "import helper; return None")
    result = scissorhands.check(subject, shrink=False)
    assert (result.verdict, result.failure["repeats"]) == ("fail", None)


def test_a_hang_is_a_failure(example):
    hangs = at_three_tokens(example, "__import__('time').sleep(1000)")
    assert scissorhands.check(hangs, timeout=1, shrink=False).failure["kind"] == "hang"


def test_the_assertion_shows_the_report_and_takes_only_a_pass():
    wrong = scissorhands.attention()(lambda q, *_: np.zeros_like(q))
    with pytest.raises(AssertionError, match="output at step 1"):
        scissorhands.assert_passes(wrong)
    declines = scissorhands.attention(accepts=lambda _: False)(wrong)
    with pytest.raises(AssertionError, match="no case could be judged"):
        scissorhands.assert_passes(declines, cases=5)


def test_an_interrupt_in_the_subject_reaches_the_caller():
    def interrupted(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scissorhands.check(scissorhands.attention()(interrupted))


def test_the_function_and_the_command_give_one_report(example, command):
    file = example("numpy_attention.py", {"* scale": "* 1"})
    finished = command("check", "--subject", file, "--seed", "3", "--profile", "p16")
    assert finished.returncode == 1
    assert finished.stdout == scissorhands.check(file, seed=3, profile="p16").report
    assert f"--subject {file} --profile p16\n" in finished.stdout


def test_a_python_subject_is_judged_on_a_model(example, command):
    model = Path(__file__).parents[2] / "data" / "demo-model"
    subject = example("numpy_attention.py")
    finished = command("compare", "--subject", subject, "--model", model, "--max-tokens", "100")
    assert finished.returncode == 0 and finished.stdout.startswith("pass: decode")


def test_a_run_that_was_killed_leaves_nothing_to_resume(example, command):
    # The command is the parent of the worker's parent, which is the keeper.
    grandparent = "int(open(f'/proc/{os.getppid()}/stat').read().split()[3])"
    kill = f"import os; os.kill({grandparent}, 9)"
    assert command("check", "--subject", at_three_tokens(example, kill)).returncode == -9
    assert not list(Path().rglob("*.jsonl"))


def test_a_run_does_not_resume_after_an_import_has_changed(example, command):
    subject = example("numpy_attention.py", {"Floats = ": "import helper\nFloats = "})
    arguments = ("check", "--subject", subject, "--cases", "3", "--results", "kept.jsonl")
    Path("helper.py").write_text("x = 1")
    assert command(*arguments).returncode == 0
    assert "resuming" in command(*arguments).stderr
    Path("helper.py").write_text("x = 2")
    assert "resuming" not in command(*arguments).stderr


@pytest.mark.parametrize(
    ("text", "name", "words"),
    [
        ("", "", "nothing in it is marked"),
        ("import nowhere", "", "SCISSORHANDS_PYTHON can name another"),
        ("a = scissorhands.attention(print)", "", "in parentheses"),
        ("a = scissorhands.attention()(lambda q, k, v: q)", "", "f(q, k, v, lengths, scale)"),
        ("def broken(:", "", "SyntaxError"),
        ("a, b = map(scissorhands.attention(), [print] * 2)", "", "kernel.py#NAME: a, b"),
        ("a = scissorhands.attention()(print)", "#b", "kernel.py#NAME: a"),
        ("a = scissorhands.attention(types='fp16')(print)", "", "'fp16' is not one of f32"),
        ("a = scissorhands.attention(head_dims=0)(print)", "", "head_dims: takes positive"),
        ("a = scissorhands.attention(profile='fast')(print)", "", "'fast' is not one of strict"),
    ],
)
def test_a_file_without_a_usable_subject_is_bad_input(text, name, words):
    Path("kernel.py").write_text(f"import scissorhands\n{text}\n")
    with pytest.raises(ValueError) as refusal:
        scissorhands.check(f"kernel.py{name}")
    assert words in str(refusal.value)


def test_a_file_in_utf_16_is_named_as_such():
    Path("kernel.py").write_text("import scissorhands", encoding="utf-16")
    with pytest.raises(ValueError, match="save it as UTF-8"):
        scissorhands.check("kernel.py")


def test_wrong_arguments_are_refused(dense):
    with pytest.raises(TypeError, match="is not marked"):
        scissorhands.check(dense)
    with pytest.raises(ValueError, match="cases"):
        scissorhands.check(scissorhands.attention()(dense), cases=0)
    with pytest.raises(ValueError, match="process of its own"):
        scissorhands.check(scissorhands.attention()(dense), timeout=1)


def test_a_file_within_a_package_has_its_imports(example):
    Path("project").mkdir()
    Path("project/__init__.py").touch()
    Path(example("numpy_attention.py")).rename("project/ops.py")
    Path("project/kernel.py").write_text("import project.ops\nfrom .ops import decode\n")
    assert scissorhands.check("project/kernel.py", cases=3)


def test_the_oracle_knows_every_field_of_the_greeting(dense):
    """It would read a misspelt one as zero, as it must a field that an older worker lacks."""
    worker = Path(__file__).parents[2] / "oracle" / "worker"
    known = re.findall(r'"(\w+)"', (worker / "key.hpp").read_text())
    known += re.findall(r"SH_MEMBER\((\w+)\)", (worker / "structs.cpp").read_text())
    kernel = scissorhands.attention()(dense)
    greeting = Server(kernel, declaration_of(kernel)).greeting()
    assert "no_sink" in greeting and set(greeting) <= set(known)


def test_a_wheel_serves_a_python_that_does_not_have_it(example, monkeypatch):
    wheel = Path("site-packages", "scissorhands").absolute()
    shutil.copytree(Path(scissorhands.__file__).parent, wheel, ignore=lambda *_: ["bin", "lib"])
    for file, folder in [
        (program(), "bin"),
        (library_folder() / "keeper", "lib/scissorhands"),
        (library_folder() / "worker.py", "lib/scissorhands"),
    ]:
        (wheel / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, wheel / folder)
    wheel.with_name("numpy.py").write_text("raise SystemExit('this is for another Python')")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("SCISSORHANDS_PYTHON", sys.executable)
    line = [wheel / "bin/scissorhands", "check", "--subject", example("numpy_attention.py")]
    finished = subprocess.run([*line, "--cases=3"], capture_output=True, text=True, check=False)
    assert finished.stdout.startswith("pass"), finished.stdout + finished.stderr
