"""Draws one of a launch's arrays as SVG: how often each element was written, or by whom.

A matrix keeps its shape, and a vector wraps into rows. When there are too many elements to draw,
a cell stands for several, and is divided among their colours. No colour's part is ever too thin
to see, so one wrong element in a million shows.
"""

import math
from typing import NamedTuple

import numpy as np

from gpuadd._device_model.launch import Launch
from gpuadd._device_model.memory import Allocation
from gpuadd._display.canvas import LEFT, MARGIN, ROOM, Canvas, Diagram
from gpuadd._display.tables import format_count
from gpuadd._hardware.indexing import WARP_THREADS, ceil_div
from gpuadd._hardware.measuring import Array

_MOST_COLUMNS, _MOST_ROWS, _TALLEST = 64, 40, 420
_ELEMENTS_IN_A_ROW = 32  # when a vector wraps, so that a row is usually one warp's
_COLOURS = 6  # the number of colours that blocks or warps cycle through
_THINNEST = 0.3  # the least share of a cell that a colour gets


class _Layout(NamedTuple):
    """The array as a matrix, and the rows and columns of it that one cell covers."""

    rows: int
    columns: int
    tall: int
    wide: int
    is_matrix: bool

    @property
    def cells(self) -> tuple[int, int]:
        return ceil_div(self.rows, self.tall), ceil_div(self.columns, self.wide)


def _lay_out(shape: tuple[int, ...]) -> _Layout:
    size = math.prod(shape)
    if len(shape) > 1 and size > shape[-1] > 1:
        rows, columns = size // shape[-1], shape[-1]
        if rows <= _MOST_COLUMNS and columns <= _MOST_COLUMNS:
            return _Layout(rows, columns, 1, 1, True)
        tall, wide = ceil_div(rows, _MOST_ROWS), ceil_div(columns, _MOST_COLUMNS)
        return _Layout(rows, columns, tall, wide, True)
    # A cell covers a power of two of elements, so that its edges line up with warps and blocks.
    wide = 1 << (max(ceil_div(size, _ELEMENTS_IN_A_ROW**2), 1) - 1).bit_length()
    columns = max(min(size, _ELEMENTS_IN_A_ROW * wide), 1)
    return _Layout(ceil_div(size, columns), columns, 1, wide, False)


def _tiled(values: Array, layout: _Layout, padding: int) -> Array:
    """Reshapes values to the axes (cell's row, row within it, cell's column, column within it)."""
    rows, columns = layout.cells
    matrix = np.full(layout.rows * layout.columns, padding, values.dtype)
    matrix[: values.size] = values.reshape(-1)
    edges = (0, rows * layout.tall - layout.rows), (0, columns * layout.wide - layout.columns)
    padded = np.pad(matrix.reshape(layout.rows, layout.columns), edges, constant_values=padding)
    return padded.reshape(rows, layout.tall, columns, layout.wide)


class _Picture(Canvas):
    def __init__(self, launch: Launch, allocation: Allocation, by: str) -> None:
        super().__init__()
        self.launch, self.allocation, self.by = launch, allocation, by
        self.name = launch.array_of(allocation, is_write=True).name
        self.counts, self.last_writers = launch.writers(allocation)
        self.layout = _lay_out(self.counts.shape)
        rows, columns = self.layout.cells
        self.width = min(ROOM // columns, 40)
        self.height = min(self.width, 28 if rows <= 8 else 12, _TALLEST // max(rows, 1))
        if self.layout.is_matrix and self.layout.tall == self.layout.wide == 1:
            self.width = self.height = min(self.width, _TALLEST // rows)

    def format_size(self, count: int) -> str:
        if self.allocation.itemsize:
            return format_count(count, "element")
        return f"{format_count(count, 'word')} of 4 bytes"

    def outside(self) -> list[tuple[int, int, int]]:
        """For each end that was overrun, returns how many elements, the lowest and the highest."""
        sides: dict[bool, list[tuple[int, int, int]]] = {}
        for x in self.launch.violations:
            array = self.launch.array_at(x.site)
            is_ours = array and array.allocation is self.allocation and x.site.is_write
            if x.cause == "OUT_OF_BOUNDS" and is_ours:
                sides.setdefault(x.lowest >= 0, []).append((x.elements, x.lowest, x.highest))
        spans = []
        for _, side in sorted(sides.items()):
            counts, lowests, highests = zip(*side, strict=True)
            low, high = min(lowests), max(highests)
            spans.append((min(sum(counts), high - low + 1), low, high))  # lines may share elements
        return spans

    def owners(self) -> Array:
        """The block or warp that wrote each element last, or -1."""
        threads = self.launch.configuration.block_threads
        writers = self.last_writers
        blocks = writers // threads
        warps = blocks * ceil_div(threads, WARP_THREADS) + writers % threads // WARP_THREADS
        return np.where(writers < 0, -1, blocks if self.by == "block" else warps)

    def key(self) -> None:
        never, once, several = np.bincount(np.minimum(self.counts, 2).reshape(-1), minlength=3)
        entries = {"never": f"{never:,} never written"}
        if self.by == "writes":
            entries = {"even": f"{once:,} written once", **entries}
            entries["idle"] = f"{several:,} by several threads"
        if outside := sum(count for count, _, _ in self.outside()):
            # Elements outside the array are counted in the access's size, not in 4-byte words.
            count = f"{outside:,}" if self.allocation.itemsize else format_count(outside, "value")
            entries["outside"] = f"{count} outside the array"
        self.legend(entries)

    def cells(self) -> None:
        layout, (rows, columns) = self.layout, self.layout.cells
        if self.by == "writes":
            kinds, colours, labels = ["never", "even", "idle"], np.minimum(self.counts, 2), None
        else:
            kinds, labels = ["never", *(f"owner{i}" for i in range(_COLOURS))], self.owners()
            across = self.launch.configuration.grid[0] if self.by == "block" else 1
            # Each row of blocks is shifted by two colours, so that neighbours differ.
            turn = labels % across + 2 * (labels // across) if across > 1 else labels
            colours = np.where(labels < 0, 0, turn % _COLOURS + 1)
        tiles = _tiled(colours.astype(np.int8), layout, -1)
        # A cell takes only its first element's colour, since many thin bands would be unreadable.
        if labels is not None:
            firsts = tiles[:, :1, :, :1]
            tiles = np.where((tiles > 0) & (firsts > 0), firsts, tiles)
        shares = np.stack([(tiles == i).sum(axis=(1, 3)) for i in range(len(kinds))], axis=-1)

        if layout.is_matrix:
            self.label_row(16, "column")
            for column in range(
                0, columns, ceil_div(7 * len(f"{layout.columns:,}") + 14, self.width)
            ):
                middle = LEFT + (column + 0.5) * self.width
                self.text(middle, self.y + 8, f"{column * layout.wide:,}", "faint")
            self.y += 18
        for row in range(rows):
            if row % ceil_div(18, self.height) == 0:
                first = row * (layout.tall if layout.is_matrix else layout.columns)
                self.label_row(
                    self.height, "row 0" if layout.is_matrix and not row else f"{first:,}"
                )
            for column in range(columns):
                self.cell(column, dict(zip(kinds, shares[row, column].tolist(), strict=True)))
                if layout.tall == layout.wide == 1:
                    self.number(column, row * layout.columns + column, labels)
            self.y += self.height

    def cell(self, column: int, shares: dict[str, int]) -> None:
        parts = {kind: max(n / sum(shares.values()), _THINNEST) for kind, n in shares.items() if n}
        left = float(LEFT + column * self.width)
        for kind, part in parts.items():
            width = (self.width - 1) * part / sum(parts.values())
            self.box(round(left, 1), self.y, round(width, 1), self.height - 1, kind)
            left += width

    def number(self, column: int, element: int, labels: Array | None) -> None:
        if element >= self.counts.size:
            return
        label = element if labels is None else labels.flat[element]
        widest = self.counts.size - 1 if labels is None else labels.max()
        if label >= 0 and self.height >= 14 and 7 * len(str(widest)) + 4 <= self.width:
            self.text(LEFT + (column + 0.5) * self.width, self.y + self.height / 2 - 1, str(label))

    def overruns(self) -> None:
        for count, low, high in self.outside():
            self.y += 6
            height, width = max(self.height, 14), max(self.width, 8)
            self.label_row(height, "outside")
            needed = ceil_div(count, self.layout.tall * self.layout.wide)
            shown = min(needed, (ROOM - 300) // width)
            for i in range(shown):
                self.box(LEFT + i * width, self.y, width - 1, height - 1, "outside")
            span = " to ".join(f"{self.name}[{index}]" for index in sorted({low, high}))
            text = f"\N{HORIZONTAL ELLIPSIS} {span}" if shown < needed else span
            self.text(LEFT + shown * width + 6, self.y + height / 2, text, anchor="start")
            self.y += height

    def caption(self) -> None:
        layout = self.layout
        if layout.tall * layout.wide > 1:
            size = self.format_size(layout.wide)
            if layout.is_matrix:
                size = f"{format_count(layout.tall, 'row')} of {size}"
            shown = (
                "each colour among them" if self.by == "writes" else f"the first one's {self.by}"
            )
            self.line(f"A cell stands for {size}, and shows {shown}.", "faint")
        if not self.launch.has_finished:
            self.line("The launch was stopped before all of its threads had run.", "faint")


def draw_writes(launch: Launch, allocation: Allocation, by: str) -> Diagram:
    if by not in ("writes", "block", "warp"):
        raise ValueError(f'by is "writes", "block" or "warp", not {by!r}')
    picture = _Picture(launch, allocation, by)
    shape = picture.counts.shape
    if len(shape) > 2:
        size = " \N{MULTIPLICATION SIGN} ".join(f"{n:,}" for n in shape) + " elements"
    elif len(shape) == 2:
        size = f"{format_count(shape[0], 'row')} of {format_count(shape[1], 'column')}"
    else:
        size = picture.format_size(picture.counts.size)
    coloured = f", by the {by} that wrote each last" if by != "writes" else ""
    title = f"{picture.name} after {launch.title}: {size}{coloured}"
    picture.heading(title)
    picture.key()
    picture.y += MARGIN / 2
    picture.cells()
    picture.overruns()
    picture.y += MARGIN / 4
    picture.caption()
    return picture.finish(title)
