"""Load a transformers causal language model so that every operation is in float64.

Asking for `dtype=float64` is not enough: the models still compute RMSNorm, the rotary frequencies,
the rotary angles and eager softmax in float32. Here transformers' own code runs unchanged, but gets
float64 wherever it asks for float32. The model's `.loss` stays float32, so take losses from the
logits.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel


class Widened(TorchFunctionMode):
    """Turns each request for float32 into one for float64."""

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        def widen(value: Any) -> Any:
            return torch.float64 if value is torch.float32 else value

        if function is torch.Tensor.float:
            function = torch.Tensor.double
        return function(
            *map(widen, args), **{key: widen(value) for key, value in (kwargs or {}).items()}
        )


@contextmanager
def only_float64() -> Iterator[None]:
    usual = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        with Widened():
            yield
    finally:
        torch.set_default_dtype(usual)


def load_float64(path_or_name: str) -> PreTrainedModel:
    """Load a model from a folder or the hub, ready for inference."""
    config = AutoConfig.from_pretrained(path_or_name)
    # PyTorch's fused attention has no soft cap, and transformers then leaves the cap out.
    attention = "eager" if getattr(config, "attn_logit_softcapping", None) else "sdpa"
    model, report = AutoModelForCausalLM.from_pretrained(
        path_or_name, dtype=torch.float64, attn_implementation=attention, output_loading_info=True
    )
    # transformers fills missing tensors with random values, which would pass for a reference.
    if report["missing_keys"]:
        raise ValueError(f"{path_or_name} lacks tensors: {sorted(report['missing_keys'])}")

    with only_float64():
        for name, module in list(model.named_modules()):
            if type(module).__name__.endswith("RotaryEmbedding"):
                model.set_submodule(name, type(module)(model.config))
    # OPT's outer model calls the decoder inside its base model directly.
    decoder = model.get_decoder()
    decoder.forward = only_float64()(decoder.forward)
    return model.eval().requires_grad_(False)
