"""Draws an access that is out of bounds: the array's two ends, and a thread that passes one."""

from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.pictures.threads import ThreadPicture
from gpuadd._display.canvas import MARGIN, Diagram
from gpuadd._display.tables import format_count


def draw_overrun(case: Case) -> Diagram:
    violation, array = case.violation, case.array
    assert array
    length = array.size // violation.bytes
    inside = [index for index in (0, 1, length - 2, length - 1) if 0 <= index < length]
    low, high = violation.lowest, violation.highest
    outside = [low, violation.element, high]
    # The others are known only if there are enough of them to fill all that lies between.
    if violation.elements == high - low + 1 - (length if low < 0 <= high else 0):
        outside += [index for index in (-1, length) if low <= index <= high]
    picture = ThreadPicture(case, dict.fromkeys(inside, "odd") | dict.fromkeys(outside, "wrong"))
    title = f"{case.element} is outside {case.name}"
    picture.heading(title)
    picture.legend(
        {
            "odd": f"{format_count(length, case.noun)} in the array",
            "wrong": f"{violation.elements:,} that this line {case.verb}s outside it",
        }
    )
    picture.y += MARGIN / 2
    picture.card(violation.thread, violation.site.location)
    picture.access(f"{case.verb}s", points_down=violation.site.is_write)
    picture.elements()
    picture.y += MARGIN / 2
    return picture.finish(title)
