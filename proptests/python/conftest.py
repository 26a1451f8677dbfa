import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    folder = tmp_path / "a földer"
    folder.mkdir()
    monkeypatch.chdir(folder)


@pytest.fixture
def example():
    """Copies an example here, with each key of `changes` replaced, and returns its path."""

    def copy(name, changes=None):
        text = (EXAMPLES / name).read_text()
        for old, new in (changes or {}).items():
            assert text.count(old) == 1
            text = text.replace(old, new)
        Path(name).write_text(text)
        return name

    return copy


@pytest.fixture
def command():
    """Runs the command with these arguments, and returns the finished process."""

    def run(*arguments):
        line = [sys.executable, "-m", "scissorhands", *arguments]
        return subprocess.run(line, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def dense(example):
    """A correct kernel, as a plain function."""
    return runpy.run_path(example("numpy_attention.py"))["decode"].__wrapped__


def rows_of(page_size, *lists):
    """The pages and the length of each row. The number of lists tells the layout."""
    if len(lists) == 1:
        return zip(np.arange(len(lists[0]))[:, None], lists[0], strict=True)
    if len(lists) == 2:
        return zip(*lists, strict=True)
    indptr, indices, last_page_len = lists
    lengths = np.maximum(np.diff(indptr) - 1, 0) * page_size + last_page_len
    return zip(np.split(indices, indptr[1:-1]), lengths, strict=True)


def dequantised(pool, scales, slots):
    codes = pool[slots].astype(np.float64)
    if scales is None:
        return codes
    return codes * (scales[slots] if scales.ndim == 3 else scales)[..., None]


def attend_exactly(q, k, v, *rest, alibi_origin="query", alibi_before_cap=False, **features):
    *lists, scale = rest
    (_, heads, dim), (_, page_size, kv_heads, _) = q.shape, k.shape
    counts, cap, sinks, slopes = (
        features.get(name) for name in ("query_lengths", "softcap", "sink_logits", "alibi_slopes")
    )
    sinks = np.full(heads, -np.inf) if sinks is None else sinks
    out, lse = np.zeros((len(q), heads, v.shape[-1])), np.zeros((len(q), heads))
    end = 0
    for row, (pages, n) in enumerate(rows_of(page_size, *lists)):
        m = 1 if counts is None else counts[row]
        own, end = slice(end, end + m), end + m
        if n == 0:
            continue
        window = features.get("sliding_window") or n
        j, p = np.arange(max(0, n - m + 1 - window), n), np.arange(n - m, n)[:, None, None]
        slots = pages[j // page_size], j % page_size
        keys = dequantised(k, features.get("k_scale"), slots).transpose(1, 2, 0)
        values = dequantised(v, features.get("v_scale"), slots).swapaxes(0, 1)
        s = (q[own].reshape(m, kv_heads, -1, dim) @ keys).reshape(m, heads, -1) * scale
        origins = {"query": p, "first_key": 0, "first_query": n - m, "query_index": p - (n - m)}
        bias = 0 if slopes is None else slopes[:, None] * (j - origins[alibi_origin])
        before, after = (bias, 0) if alibi_before_cap else (0, bias)
        s = (s + before if cap is None else cap * np.tanh((s + before) / cap)) + after
        s = np.where((j <= p) & (j > p - window), s, -np.inf)
        peak = np.maximum(s.max(-1), sinks)
        weights = np.exp(s - peak[..., None])
        total = weights.sum(-1) + np.exp(sinks - peak)
        sums = weights.reshape(m, kv_heads, -1, len(j)) @ values
        out[own], lse[own] = sums.reshape(m, heads, -1) / total[..., None], peak + np.log(total)
    if features.get("out") is not None:
        features["out"][:] = out
        out = features["out"]
    return out, lse


@pytest.fixture
def exact():
    """A float64 kernel for every layout and feature. It returns the output and the LSE."""
    return attend_exactly


@pytest.fixture
def answer(command):
    """Runs a command that must succeed, and returns its JSON."""

    def run(*arguments):
        finished = command(*map(str, arguments), "--json", "--threads=1")
        assert finished.returncode == 0, finished.stderr
        return json.loads(finished.stdout)

    return run
