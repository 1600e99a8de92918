"""Tries a user's add on one shape, and says what is wrong with its sum."""

import math
from typing import Any

import numpy as np

from gpuadd._diagnostics.findings import Finding
from gpuadd._diagnostics.pictures.comparison import Comparison
from gpuadd._errors import LaunchError
from gpuadd._grading.origins import Origins, differs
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
from gpuadd._hardware.measuring import Array, Workload, poison_for
from gpuadd._hardware.query import GPUInfo
from gpuadd._kernels import Add, Recording, Simulated

_MOST_RANDOM = 300_007  # a larger input repeats itself. It is prime, so no stride hides a mistake.
_ONLY_KERNELS = "The function may copy arrays, but the kernel must compute the sum."


def make_operands(
    dtype: np.dtype[Any], generator: np.random.Generator, shape: Shape
) -> list[Array]:
    """Returns two random inputs.

    The two elements of a pair have the same sign, so that no sum cancels, and none overflows.
    """
    size = min(math.prod(shape), _MOST_RANDOM)
    signs = generator.choice([1, 1 if dtype.kind == "u" else -1], size)

    def make() -> Array:
        real, imaginary = generator.uniform(1, 63, (2, size))
        if dtype.kind in "iu":
            real *= np.iinfo(dtype).max // 127
        values = {"b": real > 40, "c": real + 1j * imaginary}.get(dtype.kind, signs * real)
        return np.resize(values.astype(dtype), shape)

    return [make(), make()]


def _unwritten(missed: Array, origins: Origins, shape: Shape, launches: list[Simulated]) -> Finding:
    note, help = blame_the_grid(launches, missed)
    is_by_host = origins.by_host[missed].any()
    if not has_launched(launches):
        note, help = NO_LAUNCH, ""
    elif origins.is_elsewhere and missed.all() and not is_by_host:
        note, help = "A kernel wrote another array, which was not copied to c.", ""
    elif is_by_host and not help:
        note = "The function put a value there that no kernel wrote."
    fact = "No kernel computes {}." if is_by_host else "Nothing writes to {}."
    return Operand("c", 2, shape).error("unwritten", missed, fact, note, help=help)


def _wrong(compared: Comparison, inputs: list[Array], note: str) -> Finding:
    wrong, expected = compared.is_wrong, compared.expected
    first = int(wrong.argmax())
    a, b, got, wanted = (str(x.flat[first]) for x in (*inputs, compared.got, expected))
    fact, detail = "The sum is wrong in {}.", f", which is {got}, but {a} + {b} is {wanted}"
    return Operand("c", 2, expected.shape).error("wrong", wrong, fact, note, detail=detail)


def _check_sum(
    origins: Origins, c: Array, expected: Array, inputs: list[Array], launches: list[Simulated]
) -> Mismatches:
    """Checks the values that kernels computed, and then that the function has left them alone."""
    missed, overwritten = ~(origins.written | origins.copied), differs(c, origins.computed)
    got, wrong, note = origins.computed, differs(origins.computed, expected) & ~missed, ""
    if not wrong.any():
        got, wrong = c, overwritten
        note = "The kernel's value was right, but the function then replaced it."
    elif overwritten[wrong.argmax()]:
        note = f"That is the kernel's value, which the function then replaced. {_ONLY_KERNELS}"
    compared = Comparison("c", got, expected, wrong, missed)
    errors = [_unwritten(missed, origins, expected.shape, launches)] if missed.any() else []
    errors += [_wrong(compared, inputs, note)] if wrong.any() else []
    return dict.fromkeys(errors, compared)


def _check_reads(origins: Origins, expected: Array, inputs: list[Array]) -> list[Finding]:
    """Reports an input that the sum depends on and no kernel had, since NumPy then made the sum."""
    for name, values, other in zip("ab", inputs, inputs[::-1], strict=True):
        if (unread := origins.find_unread(values) & differs(expected, other)).any():
            fact = f"The sum is right, but no kernel reads the values of {name}."
            operand = Operand(name, "ab".index(name), values.shape)
            return [operand.error("unread", unread, fact, help=_ONLY_KERNELS)]
    return []


def try_add(launch: Add, workload: Workload, gpu: GPUInfo | None) -> Trial:
    shape, dtype = workload.shape, workload.dtype
    inputs = make_operands(dtype, np.random.default_rng(shape), shape)  # the same in every check
    expected = np.asarray(np.add(*inputs))
    given = inputs[0], inputs[1].T if workload.transpose_b else inputs[1]
    a, b, c = given[0].copy(), given[1].copy(), poison_for(expected)
    recording = Recording(gpu)
    try:
        recording.call(launch, a, b, c)
    except LaunchError as error:
        return Trial(shape, dtype.name, [refused(error)], [])

    launches = recording.simulated
    origins, mismatches = Origins(launches, c, poison_for(expected)), Mismatches()
    if all(x.has_finished for x in launches):
        mismatches |= _check_sum(origins, c, expected, inputs, launches)
    for position, (now, before) in enumerate(zip((a, b), given, strict=True)):
        operand = Operand("ab"[position], position, now.shape)
        mismatches |= operand.check_unchanged(now, before, "Only c should be written.")
    findings = [*own_findings(launches), *mismatches]
    if not any(finding.error for finding in findings):
        findings += _check_reads(origins, expected, inputs)
    copies = origins.copied.any() or not (origins.is_passed(a) and origins.is_passed(b))
    copies |= any(x.is_in_program for x in launches)
    return Trial(shape, dtype.name, findings, launches, origins.draw, mismatches, bool(copies))
