"""gpuadd.run, which builds a program, runs it, and gathers the findings into a ProgramRun."""

import dataclasses
import os
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from gpuadd._device_model.device import Device
from gpuadd._diagnostics.explain import explain_warnings
from gpuadd._diagnostics.findings import Finding
from gpuadd._hardware.configuration import read_timeout
from gpuadd._hardware.query import GPUInfo, default_gpu, find_gpu
from gpuadd._programs import crashes
from gpuadd._programs.build import Build, Executable
from gpuadd._programs.channel import Channel
from gpuadd._programs.copies import Copier
from gpuadd._programs.dataflow import Dataflow
from gpuadd._programs.kernels import ProgramModule
from gpuadd._programs.launcher import Launcher
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramMemory
from gpuadd._programs.process import Output, supervise
from gpuadd._programs.result import ProgramRun
from gpuadd._programs.runtime import Runtime
from gpuadd._simulator import MAX_OUTPUT_BYTES
from gpuadd._toolchain.source import read_source


def run(
    source: str | os.PathLike[str],
    arguments: Sequence[str | os.PathLike[str]] = (),
    *,
    options: Sequence[str] = (),
    device: str | int | None = None,
    timeout: float = 60,
    profile: bool = False,
) -> ProgramRun:
    """Compile a whole CUDA program with nvcc, run it, and find its mistakes. It needs no GPU.

    `source` is text or a Path. `arguments` go to the program, and `options` to nvcc. Its launches
    are simulated. With device="cuda", a program with no error is then run again, on the GPU. Each
    run is stopped after `timeout` seconds. With `profile`, each of the result's `launches` has
    counters and an estimate, and can be drawn and followed by thread. In the simulator, the
    program's own timers give estimates: for `device`, or else for the H100.

    The host code runs natively, with your rights: this is no sandbox.
    """
    return Runner(arguments, device, timeout, profiles=profile).run(source, options)


class Runner:
    """Runs a program in the simulator, and then on a real GPU if one is asked for.

    The command sets `reads_input` and `echoes`, so that the program reads this process's standard
    input, and its output appears as it is printed.
    """

    def __init__(
        self,
        arguments: Sequence[str | os.PathLike[str]],
        device: str | int | None,
        timeout: float,
        reads_input: bool = False,
        echoes: bool = False,
        profiles: bool = False,
    ) -> None:
        if not isinstance(arguments, list | tuple) or not all(
            isinstance(x, str | os.PathLike) for x in arguments
        ):
            raise TypeError(f'arguments is a list of str, such as ["1000"], not {arguments!r:.80}')
        self._arguments, self._timeout = arguments, read_timeout(timeout)
        self._gpu, self._reads_input, self._echoes = find_gpu(device), reads_input, echoes
        self._profiles = profiles

    def run(self, source: str | os.PathLike[str], options: Sequence[str]) -> ProgramRun:
        read, gpu = read_source(source, options), self._gpu
        with TemporaryDirectory(prefix="gpuadd-") as folder:
            build = Build(read, Path(folder), gpu)
            if not (gpu and gpu.present):
                return self._simulate(build, Output(self._echoes))

            rewind_input, output = self._mark_input(), Output()
            simulated = self._simulate(build, output)
            if any(finding.error for finding in simulated.findings):
                if self._echoes:
                    output.echo_kept()
                return simulated
            rewind_input()
            return self._run_on_gpu(build, gpu, simulated)

    def _mark_input(self) -> Callable[[], object]:
        """Returns a function that rewinds standard input, unless that is a pipe or a terminal."""
        with suppress(OSError):
            if self._reads_input:
                position = os.lseek(0, 0, os.SEEK_CUR)
                return lambda: os.lseek(0, position, os.SEEK_SET)
        return lambda: None

    def _simulate(self, build: Build, output: Output) -> ProgramRun:
        executable, gpu, log = build.for_simulator(), self._gpu or default_gpu(), Log()
        host = executable.host
        ours, theirs = socket.socketpair()
        with ours, theirs, closing(ProgramMemory(gpu.total_memory or 0)) as memory:
            make_module = partial(ProgramModule, build, executable, gpu)
            device, deadline = Device(self._gpu, memory), time.monotonic() + self._timeout
            dataflow, cuda = Dataflow(log, deadline), build.toolkit.version
            launcher = Launcher(device, memory, dataflow, log, deadline, cuda, self._profiles)
            copier = Copier(memory, dataflow, log)
            runtime = Runtime(device, memory, make_module, launcher, copier, log)
            files = {"GPUADD_CHANNEL": theirs.fileno(), "GPUADD_MEMORY_FILE": memory.file}
            servers = {ours.fileno(): Channel(ours, runtime, host).serve}
            status = self._execute(executable, output, log, runtime, files, servers)
            dataflow.finish(status)
            runtime.finish(status == 0)
        log.add(*explain_warnings(host.source_map, executable.warnings))
        return ProgramRun(
            findings=log.findings,
            output=str(output),
            exit_status=status,
            launches=tuple(launcher.launches),
            _name=build.name,
            _device=self._gpu.name if self._gpu else None,
        )

    def _run_on_gpu(self, build: Build, gpu: GPUInfo, simulated: ProgramRun) -> ProgramRun:
        executable, output, log = build.for_gpu(gpu), Output(self._echoes), Log()
        log.add(*(x for x in simulated.findings if x.kind != "simulator" and x != _OUTPUT_CUT))
        # The program sees that GPU alone, as it did in the simulator.
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        chosen = visible.split(",")[gpu.index or 0] if visible else str(gpu.index)
        environment = executable.environment | {"CUDA_VISIBLE_DEVICES": chosen}
        executable = dataclasses.replace(executable, environment=environment)
        status = self._execute(executable, output, log, None, {}, {})
        return dataclasses.replace(
            simulated,
            findings=log.findings,
            output=str(output),
            exit_status=status,
            _is_simulated=False,
        )

    def _execute(
        self,
        executable: Executable,
        output: Output,
        log: Log,
        runtime: Runtime | None,
        files: dict[str, int],
        servers: dict[int, Callable[[], bool]],
    ) -> int:
        """Runs the executable, logs any crash, and returns its exit status.

        It inherits each descriptor in `files`, and finds it in the environment under that name.
        """
        with TemporaryFile() as crash_file:
            files = files | {"GPUADD_CRASH_FILE": crash_file.fileno()}
            status, is_late = supervise(
                [executable.name, *self._arguments],
                output,
                runtime.deadline if runtime else time.monotonic() + self._timeout,
                servers,
                executable=executable.path,
                env=executable.environment | {name: str(number) for name, number in files.items()},
                pass_fds=list(files.values()),
                stdin=None if self._reads_input else subprocess.DEVNULL,
            )
            crash = crashes.read_crash(crash_file.read(), status, executable.host)
        if is_late or (runtime and runtime.late_launch):
            crashes.explain_lateness(log, crash, runtime, self._timeout)
        elif status < 0:
            crashes.explain_crash(log, crash, runtime, str(output))
        if output.is_cut:
            log.add(_OUTPUT_CUT)
        return status


_OUTPUT_CUT = Finding(
    kind="output", error=False, fact=f"The output was cut off at {MAX_OUTPUT_BYTES >> 20} MiB."
)
