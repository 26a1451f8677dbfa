"""Run clang-tidy on every file of the host build, the kernels included.

A clean result is remembered under a hash of all that went into it, so a second run checks only
what has changed. Usage: tidy.py BUILD_FOLDER [PATH_FRAGMENT]
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"  # the first to skip system headers, which makes it several times as fast
ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "scissorhands-tidy"


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def dependencies(build: Path) -> dict[str, list[Path]]:
    """The files that each object was compiled from, as Ninja recorded them."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    blocks = [block.splitlines() for block in listing.split("\n\n") if block.strip()]
    return {
        head.partition(": #deps")[0]: [build / line.strip() for line in lines]
        for head, *lines in blocks
    }


def fingerprint(entry: dict[str, str], inputs: list[Path], version: bytes) -> str:
    settings = [folder / ".clang-tidy" for folder in Path(entry["file"]).parents]
    state = hashlib.sha256(version + entry["command"].replace(str(ROOT), "").encode())
    for path in [Path(__file__), *inputs, *filter(Path.exists, settings)]:
        state.update(digest(path))
    return state.hexdigest()


def files_in(entry: dict[str, str]) -> list[dict[str, str]]:
    """An entry for each of the files that the build compiles as one, so each is checked alone."""
    if Path(entry["file"]).parent.name != "Unity":
        return [entry]
    files = re.findall(r'^#include "(.*)"$', Path(entry["file"]).read_text(), re.MULTILINE)
    command = entry["command"].rpartition(" -c ")[0]
    return [
        entry | {"file": file, "command": f"{command} -c {shlex.quote(file)}"} for file in files
    ]


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    entries = json.loads((build / "compile_commands.json").read_text())
    entries = [one for entry in entries for one in files_in(entry)]
    entries = [entry for entry in entries if "-x cu " not in entry["command"]]
    # Clang cannot read g++'s precompiled headers. Without them it also sees a missing #include.
    # This also leaves out cmake_pch_owner.cpp, the empty file for which they are compiled.
    entries = [entry for entry in entries if "cmake_pch" not in entry["file"]]
    for entry in entries:
        entry["command"] = re.sub(
            r" (-include \S*cmake_pch\.hxx|--param=\S+)", "", entry["command"]
        )
    # A file that is compiled in several ways is checked once, in its first form.
    entries = list({entry["file"]: entry for entry in reversed(entries)}.values())
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(entries))
    CACHE.mkdir(parents=True, exist_ok=True)
    inputs = dependencies(build)
    version = subprocess.check_output([TIDY, "--version"])

    def is_clean(entry: dict[str, str]) -> bool:
        target = entry["command"].partition(" -o ")[2].split()[0]
        stamp = CACHE / fingerprint(entry, inputs[target], version)
        if stamp.exists():
            return True
        command = [TIDY, "--quiet", "-p", str(database), entry["file"]]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            stamp.touch()
        else:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    chosen = [entry for entry in entries if "".join(sys.argv[2:3]) in entry["file"]]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(is_clean, chosen))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
