"""Finds out whether the user's function computed a right result with NumPy, and not with a kernel.

The function may fill `out` with constants or with an input, and what it fills in may be right
already, as the zeros of a histogram's empty bins are. One call cannot tell such a value from one
that NumPy computed. So a call that looks suspicious is repeated with other random inputs: a
constant stays the same, and a computed value follows the result.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gpuadd._errors import LaunchError
from gpuadd._grading.attempt import Attempt
from gpuadd._grading.origins import is_among
from gpuadd._grading.reference import Case, Reference, holds_numbers
from gpuadd._grading.shapes import Shape
from gpuadd._hardware.measuring import Array
from gpuadd._hardware.query import GPUInfo
from gpuadd._kernels import offset_within

_OTHER_CASES = 8  # enough that a guess, such as x[-1] for a maximum, is wrong in one of them
_FEWEST_READ = 32  # a smaller input may hold only settings, such as a size for the grid


def _numeric(values: list[object]) -> list[Array]:
    return [x.reshape(-1) for x in map(np.asarray, values) if holds_numbers(x.dtype)]


def _is_copied(values: Array, sources: list[Array]) -> bool:
    """Whether one of the sources starts with these values, once converted to their dtype."""
    starts = (x[: values.size] for x in sources if x.dtype.kind != "c" or values.dtype.kind == "c")
    with np.errstate(all="ignore"):
        return any(x.astype(values.dtype).tobytes() == values.tobytes() for x in starts)


def _has_reached_a_kernel(attempt: Attempt, values: Array) -> bool:
    """Whether any of an input's values is in `out`, or in anything that a kernel had."""
    used = [x for launch in attempt.launches for x in launch.arrays if x.is_used]
    if any(offset_within(x.array, values) is not None for x in used):
        return True
    had = [attempt.filled, *(x.before.view(x.array.dtype) for x in used)]
    for launch in attempt.launches:
        had += [launch.variables, *_numeric(launch.numbers)]
    halves = [x for x in had if x.dtype.name in ("float16", "bfloat16")]  # the values, rounded
    return bool(is_among(values, had).any()) or any(is_among(x, [values]).any() for x in halves)


@dataclass(frozen=True)
class HostWork:
    """The checks for work done on the host, in an attempt whose result is right."""

    launch: Callable[..., object]
    reference: Reference
    shape: Shape
    gpu: GPUInfo | None

    def _differ(self, one: Array, other: Array) -> bool:
        return one.shape != other.shape or not self.reference.matches(one, other).all()

    def _other_cases(self) -> Iterator[Case]:
        return (self.reference.case(self.shape, 1 + seed) for seed in range(_OTHER_CASES))

    def _other_attempts(self, attempt: Attempt) -> Iterator[Attempt]:
        """Yields attempts on other inputs, whose right results differ from this one's."""
        for case in self._other_cases():
            if self._differ(case.expected, attempt.case.expected):
                try:
                    yield Attempt(self.launch, case, self.gpu)
                except LaunchError:  # as for an empty grid, which shows nothing about NumPy
                    continue

    def _starts_with_result(self, attempt: Attempt) -> bool:
        """Whether the whole result is in `out`, or is given to a kernel, before one computes it."""
        expected, sources = attempt.case.expected, _numeric(attempt.case.inputs)

        def is_result(values: Array) -> bool:
            values = values[: expected.size]
            is_right = values.size == expected.size and not self._differ(values, expected.ravel())
            return is_right and not _is_copied(values, sources)

        for launch in attempt.launches:
            # Only `out` and the arrays that the launch does not write count. A scratch array from
            # np.empty may still hold the result of an earlier call.
            given = [
                x.before.view(x.array.dtype)
                for x in launch.arrays
                if offset_within(x.array, attempt.out) is not None
                or (x.is_used and not x.is_written.any())
            ]
            if any(map(is_result, _numeric([*given, *launch.numbers]))):
                return True
            written = (x for x in launch.arrays if x.is_written.any())
            sources += _numeric([x.after.view(x.array.dtype) for x in written])
        return is_result(attempt.filled)

    def has_precomputed(self, attempt: Attempt) -> bool:
        """Whether the function has the whole result before its kernels do, whatever the inputs."""
        if not self._starts_with_result(attempt):
            return False
        is_confirmed = False
        for other in self._other_attempts(attempt):
            if not (is_confirmed := self._starts_with_result(other)):
                break
        return is_confirmed

    def find_computed(self, attempt: Attempt) -> Array:
        """Returns a mask of the elements of `out` that the function itself computed.

        A constant or an input's value does not count, unless it replaced what a kernel wrote.
        """
        out = attempt.out.reshape(-1)
        marked: Array = ~attempt.is_written & (out != 0)
        if marked.any():
            marked[marked] = ~is_among(out[marked], _numeric(attempt.case.inputs))
        if marked.any():
            other = next(self._other_attempts(attempt), attempt)
            marked[marked] = ~is_among(out[marked], [other.filled])
        marked |= attempt.is_replaced
        return marked

    def is_unread(self, attempt: Attempt, position: int) -> bool:
        """Whether the result depends on that input, though no kernel had any of its values."""
        inputs, values = attempt.case.inputs, np.asarray(attempt.inputs[position])
        is_data = values.size >= _FEWEST_READ and holds_numbers(values.dtype)
        if not is_data or _has_reached_a_kernel(attempt, values):
            return False
        other = next(self._other_cases()).inputs[position]
        if np.shape(other) != values.shape:
            return False
        changed = [*inputs[:position], other, *inputs[position + 1 :]]
        return self._differ(self.reference.result(changed, self.shape), attempt.case.expected)
