"""Paged attention with several queries a row, a window, a cap, sinks, an FP8 cache and the LSE."""

import numpy as np
from numpy.typing import NDArray

import scissorhands

Floats = NDArray[np.floating]
Integers = NDArray[np.int32]


@scissorhands.attention(
    layout="paged",
    query_lengths=True,
    sliding_window=True,
    softcap=(None, 30, 50),
    sink_logits=True,
    kv="fp8_e4m3",
    lse="e",
)
def attend(
    q: Floats,
    k: Floats,
    v: Floats,
    block_table: Integers,
    lengths: Integers,
    scale: float,
    *,
    query_lengths: Integers,
    sliding_window: int | None,
    softcap: float | None,
    sink_logits: Floats | None,
    k_scale: Floats | None,
    v_scale: Floats | None,
) -> tuple[Floats, Floats]:
    # q is [queries, query heads, D]; k and v are [pages, page size, KV heads, D].
    (_, heads, dim), (_, page_size, kv_heads, _) = q.shape, k.shape
    sinks = np.full(heads, -np.inf, np.float32) if sink_logits is None else sink_logits
    outs, lses = [], []
    rows = np.split(q.astype(np.float32), np.cumsum(query_lengths)[:-1])
    for queries, pages, n in zip(rows, block_table, lengths, strict=True):
        m, window = len(queries), sliding_window or n
        # Pages before the first query's window are freed and hold poison, so they are not read.
        tokens = np.arange(max(0, n - m + 1 - window), n)
        slots = pages[tokens // page_size], tokens % page_size
        keys, values = (pool[slots].swapaxes(0, 1).astype(np.float32) for pool in (k, v))
        if k_scale is not None and v_scale is not None:
            keys, values = keys * k_scale, values * v_scale

        # The logits are [queries, query heads, tokens].
        products = queries.reshape(m, kv_heads, -1, dim) @ keys.swapaxes(1, 2)
        logits = products.reshape(m, heads, -1) * scale
        if softcap is not None:
            logits = softcap * np.tanh(logits / softcap)
        distances = np.arange(n - m, n)[:, None, None] - tokens
        logits = np.where((distances >= 0) & (distances < window), logits, -np.inf)

        peak = np.maximum(logits.max(-1), sinks)
        weights = np.exp(logits - peak[..., None])
        total = weights.sum(-1) + np.exp(sinks - peak)
        sums = weights.reshape(m, kv_heads, -1, len(tokens)) @ values
        outs.append(sums.reshape(m, heads, dim) / total[..., None])
        lses.append(peak + np.log(total))
    return np.concatenate(outs), np.concatenate(lses)
