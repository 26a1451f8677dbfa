"""Show each fault in plain PyTorch, without the oracle.

Each function calls a kernel on an input whose right answer is evident, and returns what came out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

Kernel = Callable[..., Tensor | tuple[Tensor, Tensor]]

PAGE = 16


@dataclass(frozen=True)
class Observation:
    given: str
    got: float
    expected: float

    @property
    def is_wrong(self) -> bool:
        """The margin is far wider than any rounding, and NaN is outside it."""
        return not abs(self.got - self.expected) <= 0.01

    def __str__(self) -> str:
        return f"{self.given}: {self.got:g}" + f", not {self.expected:g}" * self.is_wrong


def full(value: float, *shape: int) -> Tensor:
    return torch.full(shape, value, dtype=torch.float16)


def ints(*values: Any) -> Tensor:
    return torch.tensor(values, dtype=torch.int32)


def output(kernel: Kernel, *arguments: Any, **features: Any) -> Tensor:
    result = kernel(*arguments, **features)
    return result[0] if isinstance(result, tuple) else result


def head_tile_crosses_group(kernel: Kernel) -> Observation:
    q, k, v = full(0, 1, 48, 16), full(0, 1, PAGE, 2, 16), full(1, 1, PAGE, 2, 16)
    v[:, :, 1] = 2
    out = output(kernel, q, k, v, ints([0]), ints(1), 0.25)
    given = "Heads 24 to 31 of 48, where the two KV heads hold 1 and 2"
    return Observation(given, float(out[0, 24:32].mean()), 2)


def logits_overflow_fp16(kernel: Kernel) -> Observation:
    q, k, v = full(24, 1, 1, 128), full(24, 1, PAGE, 1, 128), full(1, 1, PAGE, 1, 128)
    out = output(kernel, q, k, v, ints([0]), ints(1), 128**-0.5)
    return Observation("q = k = 24 at D = 128, v = 1", float(out.mean()), 1)


def empty_row(kernel: Kernel) -> Observation:
    q, k, v = full(0, 1, 2, 16), full(0, 1, PAGE, 1, 16), full(0, 1, PAGE, 1, 16)
    out = output(kernel, q, k, v, ints([0]), ints(0), 0.25)
    return Observation("A row of length 0", float(out.mean()), 0)


def page_offset_wraps(kernel: Kernel) -> Observation:
    """The offset wraps to page 0, so the stray read is safe. Only two pages take memory."""
    far = 2**32 // (PAGE * 16)
    pool = torch.empty(far + 1, PAGE, 1, 16, dtype=torch.float16)
    pool[0], pool[far] = 1, 2
    out = output(kernel, full(0, 1, 2, 16), pool, pool, ints([far]), ints(1), 0.25)
    return Observation("A page of 2 at element 2³², where page 0 holds 1", float(out.mean()), 2)


def values_outside_window(kernel: Kernel) -> Observation:
    q, k, v = full(0, 1, 1, 16), full(0, 2, PAGE, 1, 16), full(1, 2, PAGE, 1, 16)
    v[0] = torch.nan
    out = output(kernel, q, k, v, ints([0, 1]), ints(2 * PAGE), 0.25, sliding_window=4)
    return Observation("NaN in a page before the window, v = 1 within it", float(out.mean()), 1)


def cap_overflows(kernel: Kernel) -> Observation:
    q, k, v = full(32, 1, 1, 16), full(32, 1, PAGE, 1, 16), full(1, 1, PAGE, 1, 16)
    out = output(kernel, q, k, v, ints([0, 0]), ints(1), 0.25, softcap=30.0)
    return Observation("A logit of 4,096 under a cap of 30, v = 1", float(out.mean()), 1)


def masked_tile_raises_maximum(kernel: Kernel) -> Observation:
    """The first query's window begins in the first tile of 32 keys, and the second's after it."""
    q, k, v = full(4, 2, 1, 16), full(-2, 3, PAGE, 1, 16), full(1, 3, PAGE, 1, 16)
    features = {"query_lengths": ints(2), "sliding_window": 4}
    out = output(kernel, q, k, v, ints([0, 1, 2, 2]), ints(36), 0.25, **features)
    given = "The last of 2 queries on 36 keys, with a window of 4, logits of -32 and v = 1"
    return Observation(given, float(out[1].mean()), 1)


def window_of_one_is_ignored(kernel: Kernel) -> Observation:
    q, k, v = full(0, 2, 1, 16), full(0, 1, PAGE, 1, 16), full(1, 1, PAGE, 1, 16)
    v[0, 1] = 3
    features = {"query_lengths": ints(2), "sliding_window": 1}
    out = output(kernel, q, k, v, ints([0]), ints(2), 0.25, **features)
    given = "The last of 2 queries, with a window of 1 and values of 1 and 3"
    return Observation(given, float(out[1].mean()), 3)


def sink_overflows_lse(kernel: Kernel) -> Observation:
    q, k, v = full(5, 1, 1, 16), full(-5, 1, PAGE, 1, 16), full(1, 1, PAGE, 1, 16)
    features = {"query_lengths": ints(1), "sink_logits": torch.ones(1)}
    _, lse = kernel(q, k, v, ints([0]), ints(1), 0.25, **features)
    return Observation("The LSE of a logit of -100 and a sink of 1", float(lse), 1)
