"""Time the reference beside transformers in float64: same threads, alternating, medians."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from command import BIN, ROOT, run_json, scissorhands

SCORED = 1024
DECODED = 64


def time_reference(
    command: Path, model: str, tokens: Path, threads: int, nll: float
) -> dict[str, float]:
    common = ("--model", model, "--threads", threads, "--json")
    scoring = (command, "eval", *common, "--tokens", tokens)
    full = run_json(*scoring, "--policy", "full")
    budgeted = run_json(*scoring, "--budget", "20%", "--no-baseline")
    # The first new token comes out of the prompt's pass, which neither side times.
    request = ("--prompt", "The dog", "--max-tokens", DECODED + 1, "--ignore-end")
    decoded = run_json(command, "generate", *common, *request, "--policy", "full")
    if abs(full["runs"][0]["nll"] - nll) > 1e-5:
        raise SystemExit("the two disagree on the likelihood, so their times mean nothing")
    return {
        "scoring": SCORED / full["runs"][0]["seconds"],
        "budgeted": SCORED / budgeted["runs"][0]["seconds"],
        "decoding": DECODED / decoded["decode_seconds"],
        "memory": max(run["peak_bytes"] for run in (full, budgeted, decoded)) / 1e6,
    }


def measure_once(
    commands: dict[str, Path], model: str, tokens: Path, threads: int
) -> dict[str, dict[str, float]]:
    script = Path(__file__).with_name("time_transformers.py")
    peer = run_json(sys.executable, script, model, tokens, DECODED, threads)
    figures = {
        name: time_reference(command, model, tokens, threads, peer["nll"])
        for name, command in commands.items()
    }
    figures["transformers"] = {
        "scoring": SCORED / peer["seconds"],
        "budgeted": SCORED / peer["seconds"],
        "decoding": DECODED / peer["decode_seconds"],
        "memory": peer["peak_bytes"] / 1e6,
    }
    return figures


def compare_with_transformers(
    commands: dict[str, Path], model: str, threads: int, rounds: int
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        tokens = Path(folder, "tokens")
        tokens.write_text(str(scissorhands("tokenize", "--model", model)["ids"][:SCORED]))
        runs = [measure_once(commands, model, tokens, threads) for _ in range(rounds)]
    columns = [f"{name} | Ratio" for name in commands]
    print(f"| {model}, {threads} threads | transformers | {' | '.join(columns)} |")
    print("|---|--:|" + "--:|--:|" * len(commands))
    for label, key in [
        (f"Scoring {SCORED:,} tokens, tokens/s", "scoring"),
        ("The same at a 20% budget", "budgeted"),
        ("Decoding, tokens/s", "decoding"),
        ("Peak memory, MB", "memory"),
    ]:
        median = {name: statistics.median(run[name][key] for run in runs) for name in runs[0]}
        theirs = median.pop("transformers")
        cells = [f"{ours:,.1f} | {ours / theirs:.2f}" for ours in median.values()]
        print(f"| {label} | {theirs:,.1f} | {' | '.join(cells)} |")


def show_flatness(threads: int, rounds: int) -> None:
    model = ROOT / "data" / "demo-model"
    request = ("--model", model, "--prompt", "The", "--budget", 256, "--ignore-end")
    lengths = (2_000, 20_000)
    runs = [
        [
            scissorhands("generate", *request, "--max-tokens", n, "--threads", threads)
            for n in lengths
        ]
        for _ in range(rounds)
    ]
    print("\n| Demo model, budget 256 | µs a token | Cache bytes | Peak memory, MB |")
    print("|---|--:|--:|--:|")
    for length, same in zip(lengths, zip(*runs, strict=True), strict=True):
        each = statistics.median(run["decode_seconds"] for run in same) / (length - 1) * 1e6
        peak = statistics.median(run["peak_bytes"] for run in same) / 1e6
        print(f"| {length:,} tokens | {each:.0f} | {same[0]['cache_bytes']:,} | {peak:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--package", type=Path, help="a package's command, to time as well")
    arguments = parser.parse_args()
    commands = {"Reference": BIN / "scissorhands"}
    if arguments.package:
        commands["Package"] = arguments.package
    compare_with_transformers(commands, arguments.model, arguments.threads, arguments.rounds)
    show_flatness(arguments.threads, arguments.rounds)


if __name__ == "__main__":
    main()
