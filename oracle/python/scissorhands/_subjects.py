"""What a kernel declares of itself."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Literal, Protocol, TypeVar, get_args

from scissorhands._fields import lines, mask
from scissorhands._protocol import Reply

FloatType = Literal["f32", "f16", "bf16"]
Count = Literal["low", "high", "rate"]
Threshold = Literal["step", "held"]
Layout = Literal["dense", "paged", "indexed"]
Arrays = Literal["numpy", "torch"]

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=Callable[["Config"], "Cache"])
T = TypeVar("T")

# In the order of their codes in the C header. No format has the code 0.
FORMATS = (None, "f32", "f16", "bf16", "int4")

MARK = "_scissorhands_declaration"


class Unsupported(Exception):
    """Raised by a cache's constructor, to decline a case. It then counts as not judged."""


@dataclass(frozen=True)
class Config:
    """One case's shape and cache options. A row has at most `budget` + 1 tokens."""

    batch: int
    query_heads: int
    kv_heads: int
    head_dim: int
    scale: float
    type: FloatType
    kv: FloatType | Literal["int4"]
    budget: int
    window: int
    recent: int
    drop: int
    sink: int
    count: Count
    threshold: Threshold
    tuning: Mapping[str, Any]

    @property
    def group(self) -> int:
        """Query heads for each KV head."""
        return self.query_heads // self.kv_heads


# The fields of a Config that arrive as a code: the key of each, and its values in their order.
CODED_FIELDS = {
    "type": ("io_type", FORMATS),
    "kv": ("kv_format", FORMATS),
    "count": ("count", get_args(Count)),
    "threshold": ("threshold", get_args(Threshold)),
}


class Cache(Protocol):
    """One layer's caches for a batch. With `int4` it needs a method `codes` as well."""

    def feed(self, tokens: list[int], q: Any, k: Any, v: Any, /) -> Any:
        """Take tokens[s] steps in sequence s. Tensors are [rows, heads, head_dim]."""

    def held(self, sequence: int, /) -> Any:
        """For each KV head, the positions that it holds."""

    def reset(self, sequence: int, /) -> None:
        """End a sequence. The next token in its place is step 1."""


@dataclass(frozen=True)
class Declaration:
    name: str
    profile: str
    arrays: Arrays
    device: str
    types: tuple[FloatType, ...]
    head_dims: tuple[int, ...]  # empty for any
    groups: tuple[int, ...]  # the same
    max_batch: int
    accepts: Callable[[Config], bool] | None
    tuning: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    # Of a kernel that only attends:
    layout: Layout | None = None
    page_sizes: tuple[int, ...] = ()
    shuffle: bool = True
    poison: bool = True
    # Of a whole cache:
    counts: tuple[Count, ...] = get_args(Count)
    thresholds: tuple[Threshold, ...] = get_args(Threshold)
    sink: bool = True
    int4: bool = False

    def greeting(self) -> Reply:
        """What the worker tells the oracle of it."""
        return {
            "name": self.name,
            "profile": self.profile,
            "io_types": mask(self.types, FORMATS),
            "kv_formats": mask([*self.types, *["int4"] * self.int4], FORMATS),
            "counts": mask(self.counts, get_args(Count)),
            "thresholds": mask(self.thresholds, get_args(Threshold)),
            "no_sink": not self.sink,
            "head_dims": lines(self.head_dims),
            "groups": lines(self.groups),
            "max_batch": self.max_batch,
            "attends_only": self.layout is not None,
            "page_sizes": lines(self.page_sizes),
            "no_shuffle": not self.shuffle,
            "no_poison": not self.poison,
        }

    def keyword_names(self) -> tuple[str, ...]:
        """The keyword arguments that a kernel that only attends gets in every call."""
        return tuple(self.tuning)

    def keywords(self, config: Config) -> Mapping[str, Any]:
        """The values of those keyword arguments in the case that has this `config`."""
        return config.tuning


def declaration_of(candidate: object) -> Declaration | None:
    """Its own: a subclass of a marked class is no subject until it is marked too."""
    found = getattr(candidate, "__dict__", {}).get(MARK)
    return found if isinstance(found, Declaration) else None


def _mark(target: Any, declaration: Declaration) -> Any:
    """So that the result is used as `target` was, and an earlier mark of it still holds."""
    if isinstance(target, type):
        marked: Any = type(target.__name__, (target,), {}) if declaration_of(target) else target
    else:
        marked = functools.wraps(target)(lambda *args, **kwargs: target(*args, **kwargs))
    setattr(marked, MARK, declaration)
    return marked


def _several(what: str, values: Iterable[T] | T) -> tuple[T, ...]:
    """So that `types="f16"` and `head_dims=64` mean what they say."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return (values,)
    if not (all_of_them := tuple(values)):
        raise ValueError(f"{what}: is empty")
    return all_of_them


def _chosen(what: str, values: Any, choices: Any) -> tuple[Any, ...]:
    chosen = _several(what, values)
    for value in chosen:
        if value not in get_args(choices):
            raise ValueError(f"{what}: {value!r} is not one of {', '.join(get_args(choices))}")
    return chosen


def _sizes(what: str, values: Iterable[int] | int | None) -> tuple[int, ...]:
    sizes: tuple[int, ...] = () if values is None else _several(what, values)
    if not all(isinstance(size, Integral) and size > 0 for size in sizes):
        raise ValueError(f"{what}: takes positive integers, not {values!r}")
    return tuple(map(int, sizes))


def _declare(wrapped: Any, given: dict[str, Any]) -> Any:
    """From the arguments of a decorator."""
    _chosen("arrays", given["arrays"], Arrays)
    if given["arrays"] == "numpy" and given["device"] != "cpu":
        raise ValueError('device: needs arrays="torch"')
    types = given["types"]
    if types is None:  # NumPy has no bf16 of its own
        types = get_args(FloatType) if given["arrays"] == "torch" else ("f32", "f16")
    tuning = given["tuning"] or {}
    if "page_size" in tuning:
        raise ValueError("tuning: page_size is the oracle's own; see page_sizes")
    settled = {
        "name": given["name"] or getattr(wrapped, "__name__", "unnamed"),
        "types": _chosen("types", types, FloatType),
        "head_dims": _sizes("head_dims", given["head_dims"]),
        "groups": _sizes("groups", given["groups"]),
        "max_batch": sum(_sizes("max_batch", given["max_batch"])),
        "tuning": {key: _several(f"tuning[{key!r}]", values) for key, values in tuning.items()},
    }
    return _mark(wrapped, Declaration(**given | settled))


def _keywords(arguments: Mapping[str, Any]) -> dict[str, Any]:
    if arguments["_bare"]:
        raise TypeError("the decorator takes keywords, in parentheses: @scissorhands.attention()")
    return {name: value for name, value in arguments.items() if name != "_bare"}


def attention(
    *_bare: object,
    layout: Layout = "dense",
    page_sizes: Iterable[int] | int = (16, 1, 2, 4),
    shuffle: bool = True,
    poison: bool = True,
    name: str | None = None,
    profile: str = "strict",
    arrays: Arrays = "numpy",
    device: str = "cpu",
    types: Iterable[FloatType] | FloatType | None = None,
    head_dims: Iterable[int] | int | None = None,
    groups: Iterable[int] | int | None = None,
    max_batch: int | None = None,
    accepts: Callable[[Config], bool] | None = None,
    tuning: Mapping[str, Iterable[Any]] | None = None,
) -> Callable[[F], F]:
    """Mark a function that does one decode step of attention.

    By `layout`, it is called as one of

        dense:    f(q, k, v, lengths, scale)
        paged:    f(q, k, v, block_table, lengths, scale)
        indexed:  f(q, k, v, indptr, indices, last_page_len, scale)

    q and the result are [rows, query heads, head_dim]. k and v are [pages, page_size, KV heads,
    head_dim], and if dense have one page for each row.
    """
    given = _keywords(locals())
    _chosen("layout", [layout], Layout)
    given["page_sizes"] = () if layout == "dense" else _sizes("page_sizes", page_sizes or ())
    return lambda function: _declare(function, given)


def cache(
    *_bare: object,
    counts: Iterable[Count] | Count = ("low", "high", "rate"),
    thresholds: Iterable[Threshold] | Threshold = ("step", "held"),
    sink: bool = True,
    int4: bool = False,
    name: str | None = None,
    profile: str = "strict",
    arrays: Arrays = "numpy",
    device: str = "cpu",
    types: Iterable[FloatType] | FloatType | None = None,
    head_dims: Iterable[int] | int | None = None,
    groups: Iterable[int] | int | None = None,
    max_batch: int | None = None,
    accepts: Callable[[Config], bool] | None = None,
    tuning: Mapping[str, Iterable[Any]] | None = None,
) -> Callable[[C], C]:
    """Mark a class that attends and evicts: it is made from a `Config`, and is a `Cache`."""
    given = _keywords(locals())
    given["counts"] = _chosen("counts", counts, Count)
    given["thresholds"] = _chosen("thresholds", thresholds, Threshold)
    return lambda constructor: _declare(constructor, given)
