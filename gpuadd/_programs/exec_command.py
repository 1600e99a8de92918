"""The command `gpuadd exec`, which runs a course's own build and checks the programs that start.

The command's processes do the work themselves, each by running exec_tasks.py. They share one
temporary folder with this process, which prints their findings.
"""

import argparse
import json
import os
import select
import shlex
import signal
import subprocess
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gpuadd._hardware.configuration import read_timeout
from gpuadd._hardware.query import find_gpu
from gpuadd._programs.compilation import stamp
from gpuadd._programs.stand_in import StandIn
from gpuadd._programs.tools import Tools
from gpuadd._toolchain.nvcc import find_headers
from gpuadd._toolchain.toolkit import Toolkit, find_toolkit

_POLL_SECONDS = 0.02

# The names in the shared folder.
SETTINGS = "settings.json"
REPORTS = "reports"  # a named pipe, for text that this process prints
NOT_PASSED = "not-passed"  # a folder, with a file for each program until it has ended with no error


class Settings(NamedTuple):
    nvcc: str
    cuda: int
    home: str
    working_folder: str
    device: str | None
    timeout: float
    profile: bool


def _write_script(path: Path, line: str) -> None:
    """Writes it under another name first, since a second `gpuadd exec` may be running it."""
    new = path.with_suffix(f".{os.getpid()}")
    new.write_text(f"#!/bin/sh\n{line}\n", "utf-8", "surrogateescape")
    new.chmod(0o755)
    new.replace(path)


def _make_home(toolkit: Toolkit) -> Path:
    """Returns a folder that is laid out as a toolkit, and whose nvcc builds for the simulator.

    It is in the user's cache, because what a build leaves behind has its paths.
    """
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    home = cache / "gpuadd" / f"{stamp()}-{zlib.crc32(repr(toolkit).encode()):08x}"
    for folder in ("bin", "lib64"):
        (home / folder).mkdir(parents=True, exist_ok=True)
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
    (folder / NOT_PASSED).mkdir()
    os.mkfifo(folder / REPORTS)
    # The command may change PYTHONPATH and the working folder, so the script fixes sys.path.
    paths = [os.path.abspath(x) for x in sys.path]
    code = f"import sys; sys.path = {paths!a}; from gpuadd._programs.exec_tasks import main; main()"
    python = shlex.join([sys.executable, "-I", "-c", code, str(folder)])
    _write_script(folder / "task", f'unset LD_PRELOAD\nexec {python} "$@"')
    return folder / "task"


def _prepend(variable: str, path: object) -> dict[str, str]:
    return {variable: ":".join(filter(None, [str(path), os.environ.get(variable)]))}


def _run(command: list[str], environment: dict[str, str], reports: int) -> int:
    """Runs the command, and prints the reports as they come. Returns a shell's status for it."""
    with subprocess.Popen(command, env=environment, close_fds=False) as child:
        # The terminal sends Ctrl-C to the command too, and a shell goes on after it.
        before = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            while True:
                has_ended = child.poll() is not None
                if select.select([reports], [], [], 0 if has_ended else _POLL_SECONDS)[0]:
                    sys.stderr.buffer.write(os.read(reports, 2**16))
                    sys.stderr.flush()
                elif has_ended:
                    break
        finally:
            child.terminate()
            signal.signal(signal.SIGINT, before)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def exec_command(given: argparse.Namespace) -> int:
    if (gpu := find_gpu(given.device)) and gpu.present:
        raise ValueError(
            "exec only simulates, so --device is a GPU of the catalogue, such as T4. For a real "
            "GPU, build again without gpuadd"
        )
    timeout, toolkit = read_timeout(given.timeout), find_toolkit()
    home = _make_home(toolkit)
    with TemporaryDirectory(prefix="gpuadd-") as name:
        folder = Path(name)
        where = str(toolkit.nvcc), toolkit.version, str(home), os.getcwd()
        script = _prepare(folder, Settings(*where, given.device, timeout, given.profile))
        preload = StandIn(toolkit, Tools(folder), home / "lib64").preload()
        with preload.open("rb") as library, open(folder / REPORTS, "r+b", buffering=0) as reports:
            environment = {
                **os.environ,
                "GPUADD_EXEC": str(script),
                "CUDACXX": str(home / "bin/nvcc"),
                **_prepend("PATH", home / "bin"),
                **_prepend("CMAKE_LIBRARY_PATH", home / "lib64"),
                # LD_PRELOAD cannot have a space in a path, so it gets the open file's other name.
                **_prepend("LD_PRELOAD", f"/proc/{os.getpid()}/fd/{library.fileno()}"),
            }
            status = _run([given.program, *given.words], environment, reports.fileno())
        return 1 if any((folder / NOT_PASSED).iterdir()) else status
