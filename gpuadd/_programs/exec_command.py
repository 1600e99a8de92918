"""The command `gpuadd exec`, which runs a course's own build and checks the programs that start.

The command's processes do the work themselves, each by running exec_tasks.py. They share one
temporary folder with this process, which prints their findings.
"""

import argparse
import fcntl
import json
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gpuadd._display.text import printable
from gpuadd._hardware.configuration import read_timeout
from gpuadd._hardware.query import find_gpu
from gpuadd._programs.build_errors import explain_failure
from gpuadd._programs.compilation import runtime_version
from gpuadd._programs.stand_in import StandIn
from gpuadd._toolchain.nvcc import find_headers
from gpuadd._toolchain.source_map import shorten_path
from gpuadd._toolchain.toolkit import Toolkit, find_toolkit
from gpuadd._toolchain.tools import Tools

_POLL_SECONDS = 0.02
_SECONDS_TO_START = 1  # for a program that the command leaves to start in the background

# The names in the shared folder.
SETTINGS = "settings.json"
REPORTS = "reports"  # a named pipe, for text that this process prints
TASK = "task"  # the script. Beside it, task.PID marks each program that awaits its verdict.
FAILED = "failed"  # exists once a program has had an error


class Settings(NamedTuple):
    nvcc: str
    cuda: int
    home: str
    working_folder: str
    device: str | None
    timeout: float
    profile: bool


def _write_script(path: Path, line: str) -> None:
    """Writes a shell script atomically, since another `gpuadd exec` may be running the old one."""
    new = path.with_suffix(f".{os.getpid()}")
    new.write_text(f"#!/bin/sh\n{line}\n", "utf-8", "surrogateescape")
    new.chmod(0o755)
    new.replace(path)


def _make_home(toolkit: Toolkit) -> Path:
    """Returns a folder that is laid out as a toolkit, and whose nvcc builds for the simulator.

    It is in the user's cache, because executables and CMake's files keep paths into it.
    """
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    home = cache / "gpuadd" / f"{runtime_version()}-{zlib.crc32(repr(toolkit).encode()):08x}"
    try:
        for folder in ("bin", "lib64"):
            (home / folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(f"{cache}: {error.strerror}. Set XDG_CACHE_HOME to another folder") from None
    nvcc = shlex.quote(str(toolkit.nvcc))
    _write_script(home / "bin/nvcc", f'exec ${{GPUADD_EXEC:+"$GPUADD_EXEC" compile}} {nvcc} "$@"')
    # CMake looks for these. The libraries can be empty, as the stand-in takes their place.
    for library in ("libcudart.so", "libcudart_static.a", "libcudadevrt.a", "libcuda.so"):
        (home / "lib64" / library).touch()
    with suppress(FileExistsError):
        (home / "include").symlink_to(find_headers(toolkit)[0])
    return home


def _prepare(folder: Path, settings: Settings) -> Path:
    """Fills the shared folder, and returns the script that runs a task."""
    (folder / SETTINGS).write_text(json.dumps(settings))
    os.mkfifo(folder / REPORTS)
    # The command may change PYTHONPATH and the working folder, so the script fixes sys.path.
    paths = [os.path.abspath(x) for x in sys.path]
    code = f"import sys; sys.path = {paths!a}; from gpuadd._programs.exec_tasks import main; main()"
    python = shlex.join([sys.executable, "-I", "-c", code, str(folder)])
    _write_script(folder / TASK, f'unset LD_PRELOAD\nexec {python} "$@"')
    return folder / TASK


def _prepend(variable: str, path: object) -> dict[str, str]:
    return {variable: ":".join(filter(None, [str(path), os.environ.get(variable)]))}


def _is_running(mark: Path) -> bool:
    """Whether the program's checker still holds the lock that cudart/start.c took."""
    try:
        with mark.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _print_reports(reports: int, goes_on: Callable[[], bool]) -> None:
    """Prints the reports as they come, for as long as more may come."""
    while True:
        may_come = goes_on()
        if select.select([reports], [], [], _POLL_SECONDS if may_come else 0)[0]:
            sys.stderr.buffer.write(os.read(reports, 2**16))
            sys.stderr.flush()
        elif not may_come:
            return


def _run(command: list[str], environment: dict[str, str], reports: int) -> int:
    """Runs the command, and returns a shell's status for it."""
    # All of the command's processes inherit this pipe's write end. Its read end thus sees end of
    # file once they have all ended.
    ours, theirs = os.pipe()
    os.set_inheritable(theirs, True)
    # A shell starts the command, so that the preloaded library can redirect it if it is a compiler.
    words = ["/bin/sh", "-c", 'exec "$@"', "gpuadd", *command]
    with open(ours, "rb"), subprocess.Popen(words, env=environment, close_fds=False) as child:
        os.close(theirs)
        # The terminal sends Ctrl-C to the command too, and a shell goes on after it.
        before = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            _print_reports(reports, lambda: child.poll() is None)
        finally:
            child.terminate()
            signal.signal(signal.SIGINT, before)
        select.select([ours], [], [], _SECONDS_TO_START)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _await_verdicts(folder: Path, reports: int) -> bool:
    """Waits for any programs in the background, and returns whether all programs have passed."""
    _print_reports(reports, lambda: any(map(_is_running, folder.glob(f"{TASK}.*"))))
    killed = [os.fsdecode(x.read_bytes()) for x in folder.glob(f"{TASK}.*")]
    for path in killed:
        name = printable(shorten_path(Path(path)))
        print(f"gpuadd: {name} was killed before its check had ended", file=sys.stderr)
    return not (killed or (folder / FAILED).exists())


def _refuse_windows_script(program: str) -> None:
    """Refuses a script with CRLF line endings, which Linux would read as part of its #! line."""
    with suppress(OSError), open(shutil.which(program) or "", "rb") as file:
        if re.fullmatch(rb"(\xef\xbb\xbf)?#!.*\r\n", file.readline(200)):
            raise ValueError(f"{program} has Windows line endings (CRLF). Save it with LF")


def exec_command(given: argparse.Namespace) -> int:
    if (gpu := find_gpu(given.device)) and gpu.present:
        raise ValueError(
            "exec only simulates, so --device is a GPU of the catalogue, such as T4. For a real "
            "GPU, build again without gpuadd"
        )
    _refuse_windows_script(given.program)
    timeout, toolkit = read_timeout(given.timeout), find_toolkit()
    home = _make_home(toolkit)
    with TemporaryDirectory(prefix="gpuadd-") as name:
        folder = Path(name)
        where = str(toolkit.nvcc), toolkit.version, str(home), os.getcwd()
        script = _prepare(folder, Settings(*where, given.device, timeout, given.profile))
        preload = StandIn(toolkit, Tools(folder, explain_failure), home / "lib64").preload()
        with preload.open("rb") as library, open(folder / REPORTS, "r+b", buffering=0) as reports:
            environment = {
                **os.environ,
                "GPUADD_EXEC": str(script),
                "CUDACXX": str(home / "bin/nvcc"),
                # This leaves room for the stand-in's thread-local variables. A dlopen of a library
                # that needs it then gets gpuadd's own refusal, and not an error from the loader.
                **_prepend("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=16384"),
                **_prepend("PATH", home / "bin"),
                **_prepend("CMAKE_LIBRARY_PATH", home / "lib64"),
                # LD_PRELOAD cannot have a space in a path, so it gets the file's path in /proc.
                **_prepend("LD_PRELOAD", f"/proc/{os.getpid()}/fd/{library.fileno()}"),
            }
            status = _run([given.program, *given.words], environment, reports.fileno())
            return status if _await_verdicts(folder, reports.fileno()) else 1
