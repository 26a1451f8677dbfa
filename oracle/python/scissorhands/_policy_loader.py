"""A worker process: finds the eviction policy in a file, and serves it."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scissorhands._loader import become_worker, digest_of_sources, import_file
from scissorhands._policy import PolicyServer
from scissorhands._protocol import converse
from scissorhands._results import WrongForm
from scissorhands._server import describe, refuse


def find_policy(file: Path, name: str) -> Callable[..., Any]:
    """The function of that name, or else `policy`, or else the file's only public function."""
    module = import_file(file)
    public = {
        key: value
        for key, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__ and key[0] != "_"
    }
    named: Callable[..., Any] | None = getattr(module, name or "policy", None)
    if callable(named):
        return named
    if not public:
        raise WrongForm("it defines no function" + (f" {name}" if name else ""))
    if name or len(public) > 1:
        raise WrongForm(f"name one of its functions, as in {file.name}#NAME: {', '.join(public)}")
    return next(iter(public.values()))


def main(file: Path, name: str) -> None:
    with become_worker(file) as channel:
        try:
            server = PolicyServer(find_policy(file, name))
        except Exception as error:
            refuse(channel, "failed", str(error) if type(error) is WrongForm else describe(error))
            return
        greeting = {
            "status": "ok",
            "parameters": "\n".join(server.parameters),
            "sources": hashlib.sha256(file.read_bytes()).hexdigest() + digest_of_sources(),
        }
        converse(channel, greeting, server.answer)
