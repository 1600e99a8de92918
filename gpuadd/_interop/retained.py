"""Keeps imported arrays alive until the kernels that use them have ended."""

from collections import deque
from contextlib import suppress

from gpuadd import _core

# A loop that outruns the GPU by more than this waits for it, and so does not pile up memory.
_MOST_RETAINED = 8

# Each entry is taken out while it is asked about, so no two threads ask about the same one.
queue: deque[tuple[int, int, object]] = deque()


def retain(gpu: int, event: int, owners: object) -> None:
    """Until the GPU reaches that CUDA event."""
    queue.append((gpu, event, owners))
    release()
    if len(queue) > _MOST_RETAINED:
        _ask_oldest(waiting=True)


def release(waiting: bool = False) -> None:
    for _ in range(len(queue)):
        _ask_oldest(waiting)


def _ask_oldest(waiting: bool) -> None:
    with suppress(IndexError):
        gpu, event, owners = queue.popleft()
        if not _core.finish_event(gpu, event, waiting):
            queue.append((gpu, event, owners))
