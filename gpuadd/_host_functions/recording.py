"""Describes a HostFunction's launches to `check`, in the same form as a Kernel's launches.

The function ran in another process, on copies of the caller's arrays. So each launch is replayed
here, and its allocations are matched with those arrays.

Two things that the host does count as the kernels' own writes. One is to copy their results into
one of those arrays, as it must with host pointers. The other is to finish a reduction, from a few
values that it has copied back for each block.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from gpuadd._device_model.launch import Launch
from gpuadd._device_model.memory import Allocation
from gpuadd._device_model.replay import Replay
from gpuadd._diagnostics.pictures.writes import draw_writes
from gpuadd._display.canvas import Diagram
from gpuadd._estimates.counters import add_up, count
from gpuadd._hardware.measuring import Array, bytes_of
from gpuadd._kernels import RecordedArray, Simulated
from gpuadd._programs import Called

_MOST_BYTES_OF_A_BLOCK = 32  # a host that finishes a reduction may copy back this much per block


def _as_elements(data: Array, itemsize: int) -> Array:
    """Views bytes as elements of that size, which are equal only if all of their bits are."""
    kind = "u" if itemsize in (1, 2, 4, 8) else "V"
    return data[: data.size - data.size % itemsize].view(f"{kind}{itemsize}")


def _find_pieces(data: Array, pieces: Iterable[bytes]) -> Array:
    """Returns a mask of the bytes of `data` that may have been copied from one of the pieces.

    A byte counts if it lies in a copy of a whole piece, or equals a piece's at the same offset.
    """
    text, is_found = data.tobytes(), np.zeros(data.size, bool)
    for piece in filter(None, pieces):
        size = min(len(piece), data.size)
        is_found[:size] |= data[:size] == np.frombuffer(piece, np.uint8, size)
        start = -len(piece)
        while (start := text.find(piece, start + len(piece))) >= 0:
            is_found[start : start + len(piece)] = True
    return is_found


def _read_numbers(launch: Launch) -> list[object]:
    pairs = zip(launch.function.parameters, launch.arguments, strict=True)
    return [np.frombuffer(y, x.element_dtype or "u1") for x, y in pairs if not x.is_pointer]


def _draw_nothing(array: Array, by: str = "writes") -> Diagram:
    raise ValueError("there is none to draw: no kernel has written an array")


class CallRecord:
    """The record of one call. Make it before the call, while `arrays` have their first contents."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = arrays
        # For each array: its bytes as they were last seen, and which elements came from kernels.
        self._seen = {name: bytes_of(x).copy() for name, x in arrays.items()}
        self._is_computed = {name: np.zeros(x.size, bool) for name, x in arrays.items()}
        self._computed = [np.zeros(0, np.uint8)]  # the bytes of all the values that kernels wrote
        self._pieces: set[bytes] = set()  # what the function may have copied from the device
        self._draw: Callable[..., Diagram] = _draw_nothing

    def replay(
        self, first: Called, simulated: dict[str, Array], last: Called
    ) -> Iterator[Simulated]:
        """Yields each launch of a simulated call, and then the copies that followed the last.

        `first` is the simulated call, and `simulated` has its results. The caller's arrays have the
        results of `last`, which is either the same call, or its repetition on a GPU.
        """
        run, self._pieces = first.run, set(first.copies)
        for launch in run.launches:
            if isinstance(launch._replay, Replay):
                yield self._replay_launch(launch._replay)
            elif run.ok:
                raise launch._explain_absence()
        results, is_finished_by_host = [], self._is_reduction(first)
        for name, array in self._arrays.items() if last.has_results else ():
            copied = self._find_copied(name, bytes_of(simulated[name]), is_finished_by_host)
            is_computed = self._is_computed[name]
            after = np.where(is_computed.repeat(array.itemsize), bytes_of(array), copied.before)
            if not np.array_equal(after, copied.before):
                results.append(copied._replace(after=after, is_written=is_computed))
        if results or last.run.findings or run.launches:
            yield Simulated(
                arrays=results,
                has_finished=last.has_results and not any(x.refused for x in run.launches),
                findings=last.run.findings,
                counters=add_up([], ""),
                draw=self._draw,
                is_in_program=True,
            )

    def _is_reduction(self, call: Called) -> bool:
        """Whether the host has copied back only a few of the kernels' values for each block."""
        blocks = max((math.prod(x.grid) for x in call.run.launches), default=0)
        copied = np.frombuffer(b"".join(call.copies), np.uint8)
        is_few = 0 < copied.size <= _MOST_BYTES_OF_A_BLOCK * blocks
        return is_few and bool(
            self._were_computed(_as_elements(copied, 4 if copied.size >= 4 else 1)).any()
        )

    def _were_computed(self, values: Array) -> Array:
        """For each value, whether a kernel has written it anywhere."""
        pool = np.concatenate([_as_elements(x, values.itemsize) for x in self._computed])
        return np.isin(values, pool)

    def _find_copied(self, name: str, now: Array, is_reduction: bool = False) -> RecordedArray:
        """Notes an array's new bytes, and returns the changes that count as kernels' writes."""
        array, before = self._arrays[name], self._seen[name]
        old, new = (_as_elements(x, array.itemsize) for x in (before, now))
        is_changed = old != new
        is_copied = is_changed.copy()
        is_few = 0 < is_changed.sum() * array.itemsize <= _MOST_BYTES_OF_A_BLOCK
        if is_changed.any() and not (is_reduction and is_few):
            is_copied &= _find_pieces(now, self._pieces).reshape(array.size, -1).all(axis=1)
            is_copied[is_copied] = self._were_computed(new[is_copied])
        self._seen[name] = now
        self._is_computed[name] = self._is_computed[name] & ~is_changed | is_copied
        after = np.where(is_copied.repeat(array.itemsize), now, before)
        return RecordedArray(array, before, after, False, is_copied)

    def _replay_launch(self, replay: Replay) -> Simulated:
        launch = replay.with_writers = replay.run_and_keep(counts_writers=True)
        copies, recorded = [], dict[Allocation, RecordedArray]()
        for allocation, before in zip(launch.memory.allocations, replay.contents, strict=True):
            if allocation.variable >= 0:  # a variable has no count of writers, so compare its bytes
                if not np.array_equal(before, allocation.data):
                    self._computed.append(allocation.data)
                    self._pieces.add(allocation.data.tobytes())
                continue
            is_written = launch.writers(allocation).counts.ravel() > 0
            if allocation.shape is None:  # the function allocated it, so no array matches it
                dtype = allocation.dtype or np.dtype("u4")
                array = np.empty(allocation.size // dtype.itemsize, dtype)
            else:
                array = self._arrays[name := allocation.name.partition("#")[0]]
                copies.append(self._find_copied(name, before))
                self._seen[name] = allocation.data
                self._is_computed[name] |= is_written
            contents = before[: array.nbytes], allocation.data[: array.nbytes]
            is_used = allocation.number in launch.used
            recorded[allocation] = RecordedArray(
                array, *contents, is_used, is_written[: array.size]
            )
        for allocation, x in recorded.items():
            if x.is_written.any():
                self._computed.append(x.after[x.is_written.repeat(x.array.itemsize)])
                self._pieces.add(x.after.tobytes())  # managed memory needs no copy back
                self._draw = partial(_draw, launch, {allocation: x})
        return Simulated.of_launch(
            launch,
            replay,
            arrays=[*(x for x in copies if x.is_written.any()), *recorded.values()],
            numbers=_read_numbers(launch),
            counters=count(launch),
            draw=partial(_draw, launch, recorded),
            is_in_program=True,
        )


def _draw(
    launch: Launch, recorded: dict[Allocation, RecordedArray], array: Array, by: str = "writes"
) -> Diagram:
    """Draws the allocation that stands for that array, or else the first."""
    return draw_writes(launch, max(recorded, key=lambda x: recorded[x].array is array), by)
