"""Compare the prompts of `generate --chat` and `--messages` with apply_chat_template."""

import argparse
import json
import sys
import tempfile

from command import scissorhands
from match_tokenizers import random_texts
from transformers import AutoTokenizer


def conversations(count: int, seed: int) -> list[list[dict[str, str]]]:
    """Of one to five messages of random Unicode. Those of even length begin with the system's."""
    texts = iter(random_texts(5 * count, seed))
    made = []
    for length in (1 + i % 5 for i in range(count)):
        roles = ["system"] * (1 - length % 2) + ["user", "assistant"] * 3
        made.append([{"role": role, "content": next(texts)} for role in roles[:length]])
    return made


def our_prompt(model: str, messages: list[dict[str, str]]) -> tuple[str, list[int]]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(messages, file)
        file.flush()
        flags = ["--messages", file.name]
        # An argument can be neither empty nor hold a NUL.
        if len(messages) <= 2 and all(m["content"] and "\0" not in m["content"] for m in messages):
            flags = ["--chat", "--prompt=" + messages[-1]["content"]]
            flags += ["--system=" + message["content"] for message in messages[:-1]]
        ours = scissorhands("generate", "--model", model, "--max-tokens", 1, *flags)
    return ours["prompt"], ours["prompt_ids"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--count", type=int, default=10, help="how many conversations")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    peer = AutoTokenizer.from_pretrained(arguments.model)
    wrong = tokens = 0
    for messages in conversations(arguments.count, arguments.seed):
        text = peer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        ids = peer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        tokens += len(ids)
        if our_prompt(arguments.model, messages) != (text, ids):
            wrong += 1
            print(f"differs: {messages!a}")
    print(f"{arguments.model}: {wrong} of {arguments.count} prompts differ; {tokens} tokens")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
