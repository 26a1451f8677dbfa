"""The positions that a subject reports, and those that its values carry."""

from collections.abc import Iterable, Iterator, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scissorhands._formats import to_numpy
from scissorhands._results import WrongForm

Integers = NDArray[np.int32]

DIGIT_WEIGHTS = 256 ** np.arange(1, 4)


def positions_of(values: Any) -> NDArray[np.int64]:
    """The position of each value, [..., head_dim], of a subject that has `positions_in_values`."""
    digits = to_numpy(values[..., -len(DIGIT_WEIGHTS) :]).astype(np.float64)
    positions: NDArray[np.int64] = np.nan_to_num(digits @ DIGIT_WEIGHTS, nan=-1).astype(np.int64)
    return positions


def integers_of(what: str, given: Any) -> Integers:
    """Casting alone would turn a fraction, or a number that wraps around, into a valid position."""
    try:
        numbers = to_numpy(list(given) if isinstance(given, Set | Iterator) else given)
    except ValueError:
        raise WrongForm(f"{what} must have rows of one length") from None
    if numbers.dtype.kind not in "iuf":
        raise WrongForm(f"{what} must hold integers, and has the type {numbers.dtype}")
    with np.errstate(invalid="ignore"):
        integers = numbers.astype(np.int32)
    if (strangers := numbers[integers != numbers]).size:
        raise WrongForm(f"{what} has {strangers[0]}, which is no position")
    return integers


def position_table(what: str, given: Any, kv_heads: int, room: int) -> tuple[Integers, Integers]:
    """From a list of positions for each KV head: their counts, and a table [kv_heads, room]."""
    heads = [integers_of(what, head) for head in given] if isinstance(given, Iterable) else None
    if heads is None or any(head.ndim != 1 for head in heads):
        raise WrongForm(f"{what} must be a list of positions for each KV head, not {given!r:.200}")
    if len(heads) != kv_heads:
        raise WrongForm(f"{what} has {len(heads)} lists for {kv_heads} KV heads")
    table = np.zeros((kv_heads, room), np.int32)
    for row, positions in zip(table, heads, strict=True):
        if len(positions) > room:
            raise WrongForm(f"{what} has {len(positions)} positions for a head, far too many")
        row[: len(positions)] = positions
    return np.array([len(head) for head in heads], np.int32), table
