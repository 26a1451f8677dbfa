"""kvpress's presses as subjects. Each runs unchanged, on a stand-in for an attention layer."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import kvpress
import torch

import scissorhands


def kept_by(press: Any, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, keep: int) -> Any:
    """The hidden states are the queries, which the layer neither projects nor rotates."""
    tokens, heads, dim = q.shape
    kv_heads = k.shape[1]
    config = SimpleNamespace(
        num_attention_heads=heads, num_key_value_heads=kv_heads, _attn_implementation="sdpa"
    )
    layer = SimpleNamespace(config=config, head_dim=dim, q_proj=lambda states: states)
    cos = torch.ones(1, tokens, dim, dtype=q.dtype)
    # kvpress rounds tokens × (1 − ratio) down, so the ratio aims at half a token more.
    press.compression_ratio = max(0, 1 - (keep + 0.5) / tokens)
    _, values = press.compress(
        layer,
        q.reshape(1, tokens, heads * dim),
        k.transpose(0, 1)[None],
        v.transpose(0, 1)[None],
        None,
        {"position_embeddings": (cos, 0 * cos)},
    )
    if not hasattr(layer, "masked_key_indices"):
        return scissorhands.positions_of(values[0])
    stays = torch.ones(1, kv_heads, tokens, dtype=torch.bool)  # Ada-KV masks keys, and drops none.
    stays[layer.masked_key_indices] = False
    return [head.nonzero().flatten() for head in stays[0]]


def subject(policy: Any, make_press: Callable[..., Any], types: Any, profile: str) -> Any:
    @scissorhands.compression(
        policy=policy,
        name=f"kvpress {policy}",
        types=types,
        profile=profile,
        arrays="torch",
        scales="usual",
        head_dims=range(4, 257, 2),  # RoPE turns pairs of elements.
        positions_in_values=True,
    )
    def compress(q: Any, k: Any, v: Any, keep: int, scale: float, **options: int) -> Any:
        return kept_by(make_press(**options), q, k, v, keep)

    return compress


def snapkv_press(observe: int, pool: int) -> Any:
    return kvpress.SnapKVPress(window_size=observe, kernel_size=pool)


def adakv_press(observe: int, pool: int) -> Any:
    return kvpress.AdaKVPress(snapkv_press(observe, pool))


snapkv = subject("snapkv", snapkv_press, "f32", "strict")
adakv = subject("adakv", adakv_press, "f32", "strict")
knorm = subject("knorm", kvpress.KnormPress, "f32", "strict")
keydiff = subject("keydiff", kvpress.KeyDiffPress, "f32", "strict")

# A press keeps its scores in the model's type.
snapkv16 = subject("snapkv", snapkv_press, ("f16", "bf16"), "scores16")
adakv16 = subject("adakv", adakv_press, ("f16", "bf16"), "scores16")
knorm16 = subject("knorm", kvpress.KnormPress, ("f16", "bf16"), "scores16")
keydiff_bf16 = subject("keydiff", kvpress.KeyDiffPress, "bf16", "scores16")
keydiff_f16 = subject("keydiff", kvpress.KeyDiffPress, "f16", "scores16")
