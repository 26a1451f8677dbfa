"""Three ways to choose tokens, in NumPy: an H2O cache, SnapKV, and a top-k."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import scissorhands

Array = NDArray[Any]


def softmax(logits: Array) -> Array:
    weights: Array = np.exp(logits - logits.max(-1, keepdims=True))
    weights /= weights.sum(-1, keepdims=True)
    return weights


@scissorhands.cache(policy="h2o", positions_in_values=True, max_batch=1)
class H2o:
    """Like most caches, it keeps no positions. Its tensors are [KV heads, tokens, ...]."""

    def __init__(self, config: scissorhands.Config) -> None:
        self.config = config
        self.reset(0)

    def reset(self, sequence: int) -> None:
        self.keys: Array = np.empty((self.config.kv_heads, 0, self.config.head_dim), np.float32)
        self.values = self.keys
        self.sums: Array = np.empty((self.config.kv_heads, 0), np.float32)

    def feed(self, tokens: list[int], q: Array, k: Array, v: Array) -> Array:
        config = self.config
        self.keys = np.concatenate([self.keys, k.swapaxes(0, 1)], 1)
        self.values = np.concatenate([self.values, v.swapaxes(0, 1)], 1)
        new, held = len(q), self.keys.shape[1]

        groups = q.astype(np.float32).reshape(new, config.kv_heads, config.group, -1)
        logits = groups.transpose(1, 2, 0, 3) @ self.keys[:, None].swapaxes(2, 3) * config.scale
        attention = softmax(np.where(np.tri(new, held, held - new, bool), logits, -np.inf))
        out: Array = (attention @ self.values[:, None]).transpose(2, 0, 1, 3).reshape(q.shape)
        self.sums = np.pad(self.sums, ((0, 0), (0, new))) + attention.mean(1).sum(1)

        if held > config.budget:
            least = self.sums[:, : held - config.budget // 2].argmin(1)
            stays = np.arange(held) != least[:, None]
            self.keys, self.values, self.sums = (
                x[stays].reshape(config.kv_heads, held - 1, *x.shape[2:])
                for x in (self.keys, self.values, self.sums)
            )
        return out

    def held(self, sequence: int) -> Array:
        return scissorhands.positions_of(self.values)


@scissorhands.compression(policy="snapkv")
def snapkv(q: Array, k: Array, v: Array, keep: int, scale: float, observe: int, pool: int) -> Array:
    tokens, kv_heads, dim = k.shape
    scored = tokens - observe
    last = q[scored:].astype(np.float32).reshape(observe, kv_heads, -1, dim).transpose(1, 2, 0, 3)
    logits = last @ k.astype(np.float32).transpose(1, 2, 0)[:, None] * scale
    attention = softmax(np.where(np.tri(observe, tokens, scored, bool), logits, -np.inf))
    votes = np.pad(attention[..., :scored].mean((1, 2)), ((0, 0), (pool // 2, pool // 2)))
    scores = np.lib.stride_tricks.sliding_window_view(votes, pool, 1).mean(-1)
    protected = np.pad(scores, ((0, 0), (0, observe)), constant_values=np.inf)
    return np.argsort(-protected, kind="stable")[:, :keep]


@scissorhands.selection()
def top_k(scores: Array, lengths: Array, count: int) -> Array:
    selected = np.full((len(scores), count), -1)
    for row, length in enumerate(lengths):
        best = np.argsort(-scores[row, :length])[:count]
        selected[row, : len(best)] = best
    return selected
