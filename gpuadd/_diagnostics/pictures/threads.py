"""The canvas of the pictures that show single threads, and the elements that they use."""

from gpuadd._diagnostics.case import Case
from gpuadd._display.canvas import MARGIN, WIDTH, Canvas, code_width, shorten
from gpuadd._hardware.indexing import WARP_THREADS
from gpuadd._toolchain.source_map import Location

_CARD_HEIGHT, _CELL_HEIGHT, _ARROW_LENGTH, _GAP = 44, 28, 34, 24
_ROOM = WIDTH - 2 * MARGIN


def values_in_a_cell(case: Case) -> int:
    """A violation counts values of the size that was accessed, and a struct holds several."""
    if case.layout and case.layout.components == 1:
        return max(case.layout.element_bytes // case.violation.bytes, 1)
    return 1


class ThreadPicture(Canvas):
    """A column of cards, arrows and a row of elements. Every arrow is at the `focus`.

    `kinds` has the kind of box for each cell that is drawn, by its index.
    """

    def __init__(self, case: Case, kinds: dict[int, str]) -> None:
        super().__init__()
        self.case, self.kinds, self.lefts = case, kinds, dict[int, float]()
        step = values_in_a_cell(case)
        self.labels = {index: case.spell(index * step) for index in kinds}
        gaps = sum(index + 1 not in kinds for index in kinds) - 1
        widest = max(map(code_width, self.labels.values())) + MARGIN
        self.width = min(widest, (_ROOM - gaps * _GAP) / len(kinds))
        left = (WIDTH - self.width * len(kinds) - gaps * _GAP) / 2
        for index in sorted(kinds):
            self.lefts[index] = left
            left += self.width + (0 if index + 1 in kinds else _GAP)
        self.focus = self.lefts[case.violation.element // step] + self.width / 2

    def card(self, thread: int, location: Location) -> None:
        """Draws a thread, with the line that it runs."""
        configuration, source_map = self.case.configuration, self.case.launch.source_map
        warp, lane = divmod(thread % configuration.block_threads, WARP_THREADS)
        self.box(MARGIN, self.y, _ROOM, _CARD_HEIGHT, "page")
        self.text(MARGIN + 10, self.y + 13, configuration.name(thread), "heading", "start")
        self.text(WIDTH - MARGIN - 10, self.y + 13, f"warp {warp}, lane {lane}", "faint", "end")
        code = f"{source_map.name(location)}:  {source_map.text(location)}"
        code = code if location.line else "in a library's code"
        self.text(MARGIN + 10, self.y + 31, shorten(code, 100), "code", "start")
        self.y += _CARD_HEIGHT

    def access(self, verb: str, points_down: bool) -> None:
        """Draws an arrow, which points the way that the value goes."""
        ends = self.y + 2, self.y + _ARROW_LENGTH - 2
        self.arrow(self.focus, *(ends if points_down else ends[::-1]))
        self.text(self.focus + 12, self.y + _ARROW_LENGTH / 2, verb, "heading", "start")
        self.y += _ARROW_LENGTH

    def elements(self) -> None:
        middle, last = self.y + _CELL_HEIGHT / 2, max(self.kinds)
        for index, left in self.lefts.items():
            label = self.labels[index]
            if code_width(label) > self.width:
                label = label.removeprefix(self.case.name)
            self.box(left + 1, self.y, self.width - 2, _CELL_HEIGHT, self.kinds[index])
            self.label(left + self.width / 2, middle, label, self.kinds[index], "code")
            if index + 1 not in self.kinds and index != last:
                self.text(left + self.width + _GAP / 2, middle, "\N{HORIZONTAL ELLIPSIS}")
        self.y += _CELL_HEIGHT
