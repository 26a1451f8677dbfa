"""The features that a kernel may declare: how each arrives, and that each is judged."""

import json
import math
import resource
from pathlib import Path

import numpy as np
import pytest

import scissorhands

LAYOUTS = ("dense", "paged", "indexed")
FORMATS = ("fp8_e4m3", "fp8_e5m2", "int8")
SMALL = {
    "head_dims": (8, 12),
    "groups": (1, 3),
    "max_batch": 4,
    "max_kv_heads": 3,
    "max_length": 70,
}
EVERYTHING = {
    "query_lengths": True,
    "sliding_window": True,
    "softcap": True,
    "sink_logits": True,
    "alibi": True,
    "lse": "e",
    "empty_rows": "zero",
    "kv": FORMATS,
    "kv_scales": ("tensor", "head", "token"),
    "value_dims": (4, 8, 20),
    "strided": True,
    "far_pages": True,
    "out": True,
}
KEYWORDS = [name for name in EVERYTHING if name != "kv_scales"]


def small(**declared):
    return scissorhands.attention(**SMALL | declared)


def keywords_not_exercised(result):
    return [text.partition(":")[0] for text in result.not_exercised]


@pytest.fixture
def observe(exact):
    """Checks a correct kernel, and returns what `look` made of each call's config and arguments."""

    def run(look, cases=40, **declared):
        configs, seen = [], []

        @small(accepts=lambda config: configs.append(config) is None, **declared)
        def kernel(*arguments, **features):
            seen.append(look(configs[-1], *arguments, **features))
            return exact(*arguments, **features)[0]

        scissorhands.assert_passes(kernel, cases=cases, shrink=False)
        return seen

    return run


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_correct_kernel_passes_with_every_feature(exact, layout):
    kernel = small(layout=layout, types=("f32", "f16", "bf16"), **EVERYTHING)(exact)
    result = scissorhands.assert_passes(kernel, cases=80)
    assert (result.data["cases"], result.data["unsupported"]) == (80, 0)
    assert keywords_not_exercised(result) == ["far_pages"] * (layout == "dense")


def test_a_kernel_that_fills_out_may_not_return_something_else(exact):
    @small(out=True)
    def kernel(*arguments, out):
        out[...] = exact(*arguments)[0]
        return np.full_like(out, np.nan)

    result = scissorhands.check(kernel, cases=1, shrink=False)
    assert "return no other" in result.failure["message"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_kernel_that_declares_nothing_sees_no_feature(observe, layout):
    def look(config, q, k, v, *rest, **features):
        lengths = rest[-2]  # of the last pages, in the indexed layout
        assert lengths.min() > 0 and len(q) == len(lengths)
        assert q.dtype == k.dtype == v.dtype and k.shape == v.shape and k.size < 2**31
        assert all(x.flags.c_contiguous for x in (q, k, v)) and not np.shares_memory(k, v)
        return tuple(features), config.sliding_window, config.softcap, config.kv == config.type

    assert set(observe(look, layout=layout)) == {((), None, None, True)}


@pytest.mark.parametrize(
    ("declared", "allowed"), [(True, range(1, 71)), (5, range(1, 6)), ((1, 4), (1, 4))]
)
def test_query_lengths_come_in_every_call(observe, declared, allowed):
    def look(_, q, k, v, lengths, scale, *, query_lengths):
        assert (query_lengths.dtype, query_lengths.shape) == (np.int32, lengths.shape)
        assert len(q) == query_lengths.sum() and (query_lengths <= lengths).all()
        return query_lengths

    seen = set(np.concatenate(observe(look, query_lengths=declared)))
    assert {allowed[0], allowed[-1]} <= seen <= set(allowed)


@pytest.mark.parametrize(("name", "kind"), [("sliding_window", int), ("softcap", float)])
def test_a_window_or_cap_is_a_plain_number_or_none(observe, name, kind):
    def look(config, *_, **features):
        assert features == {name: getattr(config, name)}
        return features[name]

    chosen = set(observe(look, **{name: True}))
    assert len(chosen) > 3 and set(map(type, chosen)) == {kind, type(None)}
    assert set(observe(look, cases=15, **{name: 7})) == {7}
    assert set(observe(look, cases=15, **{name: (None, 2, 30)})) == {None, 2, 30}


@pytest.mark.parametrize(
    ("name", "keyword"), [("sink_logits", "sink_logits"), ("alibi", "alibi_slopes")]
)
def test_sinks_and_slopes_have_a_float32_for_each_query_head(observe, name, keyword):
    def look(_, q, *rest, **features):
        if (values := features[keyword]) is None:
            return None
        assert (values.dtype, values.shape) == (np.float32, q.shape[1:2])
        return frozenset(values.tolist())

    chosen = observe(look, **{name: True})
    assert None in chosen and max(map(len, filter(None, chosen))) == 9
    assert set(observe(look, cases=15, **{name: 0.25})) == {frozenset([0.25])}


def test_pages_before_the_window_are_poisoned(observe):
    def look(_, q, k, v, table, lengths, scale, *, sliding_window):
        freed = table[0, : max(0, lengths[0] - sliding_window) // 4]
        return [not (np.abs(v[page]) < 100).any() for page in freed]

    poisoned = sum(observe(look, layout="paged", page_sizes=4, sliding_window=5), [])
    assert len(poisoned) > 20 and all(poisoned)


def test_an_empty_row_has_one_query_unless_the_kernel_takes_query_lengths(observe):
    def look(_, q, k, v, lengths, scale, query_lengths=None):
        counts = np.ones_like(lengths) if query_lengths is None else query_lengths
        assert len(q) == counts.sum()
        return counts[lengths == 0]

    assert set(np.concatenate(observe(look, empty_rows="zero"))) == {1}
    assert set(np.concatenate(observe(look, empty_rows="zero", query_lengths=True))) == {0}


@pytest.mark.parametrize(("empty_rows", "verdict"), [("zero", "fail"), ("ignored", "pass")])
def test_an_empty_rows_output_is_judged_as_declared_and_its_lse_never(exact, empty_rows, verdict):
    @small(empty_rows=empty_rows, lse="e")
    def kernel(q, k, v, lengths, scale):
        out, lse = exact(q, k, v, lengths, scale)
        out[lengths == 0] = lse[lengths == 0] = np.nan
        return out, lse

    result = scissorhands.check(kernel, cases=30, shrink=False)
    assert result.verdict == verdict and (result or result.failure["kind"] == "output")


def is_code(values, kind):
    """Whether each has no more digits and no greater size than the format allows."""
    digits, largest = {"fp8_e4m3": (4, 448), "fp8_e5m2": (3, 57344), "int8": (8, 128)}[kind]
    fractions = np.frexp(values.astype(np.float64))[0] * 2**digits
    return (fractions == np.rint(fractions)).all() and np.abs(values.astype(float)).max() <= largest


@pytest.mark.parametrize("layout", ["dense", "paged"])
@pytest.mark.parametrize("covers", [None, "tensor", "head", "token"])
def test_an_8_bit_cache_has_codes_and_scales_of_the_declared_shape(observe, layout, covers):
    def look(config, q, k, v, *rest, k_scale, v_scale):
        if config.kv == config.type:
            assert k_scale is v_scale is None and k.dtype == v.dtype == q.dtype
            return None
        shape = {"head": k.shape[2:3], "token": k.shape[:-1]}.get(covers, ())
        assert {(x.dtype.name, x.shape) for x in (k_scale, v_scale)} == {("float32", shape)}
        first_page = rest[0][0, 0] if layout == "paged" else 0
        assert is_code(k[first_page, 0], config.kv) and is_code(v[first_page, 0], config.kv)
        return config.kv, k.dtype.name, v.dtype.name

    scales = {"kv_scales": covers} if covers else {}
    assert set(observe(look, cases=25, layout=layout, kv=FORMATS, **scales)) == {
        None,
        ("fp8_e4m3", "float32", "float32"),
        ("fp8_e5m2", "float32", "float32"),
        ("int8", "int8", "int8"),
    }


def test_values_may_be_narrower_or_wider_than_keys(observe):
    def look(config, q, k, v, *_):
        assert v.shape == (*k.shape[:-1], config.value_dim) and not np.shares_memory(k, v)
        return k.shape[-1], v.shape[-1]

    assert set(observe(look, value_dims=(4, 20))) == {(8, 4), (8, 20), (12, 4), (12, 20)}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_latent_values_are_a_view_of_the_keys(observe, layout):
    def look(_, q, k, v, *rest, **scales):
        assert (v.ctypes.data, v.strides, v.shape[:-1]) == (k.ctypes.data, k.strides, k.shape[:-1])
        return k.shape[-1], v.shape[-1]

    seen = observe(look, layout=layout, value_dims=(4, 10), latent=True, strided=True, kv=FORMATS)
    assert set(seen) == {(8, 4), (12, 4), (12, 10)}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_view_has_strides_of_its_own_and_a_dense_last_axis(observe, layout):
    def look(_, q, k, v, *rest):
        assert all(x.strides[-1] == x.itemsize for x in (q, k, v))
        return *(x.flags.c_contiguous for x in (q, k, v)), k.strides == v.strides

    seen = observe(look, layout=layout, strided=True)
    assert (True,) * 4 in seen and (False,) * 4 in seen


def test_far_pages_lie_past_32_bits_and_take_no_memory(observe):
    def look(_, q, k, v, table, lengths, scale):
        in_use = table[:, : -(-lengths.max() // k.shape[1])][lengths == lengths.max()]
        return int(math.log2(1 + int(in_use.max()) * k[0].size))

    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert {31, 32} <= set(observe(look, layout="paged", far_pages=True))
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 1 << 20  # in KiB


def test_out_is_poisoned_and_has_the_results_shape_and_type(observe):
    def look(_, q, k, v, lengths, scale, *, out):
        assert out.shape == (*q.shape[:2], 5) and out.dtype == q.dtype
        return bool(np.isnan(out).all())

    assert set(observe(look, cases=20, out=True, value_dims=5, types=("f16", "bf16"))) == {True}


@pytest.mark.parametrize(("side", "words"), [(-1, "before the start"), (1, "past the end")])
def test_a_write_beside_out_fails(exact, side, words):
    @small(out=True)
    def kernel(*arguments, out):
        edge = out.reshape(-1)[:1] if side < 0 else out.reshape(-1)[-1:]
        np.lib.stride_tricks.as_strided(edge, (2,), (side * out.itemsize,))[1] = 0
        return exact(*arguments, out=out)[0]

    failure = scissorhands.check(kernel, shrink=False).failure
    assert failure["kind"] == "memory" and f"{words} of 'out'" in failure["message"]


def test_a_result_that_is_not_written_to_out_fails(exact):
    kernel = small(out=True)(lambda *arguments, out: exact(*arguments)[0])
    failure = scissorhands.check(kernel, shrink=False).failure
    assert "must fill that array" in failure["message"]
    failure = scissorhands.check(small(out=True)(lambda *_, out: out), shrink=False).failure
    assert failure["kind"] == "output" and "nan" in failure["message"]


@pytest.mark.parametrize("name", ["query_lengths", "sink_logits", "alibi_slopes", "v_scale"])
def test_a_write_to_a_features_array_fails(exact, name):
    @small(**EVERYTHING)
    def kernel(*arguments, **features):
        answer = exact(*arguments, **features)
        if features[name] is not None:
            features[name][...] = 77
        return answer

    failure = scissorhands.check(kernel, shrink=False).failure
    assert failure["kind"] == "memory" and f"the input '{name}'" in failure["message"]


def test_limits_and_the_usual_scale_are_kept_and_reached(observe):
    def look(_, q, k, v, lengths, scale):
        assert scale == pytest.approx(q.shape[2] ** -0.5)
        return lengths.max(), k.shape[2], len(lengths)

    assert np.max(observe(look, scales="usual"), 0).tolist() == [70, 3, 4]


@pytest.mark.parametrize(("base", "verdict"), [("2", "pass"), ("e", "fail")])
def test_the_lse_is_judged_in_the_declared_base(exact, base, verdict):
    @small(lse=base)
    def kernel(*arguments):
        out, lse = exact(*arguments)
        return out, lse / math.log(2)

    result = scissorhands.check(kernel, cases=20, shrink=False)
    assert result.verdict == verdict and (result or result.failure["kind"] == "lse")


@pytest.mark.parametrize(
    ("reshape", "words"),
    [
        (lambda out, lse: out, "must return the pair (out, lse)"),
        (lambda out, lse: (out, lse[..., None]), "lse must be an array of shape"),
        (lambda out, lse: (out, lse.astype(np.float16)), "lse is float16"),
    ],
)
def test_an_lse_of_the_wrong_form_is_named_as_such(exact, reshape, words):
    kernel = small(lse="e")(lambda *arguments: reshape(*exact(*arguments)))
    assert words in scissorhands.check(kernel, shrink=False).failure["message"]


@pytest.mark.parametrize(
    "form",
    [{"alibi_origin": origin} for origin in ("first_key", "first_query", "query_index")]
    + [{"alibi_before_cap": True}],
)
def test_another_form_of_alibi_passes_only_if_it_is_declared(exact, form):
    def verdict(**declared):
        declare = small(alibi=True, softcap=True, lse="e", query_lengths=True, **declared)
        kernel = declare(lambda *arguments, **features: exact(*arguments, **features, **form))
        return scissorhands.check(kernel, cases=25, shrink=False).verdict

    assert (verdict(**form), verdict()) == ("pass", "fail")


def with_keyword(name, change):
    def spoil(arguments, features):
        if features[name] is not None:
            features[name] = change(features[name])

    return spoil


def queries_in_reverse(arguments, features):
    arguments[0] = arguments[0][::-1]


def strides_of_keys_for_values(arguments, features):
    k, v = arguments[1:3]
    arguments[2] = np.lib.stride_tricks.as_strided(v, strides=k.strides)


def offsets_of_32_bits(arguments, features):
    page = arguments[1][0].size
    arguments[3] = arguments[3].astype(np.int64) * page % 2**32 // page


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("declared", "spoil", "shown"),
    [
        ({"query_lengths": True, "max_batch": 1}, queries_in_reverse, "with 2 queries"),
        ({"sliding_window": True}, with_keyword("sliding_window", lambda w: w + 1), "window="),
        ({"softcap": True}, with_keyword("softcap", lambda cap: None), "softcap="),
        ({"sink_logits": True}, with_keyword("sink_logits", np.flip), "sink_logits="),
        ({"alibi": True}, with_keyword("alibi_slopes", np.negative), "alibi_slopes="),
        ({"kv": "fp8_e5m2"}, with_keyword("k_scale", np.ones_like), "codes=fp8_e5m2"),
        ({"kv": "int8", "kv_scales": "head"}, with_keyword("v_scale", np.flip), "kv_scales=head"),
        (
            {"kv": "fp8_e4m3", "kv_scales": "token"},
            with_keyword("v_scale", lambda scales: scales[:, :1].repeat(16, 1)),
            "kv_scales=token",
        ),
        ({"strided": True}, strides_of_keys_for_values, "strides="),
        ({"far_pages": True}, offsets_of_32_bits, "far_exponent=32"),
    ],
)
def test_a_fault_in_a_feature_fails_with_a_case_that_replays(exact, declared, spoil, shown):
    declare = small(layout="paged", page_sizes=16, **declared)

    @declare
    def faulty(*arguments, **features):
        arguments = list(arguments)
        spoil(arguments, features)
        return exact(*arguments, **features)[0]

    result = scissorhands.check(faulty, cases=60)
    assert result.failure["kind"] == "output" and result.failure["tokens"] <= 8
    assert shown in result.report
    assert scissorhands.replay(faulty, result.case).failure["message"] == result.failure["message"]
    assert scissorhands.replay(declare(lambda *x, **y: exact(*x, **y)[0]), result.case)


@pytest.mark.parametrize(
    ("declared", "words"),
    [
        ({"query_lengths": 0}, "query_lengths: takes a positive integer"),
        ({"query_lengths": (1, None)}, "query_lengths: takes positive integers"),
        ({"query_lengths": (8, 16), "max_length": 4}, "query_lengths: each is above max_length"),
        ({"sliding_window": -1}, "sliding_window: takes True, a positive integer"),
        ({"sliding_window": (4, 2.5)}, "sliding_window: takes True, a positive integer"),
        ({"sliding_window": ()}, "sliding_window: is empty"),
        ({"softcap": 0}, "softcap: takes True, a positive number"),
        ({"softcap": "50"}, "softcap: takes True, a positive number"),
        ({"sink_logits": math.nan}, "sink_logits: takes True, a finite number"),
        ({"alibi": (True, None)}, "alibi: takes True, a finite number"),
        ({"alibi_origin": "key"}, "alibi_origin: 'key' is not one of query, first_key"),
        ({"lse": True}, "lse: True is not one of 'e', '2'"),
        ({"lse": 2}, "lse: 2 is not one of 'e', '2'"),
        ({"empty_rows": True}, "empty_rows: True is not one of zero, ignored"),
        ({"kv": "fp8"}, "kv: 'fp8' is not one of fp8_e4m3, fp8_e5m2, int8"),
        ({"kv": "int8", "kv_scales": "page"}, "kv_scales: 'page' is not one of tensor"),
        ({"kv_scales": "head"}, "kv_scales: needs an 8-bit cache"),
        ({"value_dims": 0}, "value_dims: takes positive integers"),
        ({"latent": True}, "latent: needs value_dims"),
        ({"latent": True, "value_dims": 16, "head_dims": 8}, "latent: a value is part of its key"),
        ({"strided": "yes"}, "strided: takes True or False"),
        ({"max_length": 0}, "max_length: takes a positive integer"),
        ({"max_kv_heads": 2.5}, "max_kv_heads: takes a positive integer"),
        ({"scales": "unusual"}, "scales: 'unusual' is not one of any, usual"),
        ({"out": True, "tuning": {"out": (1, 2)}}, "tuning: out is already the keyword"),
    ],
)
def test_a_bad_declaration_is_refused_by_name(declared, words):
    with pytest.raises(ValueError) as refusal:
        scissorhands.attention(**declared)(print)
    assert str(refusal.value).startswith(words)


def test_a_kernel_that_lacks_a_declared_keyword_is_told_its_parameters(dense):
    with pytest.raises(ValueError, match=r"lengths, scale, alibi_slopes=, k_scale=, v_scale=\)"):
        scissorhands.check(scissorhands.attention(alibi=True, kv="int8")(dense))


def test_a_pass_says_how_far_it_reaches(exact):
    declare = small(layout="paged", page_sizes=16, softcap=True, sliding_window=4096)
    result = scissorhands.assert_passes(declare(lambda *x, **y: exact(*x, **y)[0]), cases=40)
    sizes = {"rows": 4, "kv_heads": 3, "group": 3, "head_dim": 12, "tokens": 70}
    assert result.largest == sizes | {"pages": result.data["largest"]["pages"]}
    assert result.largest["pages"] > 256
    # No row is as long as the window, so the window was declared and yet hid nothing.
    assert keywords_not_exercised(result) == [name for name in KEYWORDS if name != "softcap"]
    assert "4 rows, 3 KV heads, group 3" in result.report and "not exercised" in result.report


def test_like_adds_a_models_heads_and_features(exact):
    config = {"num_attention_heads": 38, "num_key_value_heads": 2, "head_dim": 6}
    config |= {"sliding_window": 23, "attn_logit_softcapping": 17.0}
    Path("config.json").write_text(json.dumps(config))
    seen = set()

    def kernel(q, k, *rest, **features):
        seen.add((*q.shape[1:], k.shape[2], *features.values()))
        return exact(q, k, *rest, **features)[0]

    declare = scissorhands.attention(sliding_window=True, softcap=True, max_length=70, max_batch=2)
    scissorhands.assert_passes(declare(kernel), like=Path("config.json"), cases=20)
    assert (38, 6, 2, 23, 17.0) in seen
    without_cap = scissorhands.attention(sliding_window=True, max_length=70)(kernel)
    with pytest.warns(UserWarning, match="not take the model's softcap"):
        scissorhands.assert_passes(without_cap, like=".", cases=2)
    other_shapes = small(sliding_window=True, softcap=True)(kernel)
    assert scissorhands.check(other_shapes, like=".").verdict == "unsupported"


def test_seconds_stops_a_run_that_would_not_end(dense):
    result = scissorhands.assert_passes(small()(dense), cases=10_000_000, seconds=0.5)
    assert result.data["stopped_early"] and 0 < result.data["cases"] < 100_000
    assert not scissorhands.check(small()(dense), cases=2, seconds=600).data["stopped_early"]
    with pytest.raises(ValueError, match="seconds: must be above 0"):
        scissorhands.check(small()(dense), seconds=0)
