"""Calls a researcher's eviction policy for each head. docs/policies.md is its manual."""

import inspect
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scissorhands._formats import to_numpy
from scissorhands._protocol import Reply, Request, reply
from scissorhands._results import WrongForm
from scissorhands._server import describe

Floats = NDArray[np.float64]
FLOAT64 = np.dtype(np.float64)

NUMBERS = ("budget", "step", "layer", "head")
ONE_FOR_EACH_TOKEN = ("positions", "attention", "total_attention", "state")
PARAMETERS = (*ONE_FOR_EACH_TOKEN, "observed", "keys", "values", *NUMBERS, "rng")


class Heads(NamedTuple):
    """The columns of a request's table, which has a row for each head."""

    tokens: list[int]
    must_drop: list[int]
    budget: list[int]
    step: list[int]
    layer: list[int]
    head: list[int]
    seed: list[int]
    observed_steps: list[int]
    head_dim: list[int]

    @classmethod
    def of(cls, request: Request) -> "Heads":
        table = np.frombuffer(request["table"], np.int64).reshape(-1, len(cls._fields))
        return cls(*table.T.tolist())

    def failure(self, row: int, message: str) -> Reply:
        place = f"layer {self.layer[row]}, head {self.head[row]}, step {self.step[row]}"
        return reply("failed", f"{place}: {message}")


def _pieces(whole: NDArray[Any], sizes: Sequence[int]) -> list[NDArray[Any]]:
    if len(set(sizes)) == 1:
        return list(whole.reshape(len(sizes), -1))  # The usual case is several times as fast.
    return [whole[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


def _matrices(data: bytes, rows: Sequence[int], columns: Sequence[int]) -> list[Floats]:
    shapes = list(zip(rows, columns, strict=True))
    pieces = _pieces(np.frombuffer(data).copy(), [height * width for height, width in shapes])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]


def _argument_of_each_head(name: str, request: Request, heads: Heads) -> Sequence[Any]:
    if name in ONE_FOR_EACH_TOKEN:
        whole = np.frombuffer(request[name], np.int64 if name == "positions" else np.float64)
        return _pieces(whole.copy(), heads.tokens)
    if name == "observed":
        return _matrices(request[name], heads.observed_steps, heads.tokens)
    if name in ("keys", "values"):
        return _matrices(request[name[0]], heads.tokens, heads.head_dim)
    if name == "rng":
        return [np.random.default_rng(pair) for pair in zip(heads.seed, heads.step, strict=True)]
    return list(getattr(heads, name))


def _chosen(answer: NDArray[Any], tokens: int) -> NDArray[np.bool_]:
    """The mask of the tokens that stay, from a mask or from their indices."""
    if answer.dtype == np.bool_:
        if len(answer) != tokens:
            raise WrongForm(f"it returned a mask of {len(answer)} for {tokens} tokens")
        return answer
    mask = np.zeros(tokens, np.bool_)
    if len(outside := answer[(answer < -tokens) | (answer >= tokens)]):
        raise WrongForm(
            f"it chose the index {outside[0]} among {tokens} tokens; integers are indices into "
            "the arrays, not positions, and scores must be floats"
        )
    mask[answer] = True
    if mask.sum() < len(answer):
        raise WrongForm("it chose a token twice; integers are indices, and scores must be floats")
    return mask


def _read_answer(result: Any, tokens: int, budget: int) -> tuple[Floats, int]:
    """A score for each token, and how many of the best stay."""
    if result is None:
        raise WrongForm("it returned None; return a score for each token, or the indices to keep")
    answer = to_numpy(sorted(result) if isinstance(result, set) else result)
    if answer.ndim != 1 or answer.dtype.kind not in "fiub":
        raise WrongForm(
            f"it returned {answer.dtype} of the shape {answer.shape}, not a row of numbers"
        )
    if answer.dtype.kind == "f":
        if len(answer) != tokens:
            raise WrongForm(f"it returned {len(answer)} scores for {tokens} tokens")
        return answer.astype(np.float64), budget
    mask = _chosen(answer, tokens)
    if (count := int(mask.sum())) > budget:
        raise WrongForm(f"it kept {count} tokens, and the budget is {budget}")
    return mask.astype(np.float64), count


def _overprotection(all_scores: bytes, heads: Heads) -> Reply | None:
    """The failure of the first head that protects more tokens than it may keep, if one does."""
    starts = np.cumsum(heads.tokens) - heads.tokens
    protected = np.add.reduceat(np.frombuffer(all_scores) == np.inf, starts)
    if not (too_many := protected > heads.budget).any():
        return None
    row = int(too_many.argmax())
    problem = f"it protects {protected[row]} tokens, and the budget is {heads.budget[row]}"
    return heads.failure(row, problem)


class PolicyServer:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.parameters = []
        kinds = set()
        for name, parameter in inspect.signature(function).parameters.items():
            is_offered = name in PARAMETERS
            if is_offered:
                self.parameters.append(name)
            elif parameter.default is parameter.empty:
                raise WrongForm(
                    f"its parameter {name!r} has no default and is none of {', '.join(PARAMETERS)}"
                )
            kinds.add((is_offered, parameter.kind == parameter.KEYWORD_ONLY))
        # Passing by place is the faster, and is right if no other parameter could be in the way.
        self.by_place = kinds <= {(True, False), (False, True)}

    def call_by_name(self, *arguments: Any) -> Any:
        return self.function(**dict(zip(self.parameters, arguments, strict=True)))

    def answer(self, request: Request) -> Reply:
        heads = Heads.of(request)
        columns = {name: _argument_of_each_head(name, request, heads) for name in self.parameters}
        rows = zip(*columns.values(), strict=True) if columns else repeat(())
        call = self.function if self.by_place else self.call_by_name
        scores = []  # As bytes, since the function may use one array for every answer.
        counts = list(heads.budget)
        for row, (tokens, must_drop, arguments) in enumerate(
            zip(heads.tokens, heads.must_drop, rows, strict=False)
        ):
            try:
                result = call(*arguments)
                if not must_drop:
                    result, counts[row] = np.zeros(tokens), tokens
                elif not (
                    type(result) is np.ndarray
                    and result.dtype is FLOAT64
                    and result.shape == (tokens,)
                ):
                    result, counts[row] = _read_answer(result, tokens, counts[row])
                scores.append(result.tobytes())
            except WrongForm as error:
                return heads.failure(row, str(error))
            except (Exception, SystemExit) as error:
                return heads.failure(row, describe(error))
        all_scores = b"".join(scores)
        if np.isnan(np.frombuffer(all_scores)).any():
            is_nan = [np.isnan(np.frombuffer(own)) for own in scores]
            row = next(row for row, own in enumerate(is_nan) if own.any())
            return heads.failure(row, f"the score at index {is_nan[row].argmax()} is NaN")
        if overprotection := _overprotection(all_scores, heads):
            return overprotection
        return {
            "status": "ok",
            "token_scores": all_scores,
            "held_count": np.array(counts, np.int64).tobytes(),
            "state": np.concatenate(columns["state"]).tobytes() if "state" in columns else b"",
        }
