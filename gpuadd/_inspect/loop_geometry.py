"""The index arithmetic of add_strided, whose threads have a grid-stride loop along one axis."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from gpuadd._hardware.indexing import Dims, ceil_div, ravel, unravel
from gpuadd._inspect.geometry import Geometry


class ThreadAxis(NamedTuple):
    """One digit of a thread's flat index: that many threads lie `step` apart along an axis."""

    axis: int
    threads: int
    step: int


@dataclass(frozen=True, kw_only=True)
class LoopGeometry(Geometry):
    """csrc/plan/kernel_table.h explains the fields. Here the highest digit is first."""

    KIND = "loop"
    _LISTS_OF_AXES = Geometry._LISTS_OF_AXES | {"thread_axes": ThreadAxis}

    thread_axes: tuple[ThreadAxis, ...]
    loop_axis: int

    @property
    def _thread_shape(self) -> list[int]:
        return [digit.threads for digit in self.thread_axes]

    def _thread_at(self, position: Dims, misalignment: int) -> tuple[Dims, Dims]:
        index = unravel(position[0], self._shape)
        digits = [index[axis] // step % threads for axis, threads, step in self.thread_axes]
        block, thread = divmod(ravel(digits, self._thread_shape), self.block[0])
        return (block, 0, 0), (thread, 0, 0)

    def first_position(self, block: Dims, thread: Dims) -> Dims | None:
        flat = block[0] * self.block[0] + thread[0]
        if flat >= math.prod(self._thread_shape):
            return None
        index = [0] * len(self.axes)
        for digit, along in zip(unravel(flat, self._thread_shape), self.thread_axes, strict=True):
            index[along.axis] += digit * along.step
        is_inside = index[self.loop_axis] < self._shape[self.loop_axis]
        return (ravel(index, self._shape), 0, 0) if is_inside else None

    def active_threads(self) -> int:
        """Only along the loop's axis can threads lie past the end, in the last strip."""
        on_loop = [digit for digit in self.thread_axes if digit.axis == self.loop_axis]
        threads = math.prod(digit.threads for digit in on_loop)
        step = min((digit.step for digit in on_loop), default=1)
        inside = min(threads, ceil_div(self._shape[self.loop_axis], step))
        return math.prod(self._thread_shape) // threads * inside
