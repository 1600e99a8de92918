"""The part of `sweep` that is for a user's own kernel."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gpuadd._display.progress import with_progress
from gpuadd._errors import LaunchError
from gpuadd._estimates.estimate import Estimate
from gpuadd._grading.grader import grade
from gpuadd._grading.shapes import SHAPES, Shape
from gpuadd._grading.speed import CANNOT_TIME
from gpuadd._grading.sums import try_add
from gpuadd._grading.trial import Trial
from gpuadd._hardware.measuring import Workload
from gpuadd._hardware.query import GPUInfo
from gpuadd._kernels import Add, Deferred, WrongSumError, estimate_add, time_adds

# The most elements in a simulated shape. It is low because every block size is checked.
_MOST_SIMULATED = 20_000


def _describe(first_launch: Deferred, gpu: GPUInfo) -> dict[str, Any]:
    """Returns the fields of a SweepRow that describe the add's first launch."""
    function, configuration, _ = first_launch
    held = function.occupancy(configuration, gpu)
    return {
        "kernel": f"{configuration.rank}d",
        "block": configuration.block,
        "per_thread": 1,
        "grid": configuration.grid,
        "occupancy": held.share if held else None,
    }


def _checked_adds(
    launch: Callable[..., object], ndim: int, dtype: np.dtype[Any], blocks: list[Any]
) -> list[Add]:
    """Returns an add for each block. It raises if the simulator finds an error in any of them."""
    if not callable(launch) or hasattr(launch, "ptx"):
        raise TypeError("launch is a function of (a, b, c, block) that launches the kernel")

    def with_block(block: Any) -> Add:
        return lambda a, b, c: launch(a, b, c, block)

    def try_block(block: Any, shape: Shape) -> Trial:
        return try_add(with_block(block), Workload(shape, dtype), None)

    # For a sum of more than three axes, each shape gets leading axes of 1.
    ndim = max(ndim, 1)
    shapes = [x for x in SHAPES[min(ndim, 3)] if math.prod(x) <= _MOST_SIMULATED]
    small = [(1,) * (ndim - 3) + shape for shape in shapes]
    for block in with_progress(blocks, "Checking each block in the simulator", logged=True):
        report, trial, _ = grade(partial(try_block, block), small, None)
        if not report:
            kind = LaunchError if report.findings[0].kind == "launch" else ValueError
            raise kind(f"with the block {block}, {report}\nMend it, or pass other blocks=.")
        if trial.copies:
            raise ValueError(CANNOT_TIME.message)
    return list(map(with_block, blocks))


def time_blocks(
    launch: Callable[..., object],
    workload: Workload,
    gpu: GPUInfo,
    blocks: list[Any],
) -> tuple[list[dict[str, Any]], list[list[float]]]:
    """Times the add with each block size.

    Returns the fields of a SweepRow for each size, and the times for each. gpuadd's own times come
    last.
    """
    adds = _checked_adds(launch, len(workload.shape), workload.dtype, blocks)
    try:
        timed, own = time_adds(adds, workload, gpu)
    except WrongSumError as error:
        raise ValueError(f"the block {blocks[error.index]} fails. {error}") from None
    rows = [_describe(each.first_launch, gpu) for each in timed]
    return rows, [*(each.samples for each in timed), own]


def estimate_blocks(
    launch: Callable[..., object],
    workload: Workload,
    gpu: GPUInfo,
    blocks: list[Any],
) -> list[tuple[dict[str, Any], Estimate]]:
    """Returns the fields of a SweepRow for each block size, and the add's estimate with it."""
    adds = _checked_adds(launch, len(workload.shape), workload.dtype, blocks)
    pairs = list(zip(blocks, adds, strict=True))
    rows = []
    for block, add in with_progress(pairs, "Estimating each block's time", logged=True):
        try:
            launches, estimate = estimate_add(add, workload, gpu)
        except WrongSumError as error:
            raise ValueError(f"the block {block} fails. {error}") from None
        rows.append((_describe(launches[0], gpu), estimate))
    return rows
