"""Reads a program's requests, and sends the replies. cudart/channel.c is the other end."""

import socket
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from typing import Any

from gpuadd._programs.host import Call, HostCode
from gpuadd._programs.runtime import Runtime
from gpuadd._programs.time_limit import StopProgram

# These are the structs of channel.c, which says what their members are.
_REQUEST_HEADER = struct.Struct("7Q32Q")
_FIELD_HEADER = struct.Struct("2Q")
_REPLY_HEADER = struct.Struct("2Q5Q2Q")
_REPLY_VALUES = 5


class _Type(IntEnum):
    """The type of a request's field, as cudart/channel.h numbers it."""

    INT = 1
    SIZE = 2
    DIM3 = 3
    TEXT = 4
    BYTES = 5


def _read_fields(fields: bytes) -> Iterator[Any]:
    offset = 0
    while offset < len(fields):
        kind, number = _FIELD_HEADER.unpack_from(fields, offset)
        start = offset + _FIELD_HEADER.size
        offset = start if kind in (_Type.INT, _Type.SIZE) else start + number
        match _Type(kind):
            case _Type.INT:
                yield number if number < 2**63 else number - 2**64
            case _Type.SIZE:
                yield number
            case _Type.DIM3:
                yield struct.unpack("3I", fields[start:offset])
            case _Type.TEXT:
                yield fields[start:offset].decode()
            case _Type.BYTES:
                yield fields[start:offset]


class Channel:
    def __init__(self, end: socket.socket, runtime: Runtime, host: HostCode) -> None:
        self._socket, self._runtime, self._host = end, runtime, host
        self._received = bytearray()

    def serve(self) -> bool:
        """Reads what has arrived, and answers each whole request. Returns whether more can come."""
        received = self._socket.recv(2**16)
        self._received += received
        while request := self._take_request():
            try:
                error, reply, output = self._runtime.answer(*request)
            except StopProgram:
                return False
            values = [x % 2**64 for x in reply.values] + [0] * (_REPLY_VALUES - len(reply.values))
            now = self._runtime.timeline.host
            header = _REPLY_HEADER.pack(error, now, *values, len(reply.data), len(output))
            self._send(header + reply.data + output)
        return bool(received)

    def _take_request(self) -> tuple[Call, str, list[Any]] | None:
        """Returns the call, its handler's name and the arguments, once they have all arrived."""
        if len(self._received) < _REQUEST_HEADER.size:
            return None
        header = _REQUEST_HEADER.unpack_from(self._received)
        size, stream, thread, caller, now, has_read_clock, depth, *stack = header
        end = _REQUEST_HEADER.size + size
        if len(self._received) < end:
            return None
        fields = bytes(self._received[_REQUEST_HEADER.size : end])
        del self._received[:end]
        function, handler, *arguments = _read_fields(fields)
        frames = (caller, *stack[:depth]) if caller else tuple(stack[:depth])
        call = Call(function, frames, self._host, stream, thread, now, bool(has_read_clock))
        return call, handler, arguments

    def _send(self, reply: bytes) -> None:
        # Another thread may have ended the program, and then nothing reads the reply.
        with suppress(TimeoutError):
            left = self._runtime.time_limit.deadline - time.monotonic()
            self._socket.settimeout(max(left, 0.001))
            self._socket.sendall(reply)
