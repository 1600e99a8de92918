"""Runs a command until a deadline, keeps its output, and leaves none of its processes behind."""

import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, NamedTuple, TextIO

from gpuadd._simulator import MAX_OUTPUT_BYTES

_POLL_SECONDS = 0.005
_GRACE_SECONDS = 0.5  # lets a program record its call stack at the deadline


class Output:
    """What a command has printed, up to a limit.

    With `echoes`, this process also prints all of it as it arrives, so none is cut.
    """

    def __init__(self, echoes: bool = False) -> None:
        self.echoes, self.is_cut = echoes, False
        self._data = bytearray()

    def __str__(self) -> str:
        return self._data.decode(errors="replace")

    def read(self, pipe: int, is_error: bool) -> bool:
        """Reads what has arrived, and returns whether the pipe is still open."""
        data = os.read(pipe, 2**20)
        kept = data[: MAX_OUTPUT_BYTES - len(self._data)]
        self._data += kept
        if self.echoes:
            _echo(sys.stderr if is_error else sys.stdout, data)
        else:
            self.is_cut |= len(kept) < len(data)
        return bool(data)

    def echo_kept(self) -> None:
        _echo(sys.stdout, bytes(self._data))


def _echo(stream: TextIO, data: bytes) -> None:
    stream.buffer.write(data)
    stream.flush()


class Ending(NamedTuple):
    status: int  # the exit status, or minus the number of the signal that ended it
    is_late: bool


def _defer_signals() -> ExitStack:
    """Delays the handlers of Ctrl-C and the like, until the returned stack is closed.

    If a handler raised inside Popen, the command's pid would be lost, and it would run on.
    """
    stack = ExitStack()
    waiting = stack.enter_context(ExitStack())

    def defer(handler: Callable[..., object], *arguments: object) -> None:
        waiting.callback(handler, *arguments)

    # Only the main thread runs signal handlers.
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if callable(handler := signal.getsignal(number)):
                stack.callback(signal.signal, number, handler)
                signal.signal(number, partial(defer, handler))
    return stack


def supervise(
    command: Sequence[str | os.PathLike[str]],
    output: Output,
    deadline: float,
    servers: Mapping[int, Callable[[], bool]] | None = None,
    stop: threading.Event | None = None,
    **options: Any,
) -> Ending:
    """Runs the command to its end or the deadline, and then kills its process group.

    `servers` maps descriptors to functions. Each is called whenever its descriptor can be read,
    until it returns False. Another thread can set `stop`, which acts as the deadline does.
    `options` go to Popen.
    """
    # One pipe for both stdout and stderr keeps their lines in order.
    errors = subprocess.PIPE if output.echoes else subprocess.STDOUT
    options = {"stdin": subprocess.DEVNULL, "stderr": errors, **options}
    with (
        selectors.PollSelector() as selector,
        _defer_signals() as deferred_signals,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, start_new_session=True, **options
        ) as child,
    ):
        try:
            deferred_signals.close()
            # The pipes come first, so that what was printed is shown before a long launch.
            for pipe in filter(None, (child.stdout, child.stderr)):
                reader = partial(output.read, pipe.fileno(), pipe is child.stderr)
                selector.register(pipe, selectors.EVENT_READ, reader)
            for descriptor, server in (servers or {}).items():
                selector.register(descriptor, selectors.EVENT_READ, server)
            while child.poll() is None and time.monotonic() < deadline:
                if stop and stop.is_set():
                    break
                for key, _ in selector.select(_POLL_SECONDS):
                    if not key.data():
                        selector.unregister(key.fd)
            if is_late := child.poll() is None:
                child.send_signal(signal.SIGXCPU)
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_GRACE_SECONDS)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
        for key, _ in selector.select(0):
            if key.fd not in (servers or {}):
                key.data()
        return Ending(child.wait(), is_late)
