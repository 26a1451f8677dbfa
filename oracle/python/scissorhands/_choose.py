"""One call of a compression or of a selection: its arguments from a request, and the answer."""

from collections.abc import Callable
from typing import Any

from scissorhands._choosers import OBSERVING_POLICIES
from scissorhands._memory import Memory
from scissorhands._positions import integers_of, position_table
from scissorhands._protocol import Request
from scissorhands._results import array_bytes
from scissorhands._subjects import Config

PROMPT_PARAMETERS = ("q", "k", "v", "keep", "scale")
SELECTION_PARAMETERS = ("scores", "lengths", "count")


def keywords_of_policy(policy: str) -> tuple[str, ...]:
    return ("observe", "pool") if policy in OBSERVING_POLICIES else ()


def compress(
    subject: Callable[..., Any], request: Request, config: Config, memory: Memory
) -> dict[str, bytes]:
    tokens = int(request["tokens"])
    q, k, v = (
        memory.dense(x, request[x], config.type, (tokens, -1, config.head_dim)) for x in "qkv"
    )
    keywords = {name: int(request[name]) for name in keywords_of_policy(config.policy)}
    kept = subject(q, k, v, int(request["keep"]), config.scale, **keywords, **config.tuning)
    counts, table = position_table("the result", kept, config.kv_heads, tokens)
    return {"kept_count": counts.tobytes(), "kept": table.tobytes()}


def select(
    subject: Callable[..., Any], request: Request, config: Config, memory: Memory
) -> dict[str, bytes]:
    rows, slots, count = (int(request[name]) for name in ("rows", "slots", "count"))
    scores = memory.dense("scores", request["scores"], "f32", (rows, slots))
    lengths = memory.dense("lengths", request["lengths"], "i32")
    selected = integers_of("the result", subject(scores, lengths, count, **config.tuning))
    return {"selected": array_bytes("the result", selected, "i32", (rows, count))}
