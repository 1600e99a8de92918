"""Tries any kernel on one shape, and says how its result departs from the reference's."""

import inspect
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from gpuadd._diagnostics.findings import Finding
from gpuadd._diagnostics.pictures.comparison import Comparison
from gpuadd._errors import LaunchError
from gpuadd._grading.attempt import Attempt
from gpuadd._grading.host_work import HostWork
from gpuadd._grading.origins import differs
from gpuadd._grading.reference import Case, Reference, distance
from gpuadd._grading.shapes import Shape
from gpuadd._grading.trial import (
    NO_LAUNCH,
    Mismatches,
    Operand,
    Trial,
    blame_the_grid,
    has_launched,
    own_findings,
    refused,
)
from gpuadd._hardware.measuring import Array
from gpuadd._hardware.query import GPUInfo

_ONLY_KERNELS = "The function may copy arrays, but kernels must compute the result."
_MOST_ROUNDING = 1e-3  # a difference up to this share of the largest value may be only rounding


def _name_operands(launch: Callable[..., object], case: Case) -> list[Operand]:
    """Returns the inputs and then `out`, under the names of the function's parameters."""
    arrays = [*case.inputs, case.expected]
    names = [*(f"inputs[{i}]" for i in range(len(case.inputs))), "out"]
    with suppress(ValueError):  # a function written in C has no signature
        signature = inspect.signature(launch)
        try:
            bound = signature.bind(*range(len(arrays)))
        except TypeError:
            raise TypeError(
                f"launch{signature} must take each input and then out, which is {len(arrays)} here"
            ) from None
        for name, position in bound.arguments.items():
            if isinstance(position, int):
                names[position] = name
    return [Operand(names[i], i, np.shape(x)) for i, x in enumerate(arrays)]


def _unwritten(attempt: Attempt, out: Operand, missed: Array) -> Finding:
    note, help = blame_the_grid(attempt.launches, missed)
    if not has_launched(attempt.launches):
        note, help = NO_LAUNCH, ""
    elif not attempt.draw:
        note, help = f"No kernel is given {out.name}.", ""
    return out.error("unwritten", missed, "Nothing writes to {}.", note, help=help)


def _wrong(attempt: Attempt, out: Operand, wrong: Array, reference: Reference) -> Finding:
    arrays = attempt.out, attempt.case.expected, attempt.filled, attempt.case.poison
    got, expected, filled, poison = (x.reshape(-1)[wrong] for x in arrays)
    (note, help), largest = blame_the_grid(attempt.launches), distance(got, expected).max()
    with np.errstate(all="ignore"):
        uses_poison = filled[0] == poison[0] and got[0] in (poison[0], poison[0] + expected[0])
        sizes = np.abs(attempt.case.expected)
        rounding = _MOST_ROUNDING * float(sizes[np.isfinite(sizes)].max(initial=0))
    if not attempt.is_written[wrong.argmax()]:
        note = f"No kernel wrote that value: the function put it there. {note}".strip()
    elif uses_poison:
        note = f"{out.name} starts with wrong values, as memory from cudaMalloc may."
        help = f"If the kernel adds to {out.name}, fill it first, as with {out.name}[:] = 0."
    elif not help and got.dtype.kind not in "biu" and largest <= rounding:
        note = f"The largest difference is {largest:.2g}, which may be only rounding."
        help = f"If so, raise rtol or atol, which are {reference.rtol:g} and {reference.atol:g}."
    detail = f", which is {got[0]!s}, but should be {expected[0]!s}"
    return out.error("wrong", wrong, "The result is wrong in {}.", note, detail=detail, help=help)


def _changed_late(attempt: Attempt, out: Operand) -> Finding:
    fact = "After its last kernel, the function changes {}."
    help = f"Give the last kernel {out.name} itself, and let it store the final result."
    return out.error("result-changed", attempt.is_late, fact, help=help)


def _check_result(attempt: Attempt, out: Operand, reference: Reference) -> Mismatches:
    missed = ~attempt.is_written & ~differs(attempt.out, attempt.case.poison)
    wrong = ~reference.matches(attempt.out, attempt.case.expected) & ~missed
    errors = [_unwritten(attempt, out, missed)] if missed.any() else []
    errors += [_wrong(attempt, out, wrong, reference)] if wrong.any() else []
    compared = Comparison(out.name, attempt.out, attempt.case.expected, wrong, missed)
    return dict.fromkeys(errors, compared)


def _check_inputs(attempt: Attempt, inputs: list[Operand]) -> Mismatches:
    help = "Only the result should be written. If the kernel works in place, give it a copy."
    mismatches = Mismatches()
    for operand, now, before in zip(inputs, attempt.inputs, attempt.case.inputs, strict=True):
        if isinstance(now, np.ndarray):
            mismatches |= operand.check_unchanged(now, before, help)
    return mismatches


def _check_host(attempt: Attempt, operands: list[Operand], host: HostWork) -> list[Finding]:
    *inputs, out = operands
    if host.has_precomputed(attempt):
        fact = "The result is right, but it comes from the host's own code, and not from a kernel."
        note = "" if has_launched(attempt.launches) else NO_LAUNCH
        return [out.error("precomputed", np.ones(out.shape, bool), fact, note, help=_ONLY_KERNELS)]
    if (computed := host.find_computed(attempt)).any():
        fact = "The function itself computes {}, and no kernel does."
        return [out.error("precomputed", computed, fact, help=_ONLY_KERNELS)]
    for unread in (x for x in inputs if host.is_unread(attempt, x.position)):
        fact = f"The result is right, but no kernel reads the values of {unread.name}."
        return [unread.error("unread", np.ones(unread.shape, bool), fact, help=_ONLY_KERNELS)]
    return []


def try_kernel(
    launch: Callable[..., object], reference: Reference, gpu: GPUInfo | None, shape: Shape
) -> Trial:
    case = reference.case(shape)
    operands, dtype = _name_operands(launch, case), case.expected.dtype.name
    *inputs, out = operands
    try:
        attempt = Attempt(launch, case, gpu)
    except LaunchError as error:
        return Trial(shape, dtype, [refused(error)], [])
    except TypeError as error:
        if f"not of {dtype}" in str(error):
            error.add_note(
                f"{out.name} is of {dtype}, as the result of reference is. To change a dtype, "
                "convert the array in inputs or in reference, and not in launch."
            )
        raise

    findings, mismatches = own_findings(attempt.launches), Mismatches()
    if all(x.has_finished for x in attempt.launches):
        if attempt.is_late.any():
            findings.append(_changed_late(attempt, out))
        else:
            mismatches |= _check_result(attempt, out, reference)
    mismatches |= _check_inputs(attempt, inputs)
    findings += mismatches
    if not any(finding.error for finding in findings):
        findings += _check_host(attempt, operands, HostWork(launch, reference, shape, gpu))
    elements = max(np.size(x) for x in (*case.inputs, case.expected))
    return Trial(
        shape, dtype, findings, attempt.launches, attempt.draw, mismatches, elements=elements
    )
