"""Spells an array's elements as the source does: tile[1][0], sum, or p[31].z for a float4."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from gpuadd._device_model.launch import Launch, LaunchArray, Site
from gpuadd._display.tables import format_count
from gpuadd._toolchain.declarations import Declaration, read_declarations
from gpuadd._toolchain.parameters import read_element_type

_LOCAL_PADDING = 16  # a local array's size includes the padding after it, which is less than this


class Layout(NamedTuple):
    name: str
    shape: tuple[int, ...]  # empty for a scalar
    element_bytes: int
    dtype: np.dtype[Any] | None = None  # of a component, if an element is a number or a vector
    # The optimiser may split an array that has only constant indexes into separate variables. For
    # one of those, these are its indexes in the declared array.
    part: tuple[int, ...] = ()

    @property
    def components(self) -> int:
        return 1 if self.dtype is None else self.element_bytes // self.dtype.itemsize

    @property
    def size(self) -> str:
        if len(self.shape) == 2:
            rows, columns = self.shape
            return f"{format_count(rows, 'row')} of {format_count(columns, 'element')}"
        return format_count(math.prod(self.shape), "element")

    def spell(self, offset: int, names_x: bool = False) -> str:
        """Spells the element at a byte offset. A vector's first byte gets .x only if `names_x`."""
        index, within = divmod(offset, self.element_bytes)
        inner: list[int] = []
        for length in reversed(self.shape[1:]):
            index, last = divmod(index, length)
            inner.insert(0, last)
        text = self.name + "".join(f"[{i}]" for i in self.part)
        if self.shape:
            text += "".join(f"[{i}]" for i in (index, *inner))
        elif index:
            text = f"(&{text})[{index}]"
        if self.components > 1 and (within or names_x):
            text += "." + "xyzw"[within * self.components // self.element_bytes]
        return text


def _fit(declared: Declaration, size: int, part: tuple[int, ...] = ()) -> Layout | None:
    """Returns the layout, if a variable of that size can be the one that is declared."""
    name, rank = declared.name, len(declared.shape)
    if len(part) > rank:  # a member of a struct or of a vector
        return Layout(name, (), size, None, part[:rank])
    dtype, components = read_element_type(declared.type)
    shape = declared.shape[len(part) :]
    known, unknowns = math.prod(filter(None, shape)), shape.count(None)
    if dtype is None:
        element_bytes = size // known
        if unknowns or declared.is_local or not element_bytes:
            return None
    else:
        element_bytes = dtype.itemsize * components
    whole = tuple(length or size // (known * element_bytes) for length in shape)
    spare = size - math.prod(whole) * element_bytes
    if unknowns > 1 or 0 in whole or not 0 <= spare < (_LOCAL_PADDING if declared.is_local else 1):
        return None
    return Layout(name, whole, element_bytes, dtype, part)


def _of_parameter(launch: Launch, array: LaunchArray) -> Layout | None:
    """Returns a layout if the parameter points to vectors. Other allocations need none."""
    if array.argument is None or " " in array.name:
        return None
    base = launch.function.parameters[array.argument].base
    layout = _fit(Declaration(array.name, base, (None,), is_local=False), array.size)
    return layout if layout and layout.components > 1 else None


def find_layout(launch: Launch, site: Site) -> Layout | None:
    """Returns None unless the source shows just one layout that the site's array can have."""
    array, source_map = launch.array_at(site), launch.source_map
    if array and array.allocation and (record_bytes := array.allocation.record_bytes):
        return Layout(array.name, (array.size // record_bytes,), record_bytes)
    if not array or array.allocation:
        return array and _of_parameter(launch, array)
    variable = launch.function.module.variables[site.array]
    declared = read_declarations(source_map.code, source_map.files[0].options, launch.function.name)
    if variable.space == "local":
        # The PTX has no name for a local array, so it is one of those that the line indexes.
        indexed = re.findall(r"(\w+)\s*\[", source_map.text(site.location))
        candidates = [x for x in declared if x.is_local and x.shape and x.name in indexed]
    else:
        candidates = [x for x in declared if not x.is_local and x.name == array.name]
    layouts = {_fit(x, array.size, variable.part) for x in candidates} - {None}
    return layouts.pop() if len(layouts) == 1 else None
