"""One thread's access trace: each of its loads and stores, in order."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from gpuadd import _simulator
from gpuadd._device_model.launch import LaunchArray, Site
from gpuadd._device_model.replay import Replay
from gpuadd._diagnostics.layout import Layout, find_layout
from gpuadd._display.html import container, preformatted
from gpuadd._pickling import Record
from gpuadd._toolchain.source_map import name_line

_MOST_SHOWN = 60


@dataclass(frozen=True, kw_only=True)
class Access(Record, module="gpuadd.records"):
    """A load or a store. Through a wild pointer, `array` is None and `index` is the address.

    If `is_bits`, the value's type is not known, and `value` is its bits as an unsigned integer.
    """

    line: int
    file: str | None = field(repr=False)  # as in Finding
    access: Literal["read", "write"]
    array: str | None
    argument: int | None
    index: int
    element: str | None = field(repr=False)  # as the source spells it, if the source shows that
    value: Any
    is_bits: bool = field(repr=False)
    out_of_bounds: bool

    def __str__(self) -> str:
        place = f"{self.array}[{self.index}]" if self.array else f"address {self.index % 2**64:#x}"
        note = "  (out of bounds)" if self.out_of_bounds else ""
        value = f"bits 0x{self.value:0{2 * self.value.itemsize}x}" if self.is_bits else self.value
        line = name_line(self.line, self.file)
        return f"{line}: {self.access:<5} {self.element or place} = {value!s}{note}"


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


def _dtype_of(array: LaunchArray | None, layout: Layout | None) -> np.dtype[Any] | None:
    """The dtype that the source gives an array. PTX may load a float as an integer's bits."""
    if array and array.allocation:
        return array.allocation.dtype
    return layout.dtype if layout else None


def trace_thread(replay: Replay, thread: int) -> AccessTrace:
    launch = replay.watching(thread)
    sites = {x: Site.read(x) for x in {entry[0] for entry in launch.trace}}
    arrays = {x: (launch.array_at(site), find_layout(launch, site)) for x, site in sites.items()}
    accesses = []
    for site, offset, kind, data, is_inside in launch.trace:
        (location, _, is_write), (array, layout) = sites[site], arrays[site]
        named, dtype = layout or array, _dtype_of(array, layout)
        element_bytes = dtype.itemsize if dtype is not None else len(data)
        is_bits = False
        if dtype is None or len(data) % element_bytes:
            is_bits = kind not in "fs"  # the compiler moves a value of any type as an unsigned one
            dtype = np.dtype({"f": "f", "s": "i"}.get(kind, "u") + str(len(data)))
        accesses += [
            Access(
                line=location.line,
                file=launch.source_map.file_name(location),
                access="write" if is_write else "read",
                array=named.name if named else None,
                argument=array.argument if array else None,
                index=offset // element_bytes + i if array else offset,
                element=layout and layout.spell(offset + i * element_bytes, names_x=True),
                value=value,
                is_bits=is_bits,
                out_of_bounds=not is_inside,
            )
            for i, value in enumerate(np.frombuffer(data, dtype))
        ]
    trace = AccessTrace(accesses)
    trace.title = f"{launch.title}, simulated: {launch.configuration.name(thread)}"
    if len(launch.trace) >= _simulator.MAX_TRACE:
        trace.title += f", up to its first {len(trace):,} accesses"
    return trace
