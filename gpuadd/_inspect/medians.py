"""One row of a sweep: a launch shape, and what its times come to."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuadd._hardware.indexing import Dims
from gpuadd._hardware.query import GPUInfo
from gpuadd._pickling import Record


@dataclass(frozen=True, kw_only=True)
class SweepRow(Record, module="gpuadd.records"):
    """One launch shape. `seconds` is the median, and `interval` holds it with 95% confidence."""

    kernel: str
    block: Dims
    per_thread: int
    grid: Dims
    seconds: float
    interval: tuple[float, float]
    gb_per_s: float
    share_of_peak: float | None
    occupancy: float | None

    def __post_init__(self) -> None:
        if min(*self.block, self.per_thread, self.seconds, *self.interval) <= 0:
            raise ValueError("a row's block and times are above 0")

    @property
    def _block_label(self) -> str:
        return str(self.block[0] if self.kernel == "1d" else self.block[: 2 + (self.block[2] > 1)])

    @property
    def _label(self) -> str:
        block = self._block_label
        return f"{block}, {self.per_thread} a thread" if self.per_thread > 1 else block


def median_interval(samples: list[float]) -> tuple[float, float]:
    """The two samples that hold the true median with 95% confidence, whatever their distribution.

    Each sample is below that median as often as a coin shows heads.
    """
    count, ordered = len(samples), sorted(samples)
    tails = itertools.accumulate(math.comb(count, heads) / 2**count for heads in range(count))
    skipped = max(sum(tail <= 0.025 for tail in tails) - 1, 0)
    return ordered[skipped], ordered[-1 - skipped]


def make_row(samples: list[float], moved_bytes: int, gpu: GPUInfo, **launch: Any) -> SweepRow:
    seconds = float(np.median(samples))
    rate = moved_bytes / seconds
    return SweepRow(
        **launch,
        seconds=seconds,
        interval=median_interval(samples),
        gb_per_s=rate / 1e9,
        share_of_peak=rate / gpu.peak_bandwidth if gpu.peak_bandwidth else None,
    )
