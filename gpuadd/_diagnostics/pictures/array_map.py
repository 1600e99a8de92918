"""The canvas of the pictures that show a whole array, with a cell for each element.

A matrix keeps its shape, and a vector wraps into rows. When there are too many elements to draw,
a cell stands for several, and is divided among their kinds. No kind's part is ever too thin to see,
so one wrong element in a million shows.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from gpuadd._display.canvas import LEFT, ROOM, Box, Canvas
from gpuadd._display.tables import format_count
from gpuadd._hardware.indexing import ceil_div
from gpuadd._hardware.measuring import Array

_MOST_COLUMNS, _MOST_ROWS, _TALLEST = 64, 40, 420
_ELEMENTS_IN_A_ROW = 32  # when a vector wraps, so that a row is usually one warp's
_THINNEST = 0.3  # the least share of a cell that a kind gets


def _runs(items: Iterable[object]) -> Iterator[tuple[int, int]]:
    """Yields the start and the length of each run of equal items."""
    start = 0
    for _, run in groupby(items):
        yield start, (length := len(list(run)))
        start += length


class ArrayMap(Canvas):
    """The array is drawn as `rows` by `columns` elements, of which a cell has `tall` by `wide`."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.size, self.tall, self.wide = math.prod(shape), 1, 1
        self.is_matrix = len(shape) > 1 and self.size > shape[-1] > 1
        if self.is_matrix:
            self.rows, self.columns = self.size // shape[-1], shape[-1]
            if max(self.rows, self.columns) > _MOST_COLUMNS:
                self.tall = ceil_div(self.rows, _MOST_ROWS)
                self.wide = ceil_div(self.columns, _MOST_COLUMNS)
        else:
            # A cell covers a power of two of elements, so its edges line up with warps and blocks.
            self.wide = 1 << (max(ceil_div(self.size, _ELEMENTS_IN_A_ROW**2), 1) - 1).bit_length()
            self.columns = max(min(self.size, _ELEMENTS_IN_A_ROW * self.wide), 1)
            self.rows = ceil_div(self.size, self.columns)
        self.down, self.across = ceil_div(self.rows, self.tall), ceil_div(self.columns, self.wide)
        self.width = min(ROOM // self.across, 40)
        self.height = min(self.width, 28 if self.down <= 8 else 12, _TALLEST // max(self.down, 1))
        if self.is_matrix and self.tall == self.wide == 1:
            self.width = self.height = min(self.width, _TALLEST // self.down)

    def tile(self, numbers: Array) -> Array:
        """Reshapes a small number for each element, and pads with -1.

        The result's axes are a cell's row, the row within it, its column, and the column within it.
        """
        matrix = np.full(self.rows * self.columns, -1, np.int8)
        matrix[: self.size] = numbers.reshape(-1)
        edges = (0, self.down * self.tall - self.rows), (0, self.across * self.wide - self.columns)
        padded = np.pad(matrix.reshape(self.rows, self.columns), edges, constant_values=-1)
        return padded.reshape(self.down, self.tall, self.across, self.wide)

    def cells(self, kinds: list[str], tiles: Array, labels: Array | None = None) -> None:
        """Draws the array. `tiles` comes from `tile`, and has each element's index into `kinds`.

        A cell with room for a number shows its item of `labels`, or else its index.
        """
        self._label_axes()
        counts = np.stack([(tiles == i).sum(axis=(1, 3)) for i in range(len(kinds))], axis=-1)
        boxes = {kinds[i]: each for i, each in self._merge(counts).items()}
        for kind, each in boxes.items():
            self.boxes(each, kind)
        self.divide(self.across, self.down, self.width, self.height)
        if "empty" in boxes:  # they are pale, so a few of them would be missed with no outline
            self.boxes(boxes["empty"], "outline")
        if self.tall == self.wide == 1 and self.height >= 14:
            labels = np.arange(self.size) if labels is None else labels.reshape(-1)
            self._number(labels, [kinds[i] for i in tiles.flat[: self.size]])
        self.y += self.down * self.height

    def _label_axes(self) -> None:
        if self.is_matrix:
            self.label_row(16, "column")
            step = ceil_div(7 * len(f"{self.columns:,}") + 14, self.width)
            for column in range(0, self.across, step):
                middle = LEFT + (column + 0.5) * self.width
                self.text(middle, self.y + 8, f"{column * self.wide:,}", "faint")
            self.y += 18
        for row in range(0, self.down, ceil_div(18, self.height)):
            first = row * (self.tall if self.is_matrix else self.columns)
            label = "row 0" if self.is_matrix and not row else f"{first:,}"
            self.text(LEFT - 8, self.y + (row + 0.5) * self.height, label, "faint", "end")

    def _merge(self, counts: Array) -> dict[int, list[Box]]:
        """Returns each kind's boxes. Like neighbours share a box, which keeps the SVG small."""
        is_mixed = (counts > 0).sum(axis=-1, keepdims=True) > 1
        rows = np.where(is_mixed, counts, counts > 0).tolist()
        boxes = defaultdict[int, list[Box]](list)
        for row, down in _runs(rows):
            top, height = self.y + row * self.height, down * self.height
            for column, across in _runs(rows[row]):
                cell, left = rows[row][column], float(LEFT + column * self.width)
                parts = {i: max(n / sum(cell), _THINNEST) for i, n in enumerate(cell) if n}
                repeats, span = (across, 1) if len(parts) > 1 else (1, across)
                for kind, part in [*parts.items()] * repeats:
                    width = span * self.width * part / sum(parts.values())
                    boxes[kind].append((left, top, width, height))
                    left += width
        return boxes

    def _number(self, labels: Array, kinds: list[str]) -> None:
        if 7 * len(str(labels.max(initial=0))) + 4 > self.width:
            return
        for element in np.flatnonzero(labels >= 0).tolist():
            row, column = divmod(element, self.columns)
            x, y = LEFT + (column + 0.5) * self.width, self.y + (row + 0.5) * self.height
            self.label(x, y, str(labels[element]), kinds[element])

    def explain_cells(self, elements: str, shown: str) -> None:
        """Says what a cell stands for, if that is several elements. `elements` counts `wide`."""
        if self.tall * self.wide > 1:
            rows = f"{format_count(self.tall, 'row')} of " if self.is_matrix else ""
            self.line(f"A cell stands for {rows}{elements}, and shows {shown}.", "faint")
