"""The small tensors that the adapters of both engines make."""

import torch
from torch import Tensor


def unwritten(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """An output or a workspace. It starts as NaN, so an element that is never written shows."""
    return torch.full(shape, torch.nan, dtype=dtype)


def offsets(counts: Tensor) -> Tensor:
    """Where each row starts if the rows follow one another, and where the last one ends."""
    return torch.cat([counts.new_zeros(1), counts.cumsum(0)]).int()
