"""Prepares a process in which gpuadd is the program, and not a library."""

import os
import signal
import sys


def prepare_process() -> None:
    """Replaces a closed stdout or stderr, and makes SIGTERM and SIGHUP run the usual cleanup."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # the shell has closed it
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup ignores one
            signal.signal(number, lambda number, _: sys.exit(128 + number))
