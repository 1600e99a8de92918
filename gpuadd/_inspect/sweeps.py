"""sweep: checks and times one sum at many launch shapes, with gpuadd's kernel or the user's."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuadd import _core
from gpuadd._device_array import to_device
from gpuadd._display.progress import with_progress
from gpuadd._display.tables import format_count, format_rate, format_seconds, format_share
from gpuadd._hardware.measuring import (
    Array,
    Workload,
    cold_timer,
    poisoned_sum,
    real_gpu,
    require_exact,
    time_in_turns,
)
from gpuadd._hardware.query import GPUInfo, describe_cpu
from gpuadd._inspect.medians import SweepRow, make_row
from gpuadd._inspect.plans import Block, Plan, plan
from gpuadd._inspect.results import Result
from gpuadd._shapes import Shape
from gpuadd._tracebacks import hides_own_frames

BLOCKS_1D = (32, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
BLOCKS_2D = tuple((2**x, 2**y) for y in range(9) for x in range(9) if 6 <= x + y <= 10)
_MOST_LAUNCHES = 10**6  # hours of timing
_EVENT_RESOLUTION = 0.5e-6  # CUDA promises no better


@dataclass(frozen=True, repr=False, kw_only=True)
class Sweep(Result):
    """The times of one sum: `rows` at each launch shape, and `tuned` with the block left out."""

    rows: tuple[SweepRow, ...]
    tuned: SweepRow
    rounds: int

    def __post_init__(self) -> None:
        if not self.rows:
            raise ValueError("a sweep has at least one row")

    @property
    def best(self) -> SweepRow:
        """The row with the lowest median."""
        return min(self.rows, key=lambda row: row.seconds)

    @property
    def ties(self) -> tuple[SweepRow, ...]:
        """The best row, and then all those that the noise cannot part from it."""
        reach = self.best.interval[1] + _EVENT_RESOLUTION
        tied = (row for row in self.rows if row.interval[0] <= reach)
        return tuple(sorted(tied, key=lambda row: row.seconds))

    @property
    def _axes(self) -> str:
        """Says that a block's sides are in CUDA's order, which is the reverse of a shape's."""
        if any(row.block[2] > 1 for row in self.rows):
            return " (x, y, z)"
        return " (x, y)" if any(row.kernel != "1d" for row in self.rows) else ""

    def _rows(self) -> list[tuple[str, str]]:
        best, others = self.best, len(self.ties) - 1
        tie = f", tied with {format_count(others, 'other')}" if others > 0 else ""
        return [
            (f"Best block{self._axes}", f"{best._label}: {format_rate(best.gb_per_s)} GB/s{tie}"),
            ("gpuadd's tuned", f"{self.tuned._label}: {format_rate(self.tuned.gb_per_s)} GB/s"),
            ("Method", f"the median of {self.rounds} rounds, by CUDA events, with a cold L2"),
        ]

    def _figures(self) -> list[tuple[str, ...]]:
        best, ties = self.best, self.ties
        lines = [
            (
                row._label,
                format_seconds(row.seconds),
                " to ".join(map(format_seconds, row.interval)),
                format_rate(row.gb_per_s),
                *("" if x is None else format_share(x) for x in (row.share_of_peak, row.occupancy)),
                "best" if row is best else "tied" if row in ties else "",
            )
            for row in self.rows
        ]
        header = "Median", "95% interval", "GB/s", "Of peak", "Occupancy", ""
        return [(f"Block{self._axes}", *header), *lines]

    def _draw(self, plots: Any, figure: Any) -> None:
        plots.draw_sweep(figure, self.rows, self.ties, self.tuned, self.device.peak_bandwidth)


def _several(given: Any, default: Iterable[Any], name: str) -> list[Any]:
    items = default if given is None else given if np.iterable(given) else [given]
    several = list(islice(items, _MOST_LAUNCHES + 1))
    if not several:
        raise ValueError(f"{name} is empty, which leaves nothing to sweep")
    _require_few(len(several), name)
    return several


def _require_few(launches: int, name: str) -> None:
    if launches > _MOST_LAUNCHES:
        raise ValueError(
            f"a sweep times at most {_MOST_LAUNCHES:,} launches, and {name} asks for more. "
            "Pass fewer, as in blocks=range(32, 1025, 32)"
        )


def read_blocks(blocks: Any, ndim: int) -> list[Any]:
    could_be_one = isinstance(blocks, tuple) and 1 < len(blocks) <= ndim
    if could_be_one and all(type(n) is int for n in blocks) and math.prod(blocks) <= 1024:
        raise ValueError(f"write blocks=[{blocks}] for one block, or {list(blocks)} for sizes")
    return _several(blocks, BLOCKS_2D if ndim > 1 else BLOCKS_1D, "blocks")


def _launch_of(planned: Plan) -> dict[str, Any]:
    names = "kernel", "block", "per_thread", "grid", "occupancy"
    return {name: getattr(planned, name) for name in names}


def _time_own(
    shape: tuple[int, ...], dtype: np.dtype[Any], gpu: GPUInfo, launches: list[dict[str, Any]]
) -> tuple[list[dict[str, Any]], list[list[float]]]:
    """Gives each launch's description; and each one's times, and last those with no block."""
    plans = [plan(shape, dtype=dtype, device=gpu.index, **launch) for launch in launches]
    launches = [*launches, {}]
    operands, expected = poisoned_sum(Workload(shape, dtype), gpu)
    for launch in with_progress(launches, "Checking each launch against NumPy", logged=True):
        total = _core.add(operands[0], operands[1], to_device(operands[2]), **launch)
        require_exact(total.to_host(), expected, f"the launch {launch}")
    calls = [partial(_core.add, *operands, **launch) for launch in launches]
    return list(map(_launch_of, plans)), time_in_turns(calls, cold_timer(gpu), shows_progress=True)


@hides_own_frames
def sweep(
    shape: Shape,
    *,
    dtype: DTypeLike = "float32",
    blocks: Iterable[Block] | None = None,
    per_thread: int | Iterable[int] | None = None,
    device: str | int | None = None,
    launch: Callable[[Array, Array, Array, Any], object] | None = None,
) -> Sweep:
    """Time the sum of two arrays on the GPU with each of `blocks`, and each `per_thread`.

    Every launch is first checked against NumPy. Left out, `blocks` is ten sizes for a vector, and
    for more axes every 2D block of 64 to 1,024 threads whose sides are powers of two up to 256.

    To sweep your own Kernel in place of gpuadd's, pass a function `launch(a, b, c, block)`.
    """
    gpu = real_gpu(device, "Sweep")
    tuned = plan(shape, dtype=dtype, device=gpu.index)
    if tuned.dtype == "bfloat16":
        raise TypeError("a sweep checks its sums against NumPy, which has no bfloat16")
    if not tuned.launches or tuned.shape is None:
        raise ValueError(f"an array of shape {tuned.shape} is empty, so there is nothing to time")
    shape, dtype = tuned.shape, np.dtype(tuned.dtype)
    blocks = read_blocks(blocks, len(shape))
    if launch is None:
        counts = _several(per_thread, [1], "per_thread")
        _require_few(len(blocks) * len(counts), "each block with each per_thread")
        launches = [{"block": block, "per_thread": n} for n in counts for block in blocks]
        described, samples = _time_own(shape, dtype, gpu, launches)
    elif per_thread is None:
        # The simulator loads only for those who use it.
        time_blocks = import_module("gpuadd._grading").time_blocks
        described, samples = time_blocks(launch, shape, dtype, gpu, blocks)
    else:
        raise ValueError("per_thread is for gpuadd's own kernel, so it cannot go with launch")

    moved_bytes = 3 * math.prod(shape) * dtype.itemsize
    pairs = zip([*described, _launch_of(tuned)], samples, strict=True)
    rows = [make_row(times, moved_bytes, gpu, **fields) for fields, times in pairs]
    return Sweep(
        device=gpu,
        host=describe_cpu(),
        shape=shape,
        dtype=str(tuned.dtype),
        rows=tuple(rows[:-1]),
        tuned=rows[-1],
        rounds=len(samples[0]),
    )
