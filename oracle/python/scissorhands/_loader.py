"""A worker process: finds the subject in a file, and serves it."""

import codecs
import ctypes
import hashlib
import importlib.util
import signal
import socket
import sys
import sysconfig
from pathlib import Path
from types import ModuleType
from typing import Any

from scissorhands._server import failure_of, refuse, serve
from scissorhands._subjects import Declaration, declaration_of
from scissorhands._virtual_card import CannotRun, card_of_worker

DESCRIPTOR = 3
PR_SET_PDEATHSIG = 1


class NoSubject(Exception):
    pass


def import_file(file: Path) -> ModuleType:
    """With its own imports working as under pytest, from the current folder."""
    folder, names = file.parent, [file.stem]
    while (folder / "__init__.py").exists() and folder.name.isidentifier():
        folder, names = folder.parent, [folder.name, *names]
    sys.path[:0] = [str(folder), str(Path.cwd())]
    if len(names) > 1:
        return importlib.import_module(".".join(names).removesuffix(".__init__"))
    # Under another name than its own, which may be that of a library that it imports.
    spec = importlib.util.spec_from_file_location("scissorhands_subject", file)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load(file: Path, name: str) -> tuple[Any, Declaration]:
    if file.read_bytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise NoSubject("it is in UTF-16, which Python does not read; save it as UTF-8")
    found = {
        key: (value, declared)
        for key, value in vars(import_file(file)).items()
        if (declared := declaration_of(value))
    }
    if name in found:
        return found[name]
    if not found:
        raise NoSubject(
            "nothing in it is marked @scissorhands.attention(), .cache(), .compression() or "
            ".selection()"
        )
    if name or len({id(value) for value, _ in found.values()}) > 1:
        raise NoSubject(f"name one of its subjects, as in {file.name}#NAME: {', '.join(found)}")
    return next(iter(found.values()))


def digest_of_sources() -> str:
    """Of the modules that have been imported, apart from Python's and those installed."""
    installed = [sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")]
    names = {getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()]}
    files = [Path(name) for name in names if isinstance(name, str)]
    own = [f for f in files if not any(map(f.is_relative_to, installed)) and f.is_file()]
    return hashlib.sha256(b"".join(sorted(file.read_bytes() for file in own))).hexdigest()


def become_worker(file: Path) -> socket.socket:
    """Prepares this process to run the user's file, and returns its channel to the oracle."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # a hang must not outlive its keeper
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.stdout = sys.stderr  # the same place already, but this one is not buffered
    sys.dont_write_bytecode = True  # which would hide an edit made within the same second
    sys.argv = [str(file)]
    channel = socket.socket(fileno=DESCRIPTOR)
    channel.set_inheritable(False)
    return channel


def main(file: Path, name: str) -> None:
    with become_worker(file) as channel:
        card = card_of_worker()
        try:
            if card:
                card.open()  # The subject's file may ask about the device as it is imported.
            subject, declared = load(file, name)
        except CannotRun as error:
            refuse(channel, "not run", str(error))
        except NoSubject as error:
            refuse(channel, "failed", str(error))
        except Exception as error:
            refuse(channel, *failure_of(error, card))
        else:
            serve(channel, subject, declared, card, digest_of_sources())
