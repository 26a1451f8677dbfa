"""PyTorch's tensors and kernels, and Triton's. Skipped where they are not installed."""

import numpy as np
import pytest

import scissorhands

torch = pytest.importorskip("torch")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
on_cuda = [
    pytest.param(f"cuda_{name}", marks=needs_cuda)
    for name in ("math", "flash", "efficient", "cudnn")
]


@pytest.mark.parametrize("backend", ["cpu_math", "cpu_flash", *on_cuda])
def test_each_back_end_passes_under_its_profile(example, backend):
    scissorhands.assert_passes(f"{example('torch_sdpa.py')}#{backend}", cases=60)


def test_flash_attention_is_not_strict(example):
    result = scissorhands.check(example("torch_sdpa.py") + "#cpu_flash", cases=30, profile="strict")
    assert result.passes_under == "p16"


def test_the_triton_kernel_passes(example):
    pytest.importorskip("triton")
    scissorhands.assert_passes(example("triton_paged.py"), cases=10)


def test_the_triton_kernel_fails_if_it_takes_one_token_too_many(example):
    pytest.importorskip("triton")
    result = scissorhands.check(example("triton_paged.py", {"tokens < length": "tokens <= length"}))
    assert result.failure["kind"] == "output"
    assert result.failure["tokens"] <= 8 < result.failure["original_tokens"]


def test_a_device_that_is_not_there_gives_no_verdict():
    result = scissorhands.check(scissorhands.attention(arrays="torch", device="mps")(print))
    assert result.verdict == "not run" and "emulated" not in result.report


def test_bf16_tensors_go_into_the_reference_and_into_a_trace():
    q, k, v = torch.randn(3, 20, 2, 8, generator=torch.manual_seed(0)).bfloat16().requires_grad_()
    cache = scissorhands.Reference(query_heads=2, head_dim=8, policy="full")
    out = torch.from_numpy(cache.feed(q, k, v)).bfloat16()
    assert np.array_equal(cache.keys, k.detach().double().numpy())
    scissorhands.write_trace("trace.safetensors", q=q, k=k, v=v, out=out)
    assert scissorhands.judge("trace.safetensors")
