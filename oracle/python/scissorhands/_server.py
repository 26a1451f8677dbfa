"""Turns the oracle's requests into calls of a subject, and their results into replies."""

import inspect
import socket
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scissorhands import _choose, _protocol
from scissorhands._arrays import Arrays, NoDevice, NoRoom, NumpyArrays, TorchArrays, is_shortage
from scissorhands._attend import PARAMETERS, Call
from scissorhands._fields import lines
from scissorhands._memory import Memory
from scissorhands._positions import position_table
from scissorhands._protocol import Reply, Request, reply
from scissorhands._results import WrongForm, array_bytes, code_bytes, output_bytes
from scissorhands._subjects import Config, Declaration, Unsupported, read_config
from scissorhands._virtual_card import VirtualCard, advice_for, obstacle_behind

INT4_GROUP = 64
INT4_TENSORS = ("k_code", "k_scale", "k_min", "v_code", "v_scale", "v_min")
FRAMES_SHOWN = 3
NO_FILL = b"-1"
DECLINE_EARLIER = "a step cannot be declined, but a case can, by the decorator's `accepts`"


def describe(error: BaseException) -> str:
    """The exception, and the last lines of the user's code that led to it."""
    ours = str(Path(__file__).parent)
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((ours, "<frozen"))
    ]
    if len(frames) > FRAMES_SHOWN:
        del frames[1 : 1 - FRAMES_SHOWN]
    places = "".join(f"\n    {frame.filename}:{frame.lineno}: {frame.line}" for frame in frames)
    if isinstance(error, ModuleNotFoundError):
        places += f"\n    in {sys.executable}; SCISSORHANDS_PYTHON can name another Python"
    return f"{type(error).__name__}: {error}{places}"


def failure_of(error: Exception, card: VirtualCard | None) -> tuple[str, str]:
    """The status and the message for an exception of the subject's."""
    if card and (obstacle := obstacle_behind(error)):
        return "not run", f"{obstacle}: {describe(error)}"
    return "failed", describe(error) + ("" if card else advice_for(error))


def _labels(values: Sequence[Any]) -> list[str]:
    """Names that another process gives the same values too: their text, or else their places."""
    texts = [str(value) for value in values]
    stable = all(text.isprintable() and " at 0x" not in text for text in texts)
    return (
        texts if stable and len(set(texts)) == len(texts) else [f"#{i}" for i in range(len(texts))]
    )


def _require_parameters(marked: Any, names: Sequence[str], keywords: Sequence[str]) -> None:
    try:
        # Only the mark is looked through: the user's own wrapper may be an adapter.
        signature = inspect.signature(getattr(marked, "__wrapped__", marked), follow_wrapped=False)
        signature.bind(*names, **dict.fromkeys(keywords))
    except TypeError as error:
        wanted = ", ".join([*names, *(f"{key}=" for key in keywords)])
        raise WrongForm(f"its declaration calls for f({wanted}): {error}") from None
    except ValueError:
        pass  # a compiled function may not tell


class Server:
    config: Config
    cache: Any
    arrays: Arrays
    memory: Memory

    def __init__(
        self, subject: Callable[..., Any], declared: Declaration, card: VirtualCard | None = None
    ) -> None:
        self.subject = subject
        self.declared = declared
        self.card = card
        if declared.arrays == "torch":
            self.arrays = TorchArrays(declared.device, is_virtual=card is not None)
            if card:
                card.stand_in_for(declared.device)
        else:
            self.arrays = NumpyArrays()
        self.choices = {
            f"{key}={label}": (key, value)
            for key, values in declared.tuning.items()
            for label, value in zip(_labels(values), values, strict=True)
        }
        self.usual_tuning = {key: values[0] for key, values in declared.tuning.items()}
        if declared.layout:
            _require_parameters(subject, PARAMETERS[declared.layout], declared.keyword_names())
        elif declared.choices:
            selects = declared.choices.selects
            _require_parameters(
                subject,
                _choose.SELECTION_PARAMETERS if selects else _choose.PROMPT_PARAMETERS,
                (*_choose.keywords_of_policy(declared.policy), *declared.tuning),
            )

    def greeting(self) -> Reply:
        card = self.card
        return {
            **reply("ok"),
            **self.declared.greeting(),
            "protocol": _protocol.VERSION,
            "device": self.arrays.device_name,
            "on_accelerator": True,  # one worker: each may take seconds and gigabytes to start
            "tuning": lines([*self.choices, *(card.offer_tuning() if card else ())]),
            **({"device": card.name, "virtual_gpu": card.key} if card else {}),
        }

    def answer(self, request: Request) -> Reply:
        """Starting again is slow, so after a failure the worker stays if its device still works."""
        outcome = self.card.watch(self.perform, request) if self.card else self.perform(request)
        return {**outcome, "sound": self.arrays.is_sound()}

    def perform(self, request: Request) -> Reply:
        self.memory = Memory(self.arrays)
        verbs = {
            b"create": self.create,
            b"attend": self.attend,
            b"feed": self.feed,
            b"compress": self.compress,
            b"select": self.select,
            b"reset": self.reset,
            b"destroy": self.destroy,
        }
        try:
            fields = verbs[request["verb"]](request)
            if where := self.memory.stray_write():
                return reply("stray write", where)
            return reply("ok") | fields
        except Unsupported as refusal:
            too_late = "" if request["verb"] == b"create" else f"; {DECLINE_EARLIER}"
            return reply("unsupported", f"{refusal}{too_late}")
        except NoRoom as shortage:
            return reply("no room", str(shortage))
        except WrongForm as error:
            return reply("failed", str(error))
        except Exception as error:
            status, message = failure_of(error, self.card)
            # An import within a call tells of what is installed, and nothing of the kernel.
            return reply("not run" if isinstance(error, ImportError) else status, message)
        finally:
            # They refer to the memory in a cycle, which would keep its arrays alive.
            self.memory.watches.clear()

    def create(self, request: Request) -> dict[str, bytes]:
        self.cache = None
        options = request["tuning"].decode().splitlines()
        if self.card:
            options = self.card.begin_case(request, options)
        if unknown := [option for option in options if option not in self.choices]:
            raise Unsupported(f"the subject does not take {unknown[0]}")
        tuning = self.usual_tuning | dict(self.choices[option] for option in options)
        self.config = read_config(request, tuning, self.declared.policy)
        if self.declared.accepts and not self.declared.accepts(self.config):
            raise Unsupported("the subject's `accepts` declined it")
        if self.declared.layout is None and self.declared.choices is None:
            try:
                self.cache = self.subject(self.config)
            except Exception as error:
                # Only the large tier's caches of several GiB come without a fill.
                if request["fill"] == NO_FILL and is_shortage(error):
                    raise Unsupported(f"no memory for it: {error}") from None
                raise
        return {}

    def attend(self, request: Request) -> dict[str, bytes]:
        return Call(request, self.config, self.declared, self.memory).run(self.subject)

    def compress(self, request: Request) -> dict[str, bytes]:
        return _choose.compress(self.subject, request, self.config, self.memory)

    def select(self, request: Request) -> dict[str, bytes]:
        return _choose.select(self.subject, request, self.config, self.memory)

    def feed(self, request: Request) -> dict[str, bytes]:
        config = self.config
        tokens = np.frombuffer(request["tokens"], np.int32).tolist()
        rows = sum(tokens)
        shape = (rows, config.query_heads, config.head_dim)
        fields = {}
        if rows > 0:
            by_head = (rows, -1, config.head_dim)
            q, k, v = (self.memory.dense(x, request[x], config.type, by_head) for x in "qkv")
            out = self.cache.feed(tokens, q, k, v)
            fields["out"] = output_bytes("feed's result", out, config.type, shape)
            if config.kv == "int4":
                fields |= self.int4_codes(rows)
            elif config.kv in self.declared.kv:
                fields |= self.byte_codes(rows)
        return fields | self.held(int(request["held_stride"]))

    def held(self, stride: int) -> dict[str, bytes]:
        counts, tables = zip(
            *(
                position_table(
                    "held's result", self.cache.held(sequence), self.config.kv_heads, stride
                )
                for sequence in range(self.config.batch)
            ),
            strict=True,
        )
        return {"held_count": np.stack(counts).tobytes(), "held": np.stack(tables).tobytes()}

    def int4_codes(self, rows: int) -> dict[str, bytes]:
        config = self.config
        stored = self.cache.codes()
        fields = {}
        for name in INT4_TENSORS:
            is_code = name.endswith("code")
            width = config.head_dim if is_code else -(-config.head_dim // INT4_GROUP)
            shape = (rows, config.kv_heads, width)
            kind = "u8" if is_code else "f16"
            fields[name] = array_bytes(f"codes()[{name!r}]", stored.get(name), kind, shape)
        return fields

    def byte_codes(self, rows: int) -> dict[str, bytes]:
        config = self.config
        stored = self.cache.codes()
        heads = (rows, config.kv_heads)
        fields = {}
        for name in ("k_code", "v_code"):
            shape = (*heads, config.head_dim)
            fields[name] = code_bytes(f"codes()[{name!r}]", stored.get(name), config.kv, shape)
        for name in ("k_row_scale", "v_row_scale"):
            fields[name] = array_bytes(f"codes()[{name!r}]", stored.get(name), "f32", heads)
        return fields

    def reset(self, request: Request) -> dict[str, bytes]:
        self.cache.reset(int(request["sequence"]))
        return {}

    def destroy(self, _: Request) -> dict[str, bytes]:
        self.cache = None
        return {}


def refuse(channel: socket.socket, status: str, message: str) -> None:
    _protocol.converse(channel, reply(status, message), lambda _: reply(status, message))


def serve(
    channel: socket.socket,
    subject: Callable[..., Any],
    declared: Declaration,
    card: VirtualCard | None,
    sources: str = "",
) -> None:
    """`sources` is a digest of the code, so that a run resumes only if that has not changed."""
    try:
        server = Server(subject, declared, card)
    except NoDevice as absence:
        refuse(channel, "no device", str(absence))
    except WrongForm as error:
        refuse(channel, "failed", str(error))
    except (ImportError, RuntimeError) as error:
        refuse(channel, "failed", describe(error))
    else:
        _protocol.converse(channel, {**server.greeting(), "sources": sources}, server.answer)
