"""A float64 oracle for KV-cache compression kernels.

Mark a kernel with `attention`, `cache`, `compression` or `selection`, and give it to `check` or
`assert_passes`.
"""

from scissorhands._choosers import compression, selection
from scissorhands._commands import Result, assert_passes, check, judge, replay
from scissorhands._positions import positions_of
from scissorhands._reference import Reference, Step
from scissorhands._subjects import Cache, Config, Unsupported, attention, cache
from scissorhands._traces import write_trace

__all__ = [
    "Cache",
    "Config",
    "Reference",
    "Result",
    "Step",
    "Unsupported",
    "assert_passes",
    "attention",
    "cache",
    "check",
    "compression",
    "judge",
    "positions_of",
    "replay",
    "selection",
    "write_trace",
]
