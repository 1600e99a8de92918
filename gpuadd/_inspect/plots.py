"""The plots of a Trace, a Sweep and a Profile. Only this module imports matplotlib."""

import heapq
import io
import math
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from gpuadd._display.tables import format_seconds
from gpuadd._hardware.measuring import Array
from gpuadd._inspect.medians import SweepRow

_INCHES, _PIXELS_AN_INCH = 8.4, 93
# Okabe and Ito's colours, which the colour-blind can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9")
_CLOSE_UP_SMS = 4

Rows = Sequence[SweepRow]


class Plot(Figure):
    def _ipython_display_(self) -> None:
        """Or a cell that ends in plot() would show it twice: as a value, and as an open figure."""
        sys.modules["IPython.display"].display(
            {"image/png": _render(self), "text/plain": repr(self)},
            raw=True,
            metadata={"image/png": {"width": round(self.get_figwidth() * _PIXELS_AN_INCH)}},
        )
        import_module("matplotlib.pyplot").close(self)


def _render(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=1.5 * _PIXELS_AN_INCH)
    return file.getvalue()


def _fill(figure: Figure, title: str, draw: Callable[[Figure], None]) -> Figure:
    # On its own opaque background, which can be read whatever the page's theme.
    figure.set_facecolor(mpl.rcParams["axes.facecolor"])
    figure.set_layout_engine("constrained")
    figure.suptitle(title, parse_math=False)
    draw(figure)
    return figure


def in_pyplot(title: str, draw: Callable[[Figure], None]) -> Figure:
    return _fill(import_module("matplotlib.pyplot").figure(FigureClass=Plot), title, draw)


def as_png(title: str, draw: Callable[[Figure], None]) -> tuple[bytes, int]:
    """The image, and the width to show it at."""
    return _render(_fill(Figure(), title, draw)), round(_INCHES * _PIXELS_AN_INCH)


def _stack(blocks: Array) -> Array:
    """For blocks of one SM, the lowest row that is free when each starts."""
    rows = np.empty(len(blocks), int)
    running: list[tuple[int, int]] = []
    free: list[int] = []
    for i in np.argsort(blocks["start_ns"], kind="stable"):
        while running and running[0][0] < blocks["start_ns"][i]:
            heapq.heappush(free, heapq.heappop(running)[1])
        rows[i] = heapq.heappop(free) if free else len(running)
        heapq.heappush(running, (blocks["end_ns"][i], rows[i]))
    return rows


def _bars(axes: Axes, blocks: Array, tops: Array, height: float, count: int) -> PolyCollection:
    start, end = blocks["start_ns"] / 1e3, blocks["end_ns"] / 1e3
    corners = [(start, tops), (end, tops), (end, tops + height), (start, tops + height)]
    bars = PolyCollection(
        list(np.transpose(corners, (2, 0, 1))),
        array=blocks["block"],
        norm=Normalize(0, max(count - 1, 1)),
        edgecolors="face",
        linewidths=0.4,
    )
    axes.add_collection(bars)
    return bars


def draw_trace(figure: Figure, blocks: Array, multiprocessors: int) -> None:
    figure.set_size_inches(_INCHES, 6)
    whole, close = figure.subplots(2, sharex=True, height_ratios=(1, 1))
    sms = np.unique(blocks["sm"])
    # Each block has a row of its own, so that none is drawn over another.
    bars = _bars(whole, blocks, blocks["block"] - 0.4, 0.8, len(blocks))
    all_sms = max(multiprocessors, int(sms.max()) + 1)
    whole.set(ylim=(1.01 * len(blocks) - 0.5, -0.01 * len(blocks) - 0.5), ylabel="Block")
    whole.yaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    whole.yaxis.set_major_formatter("{x:,.0f}")
    whole.set_title(
        f"{len(blocks):,} blocks on {len(sms)} of {all_sms} SMs", loc="left", size="medium"
    )

    shown = [blocks[blocks["sm"] == sm] for sm in sms[:_CLOSE_UP_SMS]]
    stacks = [_stack(its) for its in shown]
    depth = max(int(rows.max()) for rows in stacks) + 1
    for place, (its, rows) in enumerate(zip(shown, stacks, strict=True)):
        tops, height = place - 0.45 + 0.9 * rows / depth, 0.7 / depth
        _bars(close, its, tops, height, len(blocks))
        if depth <= 3 and len(its) <= 12:
            for block, top in zip(its, tops, strict=True):
                middle = (block["start_ns"] + block["end_ns"]) / 2e3, top + height / 2
                colour = "white" if block["block"] < len(blocks) / 2 else "black"
                close.text(
                    *middle,
                    f"block {block['block']}",
                    ha="center",
                    va="center",
                    color=colour,
                    size="small",
                )
    close.set_yticks(range(len(shown)), [f"SM {sm}" for sm in sms[: len(shown)]])
    close.set(ylim=(len(shown) - 0.5, -0.55), xlabel="Microseconds from the first thread's start")
    close.set_xlim(0, 1.02 * max(blocks["end_ns"].max(), 1) / 1e3)
    close.set_title(
        "Up close: a bar is a block, from its first start to its last end",
        loc="left",
        size="medium",
    )
    ticks = np.unique(np.linspace(0, len(blocks) - 1, 5).round())
    figure.colorbar(
        bars, ax=[whole, close], label="Block", ticks=ticks, format="{x:,.0f}", aspect=40
    )


def _tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)


def _unit(rows: Rows) -> str:
    return "Estimated GB/s" if rows[0].estimated else "GB/s"


def _curves(
    figure: Figure, rows: Rows, estimates: Rows, best: SweepRow, tuned: SweepRow, peak: int | None
) -> None:
    """Against the threads in a block if that tells the blocks apart, and else in their order."""
    figure.set_size_inches(_INCHES, 4.4)
    axes = figure.subplots()
    names = {(row.kernel, row.block): row._block_label for row in rows}
    by_size = all(row.kernel == "1d" for row in rows)
    places = {key: math.log2(key[1][0]) if by_size else i for i, key in enumerate(names)}

    def place(row: SweepRow) -> float:
        return places[row.kernel, row.block]

    counts = list(dict.fromkeys(row.per_thread for row in rows))
    for i, count in enumerate(counts):
        for kind in filter(None, (rows, estimates)):
            curve = sorted((row for row in kind if row.per_thread == count), key=place)
            is_estimated = curve[0].estimated
            source = "estimated" if is_estimated else "measured"
            axes.plot(
                list(map(place, curve)),
                [row.gb_per_s for row in curve],
                ("o:" if is_estimated else "o-") if by_size else "o",
                fillstyle="none" if is_estimated else "full",
                color=_COLOURS[i % len(_COLOURS)],
                markersize=5,
                label=source if counts == [1] else f"{count} a thread, {source}",
            )
    ink = mpl.rcParams["text.color"]
    axes.scatter(place(best), best.gb_per_s, 150, facecolors="none", edgecolors=ink, label="best")
    axes.axhline(tuned.gb_per_s, color=ink, linestyle="--", linewidth=1, label="gpuadd's tuned")
    # Far above the data, that line would flatten it.
    if max(row.share_of_peak or 0 for row in (*rows, tuned)) > 0.25:
        axes.axhline(
            (peak or 0) / 1e9,
            color="grey",
            linestyle=":",
            label="the memory's peak",
        )
    every = math.ceil(len(names) / 16)
    axes.set_xticks(
        list(places.values())[::every], list(names.values())[::every], rotation=0 if by_size else 45
    )
    axes.set(xlabel="Threads in a block" if by_size else "Block, with x first", ylabel=_unit(rows))
    axes.set_ylim(0, 1.06 * axes.dataLim.ymax)
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    _tidy(axes)


def _heat_maps(figure: Figure, rows: Rows, estimates: Rows, best: SweepRow) -> None:
    counts = list(dict.fromkeys(row.per_thread for row in rows))
    xs, ys = (sorted({row.block[dim] for row in rows}) for dim in (0, 1))
    figure.set_size_inches(
        _INCHES, 0.4 + len(counts) * (1.2 + (0.48 if estimates else 0.34) * len(ys))
    )
    panels = figure.subplots(len(counts), squeeze=False)[:, 0]
    beside = {(row.block, row.per_thread): f"\n({row._rate})" for row in estimates}
    for axes, count in zip(panels, counts, strict=True):
        rates = np.full((len(ys), len(xs)), np.nan)
        for row in (row for row in rows if row.per_thread == count):
            x, y = xs.index(row.block[0]), ys.index(row.block[1])
            rates[y, x] = row.gb_per_s
            colour = "black" if row.gb_per_s > 0.55 * best.gb_per_s else "white"
            rate = row._rate + beside.get((row.block, count), "")
            axes.text(x, y, rate, ha="center", va="center", color=colour, size="small")
            if row is best:
                axes.add_patch(
                    Rectangle(
                        (x - 0.46, y - 0.44), 0.92, 0.88, fill=False, color="black", linewidth=1.5
                    )
                )
        image = axes.imshow(rates, vmin=0, vmax=best.gb_per_s, origin="lower", aspect="auto")
        axes.set_xticks(range(len(xs)), map(str, xs))
        axes.set_yticks(range(len(ys)), map(str, ys))
        axes.set(xlabel="blockDim.x, along a row", ylabel="blockDim.y")
        each = f"{count} a thread. " if counts != [1] else ""
        brackets = ". Estimates are in brackets" if estimates else ""
        axes.set_title(f"{each}The best is boxed{brackets}", loc="left", size="medium")
        _tidy(axes)
    figure.colorbar(image, ax=list(panels), label=_unit(rows), format="{x:,g}", aspect=30)


def draw_sweep(
    figure: Figure, rows: Rows, estimates: Rows, best: SweepRow, tuned: SweepRow, peak: int | None
) -> None:
    if all(row.kernel == "2d" for row in rows):
        _heat_maps(figure, rows, estimates, best)
    else:
        _curves(figure, rows, estimates, best, tuned, peak)


def draw_profile(figure: Figure, steps: dict[str, float], ways: dict[str, float]) -> None:
    figure.set_size_inches(_INCHES, 3.4)
    axes = figure.subplots()
    unit, scale = ("Milliseconds", 1e3) if max(ways.values()) >= 1e-3 else ("Microseconds", 1e6)
    start = 0.0
    for step, colour in zip(steps, _COLOURS, strict=False):
        axes.barh(0, steps[step] * scale, left=start, color=colour, label=step)
        start += steps[step] * scale
    axes.barh(range(1, len(ways)), [scale * s for s in ways.values()][1:], color="grey")
    for place, seconds in enumerate(ways.values()):
        axes.text(seconds * scale, place, f" {format_seconds(seconds)}", va="center")
    axes.set_yticks(range(len(ways)), ways)
    axes.set(xlabel=unit, xlim=(0, 1.16 * scale * max(ways.values())))
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=len(steps), frameon=False)
    _tidy(axes)
