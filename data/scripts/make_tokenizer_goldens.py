"""Write data/golden/tokenizers: small BPE tokenizers in five real layouts, with expected ids."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import AutoTokenizer

DATA = Path(__file__).resolve().parent.parent
OUTPUT = DATA / "golden" / "tokenizers"

Json = dict[str, object]

TRAINED_VOCAB_SIZE = 340

QWEN2_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
LLAMA3_PATTERN = QWEN2_PATTERN.replace(r"|\p{N}|", r"|\p{N}{1,3}|")

# A split in the wrong place changes the ids only if some merge spans that place, and prose teaches
# few such merges. So each two neighbouring bytes of these strings become a merge too.
PROBES = (
    *("'s", "'t", "'d", "'m", "'r", "'v", "'l", "'S", "'T", "'L", "'R", "'x", "''", " '", "n'"),
    *("Sa", "To", "12", "34", "56", "78", "90", "00", " 1", "a1", "4b", "3.", ".1"),
    *("  ", "\n\n", "\r\n", " \n", "\n ", "\t\t", " \t", "\tt", "\nt", ".\n", "!\r"),
    *("..", "!!", "(a", "-b", "_c", "a\x00", "!\x1c", "!\x0b", "\u00e9", "\u0301"),
)
# For characters of several bytes only the boundary matters, so only that pair becomes a merge.
BOUNDARY_PROBES = (
    *(("!", "\u00a0"), ("!", "\u180e"), ("!", "\u2003"), ("!", "\u3000"), ("!", "\ufeff")),
    *((" ", "\u00a0"), (" ", "\u180e"), (" ", "\u2003"), ("\u00a0", "b"), ("\u180e", "b")),
    *(("a", "\u6c34"), ("a", "\U0001f6a4"), ("o", "\u0308"), ("7", "\u00b2"), ("7", "\u0663")),
)

TEXTS = (
    "",
    " ",
    "The boat rises in the lock, and the water runs down to Winterfold.",
    " leading space and trailing space ",
    "it's don't we're I've I'm she'll he'd",
    "IT'S DON'T WE'RE I'VE I'M SHE'LL HE'D",
    "O'Sale 'Tom' o'the 'sand a'x ''s it\u2019s",
    "1 12 123 1234 12345 123456 1234567890",
    "a1234b 3.14159 1,000,000 0012 12:34",
    "7\u00b2 7\u0663\u0664 7\u00bd \u2167 \uff11\uff12\uff13\uff14",
    "a  b   c    d     the",
    "spaces before digits   12  1 and at the end    ",
    "\tthe\t\tthe \t the \t",
    "one\nthe\n\nthe\n\n\nthe\n",
    "one\r\ntwo!\r\n\r\nthree\rfour",
    "end.\n\n  next \n \n  the.\n ",
    "wait... what!!! (a) a-b a_c (the) --be",
    "caf\u00e9 na\u00efve co\u00f6perate \u00c5ngstr\u00f6m",
    "cafe\u0301 nai\u0308ve coo\u0308perate A\u030angstro\u0308m",
    "q\u0307\u0323 a\u0307\u0323 \u212b \u2126 \u0958 \u2adc \U0001d15e \ufb01 \u0301e",
    "\ud55c\uae00 \u1112\u1161\u11ab\u1100\u1173\u11af",
    "\u8fd0\u6cb3\u7684\u6c34\u3002 a\u6c34 \u3075\u306d\u3068\u30dc\u30fc\u30c8",
    "\u043a\u0430\u043d\u0430\u043b \u0642\u0646\u0627\u0629 \u0928\u0939\u0930\u0947\u0902",
    "a\U0001f6a4 \U0001f44d\U0001f3fd \U0001f469\u200d\U0001f527 \u2764\ufe0f!",
    "a\u00a0b !\u00a0b  \u00a0b \u00a0\u00a0b",
    "!\u2003b  \u2003b !\u3000b !\u1680b !\u2028b !\u2029b !\u202fb !\u205fb !\u0085b",
    "a\u180eb !\u180e! \u180eb  \u180e\u180eb",
    "!\u200bb !\ufeffb !\u00adb !\u2060b",
    "a\x00b \x01\x04\x06 \x1b[0m \x7f !\x1c! !\x1f! !\x0b! !\x0c!",
    "t\x04he wa\x1dter \U00040000 \U0010ffff",
    "a zebra, zebras and one zebra",
    "<|endoftext|>",
    "the end.<|endoftext|>The start <|endoftext|> the<|endoftext|><|endoftext|>",
    "<|endoftext <|endoftext| > <<|endoftext|>>",
    "<|im_start|>user\nthe lock<|im_end|>\n<tool_call>12</tool_call>",
    "<|begin_of_text|>the water<|eot_id|> the<|end_of_text|>",
    "a  <left>  b  <right>  c \t\n<both>\u00a0\n d",
    "<right>  <left> <both> <both>x<left>",
    "<tag> <tag>s <tag>ss <tag",
    "</s>the water</s> <pad> the <s> <unk>",
    # Letters and digits of Unicode 15, 16 and 17, and marks and a pair that are newer than 9.
    "\U00031350's \u1c89's \U00010940's \U00011f50's \U00010d40's  \U00011de0's",
    "a\u0345\u1df6\u0334 a\u1dfa\u0301 \U00011935\U00011930 e\u0301\u07fde\u0301",
)


@dataclass(frozen=True)
class Bpe:
    """The symbols of a BPE model in id order, and its merges in rank order."""

    symbols: list[str]
    merges: list[tuple[str, str]]

    def vocab(self, first: Sequence[str] = (), last: Sequence[str] = ()) -> dict[str, int]:
        return {symbol: index for index, symbol in enumerate([*first, *self.symbols, *last])}

    def merge_strings(self) -> list[str]:
        return [" ".join(pair) for pair in self.merges]


def byte_symbols(text: str) -> str:
    """Return the UTF-8 bytes of `text` in the printable alphabet of byte-level BPE."""
    mapper = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return "".join(piece for piece, _ in mapper.pre_tokenize_str(text))


def probe_merges() -> list[tuple[str, str]]:
    inside = [pair for probe in PROBES for pair in pairwise(byte_symbols(probe))]
    across = [(byte_symbols(left)[-1], byte_symbols(right)[0]) for left, right in BOUNDARY_PROBES]
    return inside + across


def train_bpe(text: str) -> Bpe:
    """Learn merges from `text`, and rank the probe merges before them so that they always apply."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        vocab_size=TRAINED_VOCAB_SIZE, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator([text], trainer)
    learned = [(left, right) for left, right in json.loads(tokenizer.to_str())["model"]["merges"]]
    merges = list(dict.fromkeys(probe_merges() + learned))
    return Bpe(list(dict.fromkeys(alphabet + [left + right for left, right in merges])), merges)


def byte_level(*, add_prefix_space: bool, trim_offsets: bool, **rest: bool) -> Json:
    return {
        "type": "ByteLevel",
        "add_prefix_space": add_prefix_space,
        "trim_offsets": trim_offsets,
        **rest,
    }


def split_then_bytes(pattern: str, *, trim_offsets: bool) -> Json:
    split = {
        "type": "Split",
        "pattern": {"Regex": pattern},
        "behavior": "Isolated",
        "invert": False,
    }
    mapper = byte_level(add_prefix_space=False, trim_offsets=trim_offsets, use_regex=False)
    return {"type": "Sequence", "pretokenizers": [split, mapper]}


def added_token(token_id: int, content: str, **flags: bool) -> Json:
    return {
        "id": token_id,
        "content": content,
        "single_word": False,
        "lstrip": False,
        "rstrip": False,
        "normalized": False,
        "special": True,
        **flags,
    }


def bpe_model(vocab: dict[str, int], merges: Sequence[object], **options: object) -> Json:
    return {
        "type": "BPE",
        "dropout": None,
        "unk_token": None,
        "continuing_subword_prefix": None,
        "end_of_word_suffix": None,
        "fuse_unk": False,
        "byte_fallback": False,
        "ignore_merges": False,
        **options,
        "vocab": vocab,
        "merges": merges,
    }


def gpt2_style(bpe: Bpe) -> Json:
    """The oldest layout: no `model.type`, no `use_regex`, and merges as strings."""
    vocab = bpe.vocab(last=["<|endoftext|>"])
    model = bpe_model(
        vocab, bpe.merge_strings(), continuing_subword_prefix="", end_of_word_suffix=""
    )
    for newer_key in ("type", "byte_fallback", "ignore_merges"):
        del model[newer_key]
    return {
        "added_tokens": [added_token(len(vocab) - 1, "<|endoftext|>", normalized=True)],
        "normalizer": None,
        "pre_tokenizer": byte_level(add_prefix_space=False, trim_offsets=True),
        "post_processor": byte_level(add_prefix_space=True, trim_offsets=False),
        "decoder": byte_level(add_prefix_space=True, trim_offsets=True),
        "model": model,
    }


def smollm_style(bpe: Bpe) -> Json:
    """Digits one by one, special tokens first, and no symbol for some bytes."""
    missing = {*byte_symbols("\x04\x06\x13\x14\x16\x1d"), byte_symbols("\U00040000")[0]}
    specials = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    reduced = Bpe([symbol for symbol in bpe.symbols if symbol not in missing], bpe.merges)
    steps = [
        {"type": "Digits", "individual_digits": True},
        byte_level(add_prefix_space=False, trim_offsets=True, use_regex=True),
    ]
    return {
        "added_tokens": [added_token(index, content) for index, content in enumerate(specials)],
        "normalizer": None,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "post_processor": None,
        "decoder": byte_level(add_prefix_space=True, trim_offsets=True, use_regex=True),
        "model": bpe_model(reduced.vocab(first=specials), reduced.merge_strings()),
    }


def qwen2_style(bpe: Bpe) -> Json:
    """NFC, a split pattern of its own, and added tokens that are not in the BPE vocabulary."""
    vocab = bpe.vocab()
    contents = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<tool_call>", "</tool_call>"]
    plain = byte_level(add_prefix_space=False, trim_offsets=False, use_regex=False)
    return {
        "added_tokens": [
            added_token(index, content, special=content.startswith("<|"))
            for index, content in enumerate(contents, start=len(vocab))
        ],
        "normalizer": {"type": "NFC"},
        "pre_tokenizer": split_then_bytes(QWEN2_PATTERN, trim_offsets=False),
        "post_processor": plain,
        "decoder": plain,
        "model": bpe_model(
            vocab, bpe.merge_strings(), continuing_subword_prefix="", end_of_word_suffix=""
        ),
    }


def bos_template(bos: str, bos_id: int) -> Json:
    def part(name: str, type_id: int) -> list[Json]:
        return [
            {"SpecialToken": {"id": bos, "type_id": type_id}},
            {"Sequence": {"id": name, "type_id": type_id}},
        ]

    return {
        "type": "TemplateProcessing",
        "single": part("A", 0),
        "pair": part("A", 0) + part("B", 1),
        "special_tokens": {bos: {"id": bos, "ids": [bos_id], "tokens": [bos]}},
    }


def llama3_style(bpe: Bpe) -> Json:
    """A BOS template, merges as pairs, and a word that only `ignore_merges` can produce."""
    vocab = bpe.vocab(last=[byte_symbols(" zebra")])
    flags_by_content: dict[str, dict[str, bool]] = {
        "<|begin_of_text|>": {},
        "<|end_of_text|>": {},
        "<|eot_id|>": {},
        "<left>": {"lstrip": True},
        "<right>": {"rstrip": True},
        "<both>": {"lstrip": True, "rstrip": True},
        # One is a prefix of the other: the longer must win.
        "<tag>": {"special": False},
        "<tag>s": {"special": False},
    }
    processors = [
        byte_level(add_prefix_space=True, trim_offsets=False, use_regex=True),
        bos_template("<|begin_of_text|>", len(vocab)),
    ]
    return {
        "added_tokens": [
            added_token(index, content, **flags)
            for index, (content, flags) in enumerate(flags_by_content.items(), start=len(vocab))
        ],
        "normalizer": None,
        "pre_tokenizer": split_then_bytes(LLAMA3_PATTERN, trim_offsets=True),
        "post_processor": {"type": "Sequence", "processors": processors},
        "decoder": byte_level(add_prefix_space=True, trim_offsets=True, use_regex=True),
        "model": bpe_model(vocab, bpe.merges, ignore_merges=True),
    }


def fresh_folder(style: str) -> Path:
    folder = OUTPUT / style
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def write_cases(folder: Path, ids: Sequence[list[int]]) -> None:
    """One case a line, in ASCII, so that no editor can normalize or hide a character."""
    lines = [json.dumps({"text": text, "ids": row}) for text, row in zip(TEXTS, ids, strict=True)]
    (folder / "cases.json").write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="ascii")


def write_single_file_style(style: str, parts: Json) -> None:
    folder = fresh_folder(style)
    path = folder / "tokenizer.json"
    write_json(path, {"version": "1.0", "truncation": None, "padding": None, **parts})
    tokenizer = Tokenizer.from_file(str(path))
    write_cases(folder, [tokenizer.encode(text, add_special_tokens=False).ids for text in TEXTS])


def write_opt_style(bpe: Bpe) -> None:
    """No tokenizer.json: the special tokens and the BOS are known only from the config."""

    def special(content: str) -> Json:
        flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": True}
        return {"content": content, **flags, "__type": "AddedToken"}

    folder = fresh_folder("opt")
    write_json(folder / "vocab.json", bpe.vocab(first=["<s>", "<pad>", "</s>", "<unk>"]))
    merge_lines = ["#version: 0.2", *bpe.merge_strings()]
    (folder / "merges.txt").write_text("\n".join(merge_lines) + "\n", encoding="utf-8")
    config = {
        "errors": "replace",
        "unk_token": special("</s>"),
        "bos_token": special("</s>"),
        "eos_token": special("</s>"),
        "pad_token": special("<pad>"),
        "add_prefix_space": False,
        "add_bos_token": True,
        "tokenizer_class": "GPT2Tokenizer",
    }
    write_json(folder / "tokenizer_config.json", config)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    write_cases(folder, [tokenizer.encode(text, add_special_tokens=False) for text in TEXTS])


def main() -> None:
    bpe = train_bpe((DATA / "sample.txt").read_text(encoding="utf-8"))
    write_single_file_style("gpt2", gpt2_style(bpe))
    write_single_file_style("smollm", smollm_style(bpe))
    write_single_file_style("qwen2", qwen2_style(bpe))
    write_single_file_style("llama3", llama3_style(bpe))
    write_opt_style(bpe)
    print(f"{len(bpe.symbols)} symbols, {len(bpe.merges)} merges, {len(TEXTS)} cases")


if __name__ == "__main__":
    main()
