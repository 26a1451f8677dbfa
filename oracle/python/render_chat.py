"""Renders a model's chat template for the command, with Jinja set up as transformers sets it up.

Standard input has a JSON object: the `template`, the special `tokens` by name, and the `chats`.
Each chat is the JSON text of an object with `messages` and the template's other variables.
Standard output gets an object with one of `texts`, `error`, and `missing` if there is no Jinja.
"""

import json
import sys
from datetime import datetime
from typing import Any, NoReturn


def finish(**answer: object) -> NoReturn:
    print(json.dumps(answer))
    sys.exit()


try:
    import jinja2
    import jinja2.ext
    import jinja2.sandbox
except ImportError as error:
    finish(missing=str(error))
if tuple(int(part) for part in jinja2.__version__.split(".")[:2]) < (3, 1):
    finish(missing=f"its Jinja2 is {jinja2.__version__}")


class GenerationTag(jinja2.ext.Extension):
    """Marks the assistant's words for training. In a prompt the block is simply its body."""

    tags = {"generation"}

    def parse(self, parser: Any) -> Any:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return jinja2.nodes.Scope(body, lineno=line)


def raise_exception(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def tojson(
    value: object,
    ensure_ascii: bool = False,
    indent: int | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Jinja's own filter of this name sorts the keys and escapes HTML."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


def render(request: dict[str, Any]) -> list[str]:
    sandbox = jinja2.sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[GenerationTag, jinja2.ext.loopcontrols]
    )
    sandbox.filters["tojson"] = tojson
    sandbox.globals["raise_exception"] = raise_exception
    sandbox.globals["strftime_now"] = datetime.now().strftime
    template = sandbox.from_string(request["template"])
    texts = []
    for text in request["chats"]:
        chat = json.loads(text)
        variables = {**request["tokens"], **(chat.get("chat_template_kwargs") or {})}
        variables.update(
            messages=chat["messages"],
            tools=chat.get("tools"),
            documents=chat.get("documents"),
            add_generation_prompt=chat.get("add_generation_prompt", True),
        )
        texts.append(template.render(variables))
    return texts


try:
    finish(texts=render(json.load(sys.stdin.buffer)))
except jinja2.TemplateSyntaxError as error:
    finish(error=f"line {error.lineno}: {error.message}")
except json.JSONDecodeError:  # The command has checked the messages, but it allows comments.
    finish(error="it takes messages as JSON without comments; remove those from their file")
except Exception as error:  # A template is a program, and can raise anything.
    finish(error=str(error) or type(error).__name__)
