"""HostFunction, which checks a call's arguments, and runs a program that calls the function."""

import dataclasses
import os
import re
from collections.abc import Sequence
from typing import Literal

from gpuadd._errors import CompileError
from gpuadd._hardware.query import find_gpu
from gpuadd._host_functions.names import (
    choose_function,
    describe_choice,
    find_parameter_lists,
    list_host_functions,
)
from gpuadd._host_functions.recording import CallRecord
from gpuadd._kernels import bind_plain, current_recording
from gpuadd._programs import FunctionProgram, ProgramRun, UnknownFunctionError
from gpuadd._toolchain.parameters import name_parameters, read_parameter
from gpuadd._toolchain.source import read_source
from gpuadd._tracebacks import hides_own_frames


class HostFunction:
    """A host function that launches kernels, as in solve(const float *a, float *c, int n).

    `source` is text or a Path. It is compiled by nvcc, which gets the `options`. `name` picks one
    of several functions. The function gets each array as a pointer to device memory. With
    pointers="host" it gets pointers to host memory, and must copy to and from the device itself.

    Call it with NumPy arrays and numbers. That gives a ProgramRun, and changes the arrays in
    place. The keywords `device`, `timeout` and `profile` are those of gpuadd.run.

    The host code runs natively, with your rights: this is no sandbox.
    """

    @hides_own_frames
    def __init__(
        self,
        source: str | os.PathLike[str],
        name: str | None = None,
        *,
        options: Sequence[str] = (),
        pointers: Literal["device", "host"] = "device",
    ) -> None:
        if not isinstance(name, str | None):
            raise TypeError(f"name is a str, not {type(name).__name__}")
        if name is not None and not re.fullmatch(r"[\w:]+(<[\w\s:,<>*-]*>)?", name):
            raise ValueError(f'name is a function\'s name, such as "solve", not {name!r}')
        if pointers not in ("device", "host"):
            raise ValueError(f'pointers is "device" or "host", not {pointers!r}')
        read = read_source(source, options)
        self._name = name or choose_function(read.code)
        try:
            self._program = FunctionProgram(read, self._name, pointers == "device")
        except UnknownFunctionError:
            lack = f"no single host function named {self._name!r}"
            raise CompileError(describe_choice(list_host_functions(read.code), lack)) from None
        types = self._program.types
        names = name_parameters(find_parameter_lists(self._program.code, self._name), len(types))
        self._parameters = tuple(map(read_parameter, names, types))

    @property
    def name(self) -> str:
        """The function's name, with its template arguments."""
        return self._name

    def __repr__(self) -> str:
        parameters = ", ".join(parameter.declaration for parameter in self._parameters)
        return f"<HostFunction {self.name}({parameters})>"

    @hides_own_frames
    def __call__(
        self,
        *given: object,
        device: str | int | None = None,
        timeout: float = 60,
        profile: bool = False,
        **keywords: object,
    ) -> ProgramRun:
        if keywords:
            raise TypeError(f"{self.name} takes its arguments by position, so not {min(keywords)}=")
        recorder = current_recording.get()
        gpu = recorder.gpu if recorder and device is None else find_gpu(device)
        if recorder and recorder.defers:
            raise TypeError("a HostFunction cannot be timed at a large size. Launch a Kernel")
        arrays, values = bind_plain(self.name, self._parameters, given)
        if not recorder:
            return self._program.call(arrays, values, gpu, timeout, profile).run

        # `check` must learn what the kernels write, which only the simulator can tell it.
        record, simulated = CallRecord(arrays), arrays
        if gpu and gpu.present:
            simulated = {name: x.copy() for name, x in arrays.items()}
        model = gpu and dataclasses.replace(gpu, present=False)
        last = first = self._program.call(simulated, values, model, timeout, profile=True)
        if first.run.ok and simulated is not arrays:
            last = self._program.call(arrays, values, gpu, timeout, profile)
        for each in record.replay(first, simulated, last):
            recorder.add(each)
        return last.run
