"""One call of a kernel that only attends: its arguments from a request, and the answer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

import numpy as np

from scissorhands._features import ScaleKind
from scissorhands._formats import to_bytes
from scissorhands._memory import Memory, Placement, dense_strides, span_of
from scissorhands._protocol import Request
from scissorhands._results import WrongForm, lse_bytes, out_and_lse, output_bytes
from scissorhands._subjects import Config, Declaration

PARAMETERS = {
    "dense": ("q", "k", "v", "lengths", "scale"),
    "paged": ("q", "k", "v", "block_table", "lengths", "scale"),
    "indexed": ("q", "k", "v", "indptr", "indices", "last_page_len", "scale"),
}


class Call:
    def __init__(
        self, request: Request, config: Config, declared: Declaration, memory: Memory
    ) -> None:
        self.request, self.config, self.declared, self.memory = request, config, declared, memory
        self.query_axes = (int(request["queries"]), config.query_heads)
        self.pool_axes = (int(request["pages"]), int(request["page_size"]), config.kv_heads)
        self.out_shape = (*self.query_axes, config.value_dim)
        places = request.get("page_places")
        self.places = np.frombuffer(places, np.int32).astype(np.int64) if places else None
        self.fill = int(request.get("pool_fill") or 0)

    def run(self, kernel: Callable[..., Any]) -> dict[str, bytes]:
        config, features = self.config, self.declared.features
        arguments = [self.queries(), *self.keys_and_values(), *self.page_lists(), config.scale]
        keywords = {name: self.keyword(name) for name in features.keyword_names()}
        out = kernel(*arguments, **keywords, **config.tuning)
        answer = {}
        if features.lse:
            out, lse = out_and_lse(out)
            answer["lse"] = lse_bytes(lse, self.query_axes)
        filled = keywords.get("out", out)
        answer["out"] = output_bytes("the result", filled, config.type, self.out_shape)
        is_another = out is not filled and out is not None
        if is_another and to_bytes(out, config.type) != answer["out"]:
            raise WrongForm("it declares out, so it must fill that array, and return no other")
        return answer

    def queries(self) -> Any:
        shape = (*self.query_axes, self.config.head_dim)
        if not self.request.get("q_strides"):
            return self.dense("q", self.config.type, shape)
        strides = self.strides("q", shape)
        placement = Placement(strides, span_of(shape, strides), self.fill)
        return self.memory.placed("q", self.request["q"], self.config.type, shape, placement)

    def keys_and_values(self) -> tuple[Any, Any]:
        config = self.config
        shapes = {"k": (*self.pool_axes, config.head_dim)}
        if not self.declared.features.latent:
            shapes["v"] = (*self.pool_axes, config.value_dim)
        k, *v = self.pools(shapes, config.kv)
        return k, v[0] if v else k[..., : config.value_dim]

    def pools(self, shapes: Mapping[str, tuple[int, ...]], kind: str) -> list[Any]:
        """Tensors whose first axis is the page."""
        request = self.request
        if self.places is None and not any(request.get(f"{name}_strides") for name in shapes):
            return [self.dense(name, kind, shape) for name, shape in shapes.items()]
        strides = {name: self.strides(name, shape) for name, shape in shapes.items()}
        # A kernel that mixes up their strides then reads wrong numbers, and does not crash.
        span = max(span_of(shape, each) for shape in shapes.values() for each in strides.values())
        placements = {x: Placement(strides[x], span, self.fill, self.places) for x in shapes}
        return [self.memory.placed(x, request[x], kind, shapes[x], placements[x]) for x in shapes]

    def page_lists(self) -> list[Any]:
        if self.declared.layout == "indexed":
            return [self.dense(name, "i32") for name in ("indptr", "indices", "last_page_len")]
        lengths = self.dense("lengths", "i32")
        if self.declared.layout == "dense":
            return [lengths]
        return [self.dense("table", "i32", (len(lengths), -1)), lengths]

    def keyword(self, name: str) -> Any:
        if name in ("sliding_window", "softcap"):
            return getattr(self.config, name)
        if name == "out":
            return self.memory.output(name, self.config.type, self.out_shape)
        if not self.request.get(name):
            return None
        if name in ("k_scale", "v_scale"):
            return self.scales(name)
        return self.dense(name, "i32" if name == "query_lengths" else "f32")

    def scales(self, name: str) -> Any:
        covers = get_args(ScaleKind)[int(self.request["kv_scales"])]
        if covers == "token":
            return self.pools({name: self.pool_axes}, "f32")[0]
        return self.dense(name, "f32", () if covers == "tensor" else (self.config.kv_heads,))

    def dense(self, name: str, kind: str, shape: Sequence[int] = (-1,)) -> Any:
        return self.memory.dense(name, self.request[name], kind, shape)

    def strides(self, name: str, shape: Sequence[int]) -> Sequence[int]:
        sent = self.request.get(f"{name}_strides")
        return (*np.frombuffer(sent, np.int64).tolist(), 1) if sent else dense_strides(shape)
