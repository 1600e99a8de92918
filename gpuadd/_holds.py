"""Keeps borrowed GPU arrays alive until the kernels that use them are done."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress

# A loop that outruns the GPU by more than this waits for it, and so does not pile up memory.
_MOST_HELD = 8

# Each entry is taken out while it is asked about, so no two threads ask about the same one.
held: deque[tuple[Callable[[bool], bool], object]] = deque()


def hold(passed: Callable[[bool], bool], arrays: object) -> None:
    """`passed(waiting)` tells whether the GPU is done with the arrays."""
    held.append((passed, arrays))
    release(waiting=False)
    if len(held) > _MOST_HELD:
        _ask_oldest(waiting=True)


def release(waiting: bool) -> None:
    for _ in range(len(held)):
        _ask_oldest(waiting)


def _ask_oldest(waiting: bool) -> None:
    with suppress(IndexError):
        passed, arrays = held.popleft()
        if not passed(waiting):
            held.append((passed, arrays))
