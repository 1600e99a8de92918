"""check: grades a user's add, on the shapes that expose the usual mistakes."""

import dataclasses
import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from gpuadd._diagnostics.findings import Finding, as_html, as_text
from gpuadd._display.canvas import Diagram
from gpuadd._display.html import container, picture
from gpuadd._display.tables import Table, format_count, format_rate, format_share
from gpuadd._errors import LaunchError
from gpuadd._hardware.measuring import Array, Workload, bytes_of, poison_for
from gpuadd._hardware.query import GPUInfo, find_gpu
from gpuadd._interop.dtypes import bfloat16, parse
from gpuadd._kernels import Add, Recording, Run, WrongSumError, offset_within, time_adds
from gpuadd._shapes import read_ints
from gpuadd._tracebacks import hides_own_frames

Shape = tuple[int, ...]

# The shapes that an add is graded on. Their sizes lie on both sides of a warp and of the usual
# blocks, or are primes, and the matrices are wide and tall. The last of each rank is larger than
# the usual fixed grids cover.
_AROUND = [(size + step,) for size in (32, 64, 128, 256, 512, 1024) for step in (-1, 0, 1)]
SHAPES: dict[int, list[Shape]] = {
    1: [(1,), (3,), *_AROUND, (2050,), (4099,), (10_007,), (300_007,)],
    2: [
        *[(1, 1), (1, 3), (3, 1), (3, 5), (5, 3), (15, 17), (17, 15), (16, 16), (20, 50), (50, 20)],
        *[(31, 33), (33, 31), (32, 32), (3, 1031), (1031, 3), (64, 64), (67, 129), (263, 257)],
    ],
    3: [
        *[(1, 1, 1), (1, 1, 3), (1, 3, 1), (3, 1, 1), (2, 3, 5), (5, 3, 2), (7, 9, 8), (8, 8, 8)],
        *[(3, 5, 131), (3, 131, 5), (131, 3, 5), (17, 15, 33), (37, 41, 31)],
    ],
}

# The shapes at which an add is timed. Only an add that is quick on the first is tried on the
# second, which is 64 times as large.
TIMED_SHAPES: dict[int, list[Shape]] = {
    1: [(2**20,), (2**26,)],
    2: [(1024, 1024), (8192, 8192)],
    3: [(64, 128, 128), (256, 512, 512)],
}
_MOST_SHAPES = 100_000
_SLOW_SECONDS = 0.003
_WASTEFUL = "uncoalesced", "bank-conflict"  # kinds of advice that `strict` turns into errors


def describe_speed(gb_per_s: float, timed_shape: Iterable[int], share_of_gpuadd: float) -> str:
    rate, share = format_rate(gb_per_s), format_share(share_of_gpuadd)
    return f"{rate} GB/s for shape {tuple(timed_shape)}, which is {share} of gpuadd's own speed"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Report(Table):
    """The grade of an add. If it is not `ok`, `shape` is the smallest on which it fails.

    `findings` are that shape's, or for an add that passes, the advice on the largest. On a GPU, a
    passing add is timed at `timed_shape`, and `share_of_gpuadd` is its speed over gpuadd's own.
    """

    ok: bool
    shape: Shape | None
    findings: tuple[Finding, ...]
    dtype: str
    shapes_passed: int
    device: str | None = None
    timed_shape: Shape | None = None
    gb_per_s: float | None = None
    share_of_gpuadd: float | None = None
    _drawn: tuple[Run, Array] | None = None

    _NOT_PICKLED = ("_drawn",)

    def draw(self, *, by: Literal["writes", "block", "warp"] = "writes") -> Diagram:
        """The picture of the result, for the failing shape or else the largest."""
        if not self._drawn:
            raise ValueError(
                "there is none to draw: no simulated launch was given the result, or this Report "
                "was unpickled"
            )
        run, array = self._drawn
        return run.draw(array, by=by)

    def __bool__(self) -> bool:
        return self.ok

    def _title(self) -> str:
        """The first line. It names the first error, since pytest shows little more."""
        if not self.ok:
            first = self.findings[0]
            where = f" on line {first.line}" if first.line else ""
            return f"check fails for shape {self.shape}: {first.kind}{where}"
        where = f"on the {self.device}" if self.device else "simulated"
        return f"check passes: {format_count(self.shapes_passed, 'shape')} of {self.dtype}, {where}"

    def _speed(self) -> list[str]:
        if self.gb_per_s is None or self.timed_shape is None or self.share_of_gpuadd is None:
            return []
        return [describe_speed(self.gb_per_s, self.timed_shape, self.share_of_gpuadd)]

    def __repr__(self) -> str:
        return "\n".join([self._title(), *self._speed(), *as_text(self.findings)])

    def _repr_html_(self) -> str:
        body = "".join(f"<div>{line}</div>" for line in self._speed()) + as_html(self.findings)
        if self._drawn and not self.ok:
            body += picture(self.draw())
        return container(self._title(), body)


def _operands(shape: Shape, dtype: np.dtype[Any]) -> list[Array]:
    """Returns two random inputs, which are the same in every check.

    The two elements of a pair have the same sign, so that no sum cancels, and none overflows.
    """
    generator = np.random.default_rng(shape)
    signs = generator.choice([1, 1 if dtype.kind == "u" else -1], shape)

    def make() -> Array:
        real, imaginary = generator.uniform(1, 63, (2, *shape))
        if dtype.kind in "iu":
            real *= np.iinfo(dtype).max // 127
        values = {"b": real > 40, "c": real + 1j * imaginary}.get(dtype.kind, signs * real)
        return np.asarray(values).astype(dtype)

    return [make(), make()]


def _differs(got: Array, expected: Array) -> Array:
    rows = bytes_of(got) != bytes_of(expected)
    return np.asarray(rows.reshape(got.size, -1).any(axis=1))


def _written(c: Array, recording: Recording) -> tuple[Array, tuple[Run, Array] | None]:
    """Returns which elements of c a kernel wrote, and the last launch that was given any of c."""
    written, drawn = np.zeros(c.nbytes, bool), None
    for run, arguments, _ in recording.simulated:
        for array in arguments.arrays:
            if (start := offset_within(array, c)) is not None:
                is_written = np.repeat(run.writes(array) > 0, array.itemsize)
                written[start : start + array.nbytes] |= is_written
                drawn = run, array
    return np.asarray(written.reshape(c.size, -1).any(axis=1)), drawn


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


def _unwritten(missed: Array, c: Array, runs: list[Run]) -> Finding:
    count, first = int(missed.sum()), int(missed.argmax())
    threads = sum(math.prod(run.grid + run.block) for run in runs)
    (which, *notes), help = _which(missed, "c", c.shape), ""
    if not runs:
        notes.append("The function launched no Kernel.")
    elif threads == first == c.size - count:
        help = (
            f"The grid has only {format_count(threads, 'thread')}: round its size up, or if it is "
            "fixed, use a grid-stride loop."
        )
    return _about("unwritten", "c", missed, f"Nothing writes to {which}", *notes, help=help)


def _wrong(wrong: Array, c: Array, expected: Array, inputs: list[Array]) -> Finding:
    first = int(wrong.argmax())
    a, b, got, wanted = (str(x.flat[first]) for x in (*inputs, c, expected))
    which, *notes = _which(wrong, "c", c.shape, f", which is {got}, but {a} + {b} is {wanted}")
    return _about("wrong", "c", wrong, f"The sum is wrong in {which}", *notes)


def _changed(changed: Array, name: str, shape: Shape) -> Finding:
    which, *notes = _which(changed, name, shape)
    fact = f"The launch changes {which}"
    return _about("input-changed", name, changed, fact, *notes, help="Only c should be written.")


def _grade(
    launch: Add, workload: Workload, gpu: GPUInfo | None
) -> tuple[list[Finding], tuple[Run, Array] | None]:
    inputs = _operands(workload.shape, workload.dtype)
    expected = np.asarray(np.add(*inputs))
    given = inputs[0], inputs[1].T if workload.transpose_b else inputs[1]
    a, b, c = given[0].copy(), given[1].copy(), poison_for(expected)
    recording = Recording(gpu)
    try:
        recording.call(launch, a, b, c)
    except LaunchError as error:
        return [Finding(kind="launch", error=True, fact=str(error))], None

    runs = [launch.run for launch in recording.simulated]
    findings = list(dict.fromkeys(finding for run in runs for finding in run.findings))
    written, drawn = _written(c, recording)
    if all(launch.has_finished for launch in recording.simulated):
        if not written.all():
            findings.append(_unwritten(~written, c, runs))
        if (wrong := _differs(c, expected) & written).any():
            findings.append(_wrong(wrong, c, expected, inputs))
    for name, now, before in zip("ab", (a, b), given, strict=True):
        if (changed := _differs(now, before)).any():
            findings.append(_changed(changed, name, now.shape))
    return findings, drawn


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
                report, ok=False, shape=shape, findings=findings, _drawn=None
            )
        if (seconds := float(np.median(timed.samples))) > _SLOW_SECONDS:
            break
    return dataclasses.replace(
        report,
        timed_shape=shape,
        gb_per_s=3 * math.prod(shape) * graded.dtype.itemsize / seconds / 1e9,
        share_of_gpuadd=float(np.median(own)) / seconds,
    )


def read_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    if isinstance(dtype, str) and dtype == "bfloat16" and isinstance(dtype := bfloat16(), str):
        raise ImportError("NumPy needs a package for bfloat16: pip install ml_dtypes")
    read = parse(dtype)
    if (read.char not in "?bBhHiIlLqQefdFD" and read.name != "bfloat16") or not read.isnative:
        raise TypeError(f"a kernel cannot add the dtype {read}")
    return read


def _read_shapes(shapes: Any, ndim: int) -> list[Shape]:
    if shapes is None:
        if ndim not in SHAPES:
            raise ValueError(f"ndim is 1, 2 or 3, not {ndim!r}. For more axes, pass shapes")
        return SHAPES[ndim]
    if not isinstance(shapes, Iterable):
        raise TypeError(f"shapes is a list, such as [{shapes!r}]")
    read = [read_ints(shape, "shape") for shape in islice(shapes, _MOST_SHAPES + 1)]
    if len(read) > _MOST_SHAPES:
        raise ValueError(f"check takes at most {_MOST_SHAPES:,} shapes")
    if ndim > 1 and any(len(shape) != ndim for shape in read):
        raise ValueError(f"with ndim={ndim}, each shape needs {ndim} axes, unlike in {read}")
    if not read or not all(shape and min(shape) > 0 for shape in read):
        raise ValueError(f"there must be shapes to check, and none may be empty: {read}")
    return read


def grade(
    launch: Add, workloads: list[Workload], gpu: GPUInfo | None, strict: bool = False
) -> Report:
    """Grades the add on each workload, from the smallest, until one fails."""
    if not callable(launch) or hasattr(launch, "ptx"):
        raise TypeError(
            "launch is a function that launches the kernel, such as "
            "lambda a, b, c: kernel[(a.size + 255) // 256, 256](a, b, c, a.size)"
        )
    passed = 0
    for workload in sorted(workloads, key=lambda workload: math.prod(workload.shape)):
        findings, drawn = _grade(launch, workload, gpu)
        # Any kernel wastes bytes on a small or narrow array, so `strict` applies only to the
        # largest.
        if strict and passed == len(workloads) - 1:
            findings = [
                dataclasses.replace(x, error=x.error or x.kind in _WASTEFUL) for x in findings
            ]
        if any(finding.error for finding in findings):
            break
        passed += 1
    return Report(
        ok=passed == len(workloads),
        shape=None if passed == len(workloads) else workload.shape,
        findings=tuple(sorted(findings, key=lambda finding: not finding.error)),
        dtype=workload.dtype.name,
        shapes_passed=passed,
        device=gpu.name if gpu and gpu.present else None,
        _drawn=drawn,
    )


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
    gpu, kind, listed = find_gpu(device), read_dtype(dtype), _read_shapes(shapes, ndim)
    if transpose_b and any(len(shape) != 2 for shape in listed):
        raise ValueError("transpose_b is for matrices, so pass ndim=2")
    workloads = [Workload(shape, kind, transpose_b) for shape in listed]
    report = grade(launch, workloads, gpu, strict)
    if report.ok and gpu and gpu.present:
        return _with_speed(report, launch, workloads[-1], gpu)
    return report
