"""check: grades a user's add, on the shapes that expose the usual mistakes."""

import dataclasses
import math
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuadd._diagnostics.findings import Finding
from gpuadd._errors import LaunchError
from gpuadd._estimates.counters import add_up
from gpuadd._estimates.estimate import Estimate
from gpuadd._grading.report import Report
from gpuadd._grading.shapes import TIMED_SHAPES, Shape, past_the_grid, read_shapes
from gpuadd._grading.trial import Trial, try_add
from gpuadd._hardware.measuring import Workload
from gpuadd._hardware.query import GPUInfo, find_gpu
from gpuadd._interop.dtypes import bfloat16, parse
from gpuadd._kernels import Add, WrongSumError, defer_add, estimate_add, time_adds
from gpuadd._tracebacks import hides_own_frames

_SLOW_SECONDS = 0.003
_WASTEFUL = "uncoalesced", "bank-conflict"  # kinds of advice that `strict` turns into errors

CANNOT_TIME = Finding(
    kind="untimed",
    error=False,
    fact="The add is not timed, since the function copies arrays, which a GPU cannot replay.",
    help="To time it, give the kernel a, b and c themselves.",
)


def _failure_on_gpu(error: LaunchError | WrongSumError) -> Finding:
    if isinstance(error, LaunchError):
        return Finding(kind="launch", error=True, fact=str(error))
    return Finding(kind="wrong", error=True, fact=error.fact, help=error.help)


def _with_speed(report: Report, launch: Add, graded: Workload, gpu: GPUInfo) -> Report:
    for shape in TIMED_SHAPES[min(len(graded.shape), 3)]:
        try:
            (timed,), own = time_adds([launch], graded._replace(shape=shape), gpu)
        except (LaunchError, WrongSumError) as error:
            findings = (_failure_on_gpu(error),)
            return dataclasses.replace(
                report, ok=False, shape=shape, findings=findings, counters=None, _drawn=None
            )
        if (seconds := float(np.median(timed.samples))) > _SLOW_SECONDS:
            break
    return dataclasses.replace(
        report,
        timed_shape=shape,
        gb_per_s=3 * math.prod(shape) * graded.dtype.itemsize / seconds / 1e9,
        share_of_gpuadd=float(np.median(own)) / seconds,
    )


def _estimate(launch: Add, graded: Workload, checked: set[str], gpu: GPUInfo) -> Estimate:
    """Estimates the add at the shape that a GPU would time. `checked` has the PTX that passed."""
    for shape in TIMED_SHAPES[min(len(graded.shape), 3)]:
        workload = graded._replace(shape=shape)
        for deferred in defer_add(launch, workload, gpu).launches:
            if deferred.function.module.ptx not in checked:
                raise ValueError(
                    f"for shape {shape} the function launches a kernel, {deferred.function.name}, "
                    "that this check did not run. If you have changed it since, call check again"
                )
        estimate = estimate_add(launch, workload, gpu).estimate
        if estimate.seconds > _SLOW_SECONDS:
            break
    return estimate


def read_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    if isinstance(dtype, str) and dtype == "bfloat16" and isinstance(dtype := bfloat16(), str):
        raise ImportError("NumPy needs a package for bfloat16: pip install ml_dtypes")
    read = parse(dtype)
    if (read.char not in "?bBhHiIlLqQefdFD" and read.name != "bfloat16") or not read.isnative:
        raise TypeError(f"a kernel cannot add the dtype {read}")
    return read


def _make_strict(trial: Trial) -> Trial:
    findings = [
        dataclasses.replace(x, error=x.error or x.kind in _WASTEFUL) for x in trial.findings
    ]
    return trial._replace(findings=findings)


def _report(trial: Trial, workload: Workload, passed: int, gpu: GPUInfo | None) -> Report:
    return Report(
        ok=trial.ok,
        shape=None if trial.ok else workload.shape,
        findings=tuple(sorted(trial.findings, key=lambda finding: not finding.error)),
        dtype=workload.dtype.name,
        shapes_passed=passed,
        device=gpu.name if gpu and gpu.present else None,
        _drawn=trial.drawn,
    )


def grade(
    launch: Add,
    workloads: list[Workload],
    gpu: GPUInfo | None,
    *,
    strict: bool = False,
    outgrows_grid: bool = False,
) -> tuple[Report, Trial]:
    """Grades the add on each workload, from the smallest, until one fails. Returns that trial too.

    With `outgrows_grid`, an add that passes must also pass on shapes that exceed its grid.
    """
    if not callable(launch) or hasattr(launch, "ptx"):
        raise TypeError(
            "launch is a function that launches the kernel, such as "
            "lambda a, b, c: kernel[(a.size + 255) // 256, 256](a, b, c, a.size)"
        )
    trial = Trial([], [])
    for passed, workload in enumerate(sorted(workloads, key=lambda x: math.prod(x.shape))):
        smaller, trial = trial, try_add(launch, workload, gpu)
        # Any kernel wastes bytes on a small or narrow array, so `strict` is only for the largest.
        if strict and passed == len(workloads) - 1:
            trial = _make_strict(trial)
        if not trial.ok:
            return _report(trial, workload, passed, gpu), trial
    if outgrows_grid:
        for shape in past_the_grid(len(workload.shape), smaller.launches, trial.launches):
            larger = workload._replace(shape=shape)
            if not (failed := try_add(launch, larger, gpu)).ok:
                return _report(failed, larger, len(workloads), gpu), failed
    return _report(trial, workload, len(workloads), gpu), trial


@hides_own_frames
def check(
    launch: Add,
    *,
    ndim: int = 1,
    dtype: DTypeLike = "float32",
    shapes: Iterable[int | Shape] | None = None,
    device: str | int | None = None,
    transpose_b: bool = False,
    strict: bool = False,
) -> Report:
    """Grade an add. `launch(a, b, c)` must launch a Kernel that stores a + b in c.

    It is called with random inputs and a poisoned result, for each of `shapes`. The default shapes
    have `ndim` axes, and expose the usual mistakes. `device` is used for each launch that names
    none. With device="cuda", an add that passes is also timed on a large array, beside gpuadd's
    own.

    With `transpose_b`, the sum is a + b.T. With `strict`, an add fails if it is uncoalesced or has
    a bank conflict on the largest shape.
    """
    gpu, kind, listed = find_gpu(device), read_dtype(dtype), read_shapes(shapes, ndim)
    if transpose_b and any(len(shape) != 2 for shape in listed):
        raise ValueError("transpose_b is for matrices, so pass ndim=2")
    workloads = [Workload(shape, kind, transpose_b) for shape in listed]
    report, trial = grade(launch, workloads, gpu, strict=strict, outgrows_grid=shapes is None)
    if not report.ok:
        return report
    largest = max(reversed(workloads), key=lambda x: math.prod(x.shape))
    counted = [x.run.counters for x in trial.launches if x.run.counters]
    checked = {x.launch.function.module.ptx for x in trial.launches}
    report = dataclasses.replace(
        report,
        counters=add_up(counted, f"the add of shape {largest.shape}"),
        _gpu=gpu,
        _estimate=partial(_estimate, launch, largest, checked),
    )
    if not (gpu and gpu.present):
        return report
    if trial.copies:
        return dataclasses.replace(report, findings=(*report.findings, CANNOT_TIME))
    return _with_speed(report, launch, workloads[-1], gpu)
