"""The arrays that a subject gets in one call, and the watch for writes where none belong."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scissorhands._arrays import Arrays, Words
from scissorhands._formats import BYTE_SIZES

MOST_BYTES_FILLED = 32 << 20
GUARD_BYTES = 64 << 10
GUARD_BYTE = 0xA5
NAN_BYTE = 0xFF


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def span_of(shape: Sequence[int], strides: Sequence[int]) -> int:
    """The elements from a tensor's first to its last."""
    return 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))


@dataclass(frozen=True)
class Placement:
    """How a tensor lies in a buffer of `span` elements."""

    strides: Sequence[int]
    span: int
    fill: int  # the byte for all that is not sent
    places: NDArray[np.int64] | None = None  # of what is sent, along the first axis; None for all


class Memory:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.watches: list[tuple[str, Callable[[], bool]]] = []

    def stray_write(self) -> str | None:
        """Says where the subject has written that it must not."""
        return next((f"a write {where}" for where, intact in self.watches if not intact()), None)

    def dense(self, name: str, data: bytes, kind: str, shape: Sequence[int] = (-1,)) -> Any:
        words = self.arrays.words_of(data, kind).reshape(shape)
        memory = self.arrays.copy_of(words)
        self.watches.append((f"to the input '{name}'", lambda: self._holds(memory, words)))
        return self.arrays.typed(memory, kind)

    def placed(
        self, name: str, data: bytes, kind: str, shape: Sequence[int], placement: Placement
    ) -> Any:
        arrays = self.arrays
        words = arrays.words_of(data, kind).reshape(-1, *shape[1:])
        fill = self._word_of(placement.fill, kind)
        is_filled = placement.span * words.itemsize <= MOST_BYTES_FILLED
        if is_filled:
            memory = arrays.filled(placement.span, fill)
        else:
            memory = arrays.reserved(placement.span, words.dtype)
        view = arrays.strided(memory, shape, placement.strides)
        sent = ... if placement.places is None else arrays.on_device(placement.places)
        view[sent] = arrays.on_device(words)

        def rest_is_intact() -> bool:
            """If what was sent is intact, any other write changes this count."""
            unlike_fill = np.count_nonzero(arrays.on_host(memory) != fill)
            return bool(unlike_fill == np.count_nonzero(words != fill))

        self.watches.append((f"to the input '{name}'", lambda: self._holds(view[sent], words)))
        if is_filled:
            self.watches.append((f"to unused memory of the input '{name}'", rest_is_intact))
        return arrays.typed(view, kind)

    def output(self, name: str, kind: str, shape: Sequence[int]) -> Any:
        """NaNs, between guards."""
        guard = self._word_of(GUARD_BYTE, kind)
        start = GUARD_BYTES // guard.itemsize
        end = start + math.prod(shape)
        memory = self.arrays.filled(end + start, guard)
        memory[start:end] = int(self._word_of(NAN_BYTE, kind))
        words = np.full(start, guard)
        self.watches += [
            (f"before the start of '{name}'", lambda: self._holds(memory[:start], words)),
            (f"past the end of '{name}'", lambda: self._holds(memory[end:], words)),
        ]
        return self.arrays.typed(memory[start:end].reshape(shape), kind)

    def _word_of(self, byte: int, kind: str) -> np.signedinteger[Any]:
        words = self.arrays.words_of(bytes([byte]) * BYTE_SIZES[kind], kind)
        word: np.signedinteger[Any] = words[0]
        return word

    def _holds(self, memory: Any, words: Words) -> bool:
        return bool((self.arrays.on_host(memory) == words).all())
