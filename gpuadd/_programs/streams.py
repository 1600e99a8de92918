"""The part of the CUDA runtime that queues work in streams, waits for it, and times it."""

import struct
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from gpuadd._device_model.accesses import Access, Mode
from gpuadd._device_model.errors import CallError, Code
from gpuadd._device_model.launch import Launch
from gpuadd._device_model.streams import Event, Queues, Stream, Work
from gpuadd._device_model.timeline import CALL, FREE, Cost
from gpuadd._estimates.copies import estimate_copy
from gpuadd._programs.estimator import Estimator
from gpuadd._programs.host import Call
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramAllocation, ProgramMemory
from gpuadd._programs.races import Races, access_of, accesses_of_launch, accesses_of_region
from gpuadd._programs.regions import Region

_NON_BLOCKING = 1  # cudaStreamNonBlocking
_GREATEST_PRIORITY = -5
_RUN = struct.Struct("3Q")  # callback_run, in cudart/callbacks.c


@dataclass
class _Thread:
    """What one of the host's threads has queued last."""

    launch: Work | None = None
    callback: tuple[Call, Work] | None = None


class StreamRuntime:
    """The handlers for streams and events, and the means by which the others queue and wait."""

    def __init__(self, memory: ProgramMemory, estimator: Estimator, log: Log) -> None:
        self.memory, self._estimator, self._log = memory, estimator, log
        self._queues = Queues()
        self.timeline = self._queues.timeline
        self._stream_numbers = {self._queues.legacy: 0}
        self._races = Races(self._queues, log)
        self._threads = defaultdict[int, _Thread](_Thread)
        self._flagged: list[Work] = []  # callbacks whose flag the host has not looked for
        # Each cudaEventElapsedTime that was too early, and the pending record, by both records.
        self._early_timings: dict[tuple[Work, Work], tuple[Call, Work]] = {}
        # A kernel's printf reaches the host only when the host waits for the GPU.
        self._held_output, self._due_output = bytearray(), b""

    def _stream(self, call: Call) -> Stream:
        return self._queues.find(call.stream, call.thread)

    def _number_stream(self, call: Call) -> int:
        """Returns the number that a Launch or a Copy has for the call's stream."""
        return self._stream_numbers.setdefault(self._stream(call), len(self._stream_numbers))

    def _enqueue(
        self, call: Call, *accesses: Access, after: Sequence[Work] = (), cost: Cost = FREE
    ) -> Work:
        work = self._queues.enqueue(call, self._stream(call), *after, cost=cost)
        self._races.add(call, work, accesses)
        return work

    def _enqueue_launch(self, call: Call, launch: Launch, cost: Cost) -> Work:
        accesses = list(accesses_of_launch(launch))
        work = self._enqueue(call, after=self._races.find_releases(accesses), cost=cost)
        work.label, work.has_fence = launch.title, launch.has_fence
        self._races.add(call, work, accesses)
        self._threads[call.thread].launch = work
        return work

    def _enqueue_copy(self, call: Call, to: Region, source: Region | None = None) -> None:
        """Queues a copy, or a memset if it has no source, and waits for it if CUDA would."""
        if not (to.width and to.height):
            return
        ends = [(source, Mode.READ), (to, Mode.WRITE)] if source else [(to, Mode.WRITE)]
        accesses = (y for x, mode in ends for y in accesses_of_region(x, mode))
        kinds = [x.kind for x, _ in ends]
        cost = estimate_copy(self._estimator.gpu, to.width * to.height, *reversed(kinds))
        work = self._enqueue(call, *accesses, cost=cost)
        if "Async" in call.function:
            is_on_host = source is not None and {*kinds} <= {"pageable", "pinned"}
            waits = kinds[-1] == "pageable" or is_on_host
        else:
            waits = {*kinds} != {"device"}
        if waits:
            self._wait(call, work)
        elif "pageable" in kinds:  # the host stages it before the call returns
            self.timeline.advance(call.time + cost.nanoseconds)

    def _wait(self, call: Call, *awaited: Work) -> None:
        for work in awaited:
            work.wait()
        self._races.note_wait(call)
        self._due_output += self._held_output
        self._held_output.clear()

    def _query(self, call: Call, *awaited: Work) -> None:
        """Fails the first query of pending work, and lets the next succeed, which is a wait.

        A program that ignores the answer thus has not waited, and one that polls soon goes on.
        """
        if unasked := [x for x in awaited if not (x.is_done or x.was_queried)]:
            for work in unasked:
                work.was_queried = True
            self._races.note_wait(call)
            raise CallError(Code.NotReady)
        for work in awaited:
            work.wait()

    def synchronize_device(self, call: Call) -> None:
        self._queues.wait_for_all()
        self._wait(call)

    # Streams

    def create_stream(self, call: Call, flags: int, priority: int) -> int:
        priority = min(max(priority, _GREATEST_PRIORITY), 0)
        return self._queues.streams.add(Stream(not flags & _NON_BLOCKING, priority))

    def destroy_stream(self, call: Call) -> None:
        self._queues.streams.destroy(call.stream, call)

    def read_stream_flags(self, call: Call) -> int:
        return 0 if self._stream(call).is_blocking else _NON_BLOCKING

    def read_stream_priority(self, call: Call) -> int:
        return self._stream(call).priority

    def query_stream(self, call: Call) -> None:
        self._query(call, *self._queues.find_pending(self._stream(call)))

    def synchronize_stream(self, call: Call) -> None:
        self._wait(call, *self._queues.find_pending(self._stream(call)))

    # Callbacks

    def start_callback(self, call: Call) -> None:
        work = self._enqueue(call)
        work.label = f"{call.name}'s callback"
        self._threads[call.thread].callback = call, work

    def note_callback(self, call: Call, runs: bytes) -> None:
        """Takes some runs of bytes that the thread's running callback has used."""
        grouped = defaultdict[tuple[ProgramAllocation, Mode], list[tuple[int, int]]](list)
        for address, size, is_write in _RUN.iter_unpack(runs):
            if (allocation := self.memory.find(address)) and not allocation.freed:
                grouped[allocation, Mode(is_write)].append((address - allocation.address, size))
        self._races.add(*self._callback(call), (access_of(*key, *x) for key, x in grouped.items()))

    def note_flag(self, call: Call) -> None:
        """Notes that the running callback has left a sign, which the host may wait for."""
        self._flagged.append(self._callback(call)[1])

    def await_flags(self, call: Call) -> None:
        while self._flagged:
            self._flagged.pop().wait()

    def _callback(self, call: Call) -> tuple[Call, Work]:
        callback = self._threads[call.thread].callback
        assert callback
        return callback

    # Events

    def create_event(self, call: Call, is_timed: int) -> int:
        return self._queues.events.add(Event(bool(is_timed)))

    def destroy_event(self, call: Call, event: int) -> None:
        self._queues.events.destroy(event, call)

    def record_event(self, call: Call, event: int) -> None:
        found = self._queues.events.find(event)
        found.record = self._enqueue(call, cost=Cost(1e-9 * CALL))
        self._estimator.has_started |= found.is_timed

    def _records(self, event: int) -> list[Work]:
        """Returns an event's last record, if it has one. Waiting for one with none does nothing."""
        record = self._queues.events.find(event).record
        return [record] if record else []

    def query_event(self, call: Call, event: int) -> None:
        self._query(call, *self._records(event))

    def synchronize_event(self, call: Call, event: int) -> None:
        self._wait(call, *self._records(event))

    def make_stream_wait(self, call: Call, event: int) -> None:
        self._enqueue(call, after=self._records(event))

    # Times

    def time_between(self, call: Call, start: int, end: int) -> int:
        """Returns the estimated nanoseconds. They are never 0, because programs divide by them."""
        first, last = records = self._find_timed_record(start), self._find_timed_record(end)
        # A program that looks at the answer may ask again, as it would with a query.
        earlier = self._early_timings.get(records)
        if earlier and earlier[0].is_result_used:
            del self._early_timings[records]
            self._wait(call, *records)
        # An event that is recorded in an idle stream is complete long before a later one.
        is_started = first.is_done or (first.is_first and first.number < last.number)
        if not (is_started and last.is_done):
            self._early_timings.setdefault(records, (call, first if last.is_done else last))
            raise CallError(Code.NotReady)
        self._estimator.note_reading(call)
        return last.end - first.end or CALL

    def _find_timed_record(self, handle: int) -> Work:
        event = self._queues.events.find(handle)
        if not event.is_timed:
            raise CallError(Code.InvalidResourceHandle, "an event has cudaEventDisableTiming")
        if not event.record:
            raise CallError(Code.InvalidResourceHandle, "an event was never recorded")
        return event.record

    def _report_early_timings(self) -> None:
        for call, record in self._early_timings.values():
            fact = f"{call.name} fails with {Code.NotReady}, and gives no time."
            note = f"{record} only queues the event, and the host has not waited for it."
            help = "Call cudaEventSynchronize on that event first."
            self._log.error(call, "timing", fact, note, help=help)

    def read_clock(self, call: Call, times_a_launch: int) -> None:
        """Notes that the program has read a clock both before a CUDA call and after it.

        With `times_a_launch`, this thread has done so around its last launch.
        """
        self._estimator.note_reading(call)
        launch = self._threads[call.thread].launch
        if times_a_launch and launch and not launch.is_done:
            fact = f"The host reads its clock while {launch} may still be running."
            note = "A launch returns at once, so this time leaves out the kernel's."
            help = "If it is meant to count, call cudaDeviceSynchronize() first."
            self._log.advise(call, "timing", fact, note, help=help)
