"""Write data/golden/tokenizers/setups: tokenizers as model folders have them, with expected ids.

A setup is a small vocabulary, the stages of its tokenizer.json and the files beside that. The ids
are those of `AutoTokenizer`. Run make_tokenizer_goldens.py first.
"""

import argparse
import itertools
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from make_tokenizer_goldens import (
    DATA,
    OUTPUT,
    Json,
    added_token,
    bos_template,
    fresh_folder,
    write_json,
)
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import AutoTokenizer

MARK = "\u2581"
SPECIALS = ("<unk>", "<s>", "</s>")

TEXTS = (
    "",
    " ",
    "the water",
    " the  lock   and    the boat ",
    f"{MARK}the{MARK}{MARK}a\tthe\n\n the\n",
    "a1 234 the--a-the -",
    "caf\u00e9 cafe\u0301 \u6c34\U0001f6a4\U0001f6a4\u6c34the\U0001f6a4 \x00",
    "<s>the</s> the <s> <unk><0x41>",
    "</s>\n the </s>the<s>",
    "<new>the <new> a<new>  <old> <old>the",
    "a  <left> <right> \n the <right>  <left>",
    "word a word, words _word \u00e9word word\u0301 1word -word",
    "<|endoftext|>the <|padding|> <|im_end|> <pad> <mask><bos> <eos>",
)


@dataclass(frozen=True)
class Setup:
    """`base` is a folder of golden tokenizers. `stages` and `model` change its tokenizer.json."""

    name: str
    stages: Json = field(default_factory=dict)
    model: Json = field(default_factory=dict)
    files: Json = field(default_factory=dict)
    base: str = "setups"


def train_pieces() -> dict[str, Any]:
    """A vocabulary in the style of SentencePiece. It lacks the first byte of an emoji."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    trainer = trainers.BpeTrainer(vocab_size=120, limit_alphabet=40, show_progress=False)
    tokenizer.train_from_iterator((DATA / "sample.txt").read_text("utf-8").split(), trainer)
    learned = json.loads(tokenizer.to_str())["model"]
    # These merges span the places where stages split, so a wrong split changes the ids.
    probes = [[MARK, MARK], ["e", MARK], ["-", "-"], ["e", "-"], ["-", "a"], ["a", "-"], ["-", "t"]]
    merges = probes + learned["merges"]
    byte_tokens = [f"<0x{byte:02X}>" for byte in range(256) if byte != 0xF0]
    symbols = [*SPECIALS, *byte_tokens, *learned["vocab"], "-", *map("".join, merges)]
    vocab = {symbol: index for index, symbol in enumerate(dict.fromkeys([*symbols, MARK + "boat"]))}
    options = {"type": "BPE", "unk_token": "<unk>", "fuse_unk": True, "byte_fallback": True}
    return {**options, "vocab": vocab, "merges": merges}


def replace(pattern: str, content: str, syntax: str = "String") -> Json:
    return {"type": "Replace", "pattern": {syntax: pattern}, "content": content}


def sequence(key: str, *stages: Json) -> Json:
    return {"type": "Sequence", key: list(stages)}


def metaspace(scheme: str, *, split: bool) -> Json:
    return {"type": "Metaspace", "replacement": MARK, "prepend_scheme": scheme, "split": split}


def split_at(pattern: Json, behavior: str, *, invert: bool = False) -> Json:
    return {"type": "Split", "pattern": pattern, "behavior": behavior, "invert": invert}


def specials(**flags: bool) -> list[Json]:
    return [added_token(index, content, **flags) for index, content in enumerate(SPECIALS)]


DECODERS: tuple[Json, ...] = (replace(MARK, " "), {"type": "ByteFallback"}, {"type": "Fuse"})
STRIP: Json = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
LLAMA2: Json = {
    "added_tokens": specials(),
    "normalizer": sequence("normalizers", {"type": "Prepend", "prepend": MARK}, replace(" ", MARK)),
    "pre_tokenizer": None,
    "post_processor": bos_template("<s>", 1),
    "decoder": sequence("decoders", *DECODERS, STRIP),
}
MISTRAL: Json = {"normalizer": None, "pre_tokenizer": metaspace("first", split=False)}
GEMMA: Json = {
    "normalizer": replace(" ", MARK),
    "pre_tokenizer": split_at({"String": " "}, "MergedWithPrevious"),
    "decoder": sequence("decoders", *DECODERS),
}


def flagged(first_id: int, *, normalized: bool) -> list[Json]:
    flags: dict[str, dict[str, bool]] = {
        "<new>": {},
        "<left>": {"lstrip": True},
        "<right>": {"rstrip": True},
        "word": {"single_word": True},
        "\n ": {},
    }
    return [
        added_token(index, content, normalized=normalized, special=False, **more)
        for index, (content, more) in enumerate(flags.items(), start=first_id)
    ]


def stage_setups(size: int) -> Iterator[Setup]:
    """With no class named, the ids are those that `tokenizers` gives for the file."""
    yield Setup("prepend_and_replace")
    yield Setup("replace_and_split", GEMMA)
    yield Setup("unknown_unfused", model={"fuse_unk": False})
    yield Setup("unknown_without_bytes", model={"byte_fallback": False})
    yield Setup("unknown_left_out", model={"unk_token": None})
    for scheme, split in itertools.product(("always", "first", "never"), (False, True)):
        stage = metaspace(scheme, split=split)
        stages: Json = {"normalizer": None, "pre_tokenizer": stage, "decoder": stage}
        yield Setup(f"metaspace_{scheme}_{'split' if split else 'whole'}", stages)
    older: Json = {"type": "Metaspace", "replacement": MARK, "add_prefix_space": True}
    yield Setup("metaspace_older_form", {"normalizer": None, "pre_tokenizer": older})
    yield Setup("ignore_merges", MISTRAL | {"pre_tokenizer": older}, {"ignore_merges": True})
    digits = sequence(
        "pretokenizers",
        {"type": "Digits", "individual_digits": False},
        metaspace("first", split=False),
    )
    yield Setup("digits_then_metaspace", {"normalizer": {"type": "NFC"}, "pre_tokenizer": digits})
    squeeze = sequence("normalizers", replace(" +", " ", "Regex"), replace("-*", "a", "Regex"))
    yield Setup("replace_by_regex", {"normalizer": squeeze, "pre_tokenizer": older})
    behaviors = ("Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous")
    for behavior, invert in itertools.product(behaviors, (False, True)):
        stage = split_at({"Regex": f"[-{MARK}]"}, behavior, invert=invert)
        yield Setup(f"split_{behavior}{'_inverted' * invert}", {"pre_tokenizer": stage})
    for normalized, (name, form) in itertools.product(
        (False, True), {"prepend": {}, "metaspace": MISTRAL}.items()
    ):
        added = specials(normalized=normalized) + flagged(size, normalized=normalized)
        yield Setup(f"added_{name}{'_normalized' * normalized}", {**form, "added_tokens": added})


def beside(model_type: str, tokenizer_class: str | None = None, **settings: object) -> Json:
    named = {"tokenizer_class": tokenizer_class} if tokenizer_class else {}
    return {"config.json": {"model_type": model_type}, "tokenizer_config.json": named | settings}


def family_setups(size: int) -> Iterator[Setup]:
    llama = "LlamaTokenizer"
    yield Setup("llama2", files=beside("llama", llama, legacy=False, add_bos_token=True))
    yield Setup("llama2_legacy", files=beside("llama", llama + "Fast", legacy=True))
    yield Setup("llama2_no_prefix", files=beside("llama", llama, add_prefix_space=False))
    yield Setup("llama2_add_bos_ignored", files=beside("llama", llama, add_bos_token=False))
    no_template = beside("llama", llama, add_bos_token=True)
    yield Setup("llama2_no_template", {"post_processor": None}, files=no_template)
    yield Setup("llama2_no_class", files=beside("llama"))
    yield Setup("mistral", MISTRAL, files=beside("mistral", llama, legacy=True))
    yield Setup("mistral_older_form", files=beside("mistral", llama))
    turns = [added_token(size, "<|endoftext|>"), added_token(size + 1, "<right>", rstrip=True)]
    by_id = {str(token["id"]): token for token in [*specials(rstrip=True), *turns]}
    listed = {key: {k: v for k, v in token.items() if k != "id"} for key, token in by_id.items()}
    phi3 = beside("phi3", llama, added_tokens_decoder=listed, pad_token="<|endoftext|>")
    yield Setup("phi3", {"added_tokens": specials() + turns, "post_processor": None}, files=phi3)
    added: Json = {"added_tokens": specials() + flagged(size, normalized=False)}
    yield Setup("gemma2", GEMMA | added, files=beside("gemma2", "GemmaTokenizer"))
    yield Setup("gemma3", added, files=beside("gemma3_text", added_tokens_decoder=listed))
    yield Setup("qwen3", base="qwen2", files=beside("qwen3", "Qwen2Tokenizer", bos_token=None))
    yield Setup("qwen2_overrules", base="gpt2", files=beside("qwen2", llama))
    neox = beside("gpt_neox", "GPTNeoXTokenizer", add_bos_token=True)
    template: Json = {"post_processor": bos_template("<|endoftext|>", 0)}
    yield Setup("gpt_neox", template, base="gpt2", files=neox)
    yield Setup("gpt2_prefix", template, base="gpt2", files=beside("gpt2", add_prefix_space=True))
    yield Setup("llama3", base="llama3", files=beside("llama", "PreTrainedTokenizerFast"))


def older_file_setups(size: int) -> Iterator[Setup]:
    """These have added_tokens.json and special_tokens_map.json."""
    older: Json = {
        "added_tokens.json": {"<old>": 1001, "<new>": 1000, "<pad>": 1002},
        "special_tokens_map.json": {
            "bos_token": "<s>",
            "pad_token": "<pad>",
            "sep_token": {"content": "<left>", "lstrip": True},
            "additional_special_tokens": ["<right>", "<old>"],
        },
    }
    yield Setup("older_files", files=older | beside("llama"))
    yield Setup("older_files_llama2", files=older | beside("llama", "LlamaTokenizer"))
    listed = beside("llama", added_tokens_decoder={str(size): {"content": "<old>"}})
    yield Setup("older_files_ignored", files=older | listed)
    both = beside("llama", additional_special_tokens=["<mask>"], image_token="<eos>")
    yield Setup("older_files_and_settings", files=older | both)
    for model_type in ("opt", "qwen2"):
        files = older | beside(model_type, add_bos_token=True, bos_token="</s>")
        yield Setup(f"older_files_{model_type}", base="opt", files=files)


def write_folder(setup: Setup, folder: Path) -> None:
    folder.mkdir(parents=True)
    for name in ("tokenizer.json", "vocab.json", "merges.txt"):
        if (source := OUTPUT / setup.base / name).exists():
            (folder / name).write_bytes(source.read_bytes())
    if (path := folder / "tokenizer.json").exists():
        whole = json.loads(path.read_bytes())
        write_json(path, whole | setup.stages | {"model": whole["model"] | setup.model})
    for name, contents in (setup.files or beside("llama")).items():
        write_json(folder / name, contents)


def expected(setup: Setup, folder: Path) -> Json:
    write_folder(setup, folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    ids = [tokenizer.encode(text, add_special_tokens=False) for text in TEXTS]
    if not setup.files:
        library = Tokenizer.from_file(str(folder / "tokenizer.json"))
        assert ids == [library.encode(text, add_special_tokens=False).ids for text in TEXTS]
    decoded = [tokenizer.decode(row) for row in ids]
    return {**vars(setup), "leading": tokenizer.encode(""), "ids": ids, "decoded": decoded}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folders", type=Path, help="keep a model folder for each setup here")
    keep = parser.parse_args().folders
    output = fresh_folder("setups")
    model = train_pieces()
    (output / "tokenizer.json").write_text(json.dumps(LLAMA2 | {"model": model}) + "\n", "ascii")
    (output / "texts.json").write_text(json.dumps(TEXTS, indent=1) + "\n", "ascii")
    size = len(model["vocab"])
    setups = [*stage_setups(size), *family_setups(size), *older_file_setups(size)]
    with tempfile.TemporaryDirectory() as scratch:
        records = [expected(setup, Path(keep or scratch, setup.name)) for setup in setups]
    lines = [json.dumps(record, separators=(",", ":")) + "\n" for record in records]
    (output / "setups.jsonl").write_text("".join(lines), "ascii")
    print(f"{size} symbols, {len(setups)} setups, {len(TEXTS)} texts")


if __name__ == "__main__":
    main()
