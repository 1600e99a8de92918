"""This end of cudart/channel.h: reads a program's requests, and sends the replies."""

import socket
import struct
import time
from contextlib import suppress

from gpuadd._programs.host import Call, HostCode
from gpuadd._programs.runtime import Runtime

_REPLY = struct.Struct("7Q1023sx")  # a gpuadd_reply, whose text always ends in a NUL


def _read_word(word: str) -> int | bytes | str:
    if word[0] == "x":
        return bytes.fromhex(word[1:])
    if word[0].isalpha() or word[0] == ":":  # a symbol has a colon, since it may start with an x
        return word.removeprefix(":")
    return 0 if word == "(nil)" else int(word, 0)


class Channel:
    def __init__(self, end: socket.socket, runtime: Runtime, host: HostCode) -> None:
        self._socket, self._runtime, self._host = end, runtime, host
        self._received = b""

    def serve(self) -> bool:
        """Says whether more requests can come."""
        received = self._socket.recv(2**16)
        *requests, self._received = (self._received + received).split(b"\n")
        for request in requests:
            head, *stack = request.decode().split("|")
            function, method, *words = head.split()
            call = Call(function, tuple(int(x, 0) for x in "".join(stack).split()), self._host)
            error, (values, text), output = self._runtime.answer(
                call, method, map(_read_word, words)
            )
            if self._runtime.late_launch:  # the program must not go on with half a result
                return False
            values = (*values, 0, 0, 0, 0, 0)[:5]
            # Another thread may have ended the program, and then nothing reads the reply.
            with suppress(TimeoutError):
                self._socket.settimeout(max(self._runtime.deadline - time.monotonic(), 0.001))
                self._socket.sendall(
                    _REPLY.pack(error, *values, len(output), text.encode()) + output
                )
        return bool(received)
