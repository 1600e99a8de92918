"""Draws a warp's request to global memory: the sectors that it takes, and the bytes that it uses.

Every sector is drawn at the same size, so the picture's area is what the request moves.
"""

from itertools import groupby

from gpuadd._device_model.launch import Launch, Request
from gpuadd._diagnostics.pictures.warp import WarpPicture
from gpuadd._display.canvas import LEFT, MARGIN, ROOM, Box, Diagram
from gpuadd._display.tables import format_count, format_share
from gpuadd._hardware.indexing import SECTOR_BYTES, WARP_THREADS

_IN_A_ROW, _BYTE_WIDTH, _HEIGHT, _LABEL_HEIGHT = 4, 5, 18, 17
_SECTOR_WIDTH = SECTOR_BYTES * _BYTE_WIDTH
_STEP = (ROOM - _SECTOR_WIDTH) // (_IN_A_ROW - 1)
_LONGEST_LABEL = 26


def _draw_lanes(picture: WarpPicture) -> None:
    width = ROOM // WARP_THREADS
    picture.label_row(_HEIGHT, "lanes")
    for lane in range(WARP_THREADS):
        kind = "even" if lane in picture.request.offsets else "absent"
        picture.box(LEFT + lane * width, picture.y, width - 1, _HEIGHT, kind)
        picture.text(LEFT + (lane + 0.5) * width, picture.y + _HEIGHT / 2, str(lane), "small")
    picture.y += _HEIGHT + MARGIN / 2


def _name_sector(picture: WarpPicture, offset: int) -> str:
    """Names the elements in the sector that has this offset, as in "a[8] to a[15]"."""
    start = offset - offset % SECTOR_BYTES
    last = min(start + SECTOR_BYTES, picture.array.size) - 1
    ends = list(dict.fromkeys(map(picture.spell, (start, last))))
    if len(label := " to ".join(ends)) <= _LONGEST_LABEL:
        return label
    return " to ".join(end.removeprefix(picture.name) for end in ends)


def _draw_sectors(picture: WarpPicture, sectors: list[list[int]]) -> None:
    """Each sector is given as the offsets that the lanes use in it."""
    width, whole, used = picture.request.bytes * _BYTE_WIDTH, list[Box](), dict[int, Box]()
    picture.text(LEFT - 8, picture.y + _LABEL_HEIGHT + _HEIGHT / 2, "sectors", "faint", "end")
    for number, offsets in enumerate(sectors):
        row, column = divmod(number, _IN_A_ROW)
        left = LEFT + column * _STEP
        top = picture.y + row * (_LABEL_HEIGHT + _HEIGHT + 2) + _LABEL_HEIGHT
        picture.text(left, top - 9, _name_sector(picture, offsets[0]), "small faint", "start")
        whole.append((left, top, _SECTOR_WIDTH, _HEIGHT))
        for offset in offsets:
            used[offset] = left + offset % SECTOR_BYTES * _BYTE_WIDTH, top, width, _HEIGHT
    picture.boxes(whole, "wasted")
    picture.boxes(used.values(), "even edged")
    if has_room := width >= 20:
        for offset, (x, y, _, _) in used.items():
            picture.label_lanes(x + width / 2, y + _HEIGHT / 2, offset)
    picture.y = top + _HEIGHT + MARGIN / 2
    if has_room:
        picture.explain_labels("a value")


def draw_sectors(launch: Launch, request: Request) -> Diagram:
    picture = WarpPicture(launch, request, request.bytes)
    sectors = [list(x) for _, x in groupby(picture.lanes_at, lambda x: x // SECTOR_BYTES)]
    used, moved = len(picture.lanes_at) * request.bytes, len(sectors) * SECTOR_BYTES
    title = picture.introduce(f"{format_count(len(sectors), 'sector')} of {SECTOR_BYTES} bytes")
    key = {
        "even": f"{format_count(used, 'byte')} used ({format_share(used / moved)})",
        "wasted": f"{moved - used:,} moved but wasted",
    }
    if idle := WARP_THREADS - len(request.offsets):
        key["absent"] = f"{format_count(idle, 'lane')} not in the request"
    picture.legend(key)
    picture.y += MARGIN / 2
    _draw_lanes(picture)
    _draw_sectors(picture, sectors)
    return picture.finish(title)
