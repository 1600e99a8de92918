"""Streams and events. They are only handles, since the simulated GPU does queued work at once."""

import itertools
from dataclasses import dataclass

from gpuadd._device_model.errors import CallError, Code

_DEFAULT_STREAMS = (0, 1, 2)  # 0, cudaStreamLegacy and cudaStreamPerThread


@dataclass
class _Handle:
    kind: str  # "stream" or "event"
    is_timed: bool = False
    is_recorded: bool = False


class Handles:
    def __init__(self) -> None:
        self._live = {number: _Handle("stream") for number in _DEFAULT_STREAMS}
        self._numbers = itertools.count(0x1000)

    def create(self, kind: str, is_timed: bool) -> int:
        number = next(self._numbers)
        self._live[number] = _Handle(kind, is_timed)
        return number

    def require(self, kind: str, number: int) -> _Handle:
        """Returns the live stream or event with this handle, or fails the call."""
        if number not in self._live or self._live[number].kind != kind:
            cause = f"the {kind} was never created, or has been destroyed"
            raise CallError(Code.InvalidResourceHandle, cause)
        return self._live[number]

    def destroy(self, kind: str, number: int) -> None:
        self.require(kind, number)
        if number in _DEFAULT_STREAMS:
            raise CallError(Code.InvalidResourceHandle, "a default stream cannot be destroyed")
        del self._live[number]

    def record(self, event: int, stream: int) -> None:
        self.require("stream", stream)
        self.require("event", event).is_recorded = True

    def require_times(self, *events: int) -> None:
        """Fails the call unless each event has recorded a time."""
        for number in events:
            event = self.require("event", number)
            if not event.is_timed:
                raise CallError(Code.InvalidResourceHandle, "an event has cudaEventDisableTiming")
            if not event.is_recorded:
                raise CallError(Code.InvalidResourceHandle, "an event was never recorded")
