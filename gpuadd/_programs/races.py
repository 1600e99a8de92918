"""Finds and words the races between two streams, and between the host and queued work."""

from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from gpuadd._device_model.accesses import (
    Access,
    Conflict,
    History,
    Mode,
    pages_of_bitmap,
    pages_of_runs,
)
from gpuadd._device_model.launch import Launch
from gpuadd._device_model.module import Module
from gpuadd._device_model.streams import Queues, Work
from gpuadd._programs.host import Call
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramAllocation
from gpuadd._programs.regions import Region
from gpuadd._programs.uses import find_allocation

_VERBS = {
    Mode.READ: ("reads", "reading"),
    Mode.WRITE: ("writes", "writing"),
    Mode.ATOMIC: ("updates", "updating"),
}
# These count as writes of the whole allocation.
_OTHER_VERBS = {"cudaMallocAsync": ("allocates", "allocating"), "cudaFree": ("frees", "freeing")}


class _StaticVariable(NamedTuple):
    """A variable that has no allocation, because it is declared inside a kernel."""

    module: Module
    position: int


def access_of(allocation: ProgramAllocation, mode: Mode, *runs: tuple[int, int]) -> Access:
    """Returns an access to some runs, each an offset and a size, or else to all of the bytes."""
    return Access(allocation, mode, pages_of_runs(runs or [(0, allocation.size)]))


def accesses_of_region(region: Region, mode: Mode) -> list[Access]:
    if not region.allocation:
        return []
    if region.pitch == region.width:
        return [access_of(region.allocation, mode, (region.offset, region.extent))]
    rows = ((region.offset + row * region.pitch, region.width) for row in range(region.height))
    return [access_of(region.allocation, mode, *rows)]


def accesses_of_launch(launch: Launch) -> Iterator[Access]:
    for index, footprint in launch.footprints.items():
        array = find_allocation(launch, index) or _StaticVariable(launch.function.module, index)
        start, *bitmaps = footprint
        for mode, bitmap in zip(Mode, bitmaps, strict=True):
            if bitmap is not None:
                yield Access(array, mode, pages_of_bitmap(start, bitmap.tobytes()))


class Races:
    def __init__(self, queues: Queues, log: Log) -> None:
        self._queues, self._log, self._history = queues, log, History()
        self._last_wait: tuple[Call, int] | None = None  # and how much work was queued by then

    def note_wait(self, call: Call) -> None:
        """Remembers a call that the program may rely on to wait."""
        self._last_wait = call, self._queues.count

    def forget(self, allocation: ProgramAllocation) -> None:
        self._history.forget(allocation)

    # Streams

    def find_releases(self, accesses: Iterable[Access]) -> list[Work]:
        """Finds the kernels that one may wait for by itself, as through a lock or a flag.

        Those have a fence, and use the same bytes atomically.
        """
        atomic = (x._replace(mode=Mode.WRITE) for x in accesses if x.mode is Mode.ATOMIC)
        shared = (x for access in atomic for x in self._history.find_conflicts(access))
        return [x.work for x in shared if x.mode is Mode.ATOMIC and x.work.has_fence]

    def add(self, call: Call, work: Work, accesses: Iterable[Access]) -> None:
        """Reports the races of new work with other streams', and remembers its accesses."""
        reported = set()  # an array that is both read and written is reported for the write
        for access in sorted(accesses, key=lambda x: x.mode is Mode.READ):
            conflict = next(self._history.find_conflicts(access, work), None)
            if conflict and access.array not in reported:
                reported.add(access.array)
                self._report_streams(call, work, access, conflict)
            self._history.add(work, access)
            if isinstance(access.array, ProgramAllocation) and access.array.watchpoints:
                access.array.watchpoints.watch_pages(access.pages, access.mode)

    def _report_streams(self, call: Call, work: Work, access: Access, conflict: Conflict) -> None:
        if self._queues.legacy in (work.stream, conflict.work.stream):
            note = "The default stream and a non-blocking stream do not wait for each other."
        else:
            note = "They are in different streams, and nothing orders them."
        help = (
            "Queue both in one stream, or order them with cudaEventRecord and cudaStreamWaitEvent."
        )
        self._report(call, work.title, access, conflict, note, help)

    # The host

    def check_host(self, call: Call, access: Access, is_volatile: bool = False) -> None:
        """Reports the races of the host's access with pending work.

        The host then counts as having waited, so that a missing wait is reported once. It has
        truly waited if it polls a flag, which a kernel sets atomically or after a fence.
        """
        conflicts = sorted(self._history.find_conflicts(access), key=lambda x: -x.work.number)
        for conflict in conflicts:
            is_poll = is_volatile and (conflict.mode is Mode.ATOMIC or conflict.work.has_fence)
            if not (conflict.work.is_done or is_poll):
                self._report_host(call, access, conflict)
            conflict.work.wait()
        if isinstance(access.array, ProgramAllocation) and access.array.watchpoints:
            find_contested = partial(self._history.find_contested, access.array)
            access.array.watchpoints.narrow(access.pages, find_contested)

    def _report_host(self, call: Call, access: Access, conflict: Conflict) -> None:
        work = conflict.work
        if self._last_wait and self._last_wait[1] >= work.number:
            note = f"{self._last_wait[0]} does not wait for it."
        else:
            note = "That is only queued, and the host goes on without waiting for it."
        if work.stream is self._queues.legacy:
            help = "Call cudaDeviceSynchronize() first."
        else:
            help = "First call cudaStreamSynchronize on its stream, or cudaDeviceSynchronize()."
        self._report(call, call.name or "The host", access, conflict, note, help)

    def _report(
        self, call: Call, subject: str, access: Access, conflict: Conflict, note: str, help: str
    ) -> None:
        name, index, place = _describe_byte(access.array, conflict.offset)
        other = conflict.work
        verb = _OTHER_VERBS.get(subject.replace("FreeAsync", "Free"), _VERBS[access.mode])[0]
        doing = _OTHER_VERBS.get(other.title, _VERBS[conflict.mode])[1]
        if verb == "frees" or doing == "allocating":
            index, place = None, name
        fact = f"{subject} {verb} {place}, which {other} may still be {doing}."
        kind = "read" if access.mode is Mode.READ else "write"
        self._log.error(call, "race", fact, note, help=help, access=kind, array=name, index=index)


def _describe_byte(array: Hashable, offset: int) -> tuple[str, int | None, str]:
    """Returns an array's name, a byte's element if that is known, and both in words."""
    if isinstance(array, _StaticVariable):
        name = array.module.variables[array.position].name
        return name, None, name
    assert isinstance(array, ProgramAllocation)
    name = array.name
    if array.itemsize:
        index = offset // array.itemsize
        return name, index, f"element {index:,} of {name}"
    return name, None, f"byte {offset:,} of {name}" if offset else name
