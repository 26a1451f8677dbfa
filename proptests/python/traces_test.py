"""Traces of calls of attention, and the files of earlier releases."""

import math
from pathlib import Path

import numpy as np
import pytest

import scissorhands

FORMATS = Path(__file__).parents[2] / "data" / "formats"
TRACE = "trace.safetensors"
FEATURES = {
    "query_lengths": np.array([3, 1, 0, 4]),
    "sliding_window": 5,
    "softcap": 2.0,
    "sink_logits": np.float32([0.5, -1, 2, 0]),
    "alibi_slopes": np.float32([0.5, 0.25, 0.125, 0.0625]),
}


@pytest.fixture
def record(exact):
    """Returns the arguments of `write_trace` for a correct call with these features."""

    def call(lengths=(9, 6, 0, 4), value_dim=8, kv=None, scales=None, latent=False, **features):
        random = np.random.default_rng(0)
        queries = sum(features.get("query_lengths", [1] * len(lengths)))
        q = random.normal(size=(queries, 4, 8)).astype(np.float16)
        k, v = (random.normal(size=(sum(lengths), 2, dim)) for dim in (8, value_dim))
        if kv:  # every format has the integers up to 8
            k, v = (np.rint(2 * x).astype(np.int8 if kv == "int8" else np.float32) for x in (k, v))
            pair = np.float32(random.uniform(0.2, 1, (2, *scales)))
            features |= {"k_scale": pair[0], "v_scale": pair[0 if latent else 1]}
        else:
            k, v = k.astype(np.float16), v.astype(np.float16)
        v = k[..., :value_dim] if latent else v
        # The kernel sees each token as a page.
        paged = {name: x[:, None] if np.ndim(x) == 2 else x for name, x in features.items()}
        table = np.split(np.arange(len(k)), np.cumsum(lengths)[:-1])
        out, lse = exact(q, k[:, None], v[:, None], table, lengths, 8**-0.5, **paged)
        tensors = {"q": q, "k": k, "v": v, "out": out.astype(np.float16), "lse": lse}
        return tensors | features | {"lengths": lengths, "kv": kv, "latent": latent}

    return call


def judged(arguments):
    scissorhands.write_trace(TRACE, **arguments)
    return scissorhands.judge(TRACE)


def test_a_call_with_features_passes_and_says_how_far_it_reaches(record):
    result = judged(record(value_dim=5, **FEATURES))
    assert result and result.data["steps"] == 8
    sizes = {"rows": 4, "kv_heads": 2, "group": 2, "head_dim": 8, "tokens": 9, "pages": 0}
    assert result.largest == sizes
    missing = [text.partition(":")[0] for text in result.not_exercised]
    assert missing == ["kv", "strided", "far_pages", "out"]


@pytest.mark.parametrize("name", ["sliding_window", "softcap", "sink_logits", "alibi_slopes"])
def test_a_trace_that_leaves_out_a_feature_fails(record, name):
    assert judged(record(**FEATURES) | {name: None}).verdict == "fail"


@pytest.mark.parametrize(("tensor", "kind"), [("out", "output"), ("lse", "lse")])
def test_one_wrong_number_fails_and_is_placed(record, tensor, kind):
    call = record(**FEATURES)
    call[tensor][6, 3] += 0.05
    failure = judged(call).failure
    assert [failure[key] for key in ("kind", "sequence", "query", "head")] == [kind, 3, 2, 3]


@pytest.mark.parametrize("rows", [None, (1, 3)])
@pytest.mark.parametrize("scales", [(), (2,), (19, 2)])
@pytest.mark.parametrize("kv", ["fp8_e4m3", "fp8_e5m2", "int8"])
def test_an_8_bit_cache_is_judged_with_its_scales(record, kv, scales, rows):
    call = record(kv=kv, scales=scales, **FEATURES) | {"rows": rows}
    assert judged(call)
    assert judged(call | {"v_scale": call["k_scale"]}).failure["kind"] == "output"


def test_latent_values_must_be_part_of_the_keys(record):
    assert judged(record(value_dim=4, latent=True, kv="int8", scales=(2,)))
    with pytest.raises(ValueError, match="'v' is not the first elements of 'k'"):
        judged(record(value_dim=4) | {"latent": True})


def test_the_conventions_are_recorded(record):
    call = record(**FEATURES, alibi_origin="query_index", alibi_before_cap=True)
    call |= {"lse": call["lse"] / math.log(2), "lse_base": "2"}
    assert judged(call)
    for name in ("alibi_origin", "alibi_before_cap", "lse_base"):
        assert judged(call | {name: None}).verdict == "fail", name


def test_an_empty_rows_output_must_be_zero_unless_it_is_ignored(record):
    call = record()
    assert judged(call)
    call["out"][2] = np.nan
    assert judged(call).failure["sequence"] == 2
    assert judged(call | {"empty_rows": "ignored"})


def test_without_lengths_the_tensors_are_one_row(record):
    call = record(lengths=[9], query_lengths=[4], sliding_window=3)
    assert judged(call | {"lengths": None, "query_lengths": None})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"lengths": [9, 6, 0, 5]}, "'lengths' must add up to the 19"),
        ({"lengths": [9.0, 6, 0, 4]}, "lengths: must hold integers"),
        ({"lengths": [11, 6, -2, 4]}, "'lengths' has the count -2"),
        ({"query_lengths": [2, 1, 0, 5]}, "a row has 5 queries for 4 tokens"),
        ({"query_lengths": [4, 4]}, "must both have a number for each row"),
        ({"rows": [2, 1, 1]}, "a call has no tokens"),
        ({"sliding_window": -1}, "sliding_window: takes a positive integer"),
        ({"sliding_window": True}, "sliding_window: takes a positive integer"),
        ({"softcap": -1}, "softcap: must not be negative"),
        ({"sink_logits": [0.0]}, "sink_logits"),
        ({"alibi_origin": "key"}, "alibi_origin: 'key' is not supported"),
        ({"lse": np.zeros((4, 8))}, "'lse'"),
        ({"lse": None, "lse_base": "e"}, "'lse'"),
        ({"lse_base": "10"}, "lse_base: '10' is not one of"),
        ({"k_scale": 1.0, "v_scale": 1.0}, "k_scale, v_scale: need 8-bit codes"),
        ({"kv": "fp8_e4m3", "k_scale": 1.0, "v_scale": 1.0}, "which is not a code of fp8_e4m3"),
        ({"budget": 16}, "budget: has no place in a trace of calls"),
        ({"v": [[1.0]]}, "v: must be float32, float16 or bfloat16"),
    ],
)
def test_bad_arguments_are_refused_by_name(record, change, words):
    with pytest.raises(ValueError) as refusal:
        scissorhands.write_trace(TRACE, **record(**FEATURES) | change)
    assert words in str(refusal.value) and not list(Path().iterdir())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"v_scale": None}, "v_scale: int8 needs k_scale and v_scale of one shape"),
        ({"k_scale": np.ones(3)}, "k_scale: int8 needs k_scale and v_scale of one shape"),
        ({"kv": "fp8_e5m2"}, "kv: is fp8_e5m2, but k holds codes of int8"),
        ({"kv": "fp8"}, "kv: is fp8, but k holds codes of int8"),
    ],
)
def test_bad_arguments_of_an_8_bit_cache_are_refused(record, change, words):
    with pytest.raises(ValueError, match=words):
        scissorhands.write_trace(TRACE, **record(kv="int8", scales=()) | change)


def test_the_kept_trace_of_version_2_passes():
    result = scissorhands.judge(FORMATS / "trace-v2.safetensors")
    assert result and result.largest["rows"] == 3
    missing = [text.partition(":")[0] for text in result.not_exercised]
    assert missing == ["strided", "far_pages", "out"]


def test_the_kept_case_of_version_3_needs_its_features_and_shows_its_fault(exact, dense):
    case = FORMATS / "case-v3.safetensors"
    features = dict.fromkeys(["query_lengths", "sliding_window", "softcap", "sink_logits"], True)
    declare = scissorhands.attention(
        layout="paged",
        lse="e",
        alibi=True,
        kv="fp8_e4m3",
        kv_scales="head",
        strided=True,
        **features,
    )
    assert scissorhands.replay(declare(exact), case)
    without_window = declare(lambda *x, sliding_window, **rest: exact(*x, **rest))
    assert scissorhands.replay(without_window, case).failure["kind"] == "output"
    assert scissorhands.replay(scissorhands.attention()(dense), case).verdict == "unsupported"
