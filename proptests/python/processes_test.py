"""A subject's own processes, and failures that depend on what a worker did before."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import scissorhands

PATIENCE = 30  # seconds

HEAD = """
import multiprocessing, os, signal, subprocess, time
from pathlib import Path
import scissorhands

def note(*processes):
    with open("started", "a") as file:
        print(*processes, file=file)

note(os.getpid())
"""
CHILDREN = {
    "pool": """
pool = multiprocessing.get_context("fork").Pool(2)
note(*(child.pid for child in multiprocessing.active_children()))
""",
    "own session": """
note(subprocess.Popen(["sleep", "120"], start_new_session=True).pid)
""",
    "daemon that ignores signals": """
if (parent := os.fork()) == 0:
    os.setsid()
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.SIG_IGN)
    if (daemon := os.fork()) == 0:
        time.sleep(120)
    else:
        note(daemon)
    os._exit(0)
os.waitpid(parent, 0)
""",
}
KERNEL = """
@scissorhands.attention(max_length=1)
def kernel(q, k, v, lengths, scale):
    Path("called").touch()
    {}
"""
CORRECT = "return v[:, 0].repeat(q.shape[1] // v.shape[2], 1)"


def subject(statement, children=tuple(CHILDREN)):
    parts = [HEAD, *(CHILDREN[kind] for kind in children), KERNEL.format(statement)]
    Path("kernel.py").write_text("".join(parts))
    return "kernel.py"


def survivors():
    started = Path("started").read_text().split()
    assert len(started) > 1
    return [process for process in started if Path("/proc", process).exists()]


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@pytest.mark.parametrize("kind", CHILDREN)
def test_a_crash_is_reported_at_once_and_leaves_no_child(kind):
    crashes = subject("os.kill(os.getpid(), signal.SIGSEGV)", [kind])
    start = time.monotonic()
    failure = scissorhands.check(crashes, timeout=2 * PATIENCE, shrink=False).failure
    assert time.monotonic() - start < PATIENCE
    assert (failure["kind"], failure["repeats"]) == ("crash", True)
    assert "signal 11" in failure["message"]
    assert not survivors()


def test_an_exit_in_a_call_is_a_crash_with_its_status():
    failure = scissorhands.check(subject("os._exit(7)"), shrink=False).failure
    assert failure["kind"] == "crash" and "status 7" in failure["message"]
    assert not survivors()


def test_a_hang_leaves_no_child():
    failure = scissorhands.check(subject("time.sleep(120)"), timeout=1, shrink=False).failure
    assert failure["kind"] == "hang"
    assert not survivors()


def test_a_pass_leaves_no_child():
    scissorhands.assert_passes(subject(CORRECT), cases=3)
    assert not survivors()


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGINT), (os.kill, signal.SIGKILL)],
    ids=["Ctrl-C", "SIGINT", "SIGKILL"],
)
def test_a_command_that_is_stopped_leaves_no_child(send, number):
    line = [sys.executable, "-m", "scissorhands", "check", "--subject", subject("time.sleep(120)")]
    with subprocess.Popen(
        line,
        start_new_session=True,
        # A test that was started in a shell's background would pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert eventually(Path("called").exists) and survivors()
            send(process.pid, number)
            assert process.wait(PATIENCE) == -number
        finally:
            process.kill()
    assert eventually(lambda: not survivors())


def counting_calls(example, condition):
    """The NumPy example, with limits, and wrong whenever `condition` holds of its `calls`."""
    changes = {
        "@scissorhands.attention()": "calls = []\n@scissorhands.attention(max_length=9, groups=1, "
        "head_dims=4, max_batch=2, max_kv_heads=2)",
        "    return out": f"    calls.append(lengths)\n    return out + ({condition})",
    }
    return example("numpy_attention.py", changes)


def test_a_failure_that_needs_earlier_cases_is_said_not_to_repeat(example):
    result = scissorhands.check(counting_calls(example, "len(calls) > 100"))
    assert (result.verdict, result.failure["repeats"]) == ("fail", False)
    assert "does not repeat" in result.report and result.passes_under is None


def test_a_case_is_not_shrunk_to_one_that_fails_only_in_a_used_worker(example):
    file = counting_calls(example, "any(earlier.max() == 7 for earlier in calls)")
    result = scissorhands.check(file)
    assert result.failure["repeats"] and "does not repeat" not in result.report
    assert scissorhands.replay(file, result.case).verdict == "fail"


def test_a_failure_is_announced_before_it_is_shrunk(example, command):
    finished = command("check", "--subject", counting_calls(example, "lengths.max() == 7"))
    assert finished.returncode == 1
    assert "failed: output at step 7" in finished.stderr and "shrinking it" in finished.stderr
