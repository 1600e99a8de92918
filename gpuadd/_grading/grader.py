"""check: grades a user's kernel, on the shapes that expose the usual mistakes."""

import dataclasses
import math
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from gpuadd._diagnostics.findings import Finding
from gpuadd._estimates.counters import add_up
from gpuadd._estimates.estimate import gpu_to_estimate
from gpuadd._grading import speed
from gpuadd._grading.growth import Growth
from gpuadd._grading.reference import MakeInputs, Reference, holds_numbers
from gpuadd._grading.report import Report
from gpuadd._grading.results import try_kernel
from gpuadd._grading.shapes import Shape, past_the_grid, read_shapes
from gpuadd._grading.sums import make_operands, try_add
from gpuadd._grading.trial import Trial
from gpuadd._hardware.measuring import Workload
from gpuadd._hardware.query import GPUInfo, find_gpu
from gpuadd._interop.dtypes import bfloat16, parse
from gpuadd._kernels import Add
from gpuadd._tracebacks import hides_own_frames

_WASTEFUL = "uncoalesced", "bank-conflict"  # kinds of advice that `strict` turns into errors


def _read_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    if isinstance(dtype, str) and dtype == "bfloat16" and isinstance(dtype := bfloat16(), str):
        raise ImportError("NumPy needs a package for bfloat16: pip install ml_dtypes")
    read = parse(dtype)
    if not holds_numbers(read):
        raise TypeError(f"a kernel cannot add the dtype {read}")
    return read


def _make_strict(trial: Trial) -> Trial:
    findings = [
        dataclasses.replace(x, error=x.error or x.kind in _WASTEFUL) for x in trial.findings
    ]
    return trial._replace(findings=findings)


class Graded(NamedTuple):
    report: Report
    trial: Trial  # the one that the report is about
    largest: Trial  # the one with the most elements, which may come from `past_the_grid`


def _report(trial: Trial, passed: int, gpu: GPUInfo | None) -> Report:
    counted = [x.counters for x in trial.launches]
    return Report(
        ok=trial.ok,
        shape=None if trial.ok else trial.shape,
        findings=tuple(sorted(trial.findings, key=lambda finding: not finding.error)),
        dtype=trial.dtype,
        shapes_passed=passed,
        device=gpu.name if gpu and gpu.present else None,
        counters=add_up(counted, f"the launches for shape {trial.shape}") if trial.ok else None,
        _trial=trial,
        _gpu=gpu,
    )


def _left_out(first: Shape) -> Finding:
    return Finding(
        kind="unchecked",
        error=False,
        fact=f"The default shapes from {first} on would take too long, so they are left out.",
        help="To choose the shapes yourself, pass shapes.",
    )


def grade(
    try_shape: Callable[[Shape], Trial],
    shapes: list[Shape],
    gpu: GPUInfo | None,
    *,
    strict: bool = False,
    outgrows_grid: bool = False,
    growth: Growth | None = None,
) -> Graded:
    """Tries each shape, from the smallest, until one fails.

    With `outgrows_grid`, a kernel that passes must also pass on shapes that exceed its grid. A
    kernel other than the add comes with a `growth`, to leave out shapes that would take too long.
    """
    shapes, latest = sorted(shapes, key=math.prod), deque[Trial](maxlen=2)
    for count, shape in enumerate(shapes, 1):
        latest.append(trial := try_shape(shape))
        if growth:
            growth.note(trial)
        is_cut_short = count < len(shapes) and growth and not growth.allows(shapes[count])
        # Any kernel wastes bytes on a small or narrow array, so `strict` is only for the largest.
        if strict and (is_cut_short or count == len(shapes)):
            trial = _make_strict(trial)
        if not trial.ok:
            return Graded(_report(trial, count - 1, gpu), trial, trial)
        if is_cut_short:
            trial.findings.append(_left_out(shapes[count]))
            return Graded(_report(trial, count, gpu), trial, trial)
    largest = trial
    if outgrows_grid:
        smaller = latest[0].launches
        for shape in past_the_grid(len(trial.shape), smaller, trial.launches, is_add=not growth):
            if growth and not growth.allows_past_the_grid(shape):
                continue
            if not (larger := try_shape(shape)).ok:
                return Graded(_report(larger, len(shapes), gpu), larger, larger)
            largest = max(largest, larger, key=lambda x: math.prod(x.shape))
    return Graded(_report(trial, len(shapes), gpu), trial, largest)


def _grid_has_grown(smaller: Trial, larger: Trial) -> bool:
    before, after = ([x.configurations for x in each.launches] for each in (smaller, larger))
    return before != after


def _with_add_speeds(passed: Graded, launch: Add, graded: Workload, estimate: bool) -> Report:
    """Lets a passing add be estimated, and on a GPU measures its speed."""
    report, trial, largest = passed
    gpu = gpu_to_estimate(None, report._gpu)
    # An add can be given a large shape only if its launches can be deferred.
    can_defer = not any(x.is_in_program for x in trial.launches)  # a HostFunction's cannot
    untimed = speed.CANNOT_TIME if gpu.present and trial.copies else None
    if can_defer and (estimate or (gpu.present and not untimed)):
        why_not = speed.why_not_deferrable(launch, graded, gpu)
        can_defer, untimed = not why_not, untimed or why_not

    if can_defer:
        checked = {x.ptx for x in trial.launches}
        estimator = partial(speed.estimate_large_add, launch, graded, checked)
    else:
        estimator = partial(speed.estimate_trial, largest)
    report = dataclasses.replace(report, _estimate=estimator)

    if untimed:
        report = dataclasses.replace(report, findings=(*report.findings, untimed))
    elif gpu.present:
        report = speed.with_measured_speed(report, launch, graded, gpu)
    elif can_defer and not trial.copies and _grid_has_grown(trial, largest):
        report = speed.with_capped_grid_checked(report, launch, graded, largest)
    if not (estimate and report):
        return report
    if can_defer:
        return speed.with_estimated_speed(report, launch, graded)
    return speed.with_estimated_time(report)


@hides_own_frames
def check(
    launch: Callable[..., object],
    *,
    inputs: MakeInputs | None = None,
    reference: Callable[..., object] | None = None,
    rtol: float = 0,
    atol: float = 0,
    ndim: int = 1,
    dtype: DTypeLike = "float32",
    shapes: Iterable[int | Shape] | None = None,
    device: str | int | None = None,
    transpose_b: bool = False,
    strict: bool = False,
    estimate: bool = False,
) -> Report:
    """Grade a kernel. `launch(*inputs, out)` must launch Kernels that store the result in `out`.

    `inputs(rng, shape)` gives a list of arrays, and `reference(*inputs)` their right result. `out`
    has that result's shape and dtype, and starts with wrong values. `launch` may fill it first, but
    may not change it after its last kernel. `out` must then match the result, within `rtol` and
    `atol` as in np.testing.assert_allclose. `launch` may call a HostFunction in place of Kernels.

    Without those four keywords, it grades an add: `launch(a, b, c)` must store exactly a + b in c,
    for random arrays of `dtype`. With `transpose_b`, the sum is a + b.T. With device="cuda", an add
    that passes is also timed on a large array, beside gpuadd's own.

    `launch` is called for each of `shapes`. The default shapes have `ndim` axes, and expose the
    usual mistakes. `device` is used for each launch that names none. With `strict`, a kernel fails
    if it is uncoalesced or has a bank conflict on the largest shape. With `estimate`, the report of
    a passing kernel shows its estimated speed, and what limits it.
    """
    if not callable(launch) or hasattr(launch, "ptx"):
        raise TypeError(
            "launch is a function that launches the kernel, such as "
            "lambda a, b, c: kernel[(a.size + 255) // 256, 256](a, b, c, a.size)"
        )
    gpu, kind, listed = find_gpu(device), _read_dtype(dtype), read_shapes(shapes, ndim)
    right = Reference(
        partial(make_operands, kind) if inputs is None else inputs,
        np.add if reference is None else reference,
        rtol,
        atol,
    )
    run = partial(grade, shapes=listed, gpu=gpu, strict=strict, outgrows_grid=shapes is None)
    if inputs is None and reference is None and not (rtol or atol):
        if transpose_b and any(len(shape) != 2 for shape in listed):
            raise ValueError("transpose_b is for matrices, so pass ndim=2")
        tried = run(lambda x: try_add(launch, Workload(x, kind, transpose_b), gpu))
        graded = Workload(tried.trial.shape, kind, transpose_b)
        return _with_add_speeds(tried, launch, graded, estimate) if tried.report else tried.report

    if transpose_b:
        raise ValueError("transpose_b is only for an exact add. Let reference transpose b")
    if inputs is not None and kind != np.float32:
        raise ValueError("dtype is for the default inputs. Let inputs make arrays of that dtype")
    growth = Growth() if shapes is None else None
    report, _, largest = run(partial(try_kernel, launch, right, gpu), growth=growth)
    report = dataclasses.replace(report, _estimate=partial(speed.estimate_trial, largest))
    return speed.with_estimated_time(report) if estimate and report else report
