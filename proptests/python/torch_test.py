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
    assert result.failure["tokens"] == 1 < result.failure["original_tokens"]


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


def widened(tensor):
    """As the NumPy kernel takes it."""
    if not torch.is_tensor(tensor):
        return tensor
    return (tensor.float() if tensor.is_floating_point() else tensor).cpu().numpy()


@pytest.fixture
def declare():
    limits = {
        "head_dims": 16,
        "groups": (1, 3),
        "max_batch": 3,
        "max_kv_heads": 2,
        "max_length": 40,
    }
    return lambda **declared: scissorhands.attention(arrays="torch", **limits | declared)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize("layout", ["dense", "paged", "indexed"])
def test_every_feature_arrives_in_tensors_of_its_own_type(declare, exact, layout, device):
    seen = set()
    flags = ("query_lengths", "sliding_window", "softcap", "sink_logits", "alibi", "strided", "out")

    @declare(
        layout=layout,
        device=device,
        lse="e",
        empty_rows="zero",
        kv=("fp8_e4m3", "fp8_e5m2", "int8"),
        kv_scales=("tensor", "head", "token"),
        value_dims=(8, 24),
        **dict.fromkeys(flags, True),
    )
    def kernel(q, k, v, *rest, out, **features):
        assert out.dtype == q.dtype and out.isnan().all() and k.dtype == v.dtype
        assert {x.device.type for x in (q, k, v, out, *rest[:-1])} == {device}
        seen.update({("q", q.dtype), ("k", k.dtype), ("dense", k.is_contiguous())})
        plain = {name: widened(value) for name, value in features.items()}
        result, lse = map(torch.from_numpy, exact(*map(widened, (q, k, v, *rest)), **plain))
        return out.copy_(result), lse.float()

    scissorhands.assert_passes(kernel, cases=50)
    floats = (torch.float32, torch.float16, torch.bfloat16)
    codes = (torch.float8_e4m3fn, torch.float8_e5m2, torch.int8)
    expected = {("q", x) for x in floats} | {("k", x) for x in floats + codes}
    assert seen == expected | {("dense", True), ("dense", False)}


def test_latent_values_in_far_pages_are_a_view_of_the_keys(declare, exact):
    sizes = []

    @declare(layout="paged", types="f16", value_dims=8, latent=True, far_pages=True)
    def kernel(q, k, v, table, lengths, scale):
        assert (v.data_ptr(), v.stride()) == (k.data_ptr(), k.stride())
        sizes.append(k.numel())
        return exact(*(x.numpy() for x in (q, k, v, table, lengths)), scale)[0]

    scissorhands.assert_passes(kernel, cases=30)
    assert max(sizes) > 2**32


def test_a_write_past_the_end_of_out_fails(declare):
    @declare(out=True, types="bf16")
    def kernel(*_, out):
        out.as_strided((out.numel() + 1,), (1,)).zero_()
        return out

    assert "past the end of 'out'" in scissorhands.check(kernel, shrink=False).failure["message"]


def test_fp8_tensors_name_their_own_format_in_a_trace():
    q, k, v = torch.randn(3, 20, 2, 8, generator=torch.manual_seed(0))
    q, k, v = q[-1:].bfloat16(), k.to(torch.float8_e4m3fn), v.to(torch.float8_e4m3fn)
    weights = torch.softmax(torch.einsum("qhd,nhd->qhn", q.float(), k.float()) * 0.5 / 8**0.5, -1)
    out = (torch.einsum("qhn,nhd->qhd", weights, v.float()) * 3).bfloat16()
    call = {"q": q, "k": k, "v": v, "out": out, "k_scale": torch.tensor(0.5), "v_scale": 3.0}
    scissorhands.write_trace("trace.safetensors", **call)
    assert scissorhands.judge("trace.safetensors")
    with pytest.raises(ValueError, match="but k holds codes of fp8_e4m3"):
        scissorhands.write_trace("trace.safetensors", **call, kv="fp8_e5m2")
