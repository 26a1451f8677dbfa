"""`eval` and `generate` warn of their own options that change nothing, and of no other."""

import re
from pathlib import Path

import pytest

DEMO = str(Path(__file__).parents[2] / "data" / "demo-model")
RUNS = {
    "eval": "eval --max-tokens 64",
    "task": "eval --task choices --data asked.jsonl",
    "needle": "eval --task needle --context 128 --limit 1",
    "generate": "generate --prompt Hello --max-tokens 2",
}


@pytest.mark.parametrize(
    ("run", "flags", "unused"),
    [
        ("eval", "", ""),
        ("eval", "--seed 1 --timeout 5", "seed timeout"),
        ("eval", "--seed 1 --policy random", ""),
        ("eval", "--policy h2o_policy.py --timeout 50", ""),
        ("eval", "--shard 0/2 --max-loss 1%", "max-loss"),
        ("task", "--shots 0 --shot-data x --shot-labels y", "shot-data shot-labels"),
        ("needle", "--seed 1", ""),
        ("needle", "--device emulated --batch 2 --timeout 50", "batch"),
        ("generate", "", ""),
        ("generate", "--policy full --prompt-tokens all", "prompt-tokens"),
        ("generate", "--temperature 0 --top-p 0.5 --seed 1 --raw", "top-p seed raw"),
        ("generate", "--top-p 0.5 --seed 1", ""),
    ],
)
def test_the_warnings_name_the_unused_options(command, example, run, flags, unused):
    example("h2o_policy.py")
    Path("asked.jsonl").write_text('{"query": "The", "choices": ["lock", "boat"], "gold": 0}')
    finished = command(*RUNS[run].split(), "--model", DEMO, *flags.split())
    assert finished.returncode == 0, finished.stderr
    warned = re.findall(r"warning: --(\S+) has no effect", finished.stderr)
    assert sorted(warned) == sorted(unused.split())


def test_a_folder_that_gets_nothing_is_named(command):
    flags = (*RUNS["eval"].split(), "--model", DEMO, "--out", "plots")
    assert "--out gets no CSV file or plot" in command(*flags).stderr
    assert "warning" not in command(*flags, "--budget", "20,30").stderr
