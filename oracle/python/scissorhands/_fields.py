"""Settings on the wire, in the forms that the worker protocol gives them."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scissorhands._protocol import Request


def read_fields(
    kind: type, request: Request, coded: Mapping[str, tuple[str, Sequence[Any]]]
) -> dict[str, Any]:
    """The numbers and codes of the dataclass `kind`. One that the request lacks is an error."""
    values = {name: codes[int(request[key])] for name, (key, codes) in coded.items()}
    for field in dataclasses.fields(kind):
        if field.type is int:
            values[field.name] = int(request[field.name])
        elif field.type is float:
            values[field.name] = float(request[field.name])
    return values


def mask(chosen: Iterable[Any], codes: Sequence[Any]) -> int:
    return sum(1 << codes.index(value) for value in set(chosen))


def lines(values: Iterable[Any]) -> str:
    return "\n".join(map(str, values))
