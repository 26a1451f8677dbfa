"""vLLM's Triton kernels, called with the arguments of the oracle's `paged` layout."""

import inspect
from typing import Any

import torch
from buffers import offsets, unwritten
from kernel_loader import CacheMode, load, triton
from torch import Tensor
from wheels import Release


def decode(
    release: Release,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    table: Tensor,
    lengths: Tensor,
    scale: float,
    *,
    splits: int = 2,
    softcap: float | None = None,
    **features: Any,
) -> tuple[Tensor, Tensor]:
    """Call `triton_decode_attention.py`, which has one kernel for groups and one without.

    It knows `sliding_window`, `k_scale` and `v_scale` by the oracle's names.
    """
    rows, heads, dim = q.shape
    out, lse = unwritten(rows, heads, dim, dtype=q.dtype), unwritten(rows, heads)
    partials = unwritten(rows, heads, splits, dim + 1)
    options = {"page_size": k.shape[1], "logit_cap": softcap or 0.0, **features}
    load(release, "triton_decode_attention").decode_attention_fwd(
        q, k, v, out, lse, table, lengths, partials, splits, scale, **options
    )
    return out, lse


def split_workspace(q: Tensor, segments: int) -> dict[str, Any]:
    """The arguments that make unified attention split its rows, whatever the batch size."""
    queries, heads, dim = q.shape
    return {
        "seq_threshold_3D": 2**31,
        "num_par_softmax_segments": segments,
        "softmax_segm_output": unwritten(queries, heads, segments, triton.next_power_of_2(dim)),
        "softmax_segm_max": unwritten(queries, heads, segments),
        "softmax_segm_expsum": unwritten(queries, heads, segments),
    }


def unified(
    release: Release,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    table: Tensor,
    lengths: Tensor,
    scale: float,
    *,
    query_lengths: Tensor | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    sink_logits: Tensor | None = None,
    alibi_slopes: Tensor | None = None,
    k_scale: Tensor | None = None,
    v_scale: Tensor | None = None,
    segments: int = 1,
) -> Tensor:
    """Call `triton_unified_attention.py`. With one segment it takes its unsplit, "2D" path."""
    attend = load(release, "triton_unified_attention").unified_attention
    counts = torch.ones_like(lengths) if query_lengths is None else query_lengths
    most_queries = int(counts.max())
    options = split_workspace(q, segments) if segments > 1 else {}
    if "seq_threshold_3D" not in inspect.signature(attend).parameters:
        # Such a release splits small decode batches unasked. It uses this bound for nothing else.
        most_queries = max(most_queries, 2)
    if k_scale is not None:
        options["kv_quant_mode"] = CacheMode.FP8_PER_TENSOR
    out = unwritten(*q.shape, dtype=q.dtype)
    attend(
        q,
        k,
        v,
        out,
        cu_seqlens_q=offsets(counts),
        max_seqlen_q=most_queries,
        seqused_k=lengths,
        max_seqlen_k=int(lengths.max()),
        softmax_scale=scale,
        causal=True,
        window_size=(-1, -1) if sliding_window is None else (sliding_window - 1, 0),
        block_table=table,
        softcap=softcap or 0.0,
        q_descale=None,
        k_descale=k_scale,
        v_descale=v_scale,
        alibi_slopes=alibi_slopes,
        sinks=sink_logits,
        **options,
    )
    return out
