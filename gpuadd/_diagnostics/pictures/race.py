"""Draws a race: two threads, their lines, and the element that both of them use."""

from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.pictures.threads import ThreadPicture, values_in_a_cell
from gpuadd._diagnostics.races import is_lost_update
from gpuadd._display.canvas import MARGIN, Diagram

_NEIGHBOURS = 2  # the elements that are drawn on each side of the one that the threads share


def draw_race(case: Case) -> Diagram:
    """The violation's other thread always writes. Its own thread reads, or writes too."""
    violation, array = case.violation, case.array
    assert array
    step = values_in_a_cell(case)
    index, length = violation.element // step, array.size // violation.bytes // step
    near = range(max(index - _NEIGHBOURS, 0), min(index + _NEIGHBOURS + 1, length))
    picture = ThreadPicture(case, dict.fromkeys(near, "odd") | {index: "wrong"})
    title = f"Two threads race for {case.element}, in {array.space} memory"
    picture.heading(title)
    picture.y += MARGIN / 4

    is_write, is_one_line = (
        violation.site.is_write,
        violation.other_location == violation.site.location,
    )
    writes = "reads, and then writes" if is_one_line and is_lost_update(case) else "writes"
    picture.card(violation.other_thread, violation.other_location)
    picture.access(writes, points_down=True)
    picture.elements()
    picture.access(writes if is_write else "reads", points_down=not is_write)
    picture.card(violation.thread, violation.site.location)

    picture.y += MARGIN / 2
    result = (
        "either write can be the last"
        if is_write
        else "the read can come before or after the write"
    )
    picture.line(f"Nothing puts the two threads in order, so {result}.", "faint")
    return picture.finish(title)
