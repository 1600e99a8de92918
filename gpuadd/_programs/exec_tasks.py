"""The tasks that a process under `gpuadd exec` can run: compile, check and refuse.

cudart/preload.c and cudart/start.c start them, through a script. The arguments are the folder that
exec_command.py has made, the task's name, and the task's own arguments.
"""

import fcntl
import json
import os
import re
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

from gpuadd._diagnostics.findings import Finding, as_text, tally
from gpuadd._display.text import printable
from gpuadd._errors import CompileError
from gpuadd._hardware.query import find_gpu
from gpuadd._own_process import prepare_process
from gpuadd._programs.build_errors import explain_failure
from gpuadd._programs.command import PROGRAMS_FAULTS, describe
from gpuadd._programs.compiler import OUTPUT, Compiler
from gpuadd._programs.exec_command import FAILED, REPORTS, SETTINGS, TASK, Settings
from gpuadd._programs.executable import Executable
from gpuadd._programs.runner import Runner
from gpuadd._programs.stand_in import StandIn
from gpuadd._toolchain.command_line import CommandLine
from gpuadd._toolchain.process import Output
from gpuadd._toolchain.ptxas import drop_statistics
from gpuadd._toolchain.source_map import shorten_path
from gpuadd._toolchain.toolkit import Toolkit
from gpuadd._toolchain.tools import Tools


def _become(command: list[str]) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it
    os.execvp(command[0], command)


def _list_own_libraries(executable: Path) -> list[Path]:
    """Returns the shared libraries that the executable loads, other than the system's."""
    said = subprocess.run(["ldd", executable], capture_output=True, check=False).stdout
    found = re.findall(r"^\t(?:.* => )?(\S.*) \(0x", os.fsdecode(said), re.MULTILINE)
    return [Path(x) for x in found if os.path.isfile(x) and not re.match("(/usr)?/lib", x)]


def _advise_on_changes(executable: Executable) -> list[Finding]:
    with_kernels = [x for x in executable.compilations if x.ptx_checksum is not None]
    changed = [path for x in with_kernels for path in x.changed_files]
    if not changed:
        return []
    fact = f"{shorten_path(changed[0])} has been changed or removed since the program was built."
    note = "So gpuadd cannot compile it again with -G, to find mistakes that the optimiser hides."
    return [Finding(kind="simulator", error=False, fact=fact, notes=(note,))]


class Tasks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._settings = Settings(*json.loads((folder / SETTINGS).read_text()))
        self._toolkit = Toolkit(Path(self._settings.nvcc), self._settings.cuda)

    def compile(self, program: str, *words: str) -> int:
        """Carries out a command of nvcc, g++ or gcc."""
        program = self._settings.nvcc if Path(program).name == "nvcc" else program
        command = CommandLine.read(words)
        with TemporaryDirectory(prefix="gpuadd-") as folder:
            tools = Tools(Path(folder), explain_failure)
            stand_in = StandIn(self._toolkit, tools, Path(self._settings.home, "lib64"))
            compiler = Compiler(program, command, self._toolkit, tools, stand_in)
            log = compiler.build({}) if compiler.builds_host_code else None
        if log is None:
            _become(compiler.plain_command)
        wants_statistics = command.has("Xptxas|ptxas-options|res-usage|resource-usage")
        print(log if wants_statistics else drop_statistics(log), end="", file=sys.stderr)
        if command.has("run"):
            sys.stderr.flush()
            arguments = filter(None, command.value("run-args").split(","))
            _become([os.path.join(".", command.value(OUTPUT) or "a.out"), *arguments])
        return 0

    def check(self, path: str, name: str, *arguments: str) -> int:
        """Runs a program, reports on it, and returns its exit status."""
        executable = Executable(Path(path), self._toolkit, _list_own_libraries(Path(path)))
        if not executable.compilations:
            return self.refuse(path)
        settings = self._settings
        runner = Runner(
            arguments,
            find_gpu(settings.device),
            settings.timeout,
            is_command=True,
            echoes=True,
            profiles=settings.profile,
            cwd=os.getcwd(),
        )
        with suppress(OSError):  # findings' paths are relative to where `gpuadd exec` was started
            os.chdir(settings.working_folder)
        title, advice = shorten_path(Path(path)), _advise_on_changes(executable)
        try:
            run = runner.simulate(executable, title, name, advice, Output(echoes=True))
        except PROGRAMS_FAULTS as error:
            self._conclude(f"gpuadd: {title} cannot be checked: {error}", has_failed=True)
            return 1
        except BrokenPipeError:  # as under `head`, which would end it on a GPU too
            found = runner.log.findings
            verdict = f"{title}, simulated until its output was closed: {tally(found)}"
            self._conclude("\n".join([verdict, *as_text(found)]), runner.log.has_errors)
            raise
        except (KeyboardInterrupt, SystemExit):
            self._report("\n".join(as_text(runner.log.findings)))
            raise
        self._conclude(describe(run) if run.findings or run.launches else "", runner.log.has_errors)
        return run.exit_status or 0

    def refuse(self, path: str) -> int:
        self._conclude(
            f"gpuadd: {path} cannot be checked, since it uses CUDA code that this gpuadd did not "
            "build. Build it again under gpuadd exec, after make clean. A library that is loaded "
            "with dlopen is never checked: for that, use gpuadd.HostFunction.",
            has_failed=True,
        )
        return 1

    def _conclude(self, report: str, has_failed: bool) -> None:
        """Gives the verdict, and takes away the mark of a program that awaits one."""
        if has_failed:
            (self._folder / FAILED).touch()
        self._report(report)
        (self._folder / f"{TASK}.{os.getpid()}").unlink(missing_ok=True)

    def _report(self, text: str) -> None:
        """Sends text to `gpuadd exec` to print, since a script may redirect this task's output."""
        with open(self._folder / REPORTS, "w", encoding="utf-8") as reports:
            fcntl.flock(reports, fcntl.LOCK_EX)  # another program may end at the same time
            reports.write(f"{printable(text)}\n" if text else "")


def main() -> NoReturn:
    _, folder, task, *words = sys.argv
    prepare_process()
    try:
        status = getattr(Tasks(Path(folder)), task)(*words)
    except (KeyboardInterrupt, BrokenPipeError) as error:
        status = -(signal.SIGINT if isinstance(error, KeyboardInterrupt) else signal.SIGPIPE)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(printable(f"gpuadd: {cause}"))
    except CompileError as error:
        sys.exit(printable(str(error)))
    if status < 0:  # ends as the program did, but leaves no core file
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # SIGKILL has no handler
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    sys.exit(status)
