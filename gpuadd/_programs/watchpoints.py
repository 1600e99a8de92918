"""The bytes of managed or pinned memory whose use by the host's code gpuadd must be told of.

It would be far too slow to send each of the host's loads and stores. So each byte has a second
byte of flags, which gpuadd sets, and the program sends only an access to a byte that is flagged.
cudart/watchpoints.c is the other end.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_

import numpy as np

from gpuadd._device_model.accesses import PAGE_BYTES, Mode
from gpuadd._hardware.measuring import Array

_READ, _WRITE = 1, 2  # that access may race with queued work
_MISSED = 4  # a grid has missed the byte, so a read is sent
_UNCHANGED = 8  # the host has not written the byte since that grid. A write clears both.


class Watchpoints:
    """The flags of one allocation's bytes.

    `shared` is the memory that the program sees them in. Its last byte is the union of the others,
    so that the program need look at no other while none is set.
    """

    def __init__(self, shared: Array) -> None:
        self._flags, self._union = shared[:-1], shared[-1:]
        self._page_unions: dict[int, int] = {}  # of _READ and _WRITE, by the page's number
        self._whole_pages: set[int] = set()  # those that have not been narrowed
        self.has_missed = False

    def watch_pages(self, pages: Iterable[int], mode: Mode) -> None:
        """Watches whole pages that new work uses in that mode. That is quicker than being exact."""
        flags = _WRITE if mode is Mode.READ else _READ | _WRITE
        for page in pages:
            self._page(page)[:] |= flags
            self._page_unions[page] = self._page_unions.get(page, 0) | flags
            self._whole_pages.add(page)
        self._union |= flags

    def narrow(self, pages: Iterable[int], find_contested: Callable[[int, Mode], int]) -> None:
        """Watches only the bytes that are still in use, in these pages and in the whole ones.

        A loop over the other bytes thus sends only its first access.
        """
        for page in self._whole_pages.union(pages):
            flags = self._page(page)
            exact = flags & (_MISSED | _UNCHANGED)
            self._page_unions.pop(page, None)
            for mode, flag in (Mode.READ, _READ), (Mode.WRITE, _WRITE):
                if bits := find_contested(page, mode):
                    exact |= unpack_bits(bits, flags.size).view(np.uint8) * flag
                    self._page_unions[page] = self._page_unions.get(page, 0) | flag
            flags[:] = exact
        self._whole_pages.clear()
        self._update_union()

    def watch_missed(self, missed: Array | None) -> None:
        """Watches the bytes that a grid has missed, in place of any earlier ones."""
        self._flags &= _READ | _WRITE
        if missed is not None:
            self._flags |= _UNCHANGED
            self._flags[missed] |= _MISSED
        self.has_missed = missed is not None
        self._update_union()

    def watch_writes(self, part: range) -> None:
        """Watches some bytes for a write, until the next access to their page is sent."""
        self._flags[part.start : part.stop] |= _WRITE
        self._union |= _WRITE

    def find_missed(self, part: range | None = None) -> Array:
        """Returns whether each byte was missed, and has not been written by the host since."""
        flags = self._flags[part.start : part.stop] if part else self._flags
        return (flags & _MISSED).astype(bool)

    def count_changed(self) -> int:
        """Returns how many bytes the host has written since `watch_missed`."""
        return self._flags.size - int(np.count_nonzero(self._flags & _UNCHANGED))

    def _page(self, number: int) -> Array:
        return self._flags[number * PAGE_BYTES :][:PAGE_BYTES]

    def _update_union(self) -> None:
        self._union[:] = reduce(or_, self._page_unions.values(), _MISSED if self.has_missed else 0)


def unpack_bits(bits: int, count: int) -> Array:
    """Returns a bool for each of an int's lowest bits."""
    packed = np.frombuffer(bits.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").view(bool)
