"""Tries a user's add on one shape, and says what is wrong with its result."""

import math
from typing import Any, NamedTuple

import numpy as np

from gpuadd._diagnostics.findings import Finding
from gpuadd._display.tables import format_count
from gpuadd._errors import LaunchError
from gpuadd._grading.origins import Origins, differs
from gpuadd._grading.shapes import Shape
from gpuadd._hardware.measuring import Array, Workload, poison_for
from gpuadd._hardware.query import GPUInfo
from gpuadd._kernels import Add, Recording, Run, Simulated

_MOST_RANDOM = 300_007  # a larger input repeats itself. It is prime, so no stride hides a mistake.
_ONLY_KERNELS = "The function may copy arrays, but the kernel must compute the sum."


class Trial(NamedTuple):
    findings: list[Finding]
    launches: list[Simulated]
    drawn: tuple[Run, Array] | None = None
    copies: bool = False  # whether the function copies an operand, as opposed to passing it

    @property
    def ok(self) -> bool:
        return not any(finding.error for finding in self.findings)


def _operands(shape: Shape, dtype: np.dtype[Any]) -> list[Array]:
    """Returns two random inputs, which are the same in every check.

    The two elements of a pair have the same sign, so that no sum cancels, and none overflows.
    """
    generator = np.random.default_rng(shape)
    size = min(math.prod(shape), _MOST_RANDOM)
    signs = generator.choice([1, 1 if dtype.kind == "u" else -1], size)

    def make() -> Array:
        real, imaginary = generator.uniform(1, 63, (2, size))
        if dtype.kind in "iu":
            real *= np.iinfo(dtype).max // 127
        values = {"b": real > 40, "c": real + 1j * imaginary}.get(dtype.kind, signs * real)
        return np.resize(values.astype(dtype), shape)

    return [make(), make()]


def _which(marked: Array, name: str, shape: Shape, detail: str = "") -> list[str]:
    """Returns the end of a fact, such as "c[7].", and for several elements a note on the first."""
    count, index = int(marked.sum()), int(marked.argmax())
    place = f" (row {index // shape[1]}, column {index % shape[1]})" if len(shape) == 2 else ""
    first = f"{name}[{index}]{place}{detail}."
    if count == 1:
        return [first]
    return [f"{count:,} of the {marked.size:,} elements of {name}.", f"The first is {first}"]


def _about(kind: str, name: str, marked: Array, fact: str, *notes: str, help: str = "") -> Finding:
    return Finding(
        kind=kind,
        error=True,
        fact=fact,
        notes=notes,
        help=help,
        argument="abc".index(name),
        array=name,
        elements=int(marked.sum()),
        index=int(marked.argmax()),
    )


def _unwritten(missed: Array, origins: Origins, shape: Shape, runs: list[Run]) -> Finding:
    count, first = int(missed.sum()), int(missed.argmax())
    threads = sum(math.prod(run.grid + run.block) for run in runs)
    (which, *notes), help = _which(missed, "c", shape), ""
    is_by_host = origins.by_host[missed].any()
    if not runs:
        notes.append("The function launched no Kernel, at least in the thread that called it.")
    elif origins.is_elsewhere and count == missed.size and not is_by_host:
        notes.append("A kernel wrote another array, which was not copied to c.")
    elif first == missed.size - count and first in (threads, 2 * threads, 4 * threads):
        help = (
            f"The grid has only {format_count(threads, 'thread')}: round its size up, or if it is "
            "fixed, use a grid-stride loop."
        )
    elif short := [x for run in runs for x in run.findings if x.kind == "unwritten"]:
        notes.append(short[0].fact.replace("This guard", f"The guard on line {short[0].line}"))
        help = "Round the grid's size up, or if it is fixed, use a grid-stride loop."
    elif is_by_host:
        notes.append("The function put a value there that no kernel wrote.")
    fact = f"No kernel computes {which}" if is_by_host else f"Nothing writes to {which}"
    return _about("unwritten", "c", missed, fact, *notes, help=help)


def _wrong(wrong: Array, c: Array, expected: Array, inputs: list[Array], *more: str) -> Finding:
    first = int(wrong.argmax())
    a, b, got, wanted = (str(x.flat[first]) for x in (*inputs, c, expected))
    detail = f", which is {got}, but {a} + {b} is {wanted}"
    which, *notes = _which(wrong, "c", expected.shape, detail)
    return _about("wrong", "c", wrong, f"The sum is wrong in {which}", *notes, *more)


def _check_sum(origins: Origins, c: Array, expected: Array, inputs: list[Array]) -> list[Finding]:
    """Checks the values that kernels computed, and then that the function has left them alone."""
    is_computed, overwritten = origins.written | origins.copied, differs(c, origins.computed)
    if (wrong := differs(origins.computed, expected) & is_computed).any():
        note = f"That is the kernel's value, which the function then replaced. {_ONLY_KERNELS}"
        notes = [note] if overwritten[wrong.argmax()] else []
        return [_wrong(wrong, origins.computed, expected, inputs, *notes)]
    if overwritten.any():
        note = "The kernel's value was right, but the function then replaced it."
        return [_wrong(overwritten, c, expected, inputs, note)]
    return []


def _check_reads(origins: Origins, expected: Array, inputs: list[Array]) -> list[Finding]:
    """A right sum was not the kernels' own, if they never had an input that it depends on."""
    for name, values, other in zip("ab", inputs, inputs[::-1], strict=True):
        if (unread := origins.find_unread(values) & differs(expected, other)).any():
            fact = f"The sum is right, but no kernel reads the values of {name}."
            return [_about("unread", name, unread, fact, help=_ONLY_KERNELS)]
    return []


def _changed(changed: Array, name: str, shape: Shape) -> Finding:
    which, *notes = _which(changed, name, shape)
    fact = f"The launch changes {which}"
    return _about("input-changed", name, changed, fact, *notes, help="Only c should be written.")


def try_add(launch: Add, workload: Workload, gpu: GPUInfo | None) -> Trial:
    inputs = _operands(workload.shape, workload.dtype)
    expected = np.asarray(np.add(*inputs))
    given = inputs[0], inputs[1].T if workload.transpose_b else inputs[1]
    a, b, c = given[0].copy(), given[1].copy(), poison_for(expected)
    recording = Recording(gpu)
    try:
        recording.call(launch, a, b, c)
    except LaunchError as error:
        return Trial([Finding(kind="launch", error=True, fact=str(error))], [])

    launches = recording.simulated
    runs, origins = [x.run for x in launches], Origins(launches, c, poison_for(expected))
    # A launch's advice that its grid falls short is left out, since here the whole result is known.
    findings = list(dict.fromkeys(x for run in runs for x in run.findings if x.kind != "unwritten"))
    if all(x.launch.has_finished for x in launches):
        if (missed := ~(origins.written | origins.copied)).any():
            findings.append(_unwritten(missed, origins, c.shape, runs))
        findings += _check_sum(origins, c, expected, inputs)
    for name, now, before in zip("ab", (a, b), given, strict=True):
        if (changed := differs(now, before)).any():
            findings.append(_changed(changed, name, now.shape))
    if not any(finding.error for finding in findings):
        findings += _check_reads(origins, expected, inputs)
    copies = origins.copied.any() or not (origins.is_passed(a) and origins.is_passed(b))
    return Trial(findings, launches, origins.drawn, bool(copies))
