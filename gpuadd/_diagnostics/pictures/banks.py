"""Draws a warp's request to a shared array, which is laid out over the 32 banks.

Each row of the picture has 32 consecutive words, so each column is one bank. Where the array
starts in shared memory is the assembler's choice. That only renumbers the banks, so they are
counted from the array's first word.
"""

from collections import Counter, defaultdict
from itertools import groupby

from gpuadd._device_model.launch import Launch, Request
from gpuadd._diagnostics.pictures.warp import WarpPicture
from gpuadd._display.canvas import LEFT, MARGIN, ROOM, Box, Diagram
from gpuadd._display.tables import format_count
from gpuadd._hardware.indexing import WARP_THREADS, ceil_div

_BANKS, _WORD_BYTES = 32, 4
_ROW_BYTES = _BANKS * _WORD_BYTES
_WIDTH, _HEIGHT = ROOM // _BANKS, 13
_MOST_ROWS = 40  # of a longer array, only the rows that the warp uses are drawn


class _Picture(WarpPicture):
    def __init__(self, launch: Launch, request: Request) -> None:
        super().__init__(launch, request, max(request.bytes, _WORD_BYTES))
        self.lane_words = ceil_div(request.bytes, _WORD_BYTES)
        # The banks serve 128 bytes at once, so wider accesses go half or a quarter of a warp at a
        # time. Only the lanes of one such group can conflict.
        self.lanes_at_once = WARP_THREADS // self.lane_words
        groups = defaultdict[int, set[int]](set)
        for lane, offset in request.offsets.items():
            first = offset // _WORD_BYTES
            groups[lane // self.lanes_at_once].update(range(first, first + self.lane_words))
        self.turns = Counter[int]()  # for each bank, the most words that one group needs of it
        for words in groups.values():
            self.turns |= Counter(word % _BANKS for word in words)
        self.rows = list(range(ceil_div(self.array.size, _ROW_BYTES)))
        self.is_cut = len(self.rows) > _MOST_ROWS
        if self.is_cut:
            self.rows = sorted({offset // _ROW_BYTES for offset in self.lanes_at})
        # The bytes of a row of the array itself, or 0 if it has only one axis.
        layout = self.layout
        self.pitch = layout.shape[-1] * layout.element_bytes if layout and layout.shape[1:] else 0

    def kind(self, bank: int) -> str:
        return "wrong" if self.turns[bank] > 1 else "even"

    def place(self, offset: int, size: int) -> Box:
        """The box of some bytes that lie in one row."""
        row, within = divmod(offset, _ROW_BYTES)
        scale = _WIDTH / _WORD_BYTES
        return LEFT + within * scale, self.y + self.rows.index(row) * _HEIGHT, size * scale, _HEIGHT

    def number_banks(self) -> None:
        self.label_row(16, "bank")
        for bank in range(_BANKS):
            self.text(LEFT + (bank + 0.5) * _WIDTH, self.y + 8, str(bank), "small faint")
        self.y += 18

    def shade_array(self) -> None:
        """Draws the array's words, with its own rows in two shades by turns."""
        pitch, boxes = self.pitch or self.array.size, defaultdict[str, list[Box]](list)
        for row in self.rows:
            start, end = row * _ROW_BYTES, min((row + 1) * _ROW_BYTES, self.array.size)
            while start < end:
                size = min(pitch - start % pitch, end - start)
                boxes["never" if start // pitch % 2 else "pale"].append(self.place(start, size))
                start += size
        for kind, each in boxes.items():
            self.boxes(each, kind)
        self.divide(_BANKS, len(self.rows), _WIDTH, _HEIGHT)

    def mark_lanes(self) -> None:
        for _, offsets in groupby(self.lanes_at, lambda offset: offset // _ROW_BYTES):
            for i, offset in enumerate(offsets):
                x, y, width, height = self.place(offset, self.lane_words * _WORD_BYTES)
                kind, middle = self.kind(offset // _WORD_BYTES % _BANKS), y + height / 2 - 1
                self.box(x, y, width - 1, height - 1, kind)
                self.label_lanes(x + width / 2, middle, offset, kind)
                if i == 0:  # a row's label is the first element that the warp uses in it
                    element = self.spell(self.request.offsets[self.lanes_at[offset][0]])
                    label = element.removeprefix(self.name)
                    self.text(LEFT - 8, middle, label, "small faint", "end")
        self.y += len(self.rows) * _HEIGHT

    def count_turns(self) -> None:
        self.y += 6
        self.label_row(18, "turns")
        for bank, turns in sorted(self.turns.items()):
            self.box(LEFT + bank * _WIDTH, self.y, _WIDTH - 1, 18, kind := self.kind(bank))
            self.label(LEFT + (bank + 0.5) * _WIDTH, self.y + 8, str(turns), kind, "small")
        self.y += 18 + MARGIN / 2

    def caption(self) -> None:
        self.line(
            f"Each row here is {_BANKS} words of {_WORD_BYTES} bytes, so each column is a bank. "
            "A bank serves one word in a turn.",
            "faint",
        )
        self.explain_labels("a word")
        if self.pitch:
            assert self.layout
            elements = format_count(self.layout.shape[-1], "element")
            self.line(f"The two shades are the array's own rows, of {elements} each.", "faint")
        if self.lane_words > 1:
            size, lanes = self.request.bytes, self.lanes_at_once
            self.line(
                f"Values of {size} bytes go {lanes} lanes at a time, and only those can conflict.",
                "faint",
            )
        if self.is_cut:
            self.line("The rows that the warp does not use are left out.", "faint")


def draw_banks(launch: Launch, request: Request) -> Diagram:
    picture, ways = _Picture(launch, request), request.severity
    title = picture.introduce(f"{ways}-way bank conflict" if ways > 1 else "no bank conflict")
    picture.legend({"even": "served at once", "wrong": "in a bank with a conflict"})
    picture.y += MARGIN / 4
    picture.number_banks()
    picture.shade_array()
    picture.mark_lanes()
    picture.count_turns()
    picture.caption()
    return picture.finish(title)
