"""Kernels that only attend, in each layout."""

import functools

import numpy as np
import pytest

import scissorhands


def through_pages(dense, q, k, v, table, lengths, scale):
    k, v = (pool[table].reshape(len(q), -1, *pool.shape[2:]) for pool in (k, v))
    return dense(q, k, v, lengths, scale)


def through_indices(dense, q, k, v, indptr, indices, last_page_len, scale):
    table = np.zeros((len(q), np.diff(indptr).max()), int)
    for row, pages in enumerate(np.split(indices, indptr[1:-1])):
        table[row, : len(pages)] = pages
    lengths = (np.diff(indptr) - 1) * k.shape[1] + last_page_len
    return through_pages(dense, q, k, v, table, lengths, scale)


@pytest.mark.parametrize("layout", ["dense", "paged", "indexed"])
def test_a_correct_kernel_passes_in_every_type(dense, layout):
    seen = set()

    @scissorhands.attention(layout=layout, types=("f32", "f16", "bf16"), page_sizes=(3, 1, 16))
    def kernel(*arguments):
        seen.add(arguments[1].shape[1])
        if layout == "dense":
            return dense(*arguments)
        return (through_pages if layout == "paged" else through_indices)(dense, *arguments)

    result = scissorhands.assert_passes(kernel, cases=60)
    assert result.data["cases"] == 60 and result.data["attends_only"]
    assert result.data["evictions"] == 0 and "evict" not in result.report
    assert seen == {1, 3, 16} or layout == "dense"


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("shuffle", [True, False])
def test_ignoring_the_block_table_fails_unless_the_pages_are_in_order(dense, shuffle):
    @scissorhands.attention(layout="paged", shuffle=shuffle, max_batch=1)
    def kernel(q, k, v, table, lengths, scale):
        return through_pages(dense, q, k, v, np.arange(len(k))[None], lengths, scale)

    assert bool(scissorhands.check(kernel, cases=20)) != shuffle


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("poison", [True, False])
def test_weighing_unused_slots_by_zero_fails_unless_they_hold_zeros(dense, poison):
    @scissorhands.attention(poison=poison)
    def kernel(q, k, v, lengths, scale):
        return dense(q, k, v, lengths, scale) + 0 * v[0, -1, 0, 0]

    result = scissorhands.check(kernel, cases=20)
    assert bool(result) != poison
    assert ("unused slots poisoned" in result.report) == ("0 × NaN" in result.report) == poison


def test_a_failure_is_shrunk_saved_and_replayed_with_its_page_size(dense):
    def kernel(q, k, v, table, lengths, scale):
        if k.shape[1] == 2:
            table = np.minimum(table, table[:, :1])
        return through_pages(dense, q, k, v, table, lengths, scale)

    faulty = scissorhands.attention(layout="paged")(kernel)
    result = scissorhands.check(faulty, out="cases")
    assert (result.verdict, result.failure["kind"], result.passes_under) == ("fail", "output", None)
    assert result.failure["tokens"] <= 8 < result.failure["original_tokens"]
    assert "page_size=2" in result.report
    assert f'scissorhands.replay(subject, "{result.case}")' in result.report
    assert scissorhands.replay(faulty, result.case).failure["message"] == result.failure["message"]
    other_pages = scissorhands.attention(layout="paged", page_sizes=16)(kernel)
    assert scissorhands.replay(other_pages, result.case).verdict == "unsupported"


def test_a_kernel_that_rounds_its_weights_is_told_the_profile_that_it_needs(example):
    rounding = {"(weights @ values": "(weights.astype(np.float16) @ values"}
    file = example("numpy_attention.py", rounding)
    result = scissorhands.check(file, cases=40)
    assert (result.verdict, result.passes_under) == ("fail", "p16")
    assert "would pass under the profile p16" in result.report
    assert scissorhands.replay(file, result.case).passes_under == "p16"
    assert scissorhands.check(file, cases=40, profile="p16").data["profile"] == "p16"
    assert scissorhands.replay(file, result.case, profile="p16")


def test_no_profile_is_offered_to_a_kernel_that_is_also_wrong(example):
    changes = {
        "(weights @ values": "(weights.astype(np.float16) @ values",
        "enumerate(lengths)": "enumerate(np.minimum(lengths, 30))",
    }
    result = scissorhands.check(example("numpy_attention.py", changes), cases=60)
    assert result.failure["tokens"] < 30  # the first failure is one that p16 would excuse
    assert result.passes_under is None


def test_a_depth_that_is_too_small_is_told_to_be_strict(dense):
    @scissorhands.attention(profile="depth=1,rescales=0", types="f32")
    def kernel(q, k, v, lengths, scale):
        as_if_summed_in_turn = 1 + 4 * 2**-24 * lengths[:, None, None]
        return dense(q, k, v, lengths, scale) * as_if_summed_in_turn

    assert scissorhands.check(kernel, cases=99).passes_under == "strict"


@pytest.mark.filterwarnings("ignore:only")
def test_only_what_is_declared_is_generated(dense):
    seen = []

    @scissorhands.attention(
        types="f16",
        head_dims=(64, 16),
        groups=(4, 3, 1),
        max_batch=2,
        accepts=lambda config: config.group != 3,
        tuning={"tile": (8, 2.5)},
    )
    def kernel(q, k, v, lengths, scale, tile):
        seen.append((q.dtype.name, q.shape[2], q.shape[1] // k.shape[2], len(q), tile))
        return dense(q, k, v, lengths, scale)

    result = scissorhands.assert_passes(kernel, cases=60)
    assert result.data["unsupported"] > 0
    found = [set(column) for column in zip(*seen, strict=True)]
    assert found == [{"float16"}, {16, 64}, {1, 4}, {1, 2}, {8, 2.5}]


def test_a_fault_past_the_first_long_page_of_a_second_head_is_caught(dense):
    @scissorhands.attention(layout="paged", page_sizes=256, head_dims=4, groups=1, max_batch=2)
    def kernel(q, k, v, table, lengths, scale):
        v = v.copy()
        v[table[-1, 1], :, 1:] = 0
        return through_pages(dense, q, k, v, table, lengths, scale)

    assert scissorhands.check(kernel, cases=100).failure["step"] == 257


def test_a_long_row_costs_a_few_calls_and_stays_within_the_budget():
    budgets, calls = [], []

    def only_long_rows(config):
        budgets.append(config.budget)
        return config.budget > 4096

    @scissorhands.attention(
        accepts=only_long_rows, types="f32", head_dims=1, groups=1, max_batch=1, max_kv_heads=1
    )
    def kernel(q, k, v, lengths, scale):
        calls.append(lengths.max())
        assert lengths.max() <= budgets[-1] + 1
        logits = (q[0, 0] * k[0, : lengths[0], 0]).astype(np.float64) * scale
        weights = np.exp(logits - logits.max())
        return ((weights * v[0, : lengths[0], 0]).sum() / weights.sum()).reshape(1, 1, 1)

    result = scissorhands.assert_passes(kernel, tier="large", cases=5)
    assert len(calls) <= 2 * result.data["cases"] and max(calls) > 131072


def test_a_workspace_that_keeps_a_longer_calls_weights_is_caught_and_needs_two_calls(dense):
    longest = [0]

    def start_a_case(_):
        longest[0] = 0
        return True

    @scissorhands.attention(accepts=start_a_case)
    def kernel(q, k, v, lengths, scale):
        longest[0] = max(longest[0], lengths.max())
        return dense(q, k, v, lengths, scale) * (lengths.max() / longest[0])

    result = scissorhands.check(kernel)
    assert "attend 2, attend 1\n" in result.report
    assert scissorhands.replay(kernel, result.case).verdict == "fail"


def test_a_kernel_that_has_room_for_only_the_budget_is_caught(dense):
    budgets = []

    @scissorhands.attention(accepts=lambda config: budgets.append(config.budget) is None)
    def kernel(q, k, v, lengths, scale):
        return dense(q, k, v, np.minimum(lengths, budgets[-1]), scale)

    result = scissorhands.check(kernel, cases=10)
    assert result.failure["tokens"] == 2
    assert scissorhands.replay(kernel, result.case).verdict == "fail"


def test_a_kernel_that_keeps_the_first_key_of_its_last_call_is_caught(dense):
    kept = {}

    @scissorhands.attention(max_batch=1, accepts=lambda _: kept.clear() is None)
    def kernel(q, k, v, lengths, scale):
        k = k.copy()
        k[0, 0] = kept.setdefault("first", k[0, 0].copy())
        return dense(q, k, v, lengths, scale)

    assert scissorhands.check(kernel, cases=10).verdict == "fail"


def test_a_lost_token_at_the_edge_of_a_split_of_any_size_is_caught(dense):
    @scissorhands.attention(groups=1, head_dims=4, accepts=lambda config: config.budget > 300)
    def kernel(q, k, v, lengths, scale):
        return dense(q, k, v, np.where(lengths == 301, 300, lengths), scale)

    assert scissorhands.check(kernel, shrink=False).failure["step"] == 301


def test_a_pass_on_few_of_the_cases_gives_a_warning(dense):
    fussy = scissorhands.attention(accepts=lambda config: config.group == 2)(dense)
    with pytest.warns(UserWarning, match=r"only \d+ of 30 cases"):
        scissorhands.assert_passes(fussy, cases=30)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_merge_of_long_splits_that_subtracts_no_maximum_is_caught(dense):
    @scissorhands.attention(groups=1, head_dims=4, max_batch=1)
    def kernel(q, k, v, lengths, scale):
        out = dense(q, k, v, lengths, scale)
        if lengths.max() <= 256:
            return out
        sums = np.exp((q[0] * k[0, : lengths[0]]).sum(-1, np.float32) * scale).sum(0)
        return out * (sums / sums)[:, None]

    failure = scissorhands.check(kernel, cases=100, shrink=False).failure
    assert failure["step"] > 256 and "nan" in failure["message"]


@pytest.mark.parametrize(
    ("declared", "size"),
    [
        ({"head_dims": np.array([255, 256, 512, 576])}, "head_dim"),
        ({"groups": (1, 16, 32, 128)}, "group"),
    ],
)
def test_every_size_that_is_listed_is_drawn(declared, size):
    seen = set()

    def note(config):
        seen.add(getattr(config, size))
        return False

    scissorhands.check(scissorhands.attention(accepts=note, **declared)(lambda *_: None), cases=200)
    assert seen == set(*declared.values())


def test_the_large_tier_has_the_widest_heads_that_are_declared():
    shapes = []
    declare = scissorhands.attention(
        head_dims=(8, 300, 320),
        groups=(1, 17, 20),
        accepts=lambda c: shapes.append((c.group, c.head_dim)),
    )
    scissorhands.check(declare(lambda *_: None), tier="large")
    assert (20, 320) in shapes


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_poison_is_not_blamed_for_an_overflow(dense):
    @scissorhands.attention(groups=1)
    def kernel(q, k, v, lengths, scale):
        weight = np.exp((q * k[:, 0]).sum(-1, np.float32, keepdims=True) * scale)
        return dense(q, k, v, lengths, scale) * (weight / weight)

    result = scissorhands.check(kernel, cases=40)
    assert "nan" in result.failure["message"] and "0 × NaN" not in result.report


def test_a_report_says_when_it_is_the_scale_that_is_unusual(dense):
    ignores_it = scissorhands.attention()(
        lambda q, k, v, n, _: dense(q, k, v, n, q.shape[2] ** -0.5)
    )
    assert "(not 1/√D)" in scissorhands.check(ignores_it).report
    unrelated = scissorhands.attention()(lambda q, *_: np.zeros_like(q))
    assert "scale 1\n" in scissorhands.check(unrelated).report


def test_a_narrower_result_is_named_as_such(dense):
    kernel = scissorhands.attention(types="f32")(lambda *x: dense(*x).astype(np.float16))
    result = scissorhands.check(kernel)
    assert "the result is float16" in result.failure["message"]
    assert "declare the head dimensions" not in result.report  # no other shape would pass


def test_a_kernel_that_refuses_a_shape_is_told_to_declare_its_own(dense):
    @scissorhands.attention()
    def kernel(q, *rest):
        assert q.shape[2] == 64
        return dense(q, *rest)

    assert "declare the head dimensions" in scissorhands.check(kernel).report


def test_an_adapter_may_wrap_a_kernel_with_other_parameters(dense):
    @functools.wraps(lambda only: None)
    def adapter(q, k, v, lengths, scale):
        return dense(q, k, v, lengths, scale)

    scissorhands.assert_passes(scissorhands.attention()(adapter), cases=3)


def test_a_case_replays_with_a_tuning_value_that_has_no_stable_text(dense):
    def declare():
        finishes = (lambda out: out, lambda out: out + 1)
        return scissorhands.attention(tuning={"finish": finishes})(
            lambda *x, finish: finish(dense(*x))
        )

    first, second = declare(), declare()
    result = scissorhands.check(first)
    assert "finish=#1" in result.report
    assert scissorhands.replay(second, result.case).verdict == "fail"
