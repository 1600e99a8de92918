"""The SVG page that pictures are drawn on, with its colours for a light and a dark theme."""

import base64
import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from pathlib import Path

from gpuadd._display.text import printable
from gpuadd._files import replacing
from gpuadd._pickling import Record

WIDTH, MARGIN, _LABELS = 780, 16, 72
LEFT = MARGIN + _LABELS
ROOM = WIDTH - LEFT - MARGIN
TICK, CROSS = "\N{CHECK MARK}", "\N{BALLOT X}"

Box = tuple[float, float, float, float]  # x, y, width and height

_PICTURE_FORMATS = re.compile(
    r"\.(a?png|avif|bmp|emf|e?ps|gif|heic|ico|jpe?g|jxl|pdf|pgf|ppm|svgz?|tiff?|webp|wmf)"
)

# The picture brings its own background, so it can be read whatever the page's theme.
_STYLE = """
text { font: 12px system-ui, sans-serif; fill: #1f2328 }
.heading { font-weight: 600; font-size: 13px }
.code { font: 12px ui-monospace, Menlo, Consolas, monospace; white-space: pre }
.small { font-size: 10.5px }
.faint { fill: #59636e }
.page { fill: #fff; stroke: #d1d9e0 }
.even { fill: #a8d1ff } .odd { fill: #d3e8ff } .idle { fill: #ffd8a8 }
.hatch { stroke: #d47500 } .dot { fill: #818b98 }
.grid, .edged { stroke: #fff } .arrow { fill: none; stroke: #1f2328; stroke-width: 2 }
.absent { fill: none; stroke: #818b98; stroke-dasharray: 3 2 }
.outline { fill: none; stroke: #59636e }
.chosen { fill: none; stroke: #1f2328; stroke-width: 2.5 }
.never { fill: #d8dee4 } .pale { fill: #f0f3f6 } .wrong { fill: #c21f2c } .cross { stroke: #e8606a }
text.light { fill: #fff; font-weight: 600 }
.owner0 { fill: #8ec5ff } .owner1 { fill: #ffd166 } .owner2 { fill: #7ddcb5 }
.owner3 { fill: #f5a9d0 } .owner4 { fill: #b9a7f5 } .owner5 { fill: #ffb088 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .faint { fill: #a0a9b3 } .page { fill: #151b23; stroke: #3d444d }
  .even { fill: #1f5fb0 } .odd { fill: #1b4272 } .idle { fill: #6b3c08 }
  .hatch { stroke: #cf8418 } .chosen { stroke: #fff } .never { fill: #3d444d }
  .grid, .edged { stroke: #151b23 } .arrow { stroke: #f0f6fc } .pale { fill: #262c36 }
  .wrong { fill: #ff9d97 } .cross { stroke: #e8606a } text.light { fill: #151b23 }
  .outline { stroke: #d1d9e0 }
  .owner0 { fill: #1f5fb0 } .owner1 { fill: #8a6a0a } .owner2 { fill: #14795a }
  .owner3 { fill: #a03a72 } .owner4 { fill: #6248c0 } .owner5 { fill: #a84a1c }
}
"""
# The kinds of box that have a pattern, so that they can be told apart without colour. Each has its
# background's class, and its marks.
_PATTERNS = {
    "idle": ("idle", '<path class="hatch" d="M3 0V6"/>'),
    "wasted": ("pale", '<path class="hatch" d="M3 0V6"/>'),
    "wrong": ("wrong", '<path class="cross" d="M3 0V6M0 3H6"/>'),
    "empty": ("pale", '<circle class="dot" cx="3" cy="3" r=".8"/>'),
}


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "\N{HORIZONTAL ELLIPSIS}"


def code_width(text: str) -> float:
    """The width of a text of the kind "code"."""
    return 7.25 * len(text)


def picture_format(path: str | os.PathLike[str]) -> str | None:
    """Returns the format that a file's suffix names, such as "PNG", or None for any other."""
    found = _PICTURE_FORMATS.fullmatch(Path(os.fsdecode(path)).suffix.lower())
    return found[1].upper() if found else None


@dataclass(frozen=True, repr=False)
class Diagram(Record, module="gpuadd.records"):
    """A picture. It shows itself in a notebook, and `svg` is its text."""

    title: str
    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as an SVG file."""
        if (promised := picture_format(path)) not in (None, "SVG"):
            raise ValueError(
                f"{os.fspath(path)}: this picture is SVG, not {promised}. End the name in .svg, "
                "and convert that file with a program such as Inkscape"
            )
        with replacing(path) as file:
            file.write(self.svg.encode())

    def __repr__(self) -> str:
        return f"<Diagram: {self.title}>"

    def _repr_html_(self) -> str:
        # It is embedded as an image, since Jupyter strips inline SVG from an untrusted notebook.
        data = base64.b64encode(self.svg.encode()).decode()
        return f'<img alt="{escape(self.title)}" src="data:image/svg+xml;base64,{data}">'


class Canvas:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self.y: float = MARGIN
        self._patterns: set[str] = set()

    def text(self, x: float, y: float, text: str, kind: str = "", anchor: str = "middle") -> None:
        self.parts.append(
            f'<text x="{x:g}" y="{y + 4:g}" class="{kind}" text-anchor="{anchor}">'
            f"{escape(printable(text))}</text>"
        )

    def label(self, x: float, y: float, text: str, box: str, kind: str = "") -> None:
        """Draws text on a box of the kind `box`, in a colour that can be read there."""
        self.text(x, y, text, f"{kind} light" if box == "wrong" else kind)

    def _paint(self, kind: str) -> str:
        if kind not in _PATTERNS:
            return f'class="{kind}"'
        self._patterns.add(kind)
        return f'fill="url(#{kind})"'

    def box(self, x: float, y: float, width: float, height: float, kind: str) -> None:
        paint = self._paint(kind)
        self.parts.append(
            f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" {paint}/>'
        )

    def boxes(self, boxes: Iterable[Box], kind: str) -> None:
        """Draws many boxes of one kind as one path, which takes far fewer bytes."""
        rounded = ([round(n, 1) for n in box] for box in boxes)
        path = "".join(f"M{x:g} {y:g}h{w:g}v{h:g}h-{w:g}z" for x, y, w, h in rounded)
        self.parts.append(f'<path d="{path}" {self._paint(kind)}/>')

    def divide(self, columns: int, rows: int, width: int, height: int) -> None:
        """Cuts what is drawn at LEFT and `y` into cells, with lines of the page's colour."""
        left, top = LEFT - 0.5, self.y - 0.5
        down = (f"M{left + (i + 1) * width:g} {top:g}v{rows * height}" for i in range(columns))
        across = (f"M{left:g} {top + (i + 1) * height:g}h{columns * width}" for i in range(rows))
        self.parts.append(f'<path d="{"".join([*down, *across])}" class="grid"/>')

    def arrow(self, x: float, tail: float, head: float) -> None:
        """Draws a vertical arrow."""
        back = 7 if tail > head else -7
        path = f"M{x:g} {tail:g}V{head:g}m-5 {back}l5 {-back}l5 {back}"
        self.parts.append(f'<path d="{path}" class="arrow"/>')

    def line(self, text: str, kind: str = "") -> None:
        if kind == "heading" and self.parts:
            self.y += 10
        self.text(MARGIN, self.y + 8, text, kind, "start")
        self.y += 22 if kind == "heading" else 18

    def heading(self, title: str) -> None:
        self.line(shorten(title, 100), "heading")

    def legend(self, entries: dict[str, str]) -> None:
        """Draws a legend. `entries` maps each kind of box to its meaning."""
        x = MARGIN
        for kind, text in entries.items():
            self.box(x, self.y + 1, 14, 14, kind)
            self.text(x + 20, self.y + 8, text, anchor="start")
            x += 44 + 7 * len(text)
        self.y += 20

    def label_row(self, height: float, text: str) -> None:
        self.text(LEFT - 8, self.y + height / 2, text, "faint", "end")

    def finish(self, title: str) -> Diagram:
        height = math.ceil(self.y + MARGIN / 2)
        patterns = "".join(
            f'<pattern id="{kind}" width="6" height="6" patternUnits="userSpaceOnUse" '
            f'patternTransform="rotate(45)"><rect class="{background}" width="6" height="6"/>'
            f"{marks}</pattern>"
            for kind, (background, marks) in _PATTERNS.items()
            if kind in self._patterns
        )
        return Diagram(
            title,
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
            f'viewBox="0 0 {WIDTH} {height}" role="img"><title>{escape(printable(title))}</title>'
            f"<style>{_STYLE}</style><defs>{patterns}</defs>"
            f'<rect class="page" x=".5" y=".5" width="{WIDTH - 1}" height="{height - 1}" rx="6"/>'
            f"{''.join(self.parts)}</svg>",
        )
