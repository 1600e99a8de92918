"""The index arithmetic of add_tiled, whose threads lie along every axis of a tile."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gpuadd._hardware.indexing import Dims, ceil_div, ravel, unravel
from gpuadd._inspect.geometry import Geometry, count_remainders


class TileAxis(NamedTuple):
    vector: int  # the elements that one vector takes of this axis
    threads: int
    extent: int
    band: int


@dataclass(frozen=True, kw_only=True)
class TileGeometry(Geometry):
    """csrc/plan/tile.h explains the fields. Here the axes are in the planner's order, x last."""

    KIND = "tiles"
    _LISTS_OF_AXES = Geometry._LISTS_OF_AXES | {"tile": TileAxis}

    tile: tuple[TileAxis, ...]
    loop_axis: int
    interleaves: bool
    misalignment: int

    @property
    def _block_shape(self) -> list[int]:
        """blockIdx.x is a flat index into this: the bands along each axis, then their tiles."""
        extents = [*self._shape[:-1], self._shape[-1] + self.misalignment]
        bands = [
            ceil_div(n, axis.extent * axis.band) for n, axis in zip(extents, self.tile, strict=True)
        ]
        return [*bands, *(axis.band for axis in self.tile)]

    @property
    def _thread_strides(self) -> list[int]:
        """The indexes from a thread to the next. Only the last axis but one can be interleaved."""
        strides = [axis.vector for axis in self.tile]
        return [*strides[:-2], 1, strides[-1]] if self.interleaves else strides

    def _misalignment_in(self, row: Sequence[int]) -> int:
        offset = sum(i * axis.stride for i, axis in zip(row, self.axes[:-1], strict=True))
        return self._misalignment(self.address + offset)

    def _thread_at(self, position: Dims, misalignment: int) -> tuple[Dims, Dims]:
        *row, x = unravel(position[0], self._shape)
        index = [*row, x + self._misalignment_in(row)]
        bands = [i // axis.extent // axis.band for i, axis in zip(index, self.tile, strict=True)]
        tiles = [i // axis.extent % axis.band for i, axis in zip(index, self.tile, strict=True)]
        digits = [
            i // step % axis.threads
            for i, step, axis in zip(index, self._thread_strides, self.tile, strict=True)
        ]
        thread = ravel(digits, [axis.threads for axis in self.tile])
        return (ravel([*bands, *tiles], self._block_shape), 0, 0), (thread, 0, 0)

    def first_position(self, block: Dims, thread: Dims) -> Dims | None:
        threads = [axis.threads for axis in self.tile]
        if thread[0] >= math.prod(threads):
            return None
        place, digits = unravel(block[0], self._block_shape), unravel(thread[0], threads)
        index = [
            (place[i] * axis.band + place[len(digits) + i]) * axis.extent
            + digits[i] * self._thread_strides[i]
            for i, axis in enumerate(self.tile)
        ]
        loop = self.tile[self.loop_axis]
        for _ in range(loop.extent // (loop.threads * loop.vector)):
            x = index[-1] - self._misalignment_in(index[:-1])
            first = [*index[:-1], max(x, 0)]
            is_inside = all(i < n for i, n in zip(first, self._shape, strict=True))
            if is_inside and x + self.tile[-1].vector > 0:
                return ravel(first, self._shape), 0, 0
            index[self.loop_axis] += loop.threads * loop.vector
        return None

    def active_threads(self) -> int:
        if self.misalignment:
            return self._active_in_misaligned_rows()
        return math.prod(
            n // axis.extent * axis.threads + min(ceil_div(n % axis.extent, step), axis.threads)
            for n, step, axis in zip(self._shape, self._thread_strides, self.tile, strict=True)
        )

    def _active_in_misaligned_rows(self) -> int:
        """A thread at a row's end is at work if it has elements in any of the rows of its loop."""
        loop, along = self.tile[self.loop_axis], self.axes[self.loop_axis]
        others = [(a.piece, a.stride) for i, a in enumerate(self.axes[:-1]) if i != self.loop_axis]
        whole_tiles, rest = divmod(along.piece, loop.extent)
        total = 0
        for start, tiles, extent in ((0, whole_tiles, loop.extent), (along.piece - rest, 1, rest)):
            steps = [*others, (tiles, loop.extent * along.stride)]
            starts = count_remainders(
                self.address + start * along.stride, steps, self.row_alignment
            )
            for thread in range(min(loop.threads, extent)):
                rows = range(thread, extent, loop.threads)
                total += sum(
                    count * self._threads_across([address + row * along.stride for row in rows])
                    for address, count in starts.items()
                )
        return total

    def _threads_across(self, row_addresses: list[int]) -> int:
        offsets = [self._misalignment(address) for address in row_addresses]
        end = ceil_div(max(offsets) + self._shape[-1], self.per_thread)
        return end - min(offsets) // self.per_thread
