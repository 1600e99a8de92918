"""Tries an add that has passed on a large array: to measure its speed, or to estimate it.

The add may prove wrong at that size, and its Report then fails.
"""

import dataclasses
import math

import numpy as np

from gpuadd._diagnostics.findings import Finding
from gpuadd._display.tables import two_digits
from gpuadd._errors import LaunchError
from gpuadd._estimates.estimate import Estimate, gpu_to_estimate
from gpuadd._grading.report import Report
from gpuadd._grading.shapes import TIMED_SHAPES
from gpuadd._grading.trial import Trial, refused
from gpuadd._hardware.measuring import Workload
from gpuadd._hardware.query import GPUInfo
from gpuadd._kernels import (
    Add,
    WrongSumError,
    defer_add,
    estimate_add,
    estimate_sequence,
    time_adds,
)

_SLOW_SECONDS = 0.003  # an add that takes longer is not tried at the next size

CANNOT_TIME = Finding(
    kind="untimed",
    error=False,
    fact="The add is not timed, since a GPU cannot replay copies of arrays, or a HostFunction.",
    help="To time it, give a Kernel a, b and c themselves.",
)


def _enlarge(graded: Workload) -> list[Workload]:
    return [graded._replace(shape=shape) for shape in TIMED_SHAPES[min(len(graded.shape), 3)]]


def _fail(report: Report, workload: Workload, error: LaunchError | WrongSumError) -> Report:
    """Returns the report of an add that passed on the small shapes, and failed on a large one."""
    if isinstance(error, LaunchError):
        finding = refused(error)
    else:
        finding = Finding(kind="wrong", error=True, fact=error.fact, help=error.help)
    return dataclasses.replace(
        report, ok=False, shape=workload.shape, findings=(finding,), counters=None, _trial=None
    )


def why_not_deferrable(launch: Add, graded: Workload, gpu: GPUInfo) -> Finding | None:
    """Returns advice if the function cannot do without the results of its launches."""
    try:
        defer_add(launch, _enlarge(graded)[0], gpu)
    except LaunchError:
        pass  # that is a mistake in the add, which then fails when it is timed or estimated
    except Exception as error:
        return Finding(
            kind="untimed",
            error=False,
            fact=f"The add is not tried on a large array, for which the function raises {error!r}.",
            help="At that size a launch returns before it has run, with no counters and no sums.",
        )
    return None


def with_measured_speed(report: Report, launch: Add, graded: Workload, gpu: GPUInfo) -> Report:
    for workload in _enlarge(graded):
        try:
            (timed,), own = time_adds([launch], workload, gpu)
        except (LaunchError, WrongSumError) as error:
            return _fail(report, workload, error)
        if (seconds := float(np.median(timed.samples))) > _SLOW_SECONDS:
            break
    return dataclasses.replace(
        report,
        timed_shape=workload.shape,
        gb_per_s=workload.moved_bytes / seconds / 1e9,
        share_of_gpuadd=float(np.median(own)) / seconds,
    )


def estimate_large_add(launch: Add, graded: Workload, checked: set[str], gpu: GPUInfo) -> Estimate:
    """Estimates the add at the shape that a GPU would time. `checked` has the PTX that passed."""
    for workload in _enlarge(graded):
        for deferred in defer_add(launch, workload, gpu).launches:
            if deferred.function.module.ptx not in checked:
                raise ValueError(
                    f"for shape {workload.shape} the function launches a kernel, "
                    f"{deferred.function.name}, that this check did not run. If you have changed "
                    "it since, call check again"
                )
        estimate = estimate_add(launch, workload, gpu).estimate
        if estimate.seconds > _SLOW_SECONDS:
            break
    return estimate


def estimate_trial(trial: Trial, gpu: GPUInfo) -> Estimate:
    if not (estimates := [x.estimate(gpu) for x in trial.launches if x.estimate]):
        raise ValueError(f"the function launches no kernel for shape {trial.shape}")
    return estimate_sequence(estimates, trial.shape)


def with_capped_grid_checked(report: Report, launch: Add, graded: Workload, last: Trial) -> Report:
    """Fails an add whose grid stops growing beyond the `last` trial's size, as at 65,535 blocks.

    Only the grid's size is asked for at first. A sample of its blocks runs only if each thread
    would have to write more elements than any has so far.
    """
    rows, *rest = _enlarge(graded)[-1].shape
    workload = graded._replace(shape=(2 * rows, *rest))  # twice what 65,535 full blocks cover
    gpu = gpu_to_estimate(None, report._gpu)
    most = max(x.most_for_a_thread() for x in last.launches)
    try:
        threads = sum(x.configuration.threads for x in defer_add(launch, workload, gpu).launches)
    except Exception:  # the function needs results that a deferred launch does not give, say
        return report
    if threads * most < math.prod(workload.shape):
        try:
            estimate_add(launch, workload, gpu)
        except WrongSumError as error:
            return _fail(report, workload, error)
        except (MemoryError, NotImplementedError, ValueError):
            pass  # a launch that this GPU refuses, or that cannot be sampled, shows no cap
    return report


def _not_estimated(report: Report, cause: Exception) -> Report:
    return dataclasses.replace(report, _estimate_text=(f"Not estimated: {cause}.",))


def with_estimated_time(report: Report) -> Report:
    try:
        estimate = report.estimate()
    except (NotImplementedError, ValueError) as error:
        return _not_estimated(report, error)
    return dataclasses.replace(
        report, _estimate_text=(f"{estimate._title()}.", estimate._reasons())
    )


def with_estimated_speed(report: Report, launch: Add, graded: Workload) -> Report:
    """Shows an add's estimate as a bandwidth, as its measurement is shown."""
    gpu = gpu_to_estimate(None, report._gpu)
    for workload in _enlarge(graded):
        try:
            estimate = estimate_add(launch, workload, gpu).estimate
        except (LaunchError, WrongSumError) as error:
            return _fail(report, workload, error)
        except (NotImplementedError, ValueError) as error:
            return _not_estimated(report, error)
        if estimate.seconds > _SLOW_SECONDS:
            break
    rate = workload.moved_bytes / estimate.seconds / 1e9
    speed = f"Estimated: {two_digits(rate)} GB/s for shape {workload.shape} on the {gpu.name}"
    if gpu.peak_bandwidth:
        speed += f", which is {two_digits(1e11 * rate / gpu.peak_bandwidth)}% of its peak bandwidth"
    return dataclasses.replace(
        report, _estimates={gpu.name: estimate}, _estimate_text=(f"{speed}.", estimate._reasons())
    )
