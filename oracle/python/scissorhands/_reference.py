"""The oracle's float64 cache, a step at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scissorhands._extension import native
from scissorhands._formats import to_numpy

Floats = NDArray[np.float64]
Positions = NDArray[np.int64]


class Step(NamedTuple):
    out: Floats  # [query heads, head_dim]
    dropped: Positions  # [KV heads, tokens dropped at the end of this step]


class Reference:
    """One sequence in one layer. Arrays may be NumPy's or PyTorch's; results are NumPy's.

    `options` are those of docs/cache.md, such as `budget=64, window=100, kv="f16"`. Any policy
    but "full" needs a budget, in tokens.
    """

    def __init__(
        self,
        *,
        query_heads: int,
        head_dim: int,
        kv_heads: int | None = None,
        scale: float | None = None,
        **options: int | str,
    ) -> None:
        kv_heads = query_heads if kv_heads is None else kv_heads
        settings = {name: str(value) for name, value in options.items()}
        self._cache = native().Cache(query_heads, kv_heads, head_dim, scale, settings)
        self._query_row, self._kv_row = (query_heads, head_dim), (kv_heads, head_dim)

    def feed(self, q: Any, k: Any, v: Any) -> Floats:
        """Take any number of steps, evicting on the way. Each array is [steps, heads, head_dim]."""
        q, k, v = (np.ascontiguousarray(to_numpy(x), np.float64) for x in (q, k, v))
        for name, x, row in (
            ("q", q, self._query_row),
            ("k", k, self._kv_row),
            ("v", v, self._kv_row),
        ):
            if x.shape != (len(q), *row):
                raise ValueError(f"{name}: has the shape {x.shape}, not {(len(q), *row)}")
            if not np.isfinite(x).all():
                raise ValueError(f"{name}: has a NaN or an infinity")
        return np.reshape(self._cache.feed(q.ravel(), k.ravel(), v.ravel()), q.shape)

    def step(self, q: Any, k: Any, v: Any) -> Step:
        """Take one step. Each array is [heads, head_dim]."""
        offered = [[*positions, self.steps] for positions in self.held]
        (out,) = self.feed(*(to_numpy(x)[None] for x in (q, k, v)))
        dropped = [np.setdiff1d(*pair) for pair in zip(offered, self.held, strict=True)]
        return Step(out, np.array(dropped, np.int64))

    def reset(self) -> None:
        self._cache.reset()

    @property
    def steps(self) -> int:
        return int(self._cache.steps())

    @property
    def held(self) -> Positions:
        """[KV heads, tokens held]: their positions, ascending."""
        return np.array(self._cache.held(), np.int64)

    @property
    def keys(self) -> Floats:
        """[tokens held, KV heads, head_dim], as stored."""
        return np.reshape(self._cache.keys(), (-1, *self._kv_row))

    @property
    def values(self) -> Floats:
        return np.reshape(self._cache.values(), (-1, *self._kv_row))
