"""What a kernel that only attends may declare beyond a scale and a causal mask."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

import numpy as np

from scissorhands._arguments import (
    LARGEST_COUNT,
    flag,
    is_flag,
    limit,
    one_of,
    several,
    sizes,
    some_of,
)
from scissorhands._fields import lines, mask
from scissorhands._formats import ByteFormat
from scissorhands._protocol import Reply

# Each is in the order of its codes in the C header.
LseBase = Literal["e", "2"]
EmptyRows = Literal["zero", "ignored"]
ScaleKind = Literal["tensor", "head", "token"]
AlibiOrigin = Literal["query", "first_key", "first_query", "query_index"]
FEATURE_BITS = (
    "query_lengths",
    "sliding_window",
    "softcap",
    "sink_logits",
    "alibi",
    "latent",
    "strided",
    "far_pages",
)

# The only values to try, with None for "off". It is empty if the oracle chooses.
Choices = tuple[float | None, ...]

FLOAT32 = np.finfo(np.float32)


@dataclass(frozen=True)
class Features:
    """Choices that are None have not been declared."""

    query_lengths: Choices | None = None
    max_query_length: int = 0
    sliding_window: Choices | None = None
    softcap: Choices | None = None
    sink_logits: Choices | None = None
    alibi: Choices | None = None
    alibi_origin: AlibiOrigin = "query"
    alibi_before_cap: bool = False
    lse: LseBase | None = None
    empty_rows: EmptyRows | None = None
    kv: tuple[ByteFormat, ...] = ()
    kv_scales: tuple[ScaleKind, ...] = ()
    value_dims: tuple[int, ...] = ()
    latent: bool = False
    strided: bool = False
    far_pages: bool = False
    out: bool = False
    max_length: int = 0

    def keyword_names(self) -> tuple[str, ...]:
        """The keyword arguments that they add to every call."""
        is_declared = {
            "query_lengths": self.query_lengths is not None,
            "sliding_window": self.sliding_window is not None,
            "softcap": self.softcap is not None,
            "sink_logits": self.sink_logits is not None,
            "alibi_slopes": self.alibi is not None,
            "k_scale": bool(self.kv),
            "v_scale": bool(self.kv),
            "out": self.out,
        }
        return tuple(name for name, declared in is_declared.items() if declared)

    def greeting(self) -> Reply:
        return {
            "features": mask(filter(self._may_be_on, FEATURE_BITS), FEATURE_BITS),
            "query_lengths": _as_lines(self.query_lengths),
            "sliding_windows": _as_lines(self.sliding_window),
            "softcaps": _as_lines(self.softcap),
            "sink_logits": _as_lines(self.sink_logits),
            "alibi_slopes": _as_lines(self.alibi),
            "alibi_origin": get_args(AlibiOrigin).index(self.alibi_origin),
            "alibi_before_cap": self.alibi_before_cap,
            "lse": (None, *get_args(LseBase)).index(self.lse),
            "empty_rows": (None, *get_args(EmptyRows)).index(self.empty_rows),
            "kv_scales": mask(self.kv_scales, get_args(ScaleKind)),
            "value_dims": lines(self.value_dims),
            "max_length": self.max_length,
            "max_query_length": self.max_query_length,
            "takes_out": self.out,
            "places_pages": True,
        }

    def _may_be_on(self, name: str) -> bool:
        return getattr(self, name) not in (None, False, (None,))


def _as_lines(choices: Choices | None) -> str:
    if choices in (None, (None,)):
        return ""
    return lines("none" if value is None else value for value in choices or ())


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and 0 < int(value) <= LARGEST_COUNT


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and abs(float(value)) <= float(FLOAT32.max)


def _is_positive(value: Any) -> bool:
    return _is_finite(value) and float(value) >= float(FLOAT32.tiny)


def _choices(what: str, given: Any, is_valid: Callable[[Any], bool], wanted: str) -> Choices | None:
    if given is None or is_flag(given):
        return () if given else None
    values = several(what, given)
    if not all(value is None or (is_valid(value) and not is_flag(value)) for value in values):
        raise ValueError(
            f"{what}: takes True, {wanted}, or a tuple of those with None for off; not {given!r}"
        )
    plain = int if is_valid is _is_count else float
    return tuple(dict.fromkeys(None if value is None else plain(value) for value in values))


def _query_lengths(given: Any) -> dict[str, Any]:
    if given is None or is_flag(given):
        return {"query_lengths": () if given else None}
    if not isinstance(given, Iterable):
        return {"query_lengths": (), "max_query_length": limit("query_lengths", given)}
    lengths = sizes("query_lengths", given)
    return {"query_lengths": lengths, "max_query_length": max(lengths)}


def _optional(what: str, given: Any, choices: Any) -> Any:
    return None if given is None or given is False else one_of(what, given, choices)


def _require_agreement(features: Features, head_dims: tuple[int, ...]) -> None:
    if features.latent and not features.value_dims:
        raise ValueError("latent: needs value_dims, to say how much of a key is its value")
    if features.latent and head_dims and min(features.value_dims) > max(head_dims):
        raise ValueError("latent: a value is part of its key, so value_dims must fit in head_dims")
    if not features.kv and features.kv_scales != ("tensor",):
        raise ValueError('kv_scales: needs an 8-bit cache, such as kv="fp8_e4m3"')
    if 0 < features.max_length < min(filter(None, features.query_lengths or ()), default=0):
        raise ValueError("query_lengths: each is above max_length, so no row could have it")


def declare_features(given: Mapping[str, Any]) -> Features:
    """From the arguments of the decorator."""
    features = Features(
        **_query_lengths(given["query_lengths"]),
        sliding_window=_choices(
            "sliding_window", given["sliding_window"], _is_count, "a positive integer up to 2·10⁹"
        ),
        softcap=_choices("softcap", given["softcap"], _is_positive, "a positive number"),
        sink_logits=_choices("sink_logits", given["sink_logits"], _is_finite, "a finite number"),
        alibi=_choices("alibi", given["alibi"], _is_finite, "a finite number"),
        alibi_origin=one_of("alibi_origin", given["alibi_origin"], AlibiOrigin),
        alibi_before_cap=flag("alibi_before_cap", given["alibi_before_cap"]),
        lse=_optional("lse", given["lse"], LseBase),
        empty_rows=_optional("empty_rows", given["empty_rows"], EmptyRows),
        kv=() if given["kv"] in (None, False) else some_of("kv", given["kv"], ByteFormat),
        kv_scales=some_of("kv_scales", given["kv_scales"], ScaleKind),
        value_dims=sizes("value_dims", given["value_dims"]),
        latent=flag("latent", given["latent"]),
        strided=flag("strided", given["strided"]),
        far_pages=flag("far_pages", given["far_pages"]) and given["layout"] != "dense",
        out=flag("out", given["out"]),
        max_length=limit("max_length", given["max_length"]),
    )
    _require_agreement(features, given["head_dims"] or ())
    return features
