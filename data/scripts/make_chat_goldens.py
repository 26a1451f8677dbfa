"""Write data/golden/chat: what apply_chat_template makes of some chats under its templates."""

import json
import tempfile
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoTokenizer

OUTPUT = Path(__file__).resolve().parent.parent / "golden" / "chat"

Json = dict[str, Any]

SPECIAL = [
    *("<s>", "</s>", "<|endoftext|>", "<|padding|>", "<|im_start|>", "<|im_end|>"),
    *("<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"),
    *("<start_of_turn>", "<end_of_turn>", "<image>"),
]
SWALLOW_SPACE = ("<|user|>", "<|assistant|>", "<|end|>")


def turns(*pairs: tuple[str, object]) -> list[Json]:
    return [{"role": role, "content": content} for role, content in pairs]


CALL = {"function": {"name": "level", "arguments": {"unit": "é <m>", "lock": 3}}}
CHATS: dict[str, Json] = {
    "one": {"messages": turns(("user", " Is the lock open? {{ 7 }} 水\n"))},
    "system": {"messages": turns(("system", "Be brief."), ("user", 'Say "hi" \\ <b>'))},
    "turns": {
        "messages": turns(("user", "A"), ("assistant", "<think>x</think>\nB "), ("user", "C")),
        "chat_template_kwargs": {"enable_thinking": False, "date_string": "1 May"},
    },
    "tools": {
        "messages": [*turns(("user", "Level?")), {"role": "assistant", "tool_calls": [CALL]}],
        "tools": [{"type": "function", "function": {"name": "level", "description": "é <m>"}}],
        "add_generation_prompt": False,
    },
    "parts": {"messages": turns(("user", [{"type": "image"}, {"type": "text", "text": "Who?"}]))},
}
COMMON = ("one", "system", "turns")


def template(name: str) -> str:
    return (OUTPUT / "templates" / f"{name}.jinja").read_text(encoding="utf-8")


def config(**keys: object) -> Json:
    names = {"bos_token": "<s>", "eos_token": "</s>"}
    return {"tokenizer_class": "PreTrainedTokenizerFast", **names, **keys}


def layouts() -> dict[str, tuple[Json, tuple[str, ...]]]:
    """Each model's files, and its chats. A template is given by its name in templates/."""
    as_object = {"__type": "AddedToken", "content": "<s>", "normalized": False, "special": True}
    named = [{"name": "tool_use", "template": "mistral"}, {"name": "default", "template": "phi3"}]
    older_map = {"bos_token": {"content": "<|endoftext|>"}, "eos_token": "<|im_end|>"}
    in_config = {
        "llama2": (config(chat_template="llama2", bos_token=as_object), COMMON),
        "llama3": (config(chat_template="llama3"), (*COMMON, "tools")),
        "mistral": (config(chat_template="mistral"), (*COMMON, "tools")),
        "qwen2": (config(chat_template="qwen2", bos_token=None), (*COMMON, "tools")),
        "gemma": (
            config(chat_template="gemma", extra_special_tokens={"boi_token": "<image>"}),
            (*COMMON, "parts"),
        ),
        "phi3": (config(chat_template="phi3"), COMMON),
        "chatml": (config(chat_template="chatml", bos_token=None), COMMON),
        "named-list": (config(chat_template=named), ("one", "tools")),
        "gpt-neox": ({"tokenizer_class": "GPTNeoXTokenizer", "chat_template": "chatml"}, COMMON),
    }
    made: dict[str, tuple[Json, tuple[str, ...]]] = {
        name: ({"tokenizer_config.json": keys}, chats) for name, (keys, chats) in in_config.items()
    }
    files: Json = {"tokenizer_config.json": config(chat_template="phi3")}
    made["qwen3"] = ({**files, "chat_template.jinja": "qwen3"}, (*COMMON, "tools"))
    beside_a_map: Json = {"older-map": {}, "ignored-map": {"added_tokens_decoder": {}}}
    for name, keys in beside_a_map.items():
        files = {"tokenizer_config.json": config(chat_template="chatml", **keys)}
        made[name] = ({**files, "special_tokens_map.json": older_map}, ("one",))
    return made


def write_tokenizer() -> None:
    """It has no merges. It puts <s> before a text, which a chat's prompt must not get."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({symbol: i for i, symbol in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.add_special_tokens([AddedToken(token, rstrip=True) for token in SWALLOW_SPACE])
    bos = [("<s>", tokenizer.token_to_id("<s>"))]
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=bos)
    tokenizer.save(str(OUTPUT / "tokenizer.json"), pretty=False)


def texts_of(files: Json) -> dict[str, str]:
    """The text of each file, with each template in place of its name."""
    keys = dict(files["tokenizer_config.json"])
    entry = keys["chat_template"]
    keys["chat_template"] = (
        template(entry)
        if isinstance(entry, str)
        else [{**one, "template": template(one["template"])} for one in entry]
    )
    return {
        name: template(content) if name.endswith(".jinja") else json.dumps(content)
        for name, content in {**files, "tokenizer_config.json": keys}.items()
    }


def expected(peer: Any, chat: Json) -> Json:
    options = {
        "tools": chat.get("tools"),
        "add_generation_prompt": chat.get("add_generation_prompt", True),
        **chat.get("chat_template_kwargs", {}),
    }
    try:
        return {
            "text": peer.apply_chat_template(chat["messages"], tokenize=False, **options),
            "ids": peer.apply_chat_template(chat["messages"], **options)["input_ids"],
        }
    except TemplateError as error:
        return {"error": str(error)}


def main() -> None:
    write_tokenizer()
    lines = []
    for name, (files, chats) in layouts().items():
        texts = texts_of(files)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "tokenizer.json").write_bytes((OUTPUT / "tokenizer.json").read_bytes())
            for file, text in texts.items():
                Path(folder, file).write_text(text, encoding="utf-8")
            peer = AutoTokenizer.from_pretrained(folder)
        cases = [{"chat": CHATS[chat], **expected(peer, CHATS[chat])} for chat in chats]
        model = {"name": name, "files": texts, "cases": cases}
        lines.append(json.dumps(model, separators=(",", ":")) + "\n")
    (OUTPUT / "models.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
