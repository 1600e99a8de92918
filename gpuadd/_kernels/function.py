"""Compiles one kernel of a source: to PTX at once, and with -G or for a GPU when that is needed."""

import re
import uuid
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpuadd._device_model.module import Function, Module
from gpuadd._errors import CompileError
from gpuadd._hardware.measuring import Array
from gpuadd._hardware.query import GPUInfo
from gpuadd._toolchain.data_types import DataType, DataTypes, NoDtypeError
from gpuadd._toolchain.kernel_compiler import (
    compile_again,
    compile_for_gpu,
    compile_for_simulator,
)
from gpuadd._toolchain.nvrtc import Compiled, is_unknown_name
from gpuadd._toolchain.parameters import demangle, split_signature
from gpuadd._toolchain.source import Source
from gpuadd._toolchain.warnings import locate_warnings

# The namespaces that a symbol has, and that the source does not name.
_UNNAMED = re.compile(r"(\(anonymous namespace\)|_INTERNAL_\w+)::")


class Cubin(NamedTuple):
    key: str  # unique, so that each Kernel is loaded with its own __device__ variables
    image: bytes
    symbol: str
    report: str  # from ptxas
    variables: tuple[tuple[str, str], ...]  # the name and the symbol of each


class DeclaredVariable(NamedTuple):
    place: slice  # in the module's data
    type: DataType


def _name_of(symbol: str) -> str:
    """Returns the source's name for a symbol, which is the same in every build."""
    return _UNNAMED.sub("", demangle(symbol))


def _kernel_name(symbol: str) -> str:
    return split_signature(_name_of(symbol))[0] if symbol.startswith("_Z") else symbol


def kernel_names(compiled: Compiled) -> list[str]:
    return sorted(map(_kernel_name, compiled.kernels))


def _how_to_name(source: Source, compiled: Compiled) -> str:
    names = kernel_names(compiled)
    templates = [name for file in compiled.map_source(source).files for name in file.templates]
    advice = []
    if len(set(names)) < len(names):
        advice.append("Overloaded kernels cannot be told apart, so give each a name of its own")
    elif names:
        advice.append(f"Pick a kernel with name=, from {', '.join(map(repr, names))}")
    if templates:
        advice.append(f'A template needs all its arguments, as in name="{templates[0]}<float>"')
    return ". ".join(advice) or "A kernel is a function marked __global__"


def _only_kernel(source: Source, compiled: Compiled) -> str:
    if len(names := kernel_names(compiled)) != 1:
        count = "several kernels" if names else "no kernel to launch"
        raise CompileError(f"the source has {count}. {_how_to_name(source, compiled)}")
    return names[0]


def _compile_named(source: Source, name: str | None) -> Compiled:
    try:
        return compile_for_simulator(source, name)
    except CompileError as error:
        if not is_unknown_name(str(error)):
            raise
    # The look-up also fails if a host function has the kernel's name, so search the PTX instead.
    compiled = compile_for_simulator(source, None)
    if kernel_names(compiled).count(name or "") == 1:
        return compiled
    advice = _how_to_name(source, compiled)
    raise CompileError(f"the source has no single kernel named {name!r}. {advice}")


def _symbol_in(compiled: Compiled, name: str) -> str:
    return (compiled.mangled or [x for x in compiled.kernels if _kernel_name(x) == name])[0]


class KernelFunction(Function):
    def __init__(self, source: Source, name: str | None, compiled: Compiled | None = None) -> None:
        compiled = compiled or _compile_named(source, name)
        name = name or _only_kernel(source, compiled)
        if not compiled.mangled and name in compiled.kernels:  # extern "C" has no types in a symbol
            compiled = compile_again(compiled, source, name)
        if (symbol := _symbol_in(compiled, name)) not in compiled.kernels:
            raise CompileError(f"{name} is not a kernel, which is a function marked __global__")

        # If the compiler has looked the kernel up by name, its parameters' types are in the second
        # symbol: gpuadd_types<void (float*, int)>()
        self._expression = name if compiled.mangled else None
        signature = _name_of(compiled.mangled[1])[:-3] if compiled.mangled else _name_of(symbol)
        module = Module(compiled.ptx, compiled.map_source(source))
        super().__init__(module, symbol, name, split_signature(signature.strip())[1])
        self.source, self._compiled = source, compiled
        self.warnings = locate_warnings(compiled, symbol, module.source_map)
        self._cubins: dict[object, Cubin] = {}  # by compute capability
        self._first_values = module.data.copy()

    # Other builds

    @property
    def _is_unoptimised(self) -> bool:
        return not {"-G", "--device-debug"}.isdisjoint(self.source.options)

    @cached_property
    def unoptimised(self) -> "KernelFunction | None":
        """The same kernel, built with -G. Some inline PTX compiles only with the optimiser."""
        if self._is_unoptimised:
            return None
        source = self.source.with_options("-G")
        try:
            compiled = compile_again(self._compiled, source, self._expression)
        except CompileError:
            return None
        return KernelFunction(source, self.name, compiled)

    def assemble(self, gpu: GPUInfo) -> str:
        return self.cubin(gpu).report

    def cubin(self, gpu: GPUInfo) -> Cubin:
        if gpu.compute_capability not in self._cubins:
            compiled = compile_for_gpu(self._compiled, self.source, self._expression, gpu)
            symbol = _symbol_in(compiled, self.name)
            variables = tuple((_name_of(x), x) for x in compiled.variables)
            self._cubins[gpu.compute_capability] = Cubin(
                uuid.uuid4().hex, compiled.cubin, symbol, compiled.log, variables
            )
        return self._cubins[gpu.compute_capability]

    # Types, which only a build with -G has

    @property
    def _debug_build(self) -> "KernelFunction":
        if build := self if self._is_unoptimised else self.unoptimised:
            return build
        raise NotImplementedError(
            f"the types of structs and variables come from a build with -G, and {self.name} does "
            'not compile so. Pass options=["-G"] to see why'
        )

    @cached_property
    def _types(self) -> DataTypes:
        return DataTypes(self._debug_build.module.ptx)

    @cached_property
    def parameter_types(self) -> list[DataType]:
        return self._types.of_parameters(self._debug_build.symbol)

    # Variables

    @cached_property
    def _places(self) -> dict[str, slice]:
        """Where each variable lies in the module's data, by name."""
        listed = [x for x in self.module.variables if x.space == "constant" or x.outlasts_a_launch]
        return {_name_of(x.symbol): slice(x.offset, x.offset + x.size) for x in listed}

    @cached_property
    def variables(self) -> dict[str, DeclaredVariable]:
        """The variables that the user's files declare outside functions, by name."""
        if not self._places:
            return {}
        module = self._debug_build.module
        types = self._types.of_variables(module.source_map.numbers_in(module.ptx))
        named = {_name_of(symbol): x for symbol, x in types.items()}
        return {x: DeclaredVariable(y, named[x]) for x, y in self._places.items() if x in named}

    @cached_property
    def portable_variables(self) -> dict[str, slice]:
        """The place of each variable that is not const, and can be copied to another build.

        One that holds a pointer cannot be copied, since each build has its own addresses.
        """
        places = {}
        with suppress(NotImplementedError):
            for name, (place, declared) in self.variables.items():
                with suppress(NoDtypeError):
                    if not (declared.dtype.hasobject or declared.element.is_const):
                        places[name] = place
        return places

    def carry_variables(self, data: Array, other: "KernelFunction") -> Array | None:
        """Returns the module data for the `other` build, with the variables' values from `data`.

        Returns None if a variable has changed that cannot be copied to another build.
        """
        carried, rest = other._first_values.copy(), data.copy()
        if not np.array_equal(data, self._first_values):
            for name, place in self.portable_variables.items():
                carried[other._places[name]], rest[place] = data[place], self._first_values[place]
        return carried if np.array_equal(rest, self._first_values) else None
