"""The SVG page that pictures are drawn on, with its colours for a light and a dark theme."""

import base64
import math
import os
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path

from gpuadd._files import replacing
from gpuadd._pickling import Record

_WIDTH, MARGIN, _LABELS = 780, 16, 72
LEFT = MARGIN + _LABELS
ROOM = _WIDTH - LEFT - MARGIN

_PICTURE_FORMATS = re.compile(
    r"\.(a?png|avif|bmp|emf|e?ps|gif|heic|ico|jpe?g|jxl|pdf|pgf|ppm|svgz?|tiff?|webp|wmf)"
)

# The picture brings its own background, so it can be read whatever the page's theme.
_STYLE = """
text { font: 12px system-ui, sans-serif; fill: #1f2328 }
.heading { font-weight: 600; font-size: 13px }
.code { font: 12px ui-monospace, Menlo, Consolas, monospace; white-space: pre }
.faint { fill: #59636e }
.page { fill: #fff; stroke: #d1d9e0 }
.even { fill: #a8d1ff } .odd { fill: #d3e8ff } .idle { fill: #ffd8a8 }
.hatch { stroke: #e8890c }
.absent { fill: none; stroke: #818b98; stroke-dasharray: 3 2 }
.chosen { fill: none; stroke: #1f2328; stroke-width: 2.5 }
.never { fill: #d8dee4 } .outside { fill: #e5484d }
.owner0 { fill: #8ec5ff } .owner1 { fill: #ffd166 } .owner2 { fill: #7ddcb5 }
.owner3 { fill: #f5a9d0 } .owner4 { fill: #b9a7f5 } .owner5 { fill: #ffb088 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .faint { fill: #a0a9b3 } .page { fill: #151b23; stroke: #3d444d }
  .even { fill: #1f5fb0 } .odd { fill: #1b4272 } .idle { fill: #6b3c08 }
  .hatch { stroke: #b8700f } .chosen { stroke: #fff } .never { fill: #3d444d }
  .owner0 { fill: #1f5fb0 } .owner1 { fill: #8a6a0a } .owner2 { fill: #14795a }
  .owner3 { fill: #a03a72 } .owner4 { fill: #6248c0 } .owner5 { fill: #a84a1c }
}
"""
_HATCH = (
    '<pattern id="hatch" width="6" height="6" patternUnits="userSpaceOnUse" '
    'patternTransform="rotate(45)"><rect class="idle" width="6" height="6"/>'
    '<path class="hatch" d="M3 0V6"/></pattern>'
)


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

    def text(self, x: float, y: float, text: str, kind: str = "", anchor: str = "middle") -> None:
        self.parts.append(
            f'<text x="{x:g}" y="{y + 4:g}" class="{kind}" text-anchor="{anchor}">'
            f"{escape(text)}</text>"
        )

    def box(self, x: float, y: float, width: float, height: float, kind: str) -> None:
        paint = 'fill="url(#hatch)"' if kind == "idle" else f'class="{kind}"'
        self.parts.append(
            f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" {paint}/>'
        )

    def line(self, text: str, kind: str = "") -> None:
        if kind == "heading" and self.parts:
            self.y += 10
        self.text(MARGIN, self.y + 8, text, kind, "start")
        self.y += 22 if kind == "heading" else 18

    def heading(self, title: str) -> None:
        self.line(title if len(title) <= 100 else title[:99] + "…", "heading")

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
        return Diagram(
            title,
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
            f'viewBox="0 0 {_WIDTH} {height}" role="img"><title>{escape(title)}</title>'
            f"<style>{_STYLE}</style><defs>{_HATCH}</defs>"
            f'<rect class="page" x=".5" y=".5" width="{_WIDTH - 1}" height="{height - 1}" rx="6"/>'
            f"{''.join(self.parts)}</svg>",
        )
