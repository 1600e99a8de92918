"""One thread's access trace: each of its loads and stores, in order."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from gpuadd import _simulator
from gpuadd._device_model.launch import LaunchArray, Site
from gpuadd._display.html import container, preformatted
from gpuadd._pickling import Record
from gpuadd._toolchain.parameters import DTYPES

if TYPE_CHECKING:
    from gpuadd._kernels.function import Function
    from gpuadd._kernels.simulation import Simulation

_MOST_SHOWN = 60


@dataclass(frozen=True, kw_only=True)
class Access(Record, module="gpuadd.records"):
    """A load or a store. Through a wild pointer, `array` is None and `index` is the address."""

    line: int
    access: Literal["read", "write"]
    array: str | None
    argument: int | None
    index: int
    value: Any
    out_of_bounds: bool

    def __str__(self) -> str:
        place = f"{self.array}[{self.index}]" if self.array else f"address {self.index % 2**64:#x}"
        note = "  (out of bounds)" if self.out_of_bounds else ""
        return f"line {self.line}: {self.access:<5} {place} = {self.value!s}{note}"


class AccessTrace(tuple[Access, ...], Record, module="gpuadd.records"):
    """A tuple of accesses that prints a line for each."""

    title: str

    def _lines(self) -> list[str]:
        lines = [f"  {access}" for access in self[:_MOST_SHOWN]]
        if len(self) > _MOST_SHOWN:
            lines.append(f"  ... and {len(self) - _MOST_SHOWN:,} more")
        return lines or ["  It loads and stores nothing."]

    def __repr__(self) -> str:
        return "\n".join([self.title, *self._lines()])

    def _repr_html_(self) -> str:
        return container(self.title, preformatted("\n".join(self._lines())))


def _declared_dtype(code: str, memory: LaunchArray | None) -> np.dtype[Any] | None:
    """The compiler may move floats as plain bits, so the PTX's own type can mislead."""
    if memory and memory.array is not None:
        return memory.array.dtype
    kinds = "|".join(kind for kind in DTYPES if kind != "__nv_bfloat16")
    found = memory and re.search(rf"\b({kinds})[1-4]?\s+{re.escape(memory.name)}\s*[\[;=]", code)
    return np.dtype(DTYPES[found[1]]) if found else None


def _instantiated(function: "Function") -> str:
    """The code with a template's first type filled in, as float for T in add<float>."""
    code = function.source.code
    parameter = re.search(r"template\s*<\s*(?:class|typename)\s+(\w+)[^;{]*__global__", code)
    argument = re.search(r"<\s*([\w ]+?)\s*[,>]", function.name)
    return re.sub(rf"\b{parameter[1]}\b", argument[1], code) if parameter and argument else code


def trace_thread(simulation: "Simulation", thread: int) -> AccessTrace:
    entries, code = simulation.trace(thread), _instantiated(simulation.function)
    memories = {site: simulation.array_at(Site(*site)) for site in {x[0] for x in entries}}
    dtypes = {site: _declared_dtype(code, memory) for site, memory in memories.items()}
    accesses = []
    for site, offset, kind, data, is_inside in entries:
        (line, _, is_write), memory, dtype = site, memories[site], dtypes[site]
        element_bytes = dtype.itemsize if dtype is not None else len(data)
        if dtype is None or len(data) % element_bytes:
            dtype = np.dtype({"f": "f", "s": "i"}.get(kind, "u") + str(len(data)))
        accesses += [
            Access(
                line=line,
                access="write" if is_write else "read",
                array=memory.name if memory else None,
                argument=memory.argument if memory else None,
                index=offset // element_bytes + i if memory else offset,
                value=value,
                out_of_bounds=not is_inside,
            )
            for i, value in enumerate(np.frombuffer(data, dtype))
        ]
    trace = AccessTrace(accesses)
    cut = (
        f", up to its first {len(trace):,} accesses" if len(entries) >= _simulator.MAX_STORY else ""
    )
    trace.title = f"{simulation.title}, simulated: {simulation.configuration.name(thread)}{cut}"
    return trace
