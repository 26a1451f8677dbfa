"""Judge the Triton attention kernels of vLLM and SGLang in Triton's interpreter, with no GPU.

It needs `torch`, `triton`, `packaging` and `scissorhands`, and pip to fetch the wheels. The exit
status is 1 if any result is not the one that trials.py expects.
"""

import argparse
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from kernel_loader import triton
from trials import COMMON, TRIALS, Trial
from wheels import BUILD, Release, fetch

import scissorhands

SUBJECTS = Path(__file__).resolve().with_name("subjects.py")
SECONDS_FOR_A_CASE = 300


def as_keywords(declaration: Mapping[str, Any]) -> str:
    return ", ".join(f"{keyword}={value!r}" for keyword, value in declaration.items())


def declared_but_not_exercised(trial: Trial, result: scissorhands.Result) -> list[str]:
    keywords = (line.partition(":")[0] for line in result.data["not_exercised"])
    return [keyword for keyword in keywords if keyword in trial.declared]


def surprise(trial: Trial, release: Release, result: scissorhands.Result) -> str | None:
    expected = "fail" if release in trial.fails_in else "pass"
    if result.verdict != expected:
        return f"the verdict is {result.verdict}, not {expected}"
    if result and (missing := declared_but_not_exercised(trial, result)):
        return f"no case exercised {', '.join(missing)}"
    return None


def judge(trial: Trial, release: Release, seed: int) -> str | None:
    """Print one verdict, and return what is unexpected about it."""
    name = trial.subject_name(release)
    print(f"\n== {trial.name}, {release}\nDeclared: {as_keywords(trial.declared)}", flush=True)
    fetch(release)
    if trial.confirmation:
        seen = trial.confirmation(trial.kernel(release))
        print(f"Without the oracle: {seen}", flush=True)
        if seen.is_wrong != (release in trial.fails_in):
            return "the direct call contradicts the expected verdict, so the oracle was not asked"
    # It runs in a worker, since an offset that wraps can crash the interpreter.
    result = scissorhands.check(
        f"{SUBJECTS}#{name}",
        cases=trial.cases,
        seed=seed,
        out=BUILD / "cases" / name,
        timeout=SECONDS_FOR_A_CASE,
    )
    if result.verdict == "fail" and release not in trial.fails_in:
        print("UNCONFIRMED: no direct call has shown the failure below.")
    print(textwrap.indent(result.report.rstrip(), "  "), flush=True)
    return surprise(trial, release, result)


def main() -> None:
    by_name = {trial.name: trial for trial in TRIALS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", help=f"any of {', '.join(by_name)}; by default, all")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.trials if name not in by_name]:
        parser.error(f"no trial is named {', '.join(unknown)}; --help lists them")

    print(f"Triton {triton.__version__}'s interpreter, with PyTorch {torch.__version__}.")
    print("Not run: anything on a GPU, and bf16, which the interpreter cannot compute in.")
    print(f"Declared unless a trial says otherwise: {as_keywords(COMMON)}")
    surprises = [
        f"{trial.subject_name(release)}: {unexpected}"
        for trial in map(by_name.__getitem__, arguments.trials or by_name)
        for release in trial.releases
        if (unexpected := judge(trial, release, arguments.seed))
    ]
    if surprises:
        raise SystemExit("\n".join(["\nUnexpected:", *surprises]))
    print("\nEvery result is as expected.")


if __name__ == "__main__":
    main()
