"""Which bytes each piece of queued work has used, so that a race with it can be found.

An array is cut into pages, and a set of bytes in a page is an int with a bit for each. For each
stream and mode of access, a page keeps only the last work that used each byte: whatever waits for
that work has also waited for the earlier. So the time that an access takes depends on its size,
and not on how much work is queued.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from enum import IntEnum
from functools import reduce
from operator import or_
from typing import NamedTuple

from gpuadd._device_model.streams import Stream, Work

PAGE_BYTES = 2**15
_WHOLE_PAGE = (1 << PAGE_BYTES) - 1
_WHOLE_BITMAP = _WHOLE_PAGE.to_bytes(PAGE_BYTES // 8, "little")

Pages = dict[int, int]  # a set of an array's bytes: for each page's number, its bits


class Mode(IntEnum):
    READ = 0
    WRITE = 1
    ATOMIC = 2

    def conflicts_with(self, other: "Mode") -> bool:
        return self is not other or self is Mode.WRITE


class Access(NamedTuple):
    array: Hashable
    mode: Mode
    pages: Pages


class Conflict(NamedTuple):
    """Earlier work that uses some of an access's bytes, in a mode that races with it."""

    work: Work
    mode: Mode
    offset: int  # of the first such byte in its page, from the start of the array


def pages_of_runs(runs: Iterable[tuple[int, int]]) -> Pages:
    """Returns the bytes of some runs, each of which is an offset and a size."""
    pages = defaultdict[int, int](int)
    for offset, size in runs:
        for page in range(offset // PAGE_BYTES, (offset + size - 1) // PAGE_BYTES + 1):
            start = offset - page * PAGE_BYTES
            low, high = max(start, 0), min(start + size, PAGE_BYTES)
            is_whole = high - low == PAGE_BYTES
            pages[page] = _WHOLE_PAGE if is_whole else pages[page] | (1 << high) - (1 << low)
    return pages


def pages_of_bitmap(offset: int, bitmap: bytes) -> Pages:
    """Returns the bytes of a bitmap, whose lowest bit is for `offset`. That is a multiple of 8."""
    first, skipped = divmod(offset, PAGE_BYTES)
    padded, step = bytes(skipped // 8) + bitmap, PAGE_BYTES // 8
    pieces = (padded[i : i + step] for i in range(0, len(padded), step))
    # Making an int is slow, and nearly every page of a large array is used whole.
    pages = (_WHOLE_PAGE if x == _WHOLE_BITMAP else int.from_bytes(x, "little") for x in pieces)
    return {page: bits for page, bits in enumerate(pages, first) if bits}


class _Uses:
    """The work of one stream that has used one page in one mode."""

    def __init__(self) -> None:
        self.last_users: dict[int, Work] = {}  # oldest first, by bits that no other entry has
        self.bits = 0  # those of all the entries

    def add(self, work: Work, bits: int) -> None:
        if bits is _WHOLE_PAGE:
            self.last_users, self.bits = {_WHOLE_PAGE: work}, bits
            return
        if not self.last_users.pop(bits, None) and self.bits & bits:
            rest = ((x & ~bits, user) for x, user in self.last_users.items())
            self.last_users = {x: user for x, user in rest if x}
        self.last_users[bits] = work
        self.bits = self.bits | bits if self.bits else bits

    def forget_done(self) -> None:
        if next(iter(self.last_users.values())).is_done:
            self.last_users = {x: user for x, user in self.last_users.items() if not user.is_done}
            self.bits = reduce(or_, self.last_users, 0)


class History:
    """The accesses of the work that the host has not waited for."""

    def __init__(self) -> None:
        self._arrays: dict[Hashable, dict[int, dict[tuple[Stream, Mode], _Uses]]] = {}

    def add(self, work: Work, access: Access) -> None:
        pages = self._arrays.setdefault(access.array, {})
        for page, bits in access.pages.items():
            uses = pages.setdefault(page, {}).setdefault((work.stream, access.mode), _Uses())
            uses.add(work, bits)

    def forget(self, array: Hashable) -> None:
        self._arrays.pop(array, None)

    def find_conflicts(self, access: Access, work: Work | None = None) -> Iterator[Conflict]:
        """Finds what races with an access by that work, or else by the host. Newest is first."""
        for page, bits in access.pages.items():
            for (stream, mode), uses in self._find_pending(access.array, page).items():
                if work and work.stream is stream:
                    continue
                if not (mode.conflicts_with(access.mode) and uses.bits & bits):
                    continue
                for used, user in reversed(uses.last_users.items()):
                    if work and user.precedes(work):
                        break
                    if both := used & bits:
                        lowest = (both & -both).bit_length() - 1
                        yield Conflict(user, mode, page * PAGE_BYTES + lowest)

    def find_contested(self, array: Hashable, page: int, mode: Mode) -> int:
        """Returns the bits of a page's bytes that the host would race on, in that mode."""
        pending = self._find_pending(array, page).items()
        return reduce(or_, (x.bits for (_, other), x in pending if other.conflicts_with(mode)), 0)

    def _find_pending(self, array: Hashable, page: int) -> dict[tuple[Stream, Mode], _Uses]:
        pending = self._arrays.get(array, {}).get(page, {})
        for key, uses in list(pending.items()):
            uses.forget_done()
            if not uses.bits:
                del pending[key]
        return pending
