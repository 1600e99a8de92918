"""One row of a sweep: a launch shape, and what its times come to."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

from gpuadd._display.tables import format_rate, two_digits
from gpuadd._hardware.indexing import Dims
from gpuadd._hardware.query import GPUInfo
from gpuadd._pickling import Record


@dataclass(frozen=True, kw_only=True)
class SweepRow(Record, module="gpuadd.records"):
    """One launch shape. `seconds` is the median, and `interval` holds it with 95% confidence.

    If the row is `estimated`, nothing was measured. It then has a `limiter`, and no `interval`.
    """

    kernel: str
    block: Dims
    per_thread: int
    grid: Dims
    estimated: bool = False
    seconds: float
    interval: tuple[float, float] | None
    gb_per_s: float
    share_of_peak: float | None
    occupancy: float | None
    limiter: str | None = None

    def __post_init__(self) -> None:
        if min(*self.block, self.per_thread, self.seconds, *(self.interval or ())) <= 0:
            raise ValueError("a row's block and times are above 0")
        if self.estimated == bool(self.interval):
            raise ValueError("a measured row has an interval, and an estimated one has none")

    @property
    def _block_label(self) -> str:
        return str(self.block[0] if self.kernel == "1d" else self.block[: 2 + (self.block[2] > 1)])

    @property
    def _label(self) -> str:
        block = self._block_label
        return f"{block}, {self.per_thread} a thread" if self.per_thread > 1 else block

    @property
    def _rate(self) -> str:
        return two_digits(self.gb_per_s) if self.estimated else format_rate(self.gb_per_s)


def median_interval(samples: list[float]) -> tuple[float, float]:
    """The two samples that hold the true median with 95% confidence, whatever their distribution.

    Each sample is below that median as often as a coin shows heads.
    """
    count, ordered = len(samples), sorted(samples)
    tails = itertools.accumulate(math.comb(count, heads) / 2**count for heads in range(count))
    skipped = max(sum(tail <= 0.025 for tail in tails) - 1, 0)
    return ordered[skipped], ordered[-1 - skipped]


def make_row(moved_bytes: int, gpu: GPUInfo, seconds: float, **fields: Any) -> SweepRow:
    rate = moved_bytes / seconds
    share = rate / gpu.peak_bandwidth if gpu.peak_bandwidth else None
    return SweepRow(**fields, seconds=seconds, gb_per_s=rate / 1e9, share_of_peak=share)
