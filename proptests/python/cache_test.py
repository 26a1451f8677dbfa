"""Whole caches."""

import numpy as np
import pytest

import scissorhands


def test_the_example_passes(example):
    result = scissorhands.assert_passes(example("numpy_cache.py"), cases=60)
    assert result.data["evictions"] > 100 and not result.data["attends_only"]


def test_positions_may_be_a_set(example):
    file = example("numpy_cache.py", {"[head.positions for": "[set(head.positions) for"})
    scissorhands.assert_passes(file, cases=5)


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("1 / self.t\n", "1 / (self.t + 1)\n", "eviction"),
        ("> config.budget", "> config.budget + 1", "held"),
        ("* config.scale", "* 1", "output"),
        ("[head.positions for", "[np.arange(1000) for", "error"),
        ("[head.positions for", "[0 for", "error"),
    ],
)
def test_a_planted_bug_fails_with_a_small_case(example, old, new, kind):
    result = scissorhands.check(example("numpy_cache.py", {old: new}))
    assert result.failure["kind"] == kind
    assert result.failure["tokens"] <= 8


def quantise(x):
    """For a head dimension of at most 64: the codes, scale and minimum, and what they stand for."""
    x = x.astype(np.float64)
    least = x.min(-1, keepdims=True).astype(np.float16)
    scale = np.maximum(((x.max(-1, keepdims=True) - least) / 15).astype(np.float16), 2**-24)
    code = np.rint(np.clip((x - least) / scale, 0, 15))
    return {"code": code, "scale": scale, "min": least}, least + code * scale


class OnTheReference:
    def __init__(self, config):
        if config.batch == 4:
            raise scissorhands.Unsupported("not four")
        names = "query_heads kv_heads head_dim scale budget window recent drop sink count threshold"
        options = {name: getattr(config, name) for name in names.split()}
        self.caches = [scissorhands.Reference(**options) for _ in range(config.batch)]
        self.int4 = config.kv == "int4"

    def feed(self, tokens, q, k, v):
        if self.int4:
            (self.k, k), (self.v, v) = quantise(k), quantise(v)
        parts = (np.split(x, np.cumsum(tokens)[:-1]) for x in (q, k, v))
        return np.concatenate([c.feed(*x) for c, *x in zip(self.caches, *parts, strict=True)])

    def codes(self):
        return {f"{x}_{part}": array for x in "kv" for part, array in getattr(self, x).items()}

    def held(self, sequence):
        return self.caches[sequence].held

    def reset(self, sequence):
        self.caches[sequence].reset()


declare = scissorhands.cache(int4=True, types=("f32", "f16", "bf16"), head_dims=range(1, 65))


def test_the_steppable_reference_passes_with_every_rule_and_format():
    result = scissorhands.assert_passes(declare(OnTheReference), cases=150)
    assert result.data["unsupported"] > 0 and result.data["reason"] == "not four"


def test_wrong_codes_fail():
    class Swapped(OnTheReference):
        def codes(self):
            return super().codes() | {"k_code": self.v["code"]}

    assert scissorhands.check(declare(Swapped)).failure["kind"] == "quantisation"


def test_a_marked_class_is_still_that_class_and_each_mark_holds():
    class Plain(OnTheReference):
        pass

    first = scissorhands.cache(name="first")(Plain)
    second = scissorhands.cache(name="second")(Plain)
    assert first is Plain and issubclass(second, Plain)
    assert [scissorhands.check(x, cases=1).data["subject"] for x in (first, second)] == [
        "first",
        "second",
    ]


def test_no_memory_is_an_excuse_only_for_the_huge_caches_of_the_large_tier():
    @scissorhands.cache()
    def greedy(config):
        raise MemoryError

    assert scissorhands.check(greedy, tier="large", cases=2).verdict == "unsupported"
    assert scissorhands.check(greedy, shrink=False).verdict == "fail"
