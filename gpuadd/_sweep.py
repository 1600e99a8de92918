"""sweep: checks and times one sum at many launch shapes, with gpuadd's kernel or the user's."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuadd import _core
from gpuadd._device_array import to_device
from gpuadd._devices.query import GPUInfo, describe_cpu
from gpuadd._inspect.measuring import (
    Array,
    Sum,
    cold_timer,
    poisoned_sum,
    real_gpu,
    require_exact,
    time_in_turns,
)
from gpuadd._inspect.plans import Block, Plan, plan
from gpuadd._inspect.sweep_rows import make_row
from gpuadd._inspect.sweeps import Sweep
from gpuadd._progress import with_progress
from gpuadd._shapes import Shape
from gpuadd._tracebacks import hides_own_frames

BLOCKS_1D = (32, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
BLOCKS_2D = tuple((2**x, 2**y) for y in range(9) for x in range(9) if 6 <= x + y <= 10)
_MOST_LAUNCHES = 10**6  # hours of timing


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
    operands, expected = poisoned_sum(Sum(shape, dtype), gpu)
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
        # The checker loads only for those who use it.
        time_blocks = import_module("gpuadd._checker.sweeping").time_blocks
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
