"""Between raw memory, NumPy and PyTorch. PyTorch is imported only for those who use it."""

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The name that NumPy and PyTorch give each type.
DTYPES = {"f32": "float32", "f16": "float16", "bf16": "bfloat16", "i32": "int32", "u8": "uint8"}


def dtype_name(array: Any) -> str:
    return str(array.dtype).removeprefix("torch.")


def to_numpy(array: Any) -> NDArray[Any]:
    """On the CPU, with bf16 widened to float32."""
    if hasattr(array, "detach"):
        array = array.detach().cpu()
        return np.asarray((array.float() if dtype_name(array) == "bfloat16" else array).numpy())
    plain = np.asarray(array)
    return plain.astype(np.float32) if dtype_name(plain) == "bfloat16" else plain


def to_bytes(array: Any, kind: str) -> bytes:
    """Rounded to nearest even, if it has another type."""
    with np.errstate(over="ignore"):
        plain = to_numpy(array).astype("float32" if kind == "bf16" else DTYPES[kind])
    if kind != "bf16":
        return plain.tobytes()
    bits = plain.view(np.uint32)
    rounded = np.where(np.isnan(plain), 0x7FC00000, bits + (0x7FFF + (bits >> 16 & 1)))
    return (rounded >> 16).astype(np.uint16).tobytes()


class NumpyArrays:
    device_name = "CPU"

    def is_sound(self) -> bool:
        return True

    def make(self, data: bytes, kind: str, shape: Sequence[int]) -> Any:
        if kind == "bf16":
            wide = np.frombuffer(data, np.uint16).astype(np.uint32) << 16
            return wide.view(np.float32).reshape(shape)
        return np.frombuffer(bytearray(data), DTYPES[kind]).reshape(shape)

    def still_holds(self, array: Any, data: bytes, kind: str) -> bool:
        return bool(array.tobytes() == self.make(data, kind, (-1,)).tobytes())


class NoDevice(Exception):
    pass


class TorchArrays:
    def __init__(self, device: str) -> None:
        self.torch = torch = importlib.import_module("torch")
        self.device = torch.device(device)
        self.device_name = "CPU" if self.device.type == "cpu" else str(self.device)
        if self.device.type == "cuda" and not torch.cuda.is_available():
            raise NoDevice("PyTorch sees no CUDA device")
        try:
            torch.empty(1, device=self.device)
        except (AssertionError, ImportError, RuntimeError) as error:  # each back end has its own
            cause = str(error).partition("\n")[0].partition(". ")[0]
            raise NoDevice(f"PyTorch cannot use the device {device}: {cause}") from None
        if self.device.type == "cuda":
            self.device_name = torch.cuda.get_device_name(self.device)

    def is_sound(self) -> bool:
        """After an illegal access, every later CUDA call of the process fails too."""
        try:
            if self.device.type == "cuda":
                self.torch.cuda.synchronize(self.device)
        except RuntimeError:
            return False
        return True

    def make(self, data: bytes, kind: str, shape: Sequence[int]) -> Any:
        raw = self.torch.from_numpy(np.frombuffer(bytearray(data), np.uint8))
        return raw.view(getattr(self.torch, DTYPES[kind])).reshape(shape).to(self.device, copy=True)

    def still_holds(self, array: Any, data: bytes, kind: str) -> bool:
        raw = array.detach().reshape(-1).view(self.torch.uint8)
        return bool(raw.cpu().numpy().tobytes() == data)
