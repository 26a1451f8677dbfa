"""Write data/golden/families: tiny random checkpoints and their float64 logits.

Between them the checkpoints cover every supported architecture, storage type and container. The
logits are computed from the files as written, so they include the rounding of the stored weights.
Name some checkpoints to write only those.
"""

import json
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from family_configs import family_configs
from float64_model import load_float64
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    GPT2Config,
    LlamaConfig,
    OPTConfig,
    PreTrainedConfig,
    PreTrainedModel,
    Qwen2Config,
)
from transformers.pytorch_utils import Conv1D

OUTPUT = Path(__file__).resolve().parent.parent / "golden" / "families"

VOCAB_SIZE = 64
MAX_POSITIONS = 64
TOKEN_COUNT = 40
# The longest sequence that the LongRoPE checkpoints turn by their short factors.
SHORT_TOKEN_COUNT = 24


@dataclass(frozen=True)
class Family:
    name: str
    config: PreTrainedConfig
    dtype: torch.dtype
    save: Callable[[PreTrainedModel, Path], None]


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=2, sort_keys=True) + "\n", encoding="utf-8")


def save_config(model: PreTrainedModel, folder: Path) -> None:
    """Write config.json with the two fields that `save_pretrained` would have filled in."""
    model.config.architectures = [type(model).__name__]
    model.config.dtype = model.dtype
    model.config.save_pretrained(folder)


def save_safetensors(model: PreTrainedModel, folder: Path) -> None:
    model.save_pretrained(folder)


def save_like_original_gpt2(model: PreTrainedModel, folder: Path) -> None:
    """Names without the `transformer.` prefix, and each layer's causal mask as `attn.bias`."""
    tensors = dict(model.transformer.state_dict())
    for layer in range(model.config.n_layer):
        mask = torch.ones(1, 1, MAX_POSITIONS, MAX_POSITIONS, dtype=model.dtype).tril()
        tensors[f"h.{layer}.attn.bias"] = mask
    save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})
    save_config(model, folder)


def save_zip_pickle(model: PreTrainedModel, folder: Path) -> None:
    """The zip container, in which the tied head and the embedding share one storage."""
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    save_config(model, folder)


def save_stream_pickle_with_views(model: PreTrainedModel, folder: Path) -> None:
    """The older stream container, with a transposed view and a view at a storage offset."""
    tensors = model.state_dict()
    transposed = "model.decoder.layers.0.fc1.weight"
    tensors[transposed] = tensors[transposed].t().contiguous().t()

    # NaN on both sides of the view spoils the logits of a reader that ignores the offset.
    shifted = "model.decoder.layers.1.fc2.weight"
    padding = torch.full((7,), torch.nan, dtype=model.dtype)
    storage = torch.cat((padding, tensors[shifted].flatten(), padding))
    tensors[shifted] = storage[len(padding) : -len(padding)].view_as(tensors[shifted])

    torch.save(tensors, folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    save_config(model, folder)


def save_shards_with_older_config(model: PreTrainedModel, folder: Path) -> None:
    """Sharded safetensors, and a config.json with the keys that Llama 3's own has."""
    model.save_pretrained(folder, max_shard_size="32KB")
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    config["rope_scaling"] = config.pop("rope_parameters")
    config["rope_theta"] = config["rope_scaling"].pop("rope_theta")
    config["torch_dtype"] = config.pop("dtype")
    write_json(folder / "config.json", config)


def save_pickle_shards(model: PreTrainedModel, folder: Path) -> None:
    """Two zip containers and their index, as transformers wrote them before safetensors."""
    tensors = model.state_dict()
    names = list(tensors)
    shards = (names[: len(names) // 2], names[len(names) // 2 :])
    weight_map: dict[str, str] = {}
    for number, shard in enumerate(shards, start=1):
        file_name = f"pytorch_model-{number:05d}-of-{len(shards):05d}.bin"
        torch.save({name: tensors[name] for name in shard}, folder / file_name)
        weight_map.update(dict.fromkeys(shard, file_name))
    total_size = sum(tensor.nbytes for tensor in tensors.values())
    index = {"metadata": {"total_size": total_size}, "weight_map": weight_map}
    write_json(folder / "pytorch_model.bin.index.json", index)
    save_config(model, folder)


def saver_with_config(config: dict[str, object]) -> Callable[[PreTrainedModel, Path], None]:
    """Safetensors, with a config.json that has these keys and no others."""

    def save(model: PreTrainedModel, folder: Path) -> None:
        model.save_pretrained(folder)
        write_json(folder / "config.json", config)

    return save


def families_as_written() -> list[Family]:
    """Those whose config.json is as a person or an older transformers would have written it."""
    found = []
    for name, keys in family_configs().items():
        config = {"vocab_size": VOCAB_SIZE, "max_position_embeddings": MAX_POSITIONS, **keys}
        with tempfile.TemporaryDirectory() as folder:
            write_json(Path(folder, "config.json"), config)
            parsed = AutoConfig.from_pretrained(folder)
        if name == "llama-own-head":
            parsed.tie_word_embeddings = False
        found.append(Family(name, parsed, torch.bfloat16, saver_with_config(config)))
    return found


def families() -> list[Family]:
    gpt2 = {
        "vocab_size": VOCAB_SIZE,
        "n_positions": MAX_POSITIONS,
        "n_embd": 24,
        "n_head": 3,
        "bos_token_id": VOCAB_SIZE - 1,
        "eos_token_id": VOCAB_SIZE - 1,
    }
    common = {
        "vocab_size": VOCAB_SIZE,
        "max_position_embeddings": MAX_POSITIONS,
        "num_hidden_layers": 2,
    }
    opt = {**common, "hidden_size": 32, "num_attention_heads": 4, "ffn_dim": 48}

    # In 48 positions the eight pairs make 7.6, 3.5, 1.6, 0.74, ... turns: one pair is above
    # high_freq_factor and kept, two are blended, and five are below low_freq_factor and slowed.
    llama3_rope = {
        "rope_type": "llama3",
        "rope_theta": 500.0,
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 48,
    }
    llama3 = LlamaConfig(
        **common,
        hidden_size=64,
        intermediate_size=40,
        num_attention_heads=4,
        num_key_value_heads=2,
        rms_norm_eps=1e-5,
        rope_parameters=llama3_rope,
        tie_word_embeddings=True,
    )
    llama_linear = LlamaConfig(
        **common,
        hidden_size=24,
        intermediate_size=40,
        num_attention_heads=2,
        num_key_value_heads=2,
        head_dim=16,
        attention_bias=True,
        mlp_bias=True,
        rope_parameters={"rope_type": "linear", "rope_theta": 2000.0, "factor": 2.5},
        tie_word_embeddings=False,
    )
    qwen2 = Qwen2Config(
        **common,
        hidden_size=48,
        intermediate_size=56,
        num_attention_heads=6,
        num_key_value_heads=2,
        rope_parameters={"rope_type": "default", "rope_theta": 1e6},
        tie_word_embeddings=True,
    )
    layer_scaled = GPT2Config(**gpt2, n_layer=3, n_inner=40, scale_attn_by_inverse_layer_idx=True)
    post_norm = OPTConfig(**opt, do_layer_norm_before=False, word_embed_proj_dim=20)
    return [
        Family("gpt2", GPT2Config(**gpt2, n_layer=2), torch.float32, save_safetensors),
        Family("gpt2-layer-scaled", layer_scaled, torch.float16, save_like_original_gpt2),
        Family("opt", OPTConfig(**opt), torch.float16, save_zip_pickle),
        Family("opt-post-norm", post_norm, torch.float16, save_stream_pickle_with_views),
        Family("llama3", llama3, torch.bfloat16, save_shards_with_older_config),
        Family("llama-linear", llama_linear, torch.float32, save_pickle_shards),
        Family("qwen2", qwen2, torch.bfloat16, save_safetensors),
        *families_as_written(),
    ]


def randomize(model: PreTrainedModel) -> None:
    """Redraw every parameter.

    The usual initial values hide mistakes: biases are zero, gains are one, and the weights are so
    small that attention is almost uniform. Here attention scores have a spread of about two.
    """
    with torch.no_grad():
        for module in model.modules():
            for name, parameter in module.named_parameters(recurse=False):
                if name == "bias":
                    parameter.normal_(0.0, 0.3)
                elif isinstance(module, nn.Embedding):
                    parameter.normal_(0.0, 0.7)
                elif isinstance(module, Conv1D):
                    parameter.normal_(0.0, 1.4 * parameter.shape[0] ** -0.5)
                elif isinstance(module, nn.Linear):
                    parameter.normal_(0.0, 1.4 * parameter.shape[1] ** -0.5)
                elif type(module).__name__.startswith("Gemma"):
                    parameter.uniform_(-0.5, 0.5)  # its gains are stored less one
                else:
                    parameter.uniform_(0.5, 1.5)

        # Larger queries keep the deeper layers sharp although their scores are divided.
        if getattr(model.config, "scale_attn_by_inverse_layer_idx", False):
            for divisor, block in enumerate(model.transformer.h, start=1):
                block.attn.c_attn.weight[:, : model.config.n_embd] *= divisor


def expected_logits(folder: Path, saved: PreTrainedModel, tokens: Tensor) -> Tensor:
    """Return the float64 logits of the checkpoint in `folder`, after two cross-checks."""
    model = load_float64(str(folder))
    stored = {name: tensor.double() for name, tensor in saved.state_dict().items()}
    torch.testing.assert_close(dict(model.state_dict()), stored, rtol=0.0, atol=0.0)
    logits = model(tokens.unsqueeze(0)).logits[0]

    # Unpatched eager attention shows that neither sdpa nor the widening drops an option.
    # It is float64 throughout only for GPT-2.
    stock = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float64, attn_implementation="eager"
    )
    with torch.no_grad():
        stock_logits = stock(tokens.unsqueeze(0)).logits[0]
    tolerance = 1e-12 if model.config.model_type == "gpt2" else 1e-4
    torch.testing.assert_close(logits, stock_logits, rtol=0.0, atol=tolerance)
    return logits.contiguous()


def write_family(family: Family) -> None:
    folder = OUTPUT / family.name
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)

    model = AutoModelForCausalLM.from_config(family.config)
    torch.manual_seed(zlib.crc32(family.name.encode()))
    randomize(model)
    family.save(model.to(family.dtype), folder)
    (folder / "generation_config.json").unlink(missing_ok=True)

    tokens = torch.randint(VOCAB_SIZE, (TOKEN_COUNT,))
    expected = {"tokens": tokens, "logits": expected_logits(folder, model, tokens)}
    if "longrope" in family.name:
        expected["short_logits"] = expected_logits(folder, model, tokens[:SHORT_TOKEN_COUNT])
    save_file(expected, folder / "expected.safetensors")
    print(f"{family.name}: {sum(path.stat().st_size for path in folder.iterdir())} bytes")


def main() -> None:
    torch.set_num_threads(1)
    for family in families():
        if family.name in sys.argv[1:] or not sys.argv[1:]:
            write_family(family)


if __name__ == "__main__":
    main()
