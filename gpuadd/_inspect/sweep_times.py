"""Finds the times for a sweep's rows: measured on a real GPU, or estimated with none.

The launches are gpuadd's own, given as the keywords of `add`, or a user's function with each block.
"""

import math
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from gpuadd import _core
from gpuadd._device_array import to_device
from gpuadd._display.progress import with_progress
from gpuadd._hardware.indexing import ceil_div
from gpuadd._hardware.measuring import (
    Workload,
    cold_timer,
    poisoned_sum,
    require_exact,
    time_in_turns,
)
from gpuadd._hardware.query import GPUInfo
from gpuadd._inspect.medians import median_interval
from gpuadd._inspect.plans import Plan, plan

Fields = dict[str, Any]


class Times(NamedTuple):
    rows: list[Fields]  # each SweepRow's fields, but for its rates. The last is the tuned launch's.
    rounds: int = 0


def plan_on(gpu: GPUInfo, shape: Any, dtype: Any, **keywords: Any) -> Plan:
    return plan(shape, dtype=dtype, device=gpu.index if gpu.present else gpu.name, **keywords)


def _grading() -> Any:
    """Imports gpuadd._grading on first use, so that the simulator is loaded only if needed."""
    return import_module("gpuadd._grading")


def _describe(planned: Plan) -> Fields:
    names = "kernel", "block", "per_thread", "grid", "occupancy"
    return {name: getattr(planned, name) for name in names}


def _measured(launches: list[Fields], samples: list[list[float]]) -> Times:
    rows = [
        launch | {"seconds": float(np.median(times)), "interval": median_interval(times)}
        for launch, times in zip(launches, samples, strict=True)
    ]
    return Times(rows, len(samples[0]))


def _estimated(launch: Fields, seconds: float, limiter: str) -> Fields:
    return launch | {"estimated": True, "seconds": seconds, "interval": None, "limiter": limiter}


def _estimate_plan(planned: Plan, gpu: GPUInfo, is_vectorized: bool = False) -> Fields:
    """Estimates the plan's first launch, and takes any others to be as quick for their size."""
    geometry = planned._geometry
    assert geometry
    (x, y, z), item_bytes, per_thread = geometry.extents, geometry.item_bytes, geometry.per_thread
    share = x * y * z / math.prod(planned.shape or ())
    if is_vectorized:
        x, item_bytes, per_thread = ceil_div(x, per_thread), item_bytes * per_thread, 1
    first = _grading().estimate_textbook((x, y, z), item_bytes, geometry.block, per_thread, gpu)
    return _estimated(_describe(planned), first.seconds / share, first.limiter)


def of_gpuadd(workload: Workload, gpu: GPUInfo, launches: list[Fields], tuned: Plan) -> Times:
    plans = [plan_on(gpu, workload.shape, workload.dtype, **launch) for launch in launches]
    if not gpu.present:
        progress = with_progress(plans, "Estimating each launch's time", logged=True)
        rows = [_estimate_plan(each, gpu) for each in progress]
        return Times([*rows, _estimate_plan(tuned, gpu, is_vectorized=True)])

    launches = [*launches, {}]
    operands, expected = poisoned_sum(workload, gpu)
    for launch in with_progress(launches, "Checking each launch against NumPy", logged=True):
        total = _core.add(operands[0], operands[1], to_device(operands[2]), **launch)
        require_exact(total.to_host(), expected, f"the launch {launch}")
    calls = [partial(_core.add, *operands, **launch) for launch in launches]
    samples = time_in_turns(calls, cold_timer(gpu), shows_progress=True)
    return _measured(list(map(_describe, [*plans, tuned])), samples)


def of_function(
    workload: Workload, gpu: GPUInfo, launch: Callable[..., object], blocks: list[Any], tuned: Plan
) -> Times:
    if not gpu.present:
        pairs = _grading().estimate_blocks(launch, workload, gpu, blocks)
        rows = [_estimated(fields, x.seconds, x.limiter) for fields, x in pairs]
        return Times([*rows, _estimate_plan(tuned, gpu, is_vectorized=True)])

    described, samples = _grading().time_blocks(launch, workload, gpu, blocks)
    return _measured([*described, _describe(tuned)], samples)
