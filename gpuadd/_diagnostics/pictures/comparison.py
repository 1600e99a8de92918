"""Draws an array that `check` has judged: which elements are wrong, and what they should be."""

from typing import NamedTuple

import numpy as np

from gpuadd._diagnostics.pictures.array_map import ArrayMap
from gpuadd._display.canvas import CROSS, LEFT, MARGIN, ROOM, TICK, Canvas, Diagram, code_width
from gpuadd._display.tables import format_count
from gpuadd._hardware.measuring import Array

_MOST_VALUES = 8


class Comparison(NamedTuple):
    """An array that `check` has compared with the right one. `got` and the masks may be flat."""

    name: str
    got: Array
    expected: Array
    is_wrong: Array
    is_unwritten: Array | None = None  # None for an input, where `expected` is what it held before

    def classify(self) -> Array:
        """For each element, 0 if it is right, 1 if it is wrong, and 2 if no kernel wrote it."""
        is_unwritten = False if self.is_unwritten is None else self.is_unwritten
        return np.where(is_unwritten, np.int8(2), self.is_wrong.astype(np.int8))


class _Column(NamedTuple):
    """What the table of values says of one element."""

    element: str
    got: str
    expected: str
    kind: str


def _describe(comparison: Comparison, index: int, kind: str) -> _Column:
    got = "not written" if kind == "empty" else str(comparison.got.flat[index])
    mark = TICK if kind == "even" else CROSS
    expected = str(comparison.expected.flat[index])
    return _Column(f"{mark} {comparison.name}[{index}]", got, expected, kind)


def _width(columns: list[_Column]) -> float:
    return max(code_width(text) for x in columns for text in x[:3]) + MARGIN


def _draw_values(canvas: Canvas, columns: list[_Column], rows: tuple[str, str]) -> None:
    width, height = _width(columns), 24
    for i, column in enumerate(columns):
        left = LEFT + i * width
        canvas.box(left, canvas.y, width - 2, height, column.kind)
        for row, text in enumerate(column[:3]):
            middle = canvas.y + (row + 0.5) * height
            canvas.label(left + width / 2, middle, text, "page" if row else column.kind, "code")
    for label in "element", *rows:
        canvas.label_row(height, label)
        canvas.y += height


def draw_comparison(comparison: Comparison) -> Diagram:
    """Draws a table of all the values if they fit, and else a map and the first wrong values."""
    is_input, kinds = comparison.is_unwritten is None, ["even", "wrong", "empty"]
    words = ["unchanged", "changed", ""] if is_input else ["right", "wrong", "written by no kernel"]
    classes, picture = comparison.classify(), ArrayMap(comparison.expected.shape)
    counts = np.bincount(classes, minlength=3).tolist()
    other = "what it held before" if is_input else "the right result"
    title = f"{comparison.name}, compared with {other}: {format_count(picture.size, 'element')}"
    picture.heading(title)
    picture.legend({kinds[i]: f"{n:,} {words[i]}" for i, n in enumerate(counts) if n})
    picture.y += MARGIN / 2

    def describe(indexes: Array) -> list[_Column]:
        columns = [_describe(comparison, i, kinds[classes[i]]) for i in indexes[:_MOST_VALUES]]
        return columns[: max(int(ROOM // _width(columns)), 1)]

    columns = describe(np.arange(min(picture.size, _MOST_VALUES)))
    if len(columns) < picture.size:
        picture.cells(kinds, picture.tile(classes))
        picture.y += MARGIN / 4
        picture.explain_cells(format_count(picture.wide, "element"), "each kind among them")
        picture.y += MARGIN / 2
        columns = describe(np.flatnonzero(classes))
        if len(columns) < (marked := picture.size - counts[0]):
            picture.line(f"The first {len(columns)} of the {marked:,} marked elements:", "faint")
    _draw_values(picture, columns, ("after", "before") if is_input else ("got", "expected"))
    return picture.finish(title)
