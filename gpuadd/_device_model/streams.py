"""Streams, events, and the order that they give to queued work.

The simulated GPU does each piece of work as soon as it is queued. This file keeps the order that a
real GPU would guarantee, so that a program that relies on more can be told.

Work is numbered as it is queued. A stream runs its work in that order, so one number says how much
of a stream has finished. Each piece of work has a vector clock, which gives that number for every
stream that must run ahead of it. The host's own clock is spread over the streams, as `waited`.
All of the host's threads share it, so a wait by one of them counts for all.

That order also says when work is ready to start, on the timeline of estimated times.
"""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from typing import Generic, TypeVar

from gpuadd._device_model.errors import CallError, Code
from gpuadd._device_model.memory import HostCall
from gpuadd._device_model.timeline import FREE, WAKING, Cost, Timeline

_LEGACY, _PER_THREAD = 1, 2  # the handles of the default streams


@dataclass(eq=False)
class Stream:
    is_blocking: bool = True  # whether it takes turns with the legacy default stream
    priority: int = 0
    last: "Work | None" = None
    waited: int = 0  # the number of its last work that the host has waited for


@dataclass(eq=False)
class Work:
    """A kernel, a copy, a callback, an event's record, or anything else that a stream queues."""

    call: HostCall
    stream: Stream
    number: int
    clock: dict[Stream, int]  # never changed, so a stream's work can share one
    is_first: bool  # whether it has nothing to wait for
    timeline: Timeline
    end: int  # the estimated time at which it ends, in nanoseconds on that timeline
    label: str = ""  # its name, unless that is its call's
    has_fence: bool = False
    was_queried: bool = False

    def __str__(self) -> str:
        return str(self.call).replace(self.call.name, self.title, 1)

    @property
    def title(self) -> str:
        return self.label or self.call.name

    @property
    def is_done(self) -> bool:
        """Whether the host has waited for it."""
        return self.number <= self.stream.waited

    def precedes(self, later: "Work") -> bool:
        """Whether it must finish before work that was queued later can start."""
        is_awaited = self.number <= later.clock.get(self.stream, 0)
        return is_awaited or self.is_done or self.stream is later.stream

    def wait(self) -> None:
        """Makes the host wait for it, and so for all that precedes it."""
        if not self.is_done:
            self.timeline.advance(self.end + WAKING)
            self.stream.waited = self.number
            for stream, number in self.clock.items():
                stream.waited = max(stream.waited, number)


@dataclass(eq=False)
class Event:
    is_timed: bool
    record: Work | None = None


class DeadHandleError(CallError):
    """A call is given a stream or an event that does not exist. CUDA may crash on that."""

    def __init__(self, noun: str, destroyer: HostCall | None) -> None:
        why = f"{destroyer} has destroyed" if destroyer else "was never created"
        super().__init__(Code.InvalidResourceHandle, f"{noun} that {why}")


T = TypeVar("T")


class Handles(Generic[T]):
    """The streams, or the events, by the handles that the program has for them."""

    def __init__(self, noun: str, first: int) -> None:
        self._noun, self._numbers = noun, itertools.count(first)
        self._live: dict[int, T] = {}
        self._destroyers: dict[int, HostCall] = {}

    def find(self, handle: int) -> T:
        if handle <= _PER_THREAD:
            raise CallError(Code.InvalidResourceHandle, f"it needs {self._noun} that was created")
        if handle not in self._live:
            raise DeadHandleError(self._noun, self._destroyers.get(handle))
        return self._live[handle]

    def add(self, item: T) -> int:
        self._live[handle := next(self._numbers)] = item
        return handle

    def destroy(self, handle: int, call: HostCall) -> None:
        self.find(handle)
        del self._live[handle]
        self._destroyers[handle] = call

    def destroy_all(self, call: HostCall) -> None:
        self._destroyers |= dict.fromkeys(self._live, call)
        self._live.clear()


class Queues:
    """All of a device's streams and events."""

    def __init__(self) -> None:
        self.streams = Handles[Stream]("a stream", 1 << 32)
        self.events = Handles[Event]("an event", 2 << 32)
        self.legacy, self.timeline = Stream(), Timeline()
        self._per_thread = defaultdict[int, Stream](Stream)
        self.count = 0  # of all the work that has been queued
        self._busy: set[Stream] = set()  # those with work since the host waited for the device
        self._ahead: set[Stream] = set()  # the blocking ones with work since the legacy one's

    def find(self, handle: int, thread: int) -> Stream:
        """Returns the stream that a handle means in one of the host's threads."""
        if handle == _LEGACY:
            return self.legacy
        return self._per_thread[thread] if handle == _PER_THREAD else self.streams.find(handle)

    def find_pending(self, stream: Stream) -> list[Work]:
        """Returns the last unfinished work of each stream that a wait for this one includes."""
        streams = (stream, *self._ahead) if stream is self.legacy else (stream,)
        return [x.last for x in streams if x.last and not x.last.is_done]

    def enqueue(self, call: HostCall, stream: Stream, *after: Work, cost: Cost = FREE) -> Work:
        """Adds work to a stream. It also waits for the work in `after`."""
        self.count += 1
        pending = [*self.find_pending(stream), *after]
        if stream.is_blocking and self.legacy.last and not self.legacy.last.is_done:
            pending.append(self.legacy.last)
        clock = stream.last.clock if stream.last else {}
        end = self.timeline.schedule(cost, ready=max((x.end for x in pending), default=0))
        work = Work(call, stream, self.count, clock, not pending, self.timeline, end)
        if awaited := [x for x in pending if not x.precedes(work)]:
            work.clock = _join(work.clock, awaited)
        stream.last = work
        self._busy.add(stream)
        if stream is self.legacy:
            self._ahead.clear()
        elif stream.is_blocking:
            self._ahead.add(stream)
        return work

    def wait_for_all(self) -> None:
        for stream in self._busy:
            assert stream.last
            stream.last.wait()
        self._busy.clear()
        self._ahead.clear()


def _join(clock: dict[Stream, int], awaited: list[Work]) -> dict[Stream, int]:
    """Returns a clock that is also past that work. It leaves out what the host has waited for."""
    joined: dict[Stream, int] = {}
    for other in (clock, *(x.clock | {x.stream: x.number} for x in awaited)):
        joined |= {x: n for x, n in other.items() if n > joined.get(x, x.waited)}
    return joined
