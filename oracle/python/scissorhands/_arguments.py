"""Checks of a decorator's arguments. `what` is the argument's name, for the error."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, TypeVar, get_args

import numpy as np

T = TypeVar("T")

LARGEST_COUNT = 2_000_000_000


def several(what: str, values: Iterable[T] | T) -> tuple[T, ...]:
    """So that `types="f16"` and `head_dims=64` mean what they say."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return (values,)
    if not (all_of_them := tuple(values)):
        raise ValueError(f"{what}: is empty")
    return all_of_them


def one_of(what: str, value: Any, choices: Any) -> Any:
    """`choices` is a Literal."""
    if value not in get_args(choices):
        has_digits = any(name.isdigit() for name in get_args(choices))
        names = map(repr if has_digits else str, get_args(choices))
        raise ValueError(f"{what}: {value!r} is not one of {', '.join(names)}")
    return value


def some_of(what: str, values: Any, choices: Any) -> tuple[Any, ...]:
    return tuple(one_of(what, value, choices) for value in several(what, values))


def sizes(what: str, values: Iterable[int] | int | None) -> tuple[int, ...]:
    given: tuple[int, ...] = () if values is None else several(what, values)
    if not all(isinstance(size, Integral) and size > 0 for size in given):
        raise ValueError(f"{what}: takes positive integers, not {values!r}")
    return tuple(map(int, given))


def is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def flag(what: str, value: Any) -> bool:
    if value is not None and not is_flag(value):
        raise ValueError(f"{what}: takes True or False, not {value!r}")
    return bool(value)


def limit(what: str, value: Any) -> int:
    """Zero stands for no limit."""
    if value is None:
        return 0
    if is_flag(value) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{what}: takes a positive integer, not {value!r}")
    return min(int(value), LARGEST_COUNT)
