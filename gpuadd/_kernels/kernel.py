"""Kernel, which compiles a user's CUDA C++, and turns kernel[grid, block](...) into a Run."""

import dataclasses
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NoReturn

from gpuadd._device_model.device import Device
from gpuadd._device_model.errors import CallError
from gpuadd._device_model.memory import Memory
from gpuadd._diagnostics.explain import arrange, explain, explain_warnings
from gpuadd._diagnostics.indexes import explain_shortfalls
from gpuadd._diagnostics.utilization import advise
from gpuadd._errors import LaunchError
from gpuadd._estimates.counters import count
from gpuadd._hardware.configuration import Configuration, read_configuration, read_timeout
from gpuadd._hardware.occupancy import Occupancy
from gpuadd._hardware.query import GPUInfo, default_gpu, devices, find_gpu
from gpuadd._kernels import child, on_gpu, recording
from gpuadd._kernels.arguments import Arguments, bind
from gpuadd._kernels.function import KernelFunction
from gpuadd._kernels.result import Run, count_requests
from gpuadd._kernels.simulation import Simulation, prepare
from gpuadd._kernels.unoptimised import find_hidden_errors, is_small
from gpuadd._kernels.variables import Variables
from gpuadd._toolchain.nvrtc import require_nvrtc_for
from gpuadd._toolchain.source import read_source
from gpuadd._tracebacks import hides_own_frames


def _gpu_to_count_for(device: str | int | None, what: str) -> GPUInfo:
    gpu = (devices() or [default_gpu()])[0] if device is None else find_gpu(device)
    if gpu is None:
        raise ValueError(f"{what} counted for a GPU, such as 'T4', not for {device!r}")
    return gpu


class Kernel:
    """A kernel in CUDA C++, which needs the `kernels` extra, but no GPU.

    `source` is text or a Path. If it has host code too, it needs nvcc, and that code is never run.
    `name` picks one of several kernels, or instantiates a template, as in "add<float>". `options`
    are for the compiler.

    `kernel[grid, block](*arguments, device=None)` launches it, and gives a Run. NumPy arrays are
    changed in place. The launch is simulated, and checked for mistakes. With device="cuda", a
    launch with no error then runs on the GPU, for at most `timeout` seconds.
    """

    def __init__(
        self,
        source: str | os.PathLike[str],
        name: str | None = None,
        *,
        options: Sequence[str] = (),
    ) -> None:
        if not isinstance(name, str | None):
            raise TypeError(f"name is a str, not {type(name).__name__}")
        self._function = KernelFunction(read_source(source, options), name)
        # The locks are kept by process id, since a fork may copy a lock while it is held.
        self._locks: dict[int, threading.Lock] = {}

    @property
    def name(self) -> str:
        """The kernel's name, with its template arguments."""
        return self._function.name

    @property
    def ptx(self) -> str:
        """The PTX that the simulator runs."""
        return self._function.module.ptx

    @property
    def variables(self) -> Variables:
        """The source's __constant__ and __device__ variables, as arrays that launches use."""
        return Variables(self._function)

    def registers(self, device: str | int | None = None) -> int:
        """The registers that a thread takes on a present GPU, or on one of the catalogue.

        `device` defaults to the first GPU, or to the catalogue's RTX 3090 Ti if there is no GPU.
        """
        return self._function.registers(_gpu_to_count_for(device, "registers are"))

    @hides_own_frames
    def occupancy(
        self, block: int | tuple[int, ...], device: str | int | None = None, shared_bytes: int = 0
    ) -> Occupancy:
        """How many such `blocks` an SM holds, their `share` of its warps, and the `limiter`.

        `device` is as for `registers`, and `shared_bytes` is a block's dynamic shared memory. A
        block that CUDA refuses raises LaunchError.
        """
        gpu = _gpu_to_count_for(device, "occupancy is")
        configuration = read_configuration((1, block, shared_bytes))
        self._require_launchable(configuration, Device(gpu, Memory()))
        held = self._function.occupancy(configuration, gpu)
        assert held  # every GPU, present or in the catalogue, gives these limits
        return held

    def __repr__(self) -> str:
        parameters = ", ".join(parameter.declaration for parameter in self._function.parameters)
        return f"<Kernel {self.name}({parameters})>"

    @hides_own_frames
    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TypeError(f"a launch needs its grid and block, as in {self.name}[4, 256](...)")

    @hides_own_frames
    def __getitem__(self, configuration: tuple[Any, ...]) -> Callable[..., Run]:
        return partial(self._launch, read_configuration(configuration))

    def _require_launchable(self, configuration: Configuration, device: Device) -> None:
        try:
            device.require_launchable(self._function, configuration)
        except CallError as error:
            raise LaunchError(f"CUDA refuses {self.name}{configuration}: {error.cause}.") from None

    def _lock_variables(self) -> AbstractContextManager[object]:
        """Returns a lock if the kernel has __device__ variables, which launches change in place."""
        if not any(x.outlasts_a_launch for x in self._function.module.variables):
            return nullcontext()
        return self._locks.setdefault(os.getpid(), threading.Lock())

    @hides_own_frames
    def _launch(
        self,
        configuration: Configuration,
        /,
        *given: object,
        device: str | int | None = None,
        timeout: float = on_gpu.TIME_LIMIT,
        **keywords: object,
    ) -> Run:
        if keywords:
            raise TypeError(f"a kernel takes its arguments by position, so not {min(keywords)}=")
        timeout = read_timeout(timeout)
        function, recorder = self._function, recording.current_recording.get()
        gpu = recorder.gpu if recorder and (device is None or recorder.defers) else find_gpu(device)
        if real_gpu := gpu if gpu and gpu.present else None:
            require_nvrtc_for(real_gpu)
        arguments, model = bind(function, given), Device(gpu, Memory())
        self._require_launchable(configuration, model)
        make_run = partial(
            Run,
            kernel=self.name,
            grid=configuration.grid,
            block=configuration.block,
            device=gpu.name if gpu else None,
            _name=f"{self.name}{configuration}",
        )
        if recorder and recorder.defers:
            arguments = arguments._replace(variables=function.module.data.copy())
            recorder.deferred.append(recording.Deferred(function, configuration, arguments))
            return make_run(simulated=False)

        launch = prepare(model, function, configuration, arguments)
        with self._lock_variables(), (simulation := Simulation(launch)).undone_on_failure():
            # `check` needs the writers of every launch, so they are counted in the first run.
            simulation.run(counts_writers=recorder is not None)
            found = explain(launch)
            if not any(x.error for x in found):
                found += explain_shortfalls(launch)
                if recorder or is_small(launch):
                    found += find_hidden_errors(function, model.gpu, arguments, simulation)
            found += advise(launch, found)
            findings = arrange(found + explain_warnings(launch.source_map, function.warnings))
            run = make_run(
                simulated=True,
                ok=not any(finding.error for finding in findings),
                findings=findings,
                output=launch.output,
                memory=count_requests(launch),
                counters=count(launch),
                _replay=simulation.replay,
                _arguments=arguments,
            )
            if run.ok and real_gpu:
                output, seconds = self._run_on_gpu(real_gpu, simulation, arguments, timeout)
                run = dataclasses.replace(run, simulated=False, output=output, seconds=seconds)
        if recorder:
            recorder.add(recording.Simulated.of(run, arguments, simulation))
        return run

    def _run_on_gpu(
        self, gpu: GPUInfo, simulation: Simulation, arguments: Arguments, timeout: float
    ) -> tuple[str, float]:
        """Runs the launch on the GPU, and fills the arrays and the variables with its results.

        Returns its output and its seconds.
        """
        function, simulated = self._function, simulation.launch
        pointers = [on_gpu.Pointer(i, 0) for i in range(len(arguments.arrays))]
        arguments = arguments._replace(variables=simulation.variables)
        launch = on_gpu.Launch.of(function, simulated.configuration, arguments, pointers, gpu)
        arrays, variables, output, seconds = child.call(
            simulated.title, on_gpu.run, gpu, launch, simulation.inputs, timeout
        )
        simulation.fill_arrays(arrays)
        for name, contents in variables.items():
            function.module.data[function.portable_variables[name]] = contents
        return output, seconds
