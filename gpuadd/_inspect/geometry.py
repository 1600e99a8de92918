"""Which thread of a launch adds which element: the kernels' index arithmetic, in both directions.

The planner sorts the sum's axes, merges some, and cuts them into a piece for each launch. A piece's
axes fold into z, y and x. Along x, each thread takes a vector of `per_thread` elements, counting
from the row's start rounded down. kernels/2_vectorized.cu shows that misalignment.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from gpuadd._hardware.indexing import Dims, ceil_div, ravel, unravel
from gpuadd._pickling import Record


class Axis(NamedTuple):
    extent: int
    stride: int  # out's, in bytes
    piece: int  # how much of the extent one launch covers


@dataclass(frozen=True)
class Unguarded(Record, module="gpuadd.records"):
    """What the textbook kernel would do on a grid with no bounds check."""

    out_of_bounds: int
    written_twice: int


class Place(NamedTuple):
    launch: int
    position: Dims  # within the launch's piece
    block: Dims
    thread: Dims


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """csrc/python/call/explain.c fills this in."""

    KIND: ClassVar[str] = "rows"  # the name that a pickle has for the class
    _LISTS_OF_AXES: ClassVar[dict[str, type]] = {"given": Axis, "axes": Axis}

    given: tuple[Axis, ...]  # the user's axes
    axes: tuple[Axis, ...]  # the planner's
    reordered: bool
    y_axis: int  # the first of the planner's axes that fold into y; those before it fold into z
    x_axis: int
    grid: Dims
    block: Dims
    per_thread: int
    rows_per_thread: int = 1  # more only in a stored plan of the kernel "outer"
    address: int  # of out
    item_bytes: int
    row_alignment: int  # in bytes
    packs_out: bool  # the kernel writes to a staging buffer, and not to out itself

    def to_plain(self) -> dict[str, Any]:
        """The fields, as the plain data that a Plan's pickle holds."""
        axes = {name: tuple(map(tuple, getattr(self, name))) for name in self._LISTS_OF_AXES}
        return {"kind": self.KIND, **vars(self), **axes}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Geometry":
        fields = {name: value for name, value in plain.items() if name != "kind"}
        for name, axis in cls._LISTS_OF_AXES.items():
            fields[name] = tuple(axis(*values) for values in plain[name])
        return cls(**fields)

    @property
    def threads(self) -> int:
        return math.prod(self.grid) * math.prod(self.block)

    @property
    def _shape(self) -> list[int]:
        """The first launch's piece, along the planner's axes."""
        return [axis.piece for axis in self.axes]

    @property
    def extents(self) -> Dims:
        """Of the first launch's piece."""
        x, y, z = map(math.prod, self._fold(self._shape))
        return x, y, z

    def _fold(self, values: Sequence[int]) -> list[Sequence[int]]:
        return [values[self.x_axis :], values[self.y_axis : self.x_axis], values[: self.y_axis]]

    def _order(self) -> list[int]:
        by_stride = (lambda i: -abs(self.given[i].stride)) if self.reordered else None
        return sorted(range(len(self.given)), key=by_stride)

    def _mirror(self, index: Sequence[int]) -> list[int]:
        """The planner runs forward through out's memory."""
        return [
            axis.extent - 1 - i if self.reordered and axis.stride < 0 else i
            for i, axis in zip(index, self.given, strict=True)
        ]

    def _to_planned(self, index: Sequence[int]) -> tuple[int, ...]:
        order, mirrored = self._order(), self._mirror(index)
        flat = ravel([mirrored[i] for i in order], [self.given[i].extent for i in order])
        return unravel(flat, [axis.extent for axis in self.axes])

    def _from_planned(self, planned: Sequence[int]) -> tuple[int, ...]:
        order, flat = self._order(), ravel(planned, [axis.extent for axis in self.axes])
        index = unravel(flat, [self.given[i].extent for i in order])
        return tuple(self._mirror([index[order.index(i)] for i in range(len(order))]))

    def _planned_at(self, position: Dims) -> list[int]:
        """In the first launch."""
        x, y, z = map(unravel, position, self._fold(self._shape))
        return [*z, *y, *x]

    def _misalignment(self, row_address: int) -> int:
        return row_address % self.row_alignment // self.item_bytes

    def _misalignment_of(self, planned: Sequence[int], position: Dims, columns: int) -> int:
        """Of the row that holds an element."""
        if self.packs_out:
            return self._misalignment(position[1] * columns * self.item_bytes)
        offset = sum(i * axis.stride for i, axis in zip(planned, self.axes, strict=True))
        return self._misalignment(self.address + offset - position[0] * self.item_bytes)

    def place_of(self, index: Sequence[int]) -> Place:
        planned = self._to_planned(index)
        pieces = [i // axis.piece for i, axis in zip(planned, self.axes, strict=True)]
        within = [i % axis.piece for i, axis in zip(planned, self.axes, strict=True)]
        extents = [
            min(axis.piece, axis.extent - piece * axis.piece)
            for piece, axis in zip(pieces, self.axes, strict=True)
        ]
        launch = ravel(pieces, [ceil_div(axis.extent, axis.piece) for axis in self.axes])
        x, y, z = map(ravel, self._fold(within), self._fold(extents))
        before = self._misalignment_of(planned, (x, y, z), math.prod(extents[self.x_axis :]))
        return Place(launch, (x, y, z), *self._thread_at((x, y, z), before))

    def _thread_at(self, position: Dims, misalignment: int) -> tuple[Dims, Dims]:
        """The block and the thread."""
        (x, y, z), (width, height, depth) = position, self.block
        # Where the grid is shorter than the row, the kernel has a grid-stride loop.
        vector = (misalignment + x) // self.per_thread % (self.grid[0] * width)
        row = y // self.rows_per_thread
        return (vector // width, row // height, z // depth), (
            vector % width,
            row % height,
            z % depth,
        )

    def _row_misalignment(self, y: int) -> int:
        if self.row_alignment == 1:
            return 0
        return self._misalignment_of(self._planned_at((0, y, 0)), (0, y, 0), self.extents[0])

    def index_at(self, position: Dims) -> tuple[int, ...]:
        return self._from_planned(self._planned_at(position))

    def first_position(self, block: Dims, thread: Dims) -> Dims | None:
        """Of the elements that a thread of the first launch adds. None if it is idle."""
        vector, row, z = (
            b * size + t for b, size, t in zip(block, self.block, thread, strict=True)
        )
        columns, rows, layers = self.extents
        for y in range(row * self.rows_per_thread, min((row + 1) * self.rows_per_thread, rows)):
            first = vector * self.per_thread - self._row_misalignment(y)
            if max(first, 0) < min(first + self.per_thread, columns) and z < layers:
                return max(first, 0), y, z
        return None

    def active_threads(self) -> int:
        columns, rows, layers = self.extents
        row_axes = [(axis.piece, axis.stride) for axis in self.axes[self.y_axis : self.x_axis]]
        if self.packs_out or not row_axes:
            row_axes = [(rows, columns * self.item_bytes)]
        *outer_axes, (extent, stride) = row_axes
        groups, rest = divmod(extent, self.rows_per_thread)

        def busy(address: int, count: int) -> int:
            offsets = [self._misalignment(address + row * stride) for row in range(count)]
            return (
                ceil_div(max(offsets) + columns, self.per_thread) - min(offsets) // self.per_thread
            )

        address = 0 if self.packs_out else self.address
        steps = [*outer_axes, (groups, stride * self.rows_per_thread)]
        starts = count_remainders(address, steps, self.row_alignment)
        total = sum(count * busy(start, self.rows_per_thread) for start, count in starts.items())
        if rest:
            total += busy(address + (extent - rest) * stride, rest)
        return min(total * layers, self.threads)

    def unguarded(self) -> Unguarded:
        columns, rows, layers = self.extents
        width, height, depth = (
            blocks * size for blocks, size in zip(self.grid, self.block, strict=True)
        )

        def lines_up_to(row: int) -> int:
            """The threads' (y, z) for which z * rows + y is at most that."""
            whole = min(max(ceil_div(row + 2 - height, rows), 0), depth)
            partial = range(whole, min(row // rows + 1, depth))
            return whole * height + sum(row + 1 - z * rows for z in partial)

        # A thread past the end of a row lands in a later one, or past the end of them all.
        size, inside = columns * rows * layers, columns // self.per_thread
        in_bounds = inside * lines_up_to(rows * layers - 1) + sum(
            lines_up_to((size - (x + 1) * self.per_thread) // columns) for x in range(inside, width)
        )
        doubled_rows = (layers - 1) * min(height - rows, rows)
        spill = min(width * self.per_thread - columns, columns)
        twice = doubled_rows * columns + (rows * layers - 1 - doubled_rows) * spill
        return Unguarded(self.threads - in_bounds, twice)


def count_remainders(start: int, steps: list[tuple[int, int]], modulus: int) -> Counter[int]:
    """How often each remainder comes among the addresses that (extent, stride) pairs reach."""
    counts = Counter({start % modulus: 1})
    for extent, stride in steps:
        before, counts = counts, Counter()
        for i in range(min(extent, modulus)):
            for remainder, count in before.items():
                counts[(remainder + i * stride) % modulus] += count * ceil_div(extent - i, modulus)
    return counts
