"""The decorators of subjects that only choose tokens: a compression, and a selection."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from scissorhands._arguments import flag, limit, one_of, sizes
from scissorhands._formats import FloatType
from scissorhands._subjects import Choices, Config, F, Library, Scales, declare, keywords_of

PromptPolicy = Literal["snapkv", "adakv", "knorm", "keydiff"]

OBSERVING_POLICIES = ("snapkv", "adakv")
Sizes = Iterable[int] | int | None
Tuning = Mapping[str, Iterable[Any]] | None


def compression(
    *_bare: object,
    policy: PromptPolicy,
    observe: Sizes = None,
    pool: Sizes = None,
    max_length: int | None = None,
    positions_in_values: bool = False,
    name: str | None = None,
    profile: str = "strict",
    arrays: Library = "numpy",
    device: str = "cpu",
    types: Iterable[FloatType] | FloatType | None = None,
    head_dims: Sizes = None,
    groups: Sizes = None,
    max_batch: int | None = None,
    max_kv_heads: int | None = None,
    scales: Scales = "any",
    accepts: Callable[[Config], bool] | None = None,
    tuning: Tuning = None,
) -> Callable[[F], F]:
    """Mark a function that chooses which tokens of one prompt stay: f(q, k, v, keep, scale).

    q is [tokens, query heads, head_dim], and k and v are [tokens, KV heads, head_dim]. It returns
    each KV head's kept positions, in any order. Under "snapkv" and "adakv" it also gets the
    keywords observe and pool; the arguments of those names here list the only values to try.
    docs/eviction.md has the rest.
    """
    given = keywords_of(locals())
    one_of("policy", policy, PromptPolicy)
    flag("positions_in_values", positions_in_values)
    only = {key: sizes(key, given.pop(key)) for key in ("observe", "pool")}
    for key, values in only.items():
        if values and policy not in OBSERVING_POLICIES:
            raise ValueError(f"{key}: the policy {policy} has none")
        if key in (tuning or {}) and policy in OBSERVING_POLICIES:
            raise ValueError(f"tuning: {key} is already a keyword of the policy {policy}")
    if any(size % 2 == 0 for size in only["pool"]):
        raise ValueError(f"pool: takes odd numbers, not {pool!r}")
    longest = limit("max_length", given.pop("max_length"))
    given["choices"] = Choices(False, longest, only["observe"], only["pool"])
    return lambda function: declare(function, given)


def selection(
    *_bare: object,
    counts: Sizes = None,
    max_length: int | None = None,
    infinities: bool = False,
    name: str | None = None,
    profile: str = "strict",
    arrays: Library = "numpy",
    device: str = "cpu",
    types: Iterable[FloatType] | FloatType | None = None,
    head_dims: Sizes = None,
    groups: Sizes = None,
    max_batch: int | None = None,
    max_kv_heads: int | None = None,
    scales: Scales = "any",
    accepts: Callable[[Config], bool] | None = None,
    tuning: Tuning = None,
) -> Callable[[F], F]:
    """Mark a top-k: f(scores, lengths, count).

    scores is float32 [rows, slots], and is NaN or huge past each row's length. It returns integers
    [rows, count]: the slots of each row's highest scores, in any order, with -1 where a row is
    shorter. `counts` lists the only values of count to try, and each score is exact in one of
    `types`. A selection has no heads, so the limits on those change nothing.
    """
    given = keywords_of(locals())
    given["choices"] = Choices(
        selects=True,
        max_length=limit("max_length", given.pop("max_length")),
        counts=sizes("counts", given.pop("counts")),
        infinities=flag("infinities", given.pop("infinities")),
    )
    given |= {"policy": "top-k", "types": "f32" if types is None else types}
    return lambda function: declare(function, given)
