"""Compare the tokens that the reference keeps of a prompt with those that kvpress's presses keep.

The model runs in float64 in both. kvpress still takes SnapKV's softmax in float32, so two tokens
whose scores agree to within that may change places. Needs `ninja -C build write_kept`.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import kvpress
import torch
from command import BIN, ROOT, run_json, scissorhands

sys.path.append(str(ROOT / "data" / "scripts"))
from float64_model import load_float64  # noqa: E402

# Scores this close, as a share of their size, are equal but for float32's rounding.
TIE = 1e-6


@dataclass
class Layer:
    """What a press is given of one layer, once the prompt has gone through it."""

    module: Any
    arguments: dict[str, Any]
    keys: torch.Tensor

    def scores(self, press: Any) -> torch.Tensor:
        """[KV heads, tokens]"""
        scorer = getattr(press, "press", press)
        return torch.as_tensor(scorer.score(*self.inputs(self.keys)))[0]

    def kept(self, press: Any) -> list[set[int]]:
        """The press moves values with their keys, so values that are positions tell what it did."""
        _, heads, tokens, _ = self.keys.shape
        positions = torch.arange(tokens)[:, None].expand(self.keys.shape)
        self.module.masked_key_indices = None
        _, survivors = press.compress(*self.inputs(positions))
        kept = [set(survivors[0, head, :, 0].tolist()) for head in range(heads)]
        if self.module.masked_key_indices is not None:  # Ada-KV masks tokens, and moves none.
            _, masked_heads, masked_positions = self.module.masked_key_indices
            for head, position in zip(
                masked_heads.tolist(), masked_positions.tolist(), strict=True
            ):
                kept[head].remove(position)
        return kept

    def inputs(self, values: torch.Tensor) -> tuple[Any, ...]:
        return self.module, self.arguments["hidden_states"], self.keys, values, None, self.arguments


def run_prompt(name: str, ids: list[int]) -> list[Layer]:
    model = load_float64(name)
    layers = []

    def record(module: Any, _: Any, arguments: dict[str, Any], __: Any) -> None:
        keys = arguments["past_key_values"].layers[module.layer_idx].keys
        layers.append(Layer(module, arguments, keys))

    for block in model.model.layers:
        block.self_attn.register_forward_hook(record, with_kwargs=True)
    model.model(torch.tensor([ids]), use_cache=True)
    return layers


def presses(ratio: float, observe: int, pool: int) -> dict[str, Any]:
    return {
        "snapkv": kvpress.SnapKVPress(ratio, observe, pool),
        "pyramidkv": kvpress.PyramidKVPress(ratio, observe, pool),
        "adakv": kvpress.AdaKVPress(kvpress.SnapKVPress(ratio, observe, pool)),
        "knorm": kvpress.KnormPress(ratio),
        "keydiff": kvpress.KeyDiffPress(ratio),
    }


def disagreement(layer: Layer, press: Any, ours: list[list[int]]) -> tuple[int, float]:
    """The tokens that only kvpress keeps, and the widest gap among scores that are in dispute."""
    scores = layer.scores(press)
    pairs = list(zip(map(set, ours), layer.kept(press), strict=True))
    # Heads compete with each other only under Ada-KV.
    is_shared = isinstance(press, kvpress.AdaKVPress)
    contests = [range(len(pairs))] if is_shared else [range(h, h + 1) for h in range(len(pairs))]
    swapped, widest = 0, 0.0
    for heads in contests:
        only_ours = [float(scores[h, p]) for h in heads for p in pairs[h][0] - pairs[h][1]]
        only_theirs = [float(scores[h, p]) for h in heads for p in pairs[h][1] - pairs[h][0]]
        swapped += len(only_theirs)
        if len(only_ours) != len(only_theirs):
            widest = float("inf")
        elif disputed := only_ours + only_theirs:
            size = max(*map(abs, disputed), sys.float_info.min)
            widest = max(widest, (max(disputed) - min(disputed)) / size)
    return swapped, widest


def matches(policy: str, press: Any, layers: list[Layer], kept: list[list[list[int]]]) -> bool:
    results = [disagreement(layer, press, ours) for layer, ours in zip(layers, kept, strict=True)]
    lengths = [len(head) for layer in kept for head in layer]
    widest = max(gap for _, gap in results)
    print(
        f"{policy}: {sum(lengths):,} tokens kept, {min(lengths)} to {max(lengths)} in a head; "
        f"{sum(count for count, _ in results)} differ, with scores at most {widest:.1e} apart"
    )
    return widest <= TIE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--tokens", type=int, default=512)
    parser.add_argument("--budget", type=int, default=256)
    parser.add_argument("--observe", type=int, default=64)
    parser.add_argument("--pool", type=int, default=5)
    arguments = parser.parse_args()
    ids = scissorhands("tokenize", "--model", arguments.model)["ids"][: arguments.tokens]
    ratio = 1 - arguments.budget / len(ids)
    if len(ids) * (1 - ratio) != arguments.budget:
        parser.error("kvpress's ratio cannot give this budget exactly; make --tokens a power of 2")
    options = [w for o in ("budget", "observe", "pool") for w in (o, getattr(arguments, o))]
    verdicts = []
    with tempfile.TemporaryDirectory() as folder, torch.inference_mode():
        tokens = Path(folder, "tokens")
        tokens.write_text(str(ids))
        layers = run_prompt(arguments.model, ids)
        for policy, press in presses(ratio, arguments.observe, arguments.pool).items():
            ours = run_json(BIN / "write_kept", arguments.model, tokens, "policy", policy, *options)
            verdicts.append(matches(policy, press, layers, ours["kept"]))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
