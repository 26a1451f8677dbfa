"""Mutation testing of the real kernels: does the oracle notice one small change at a time?

It works on a copy of the sources, rebuilds the emulated subject for each change, and tries the
checks from the cheapest on until one fails. It needs a build of the checkout with sanitizers.
Prints a line of JSON for each change, and exits with 1 if one survives that harmless.json does
not explain.
"""

import argparse
import json
import random
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HARMLESS = Path(__file__).with_name("harmless.json")

SWAPS = {
    "comparison": {" < ": " <= ", " <= ": " < ", " > ": " >= ", " >= ": " > ", " == ": " != "},
    "index": {" + ": " - ", " - ": " + ", " % ": " / ", " += ": " -= "},
    "barrier": {"sync_block();": ";", "sync_warp();": ";"},
}
INTEGER = re.compile(r"(?<![\w.])\d+(?![\w.])")
NOT_CODE = re.compile(r"\s*(#|template|static_assert|using)")


@dataclass(frozen=True)
class Change:
    kind: str
    file: str
    line: int  # from 1
    before: str
    after: str


def changes_in(path: Path) -> Iterator[Change]:
    for number, line in enumerate(path.read_text().splitlines(), 1):
        code = line.partition("//")[0].rstrip()
        if NOT_CODE.match(code):
            continue
        edits = [
            (kind, match, new)
            for kind, swaps in SWAPS.items()
            for old, new in swaps.items()
            for match in re.finditer(re.escape(old), code)
        ]
        edits += [("constant", m, str(int(m[0]) + 1)) for m in INTEGER.finditer(code)]
        for kind, match, new in edits:
            after = code[: match.start()] + new + code[match.end() :]
            yield Change(kind, path.name, number, code.strip(), after.strip())


def choose(count: int, seed: int) -> list[Change]:
    """Equally many of each kind, as far as there are that many."""
    generator = random.Random(seed)
    every = [c for path in sorted(ROOT.glob("gpu/kernels/*.cu*")) for c in changes_in(path)]
    generator.shuffle(every)
    rank = {c: sum(o.kind == c.kind for o in every[:i]) for i, c in enumerate(every)}
    return sorted(sorted(every, key=rank.__getitem__)[:count], key=lambda c: (c.file, c.line))


class Workshop:
    """A copy of the sources with a build of its own."""

    def __init__(self, folder: Path, jobs: int) -> None:
        self.folder, self.jobs = folder, jobs
        listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
        for name in filter(None, listing.split("\0")):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
        options = ["-DSCISSORHANDS_CUDA=OFF", "-DSCISSORHANDS_SANITIZERS=ON"]
        subprocess.run(
            ["cmake", "--preset", "default", *options], cwd=folder, check=True, capture_output=True
        )

    def build(self, target: str) -> bool:
        command: list[str | Path] = ["ninja", "-C", self.folder / "build", f"-j{self.jobs}", target]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    def passes(self, arguments: list[str], sanitizer: str) -> bool:
        suffix = f"-{sanitizer}" if sanitizer else ""
        command: list[str | Path] = [
            ROOT / "build/bin/scissorhands",
            *(*arguments, "--threads", str(self.jobs)),
            *("--subject", self.folder / f"build/lib/scissorhands/emulated{suffix}.so"),
            *("--worker", ROOT / f"build/lib/scissorhands/worker{suffix}"),
            *("--out", self.folder / "failures", "--timeout", "120" if sanitizer else "30"),
        ]
        code = subprocess.run(command, capture_output=True, check=False).returncode
        if code not in (0, 1, 3):
            raise SystemExit(f"could not run {command}")
        return code == 0

    def refuses_overflow(self) -> bool:
        """Infinite logits are outside the oracle's domain, so no verdict covers them."""
        model = self.folder / "data/golden/families/gpt2"
        weights = bytearray((model / "model.safetensors").read_bytes())
        (length,) = struct.unpack_from("<Q", weights)
        bias = json.loads(weights[8 : 8 + length])["transformer.ln_f.bias"]
        struct.pack_into("<f", weights, 8 + length + bias["data_offsets"][0], 1e30)
        (model / "model.safetensors").write_bytes(weights)
        shutil.copy(ROOT / "data/demo-model/tokenizer.json", model)
        command: list[str | Path] = [
            *(ROOT / "build/bin/scissorhands", "generate", "--model", model, "--prompt", "1"),
            *("--max-tokens", "1", "--device", self.folder / "build/lib/scissorhands/emulated.so"),
        ]
        return b"infinite" in subprocess.run(command, capture_output=True, check=False).stderr

    def first_to_fail(self, file: str = "") -> str | None:
        """The name of the check, or None if all pass."""
        for sanitizer in ("", "tsan", "asan"):
            if not self.build(f"sh_emulated_{sanitizer}".rstrip("_")):
                return "the compiler"
            for name, arguments in checks(file, bool(sanitizer)):
                if not self.passes(arguments, sanitizer):
                    return sanitizer or name
            if not sanitizer and not self.refuses_overflow():
                return "overflow"
        return None

    def try_change(self, change: Change) -> str | None:
        path = self.folder / "gpu/kernels" / change.file
        original = path.read_text()
        lines = original.splitlines()
        lines[change.line - 1] = change.after
        path.write_text("\n".join(lines) + "\n")
        try:
            return self.first_to_fail(change.file)
        finally:
            path.write_text(original)


def checks(file: str, short: bool) -> Iterator[tuple[str, list[str]]]:
    """Those that can reach `file`."""
    stem = file.partition(".")[0]
    of_stages = {"activate", "embed", "norm", "rotate", "sample", "score", "stages"}
    if stem not in of_stages:
        yield "check", ["check", "--no-shrink", "--cases", "60" if short else "1000"]
    if stem in of_stages | {"", "elements", "warp"}:
        model = ["compare", "--scope", "model", "--context", "40", "--budget", "12", "--batch", "2"]
        demo = ["--model", str(ROOT / "data/demo-model"), "--max-tokens", "60" if short else "400"]
        yield "compare", model + demo
        yield "compare", [*model, *demo, "--kv", "bf16", "--seed", "1"]
        ids = ROOT / "build/mutation-tokens.txt"
        ids.write_text(" ".join(str(i * i % 61) for i in range(60)))
        for family in ("gpt2", "opt-post-norm", "llama-linear"):
            folder = ROOT / "data/golden/families" / family
            yield "compare", [*model, "--model", str(folder), "--tokens", str(ids), "--kv", "f32"]
    if stem not in of_stages and not short:
        yield "large tier", ["check", "--no-shrink", "--tier", "large"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=72)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--only", nargs="*", metavar="FILE:LINE", help="of the chosen changes")
    arguments = parser.parse_args()
    harmless = {(h["file"], h["after"]) for h in json.loads(HARMLESS.read_text())}
    unexplained = 0
    with tempfile.TemporaryDirectory() as folder:
        workshop = Workshop(Path(folder), arguments.jobs)
        if failed := workshop.first_to_fail():
            raise SystemExit(f"the kernels fail '{failed}' with no change at all")
        for change in choose(arguments.changes, arguments.seed):
            if arguments.only and f"{change.file}:{change.line}" not in arguments.only:
                continue
            caught_by = workshop.try_change(change)
            unexplained += caught_by is None and (change.file, change.after) not in harmless
            print(json.dumps({**vars(change), "caught_by": caught_by}), flush=True)
    print(f"{unexplained} changes survived without an explanation", file=sys.stderr)
    return 1 if unexplained else 0


if __name__ == "__main__":
    sys.exit(main())
