"""The ways to give a prompt: chat templates, files and token ids, in `generate` and in tasks."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from scissorhands._commands import program

DATA = Path(__file__).parents[2] / "data"
GOLDEN = DATA / "golden" / "chat"
MODELS = [json.loads(line) for line in (GOLDEN / "models.jsonl").read_text().splitlines()]
GENERATE = ("generate", "--model", "model", "--max-tokens", "3")
CHAT = (*GENERATE, "--chat", "--prompt", "Hello")
TASK = ("eval", "--model", "model", "--task", "choices", "--data", "asked.jsonl", "--policy=full")


@pytest.fixture(autouse=True)
def model(in_a_scratch_folder):
    shutil.copytree(DATA / "demo-model", "model")


def write(name, text):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return name


def write_questions(name, queries, choices=("water", "the lock"), golds=None):
    golds = golds or [0] * len(queries)
    records = [
        {"query": q, "choices": choices, "gold": g} for q, g in zip(queries, golds, strict=True)
    ]
    write(name, "".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize("golden", MODELS, ids=lambda golden: golden["name"])
def test_prompts_are_those_of_apply_chat_template(command, golden):
    shutil.copy(GOLDEN / "tokenizer.json", "model")
    for name, text in golden["files"].items():
        write(f"model/{name}", text)
    for case in golden["cases"]:
        messages = case["chat"]["messages"]
        flags = ["--messages", write("chat.json", json.dumps(case["chat"]))]
        if list(case["chat"]) == ["messages"] and isinstance(messages[-1]["content"], str):
            flags = ["--chat", "--prompt", messages[-1]["content"]]
            flags += [f"--system={message['content']}" for message in messages[:-1]]
        finished = command(*GENERATE, *flags, "--json")
        if "error" in case:
            assert finished.returncode == 2 and case["error"] in finished.stderr
            continue
        assert finished.stderr == ""
        result = json.loads(finished.stdout)
        assert (result["prompt"], result["prompt_ids"]) == (case["text"], case["ids"])


def test_a_chat_prints_the_reply_alone(answer, command):
    write("model/chat_template.jinja", "Q: {{ messages[0].content }}\r\nA:\r\n")
    plain = answer(*GENERATE, "--prompt", "Q: Hello\nA:")
    assert command(*CHAT).stdout == plain["text"] + "\n"
    write("chat.json", '[{"role": "user", "content": "Hello"}]'.encode("utf-16"))
    assert answer(*GENERATE, "--messages", "chat.json")["ids"] == plain["ids"]
    write("chat.json", '{"messages": [{"role": "user", "content": "Hello"}], "temperature": 1}')
    assert "'temperature' is not used" in command(*GENERATE, "--messages", "chat.json").stderr


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("tokenizer_config.json", "{}", "has no chat template"),
        ("tokenizer_config.json", '{"chat_template": 3}', "chat_template"),
        ("tokenizer_config.json", '{"chat_template": [{"name": "a", "template": "b"}]}', "default"),
        ("chat_template.jinja", "", "is empty"),
        ("chat_template.jinja", "{# nothing #}", "makes no text"),
        (
            "chat_template.jinja",
            "a\n{% if %}",
            "chat_template.jinja: the chat template failed: line 2",
        ),
        ("chat_template.jinja", "{{ 1 // 0 }}", "by zero"),
        ("chat_template.jinja", "{{ messages.append(1) }}", "unsafe"),
        ("chat_template.jinja", "{{ messages.__class__.__name__ }}", "unsafe"),
    ],
)
def test_a_bad_template_is_named(command, name, text, message):
    write(f"model/{name}", text)
    finished = command(*CHAT)
    assert finished.returncode == 2 and message in finished.stderr


def test_without_jinja_the_message_says_what_to_install(monkeypatch):
    write("model/chat_template.jinja", "Hello")
    write("jinja2.py", "raise ImportError('no Jinja here')")
    monkeypatch.setenv("PYTHONPATH", os.getcwd())
    for python, reason in (("/usr/bin/python3", "no Jinja here"), ("./none", "cannot be started")):
        monkeypatch.setenv("SCISSORHANDS_PYTHON", python)
        finished = subprocess.run([program(), *CHAT], capture_output=True, text=True, check=False)
        assert finished.returncode == 3
        assert reason in finished.stderr and "python3-jinja2" in finished.stderr


def test_the_systems_python_serves_if_that_of_the_path_cannot(monkeypatch):
    if subprocess.run(["/usr/bin/python3", "-c", "import jinja2"], check=False).returncode:
        pytest.skip("python3-jinja2 is not installed")
    write("model/chat_template.jinja", "Hello")
    Path(write("python3", """#!/bin/sh\necho '{"missing": "jinja2"}'""")).chmod(0o755)
    monkeypatch.setenv("PATH", os.getcwd())
    monkeypatch.delenv("SCISSORHANDS_PYTHON", raising=False)
    assert json.loads(subprocess.check_output([program(), *CHAT, "--json"]))["prompt"] == "Hello"


def test_a_file_or_its_ids_give_what_the_text_does(answer, command):
    text = "The café by\nthe lock\n"
    plain = answer(*GENERATE, "--prompt", text)
    ids = answer("tokenize", "--model", "model", "--text", write("a.txt", text))["ids"]
    assert (plain["prompt"], plain["prompt_ids"]) == (text, ids)
    for flag, name, saved in [
        ("--prompt-file", "a.txt", text),
        ("--prompt-file", "a.txt", text.replace("\n", "\r\n").encode("utf-8-sig")),
        ("--tokens", "ids.txt", " ".join(map(str, ids))),
        ("--tokens", "ids.json", json.dumps(ids)),
    ]:
        result = answer(*GENERATE, flag, write(name, saved))
        assert all(result[key] == plain[key] for key in ("prompt", "prompt_ids", "ids", "text"))
    assert answer(*GENERATE, "--raw", "--prompt-file", write("a.txt", "a\r\n"))["prompt"] == "a\r\n"
    record = json.dumps({"text": "a", "instruction": "b"})
    assert answer(*GENERATE, "--prompt-file", write("a.json", record))["prompt"] == record

    Path("model/tokenizer.json").unlink()
    bare = answer(*GENERATE, "--tokens", "ids.txt")
    assert (bare["ids"], bare["text"], bare["prompt"]) == (plain["ids"], None, None)
    finished = command(*GENERATE, "--tokens", "ids.txt")
    assert finished.stdout.split() == list(map(str, plain["ids"]))
    assert "ids take the place of text" in finished.stderr


@pytest.mark.parametrize(
    ("flags", "text", "message"),
    [
        ("", "", "--prompt: is missing"),
        ("--prompt a --tokens given", "1", "--prompt and --tokens: give one or the other"),
        ("--chat --tokens given", "1", "--chat: does not go with --tokens"),
        ("--prompt a --system b", "", "--system: needs --chat"),
        ("--messages given --system b", "[]", "--system: does not go with --messages"),
        ("--tokens given", "", "given"),
        ("--tokens given", "1 512", "512"),
        ("--prompt-file given", "", "given: is empty"),
        ("--messages given", "[]", "has no message"),
        ("--messages given", '// Mine\n[{"role": "user", "content": "a"}]', "without comments"),
        ("--messages given", '[{"role": "user", "text": "a"}]', "has no content"),
        ("--messages given", '[{"from": "human", "content": "a"}]', "role"),
    ],
)
def test_a_bad_prompt_is_named(command, flags, text, message):
    write("given", text)
    write("model/chat_template.jinja", "Hello")
    finished = command(*GENERATE, *flags.split())
    assert finished.returncode == 2 and message in finished.stderr


@pytest.mark.parametrize("shots", [0, 1])
def test_a_task_in_a_chat_is_the_task_of_the_rendered_text(answer, shots):
    write(
        "model/chat_template.jinja",
        "{% for m in messages %}<{{m.role}}> {{m.content}}.{% endfor %}",
    )
    queries = ["The keeper opens", "A boat needs", "Under the bridge is"]
    write_questions("examples.jsonl", ["It rains"], golds=[1])
    write_questions("asked.jsonl", queries)
    examples = ("--shots", 1, "--shot-data", "examples.jsonl") * shots
    chat = answer(*TASK, "--chat", *examples, "--results", "chat.jsonl")

    opening = "<user> It rains.<assistant> the lock." * shots
    write_questions("asked.jsonl", [f"{opening}<user> {query}.<assistant>" for query in queries])
    plain = answer(*TASK, "--results", "plain.jsonl")
    assert chat["baseline"] | {"seconds": 0} == plain["baseline"] | {"seconds": 0}
    # A run's fingerprint covers every token, and which of them are scored.
    headers = [Path(name).read_text().splitlines()[0] for name in ("chat.jsonl", "plain.jsonl")]
    assert len({json.loads(header)["fingerprint"] for header in headers}) == 1


def test_prompts_that_are_cut_get_one_warning_with_the_context_that_they_need(command):
    write_questions("asked.jsonl", ["The lock " * 20, "A boat", "The lock " * 30])
    lines = command(*TASK, "--context", "32").stderr.splitlines()
    (warning,) = (line for line in lines if line.startswith("warning"))
    assert "2 of 3 questions" in warning and "--context 32" in warning
    needed = int(warning.split()[-1])
    assert "1 of 3 questions" in command(*TASK, "--context", str(needed - 1)).stderr
    assert "warning" not in command(*TASK, "--context", str(needed)).stderr
