"""The child process in which users' kernels run on the GPU.

After a kernel faults, every CUDA call in its process fails, and only ending the process stops a
kernel that hangs. So kernels run in a child, and not in the user's own process. The child is kept
from one call to the next, since CUDA takes a second to start, and is replaced after any failure.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar, cast

from gpuadd._errors import GPUError

T = TypeVar("T")

_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as child; child.serve()"

_lock = threading.Lock()
_children: dict[int, "subprocess.Popen[bytes]"] = {}  # by parent's pid, so a fork starts its own


def _send(value: object, pipe: IO[bytes] | None) -> None:
    pickle.dump(value, cast("IO[bytes]", pipe), pickle.HIGHEST_PROTOCOL)
    cast("IO[bytes]", pipe).flush()


def _running_child() -> "subprocess.Popen[bytes]":
    child = _children.get(os.getpid())
    if not child or child.poll() is not None:
        stop()
        child = _children[os.getpid()] = subprocess.Popen(
            [sys.executable, "-c", _SERVE, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"CUDA_MODULE_LOADING": "EAGER"},  # so that loading is not timed
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
    return child


@atexit.register
def stop() -> None:
    if child := _children.pop(os.getpid(), None):
        child.kill()
        # A process that leaves a GPU can take a while to go, and Ctrl-C should not wait for that.
        threading.Thread(target=_reap, args=(child,), daemon=True).start()


def _reap(child: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), child:
        pass


def call(what: str, function: Callable[..., T], *arguments: Any) -> T:
    """Calls the function in the child. Returns its result, or raises its exception."""
    with _lock:
        child = _running_child()
        try:
            _send((function, arguments), child.stdin)
            result: T = pickle.load(cast("IO[bytes]", child.stdout))
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            if (status := child.wait()) == -signal.SIGALRM:
                message = f"{what} passed its time limit on the GPU, and was stopped"
                raise GPUError(message, "cudaErrorLaunchTimeout") from None
            raise GPUError(f"the process that ran {what} died, with status {status}") from None
        except BaseException:
            stop()
            raise
        if not isinstance(result, Exception):
            return result
        stop()
    if isinstance(result, GPUError):
        raise GPUError(f"{what} failed on the GPU: {result}", result.name, result.step)
    raise result


# The rest runs in the child.


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Ends this process if the body takes longer.

    It uses an alarm's default action, which works even inside CUDA, or after the parent has gone.
    """
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def take_output() -> str:
    """Returns what has been printed since the last call, as by a kernel's printf."""
    text = os.pread(1, os.fstat(1).st_size, 0).decode(errors="replace")
    os.ftruncate(1, 0)
    os.lseek(1, 0, os.SEEK_SET)
    return text


def serve() -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    with open(os.dup(1), "wb") as replies, suppress(EOFError, BrokenPipeError):
        with TemporaryFile() as output:
            os.dup2(output.fileno(), 1)
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                result = function(*arguments)
            except Exception as error:
                result = error
            _send(result, replies)
