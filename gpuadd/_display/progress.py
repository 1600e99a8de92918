"""A progress bar, which is erased when the work is done."""

import sys
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

T = TypeVar("T")


def with_progress(
    items: Sequence[T], activity: str, logged: bool = False
) -> Generator[T, None, None]:
    """Yields the items, and shows a progress bar in a notebook or on a terminal.

    Anywhere else it prints one line if `logged` is true, and otherwise nothing.
    """
    show = _choose_display(activity, logged)
    try:
        for done, item in enumerate(items):
            bar = "█" * (20 * done // len(items))
            show(f"{activity} {bar:░<20} {done / len(items):.0%}")
            yield item
    finally:
        show("")


def _choose_display(activity: str, logged: bool) -> Callable[[str], object]:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        handle = ipython.display.display({"text/plain": ""}, raw=True, display_id=True)
        return lambda text: handle.update({"text/plain": text}, raw=True)
    if sys.stderr and sys.stderr.isatty():
        return lambda text: print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
    if logged:
        print(f"{activity}...", file=sys.stderr, flush=True)
    return lambda _: None
