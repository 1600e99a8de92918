"""Draws a launch as SVG: its grid, one block, one warp, and the arithmetic of one thread."""

import itertools
import math
from collections.abc import Sequence

from gpuadd._display.canvas import LEFT, ROOM, Canvas, Diagram
from gpuadd._display.tables import format_count
from gpuadd._hardware.indexing import WARP_THREADS, Dims, ceil_div, ravel, unravel
from gpuadd._inspect.geometry import Geometry, Place


def _sample(count: int, chosen: int, most: int) -> list[int | None]:
    """At most that many of range(count): its ends, and those near the chosen. None is a gap."""
    kept = {0, chosen, count - 1}
    for _, i in sorted({(abs(i - at), i) for at in kept for i in range(at - most, at + most)}):
        if 0 <= i < count and len(_with_gaps(kept | {i})) <= most:
            kept.add(i)
    return _with_gaps(kept)


def _with_gaps(kept: set[int]) -> list[int | None]:
    shown: list[int | None] = [0]
    for before, i in itertools.pairwise(sorted(kept)):
        shown += [i] if i == before + 1 else [i - 1, i] if i == before + 2 else [None, i]
    return shown


def _span(busy: list[int], threads: int, pixels: float) -> tuple[float, float]:
    """The start and length of the busy threads along a block's side. Even one thread shows."""
    start, end = (
        pixels * edge / threads
        if edge in (0, threads)
        else min(max(pixels * edge / threads, 3), pixels - 3)
        for edge in (min(busy), max(busy) + 1)
    )
    return start, max(end - start, 1)


def _spell(dims: Sequence[int], rank: int) -> str:
    named = ", ".join(f"{axis} = {n:,}" for axis, n in zip("xyz", dims[:rank], strict=False))
    return f"{dims[0]:,}" if rank == 1 else f"({named})"


def _times(dims: Dims, rank: int, noun: str) -> str:
    if rank == 1:
        return format_count(dims[0], noun)
    sides = " \N{MULTIPLICATION SIGN} ".join(f"{n:,}" for n in dims[:rank])
    return f"{sides} {noun}s ({' by '.join('xyz'[:rank])})"


def spell_index(index: Sequence[int]) -> str:
    """NumPy names the row first, and CUDA names x first, so each says which it is."""
    if len(index) == 2:
        return f" (row {index[0]:,}, column {index[1]:,})"
    return f" (NumPy's index {list(index)})" if len(index) > 2 else ""


class _Drawing(Canvas):
    def __init__(self, geometry: Geometry, place: Place) -> None:
        super().__init__()
        self.geometry, self.place = geometry, place
        self.shape = [axis.extent for axis in geometry.given]
        used = [dim for dim in range(3) if geometry.grid[dim] * geometry.block[dim] > 1]
        self.rank = max(used, default=0) + 1
        self.threads = math.prod(geometry.block)
        self.thread = ravel(place.thread[::-1], geometry.block[::-1])

    def thread_at(self, flat: int) -> Dims:
        z, y, x = unravel(flat, self.geometry.block[::-1])
        return x, y, z

    def work_of(self, block: Dims) -> list[Dims | None]:
        return [self.geometry.first_position(block, self.thread_at(i)) for i in range(self.threads)]

    def key(self) -> None:
        idle = self.geometry.threads - self.geometry.active_threads()
        entries = {
            "even": f"{format_count(self.geometry.threads - idle, 'thread')} at work",
            "idle": f"{idle:,} idle",
            "chosen": "the way to one element",
        }
        self.legend(entries)

    def grid(self) -> None:
        grid, chosen = self.geometry.grid, self.place.block
        layer = f", of which the layer z = {chosen[2]:,} is drawn" if grid[2] > 1 else ""
        self.line(f"The grid: {_times(grid, self.rank, 'block')}{layer}", "heading")
        columns = _sample(grid[0], chosen[0], 12 if grid[0] <= 10**5 else 7)
        width, height = min(ROOM / len(columns), 96), 28 if grid[1] == 1 else 18
        self.label_row(16, "blockIdx.x")
        for i, x in enumerate(columns):
            self.text(LEFT + (i + 0.5) * width, self.y + 8, "…" if x is None else f"{x:,}", "faint")
        self.y += 18
        for y in _sample(grid[1], chosen[1], 6):
            if self.rank > 1:
                self.label_row(height, "⋮" if y is None else f"y = {y:,}")
            for i, x in enumerate(columns):
                if x is not None and y is not None:
                    self.grid_cell((x, y, chosen[2]), LEFT + i * width + 2, width - 4, height)
            self.y += height + 4

    def grid_cell(self, block: Dims, left: float, width: float, height: float) -> None:
        busy = [self.thread_at(i) for i, work in enumerate(self.work_of(block)) if work]
        if len(busy) < self.threads:
            self.box(left, self.y, width, height, "idle")
        if busy:
            x, busy_width = _span([x for x, _, _ in busy], self.geometry.block[0], width)
            y, busy_height = _span([y for _, y, _ in busy], self.geometry.block[1], height)
            # A block's layers along z are drawn one above another.
            layers = max(z for _, _, z in busy) + 1
            busy_height = max(busy_height * layers / self.geometry.block[2], 1)
            self.box(left + x, self.y + y, busy_width, busy_height, "even")
        if block == self.place.block:
            self.box(left, self.y, width, height, "chosen")

    def block(self, work: list[Dims | None]) -> None:
        block, warps = self.geometry.block, ceil_div(self.threads, WARP_THREADS)
        # A block is drawn in its own shape, but a 1D launch's wraps, with a warp to a row.
        in_shape = self.rank > 1
        columns = block[0] if in_shape else min(self.threads, WARP_THREADS)
        rows = ceil_div(self.threads, columns)
        width = min(ROOM / columns, 40 if rows == 1 else 21)
        height = min(max(width, 14), 28, 256 / rows)
        inner_width, inner_height = (side - (side >= 4) for side in (width, height))
        shaded = ", shaded in turn" if warps > 1 else ""
        idle = f", with {work.count(None):,} idle" if None in work else ""
        self.line(
            f"The marked block: {_times(block, self.rank, 'thread')} "
            f"in {format_count(warps, 'warp')}{shaded}{idle}",
            "heading",
        )
        labelled_every = 2 ** max(math.ceil(math.log2(14 / height)), 0)
        for row in range(rows):
            if row % labelled_every == 0:
                z, y = divmod(row, block[1])
                label = f"z {z}, y {y}" if block[2] > 1 else f"y = {y}"
                self.label_row(height, label if in_shape else f"warp {row}")
            threads = range(row * columns, min((row + 1) * columns, self.threads))
            for column, thread in enumerate(threads):
                shade = ("even", "odd")[thread // WARP_THREADS % 2] if work[thread] else "idle"
                self.box(LEFT + column * width, self.y, inner_width, inner_height, shade)
                if rows == 1 and columns <= WARP_THREADS:
                    self.text(LEFT + (column + 0.5) * width, self.y + height / 2, str(thread))
            self.y += height
        row, column = divmod(self.thread, columns)
        top = self.y - (rows - row) * height
        self.box(LEFT + column * width, top, inner_width, inner_height, "chosen")

    def warp(self, work: list[Dims | None]) -> None:
        warp, chosen = divmod(self.thread, WARP_THREADS)
        lanes = work[warp * WARP_THREADS :][:WARP_THREADS]
        empty = f", {WARP_THREADS - len(lanes)} of them empty" if len(lanes) < WARP_THREADS else ""
        self.line(
            f"Warp {warp}: {WARP_THREADS} lanes that share their instructions{empty}", "heading"
        )
        digits = len(f"{math.prod(self.shape):,}")
        shown = _sample(WARP_THREADS, chosen, max(ROOM // max(7 * digits + 12, 52), 5))
        width, top = ROOM / len(shown), self.y + 18
        self.label_row(16, "lane")
        for i, lane in enumerate(shown):
            left = LEFT + i * width
            self.text(left + width / 2, self.y + 8, "…" if lane is None else str(lane), "faint")
            if lane is None:
                continue
            position = lanes[lane] if lane < len(lanes) else None
            kind = (
                ("even", "odd")[warp % 2] if position else "idle" if lane < len(lanes) else "absent"
            )
            self.box(left + 2, top, width - 4, 26, kind)
            if position:
                flat = ravel(self.geometry.index_at(position), self.shape)
                self.text(left + width / 2, top + 13, f"{flat:,}")
            if lane == chosen:
                self.box(left + 2, top, width - 4, 26, "chosen")
        self.y = top
        self.label_row(26, "adds from" if self.geometry.per_thread > 1 else "adds")
        self.y += 30

    def arithmetic(self, flat: int) -> None:
        geometry, place = self.geometry, self.place
        for dim, axis in enumerate("xyz"[: self.rank]):
            block, size, thread = place.block[dim], geometry.block[dim], place.thread[dim]
            formula = f"blockIdx.{axis} * blockDim.{axis} + threadIdx.{axis}"
            numbers = f"{block:,} * {size:,} + {thread:,}"
            each = (geometry.per_thread, geometry.rows_per_thread, 1)[dim]
            offset = place.position[dim] - (block * size + thread) * each
            if each > 1 or offset:
                tail = f" * {each:,} {'-' if offset < 0 else '+'} {abs(offset):,}"
                formula, numbers = f"({formula}){tail}", f"({numbers}){tail}"
            name = axis if self.rank > 1 else "i"
            self.equation(name, formula, numbers, place.position[dim])

        (x, y, z), (columns, rows, _) = place.position, geometry.extents
        if self.rank > 1 and (z * rows + y) * columns + x == flat:
            row = (
                ("y", f"{y:,}")
                if self.rank == 2
                else ("(z * rows + y)", f"({z:,} * {rows:,} + {y:,})")
            )
            self.equation("i", f"{row[0]} * columns + x", f"{row[1]} * {columns:,} + {x:,}", flat)

    def equation(self, name: str, formula: str, numbers: str, value: int) -> None:
        first, second = f"{name} = {formula}", f" = {numbers} = {value:,}"
        for text in [first + second] if len(first + second) <= 100 else [first, " " + second]:
            self.line(text, "code")


def draw_launch(title: str, geometry: Geometry, index: Sequence[int], has_formula: bool) -> Diagram:
    drawing = _Drawing(geometry, geometry.place_of(index))
    place, rank, flat = drawing.place, drawing.rank, ravel(index, drawing.shape)
    work = drawing.work_of(place.block)
    drawing.heading(title)
    drawing.key()
    drawing.grid()
    drawing.block(work)
    drawing.warp(work)
    element = f"Element {flat:,}{spell_index(index)}" if len(index) <= 5 else f"Element {flat:,}"
    adder = f"thread {_spell(place.thread, rank)} of block {_spell(place.block, rank)}"
    if len(index) < 2:
        drawing.line(f"{element} is added by {adder}", "heading")
    else:
        drawing.line(element, "heading")
        drawing.line(f"It is added by {adder}.")
    if has_formula:
        drawing.arithmetic(flat)
    return drawing.finish(title)
