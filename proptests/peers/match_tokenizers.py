"""Compare `tokenize` with tokenizers or transformers, on files and on seeded random Unicode."""

import argparse
import itertools
import json
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from unicodedata import normalize

from command import scissorhands
from tokenizers import Tokenizer
from transformers import AutoTokenizer

# Where split patterns and normalisers have their edges.
PIECES = [
    *" \t\n\r\x0b\x85\xa0\u180e\u2028\u3000'sStTdD\u017f019\u0663\xb2.,-e\u0301\u0323\u1100\u1161",
    *["'re", "'LL", "  ", "\r\n", "the", "<|endoftext|>"],
    *["\u2581", "_", "word", "<s>", "</s>", "<new>", "<left>", "<right>"],
]

Encoder = Callable[[str], list[int]]


def random_texts(count: int, seed: int) -> list[str]:
    """Any scalar value can occur, assigned or not."""
    rng = random.Random(seed)

    def piece() -> str:
        if rng.random() < 0.5:
            return rng.choice(PIECES)
        code = rng.randrange(rng.choice([0x80, 0x800, 0x3000, 0x10000, 0x20000, 0x110000]))
        return "\ufffd" if 0xD800 <= code < 0xE000 else chr(code)

    return ["".join(piece() for _ in range(rng.randrange(40))) for _ in range(count)]


def every_character() -> list[str]:
    """Each scalar value in places that show its class, how it is ordered and how it composes."""
    codes = itertools.chain(range(0xD800), range(0xE000, 0x110000))
    return [f"a{c}'s 1{c}'s \u0345{c}\u0334 {normalize('NFD', c)}" for c in map(chr, codes)]


def read_documents(path: Path) -> list[str]:
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".jsonl":
        return [text]
    return [json.loads(line)["text"] for line in text.split("\n") if line]


def library_encoder(model: str) -> Encoder:
    local = Path(model, "tokenizer.json")
    peer = Tokenizer.from_file(str(local)) if local.exists() else Tokenizer.from_pretrained(model)
    return lambda text: peer.encode(text, add_special_tokens=False).ids


def transformers_encoder(model: str) -> Encoder:
    peer = AutoTokenizer.from_pretrained(model).backend_tokenizer
    return lambda text: peer.encode(text, add_special_tokens=False).ids


def mismatches(model: str, encode: Encoder, texts: list[str]) -> tuple[list[str], int]:
    """Return the texts whose ids differ, and the number of tokens."""
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
        file.flush()
        ours = scissorhands("tokenize", "--model", model, "--text", file.name)
    ids = iter(ours["ids"])
    wrong = [
        text
        for text, length in zip(texts, ours["document_lengths"], strict=True)
        if list(itertools.islice(ids, length)) != encode(text)
    ]
    return wrong, len(ours["ids"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--text", type=Path, action="append", default=[])
    parser.add_argument("--random", type=int, default=50_000, help="how many random texts")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--every-character", action="store_true")
    parser.add_argument("--transformers", action="store_true", help="compare with AutoTokenizer")
    arguments = parser.parse_args()
    corpora = {path.name: read_documents(path) for path in arguments.text}
    corpora["random Unicode"] = random_texts(arguments.random, arguments.seed)
    if arguments.every_character:
        corpora["every character"] = every_character()
    agreed = True
    for model in arguments.models:
        encode = (transformers_encoder if arguments.transformers else library_encoder)(model)
        for name, texts in corpora.items():
            wrong, tokens = mismatches(model, encode, texts)
            print(f"{model}, {name}: {len(wrong)} of {len(texts)} texts differ; {tokens} tokens")
            if wrong:
                print(f"  the shortest: {min(wrong, key=len)[:200]!a}")
                agreed = False
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
