"""Fetch an engine's wheel, and keep only the sources of its attention kernels."""

import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

BUILD = Path(__file__).resolve().parents[2] / "build" / "engines"

TITLES = {"vllm": "vLLM", "sglang": "SGLang"}
# vLLM moved its kernels between two of the releases that are judged.
KERNEL_FOLDERS = ("vllm/attention/ops", "vllm/v1/attention/ops", "sglang/kernels/ops/attention")
KERNEL_FILES = (
    "triton_attention_helpers.py",
    "triton_decode_attention.py",
    "triton_unified_attention.py",
    "decode_attention.py",
    "extend_attention.py",
    "score_mod.py",
)


@dataclass(frozen=True)
class Release:
    package: str
    version: str

    def __str__(self) -> str:
        return f"{TITLES[self.package]} {self.version}"

    @property
    def folder(self) -> Path:
        return BUILD / f"{self.package}-{self.version}"


def is_kernel_source(member: str) -> bool:
    path = PurePosixPath(member)
    return str(path.parent) in KERNEL_FOLDERS and path.name in KERNEL_FILES


def fetch(release: Release) -> None:
    """Nothing is installed or built, and the folder appears only once it is complete."""
    if release.folder.exists():
        return
    BUILD.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        requirement = f"{release.package}=={release.version}"
        options = ["--quiet", "--no-deps", "--only-binary=:all:", f"--dest={scratch}"]
        command = [sys.executable, "-m", "pip", "download", *options, requirement]
        if subprocess.run(command, stdout=sys.stderr).returncode != 0:
            raise SystemExit(f"pip could not download {requirement}")
        (wheel,) = Path(scratch).glob("*.whl")
        sources = Path(scratch, "sources")
        with zipfile.ZipFile(wheel) as archive:
            wanted = [member for member in archive.namelist() if is_kernel_source(member)]
            archive.extractall(sources, wanted)
        sources.rename(release.folder)
