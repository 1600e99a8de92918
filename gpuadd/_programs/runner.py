"""gpuadd.run, which builds a program, runs it, and gathers the findings into a ProgramRun."""

import dataclasses
import os
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from gpuadd._device_model.device import Device
from gpuadd._diagnostics.explain import explain_warnings
from gpuadd._diagnostics.findings import Finding
from gpuadd._hardware.configuration import read_timeout
from gpuadd._hardware.measuring import Array
from gpuadd._hardware.query import GPUInfo, default_gpu, find_gpu
from gpuadd._programs import crashes
from gpuadd._programs.build import Build
from gpuadd._programs.channel import Channel
from gpuadd._programs.copies import Copier
from gpuadd._programs.dataflow import Dataflow
from gpuadd._programs.executable import Executable
from gpuadd._programs.host import HostCode
from gpuadd._programs.kernels import ProgramModule
from gpuadd._programs.launcher import Launcher
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramMemory
from gpuadd._programs.result import ProgramRun
from gpuadd._programs.runtime import Runtime
from gpuadd._programs.time_limit import TimeLimit
from gpuadd._simulator import MAX_OUTPUT_BYTES
from gpuadd._toolchain.process import Output, supervise
from gpuadd._toolchain.source import Source, read_source


def run(
    source: str | os.PathLike[str] | Sequence[os.PathLike[str]],
    arguments: Sequence[str | os.PathLike[str]] = (),
    *,
    options: Sequence[str] = (),
    device: str | int | None = None,
    timeout: float = 60,
    profile: bool = False,
) -> ProgramRun:
    """Compile a whole CUDA program with nvcc, run it, and find its mistakes. It needs no GPU.

    `source` is text, a Path or a list of Paths. `arguments` go to the program, and `options` to
    nvcc. Its launches are simulated. With device="cuda", a program with no error is then run
    again, on the GPU. Each run is stopped after `timeout` seconds. With `profile`, each of the
    result's `launches` has counters and an estimate, and can be drawn and followed by thread. In
    the simulator, the program's own timers give estimates: for `device`, or else for the H100.

    The host code runs natively, with your rights: this is no sandbox.
    """
    return Runner(arguments, find_gpu(device), timeout, profiles=profile).run(source, options)


def _read_sources(source: object, options: Sequence[str]) -> list[Source]:
    if not isinstance(source, list | tuple):
        return [read_source(source, options)]
    if not source or not all(isinstance(x, os.PathLike) for x in source):
        raise TypeError(f"several sources are a list of Paths, not {source!r:.80}")
    return [read_source(x, options) for x in source]


def _list_inherited_files() -> list[int]:
    """The descriptors that a shell has given this process, as for <(command) or 3>log."""
    inherited = []
    for number in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):  # listdir's own descriptor is closed by now
            inherited += [number] if os.get_inheritable(number) else []
    return inherited


class Runner:
    """Runs a program once in the simulator, and then on a real GPU if one is asked for.

    With `is_command`, the program gets this process's standard input and other open files. With
    `echoes`, its output appears as it is printed. It runs in the folder `cwd`, if that is given.
    `arrays` has what a HostFunction is called with, by name.
    """

    def __init__(
        self,
        arguments: Sequence[str | os.PathLike[str]],
        gpu: GPUInfo | None,
        timeout: float,
        *,
        is_command: bool = False,
        echoes: bool = False,
        profiles: bool = False,
        cwd: str | None = None,
        arrays: Mapping[str, Array] | None = None,
    ) -> None:
        if not isinstance(arguments, list | tuple) or not all(
            isinstance(x, str | os.PathLike) for x in arguments
        ):
            raise TypeError(f'arguments is a list of str, such as ["1000"], not {arguments!r:.80}')
        self._arguments, self._timeout = arguments, read_timeout(timeout)
        self._gpu, self._is_command, self._echoes = gpu, is_command, echoes
        self._profiles, self._cwd, self._arrays = profiles, cwd, arrays or {}
        self.log = Log()  # the simulator's findings so far
        self.copied: set[bytes] = set()  # ProgramMemory's `copies`, once the program is simulated

    def run(self, source: object, options: Sequence[str]) -> ProgramRun:
        sources = _read_sources(source, options)
        with TemporaryDirectory(prefix="gpuadd-") as folder:
            return self.run_build(Build(sources, Path(folder), self._gpu))

    def run_build(self, build: Build) -> ProgramRun:
        executable, gpu = build.for_simulator, self._gpu
        warnings = explain_warnings(executable.host.source_map, executable.warnings)
        simulate = partial(self.simulate, executable, build.name, Path(build.name).stem, warnings)
        if not (gpu and gpu.present):
            return simulate(Output(self._echoes))

        rewind_input, output = self._mark_input(), Output()
        simulated = simulate(output)
        if any(finding.error for finding in simulated.findings):
            if self._echoes:
                output.echo_kept()
            return simulated
        rewind_input()
        return self._run_on_gpu(build, gpu, simulated)

    def _mark_input(self) -> Callable[[], object]:
        """Returns a function that rewinds standard input, unless that is a pipe or a terminal."""
        with suppress(OSError):
            if self._is_command:
                position = os.lseek(0, 0, os.SEEK_CUR)
                return lambda: os.lseek(0, position, os.SEEK_SET)
        return lambda: None

    def simulate(
        self, executable: Executable, title: str, name: str, advice: list[Finding], output: Output
    ) -> ProgramRun:
        """Runs the program in the simulator. `title` is its name in the result, `name` argv[0]."""
        gpu, log = self._gpu or default_gpu(), self.log
        ours, theirs = socket.socketpair()
        with ours, theirs, closing(ProgramMemory(gpu.total_memory or 0, self._arrays)) as memory:
            make_module = partial(ProgramModule, executable, gpu)
            device, limit = Device(self._gpu, memory), TimeLimit(self._timeout, log)
            dataflow, cuda = Dataflow(log, limit.deadline), executable.toolkit.version
            launcher = Launcher(device, memory, dataflow, log, limit, cuda, self._profiles)
            copier = Copier(memory, dataflow, log)
            runtime = Runtime(device, memory, make_module, launcher, copier, log)
            files = {"GPUADD_CHANNEL": theirs.fileno(), "GPUADD_MEMORY_FILE": memory.file}
            servers = {ours.fileno(): Channel(ours, runtime, executable.host).serve}
            status = self._execute(executable.host, name, output, log, runtime, files, servers, {})
            dataflow.finish(status)
            runtime.finish(status == 0)
            self.copied = memory.copies
        log.add(*advice)
        return ProgramRun(
            findings=log.findings,
            output=str(output),
            exit_status=status,
            launches=tuple(launcher.launches),
            copies=tuple(runtime.copies),
            _name=title,
            _device=self._gpu.name if self._gpu else None,
        )

    def _run_on_gpu(self, build: Build, gpu: GPUInfo, simulated: ProgramRun) -> ProgramRun:
        host = HostCode(build.for_gpu(gpu), build.for_simulator.host.source_map)
        output, log = Output(self._echoes), Log()
        caveats = tuple(x for x in simulated.findings if x.kind == "simulator")
        log.add(*(x for x in simulated.findings if x not in (*caveats, _OUTPUT_CUT)))
        # The program sees that GPU alone, as it did in the simulator.
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        chosen = visible.split(",")[gpu.index or 0] if visible else str(gpu.index)
        variables = {"CUDA_VISIBLE_DEVICES": chosen}
        status = self._execute(host, Path(build.name).stem, output, log, None, {}, {}, variables)
        return dataclasses.replace(
            simulated,
            findings=log.findings,
            output=str(output),
            exit_status=status,
            _is_simulated=False,
            _estimated=dataclasses.replace(simulated, findings=caveats) if caveats else None,
        )

    def _execute(
        self,
        host: HostCode,
        name: str,
        output: Output,
        log: Log,
        runtime: Runtime | None,
        files: dict[str, int],
        servers: dict[int, Callable[[], bool]],
        variables: dict[str, str],
    ) -> int:
        """Runs the executable, logs any crash, and returns its exit status.

        It inherits each descriptor in `files`, and finds it in the environment under that name.
        """
        limit = runtime.time_limit if runtime else TimeLimit(self._timeout, log)
        with TemporaryFile() as crash_file:
            files = files | {"GPUADD_CRASH_FILE": crash_file.fileno()}
            numbers = {k: str(v) for k, v in (files | {"GPUADD_PARENT": os.getpid()}).items()}
            # The program must not inherit a library that is preloaded for Python, as an allocator.
            environment = {k: v for k, v in os.environ.items() if k != "LD_PRELOAD"}
            status, is_late = supervise(
                [name, *self._arguments],
                output,
                limit.deadline,
                servers,
                stop=limit.stop,
                executable=host.executable,
                cwd=self._cwd,
                env=environment | numbers | variables,
                pass_fds=[*files.values(), *(_list_inherited_files() if self._is_command else [])],
                stdin=None if self._is_command else subprocess.DEVNULL,
            )
            crash = crashes.read_crash(crash_file.read(), status, host)
        if limit.stop.is_set():
            pass  # the launch that ended it has its finding
        elif is_late:
            limit.report_lateness(crash.call)
        elif status < 0:
            crashes.explain_crash(log, crash, runtime, str(output))
        if output.is_cut:
            log.add(_OUTPUT_CUT)
        return status


_OUTPUT_CUT = Finding(
    kind="output", error=False, fact=f"The output was cut off at {MAX_OUTPUT_BYTES >> 20} MiB."
)
