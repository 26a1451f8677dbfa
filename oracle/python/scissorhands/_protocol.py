"""The worker's end of the protocol in docs/subjects.md."""

import socket
import struct
from collections.abc import Callable, Mapping
from typing import BinaryIO

Request = dict[str, bytes]
Reply = Mapping[str, bytes | str | int]

VERSION = 1
LENGTH = struct.Struct("=Q")


def reply(status: str, message: str = "") -> dict[str, bytes | str | int]:
    return {"status": status, "message": message}


def _as_bytes(value: bytes | str | int) -> bytes:
    if isinstance(value, int):
        value = str(int(value))
    return value.encode(errors="replace") if isinstance(value, str) else value


def _encode(message: Reply) -> bytes:
    pieces = []
    for field in message.items():
        for data in map(_as_bytes, field):
            pieces += [LENGTH.pack(len(data)), data]
    return b"".join([LENGTH.pack(sum(map(len, pieces))), *pieces])


def _read(incoming: BinaryIO, size: int) -> bytes:
    data = incoming.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _read_length(incoming: BinaryIO) -> int:
    return int(LENGTH.unpack(_read(incoming, LENGTH.size))[0])


def _receive(incoming: BinaryIO) -> Request:
    """Field by field, so that a large tensor goes from the socket straight into its own bytes."""
    request = {}
    left = _read_length(incoming)
    while left > 0:
        name = _read(incoming, _read_length(incoming))
        value = request[name.decode()] = _read(incoming, _read_length(incoming))
        left -= 2 * LENGTH.size + len(name) + len(value)
    return request


def converse(channel: socket.socket, greeting: Reply, answer: Callable[[Request], Reply]) -> None:
    """Until the oracle hangs up."""
    with channel.makefile("rb") as incoming:
        message = greeting
        while True:
            try:
                channel.sendall(_encode(message))
                request = _receive(incoming)
            except (ConnectionError, EOFError):
                return
            message = answer(request)
            del request  # its memory then serves the next one
