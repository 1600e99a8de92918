"""Runs the compilers for one build: in a temporary folder, with a time limit, several at once."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from gpuadd._errors import CompileError
from gpuadd._settings import count_threads
from gpuadd._toolchain.process import Output, supervise

T = TypeVar("T")

_MOST_SECONDS = 300


class Tools:
    """Runs commands with `folder` for their temporary files.

    `explain` makes the error to raise, from the log of a command that has failed.
    """

    def __init__(self, folder: Path, explain: Callable[[str], Exception]) -> None:
        self.folder, self._explain, self._stop = folder, explain, threading.Event()
        # These two variables are dropped, so that `gpuadd exec` does not redirect these commands.
        kept = {k: v for k, v in os.environ.items() if k not in ("LD_PRELOAD", "GPUADD_EXEC")}
        self._environment = kept | {"TMPDIR": str(folder), "LC_ALL": "C"}

    def run(self, *command: str | Path, cwd: str | None = None) -> str:
        """Runs a command, and returns what it prints."""
        output, deadline = Output(), time.monotonic() + _MOST_SECONDS
        ending = supervise(
            command, output, deadline, stop=self._stop, env=self._environment, cwd=cwd
        )
        if ending.is_late:
            raise CompileError(f"{Path(command[0]).name} had not ended after {_MOST_SECONDS} s")
        if ending.status and not shutil.which("g++"):
            raise OSError(f"nvcc needs g++, which was not found: {str(output).strip()}")
        if ending.status:
            raise self._explain(str(output))
        return str(output)

    def run_together(
        self, jobs: Sequence[Callable[[], T]], *others: Callable[[], object]
    ) -> list[T]:
        """Calls functions that use `run`, on all cores, and returns the results of `jobs`.

        An error or Ctrl-C ends them all.
        """
        self._stop.clear()
        with ThreadPoolExecutor(count_threads()) as threads:
            try:
                futures = [threads.submit(x) for x in jobs]
                other_futures = [threads.submit(x) for x in others]
                results = [x.result() for x in futures]
                for future in other_futures:
                    future.result()
                return results
            except BaseException:
                self._stop.set()
                raise
