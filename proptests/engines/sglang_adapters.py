"""SGLang's Triton kernels, called with the arguments of the oracle's `paged` layout."""

from typing import Any

import torch
from buffers import offsets, unwritten
from kernel_loader import load
from torch import Tensor
from wheels import Release


def slots(table: Tensor, page_size: int, starts: Tensor, ends: Tensor) -> Tensor:
    """The pool's slot for each token of each row's range, in 64 bits as SGLang keeps them."""
    tokens = torch.arange(int(ends.max()))
    every = table.long()[:, tokens // page_size] * page_size + tokens % page_size
    return every[(starts[:, None] <= tokens) & (tokens < ends[:, None])]


def decode(
    release: Release,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    table: Tensor,
    lengths: Tensor,
    scale: float,
    *,
    softcap: float | None = None,
    sink_logits: Tensor | None = None,
    splits: int = 2,
) -> Tensor:
    """Call `decode_attention.py`, which has one kernel for groups and one without."""
    (rows, heads, dim), page_size = q.shape, k.shape[1]
    out = unwritten(rows, heads, dim, dtype=q.dtype)
    load(release, "decode_attention").decode_attention_fwd(
        q,
        k.flatten(0, 1),
        v.flatten(0, 1),
        out,
        kv_indptr=offsets(lengths),
        kv_indices=slots(table, page_size, torch.zeros_like(lengths), lengths),
        attn_logits=unwritten(rows, heads, splits, dim),
        attn_lse=unwritten(rows, heads, splits),
        num_kv_splits=torch.full_like(lengths, splits),
        max_kv_splits=splits,
        sm_scale=scale,
        k_scale=1.0,
        v_scale=1.0,
        logit_cap=softcap or 0.0,
        sinks=sink_logits,
        page_size=page_size,
    )
    return out


def extend_with_lse(
    release: Release,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    table: Tensor,
    lengths: Tensor,
    scale: float,
    *,
    query_lengths: Tensor,
    sliding_window: int | None = None,
    softcap: float | None = None,
    sink_logits: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Call `extend_attention.py`, which takes the new tokens apart from the cached ones."""
    page_size, keys, values = k.shape[1], k.flatten(0, 1), v.flatten(0, 1)
    cached = lengths - query_lengths
    # With a window, SGLang lists only the cached tokens that the first query sees.
    reach = cached if sliding_window is None else cached.clamp(max=sliding_window - 1)
    new = slots(table, page_size, cached, lengths)
    out, lse = unwritten(*q.shape, dtype=q.dtype), unwritten(*q.shape[:2])
    load(release, "extend_attention").extend_attention_fwd(
        q,
        keys[new],
        values[new],
        out,
        keys,
        values,
        qo_indptr=offsets(query_lengths),
        kv_indptr=offsets(reach),
        kv_indices=slots(table, page_size, cached - reach, cached),
        custom_mask=None,
        is_causal=True,
        mask_indptr=None,
        max_len_extend=int(query_lengths.max()),
        k_scale=1.0,
        v_scale=1.0,
        sm_scale=scale,
        logit_cap=softcap or 0.0,
        sliding_window_size=-1 if sliding_window is None else sliding_window - 1,
        sinks=sink_logits,
        lse_extend=lse,
        page_size=page_size,
    )
    return out, lse


def extend(*arguments: Any, **features: Any) -> Tensor:
    return extend_with_lse(*arguments, **features)[0]
