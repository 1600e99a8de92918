"""Checks a launch's arguments against the kernel's parameters, and turns them into its values."""

import itertools
import numbers
import os
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from gpuadd._display.tables import format_count
from gpuadd._hardware.measuring import Array
from gpuadd._toolchain.parameters import Parameter

# Other dtypes that a pointer to each type takes, since they have the same bytes.
_ALSO = {
    "char": {"uint8", "bytes8"},
    "float2": {"complex64"},
    "double2": {"complex128"},
    "__nv_bfloat16": {"uint16"},
    "__nv_bfloat162": {"uint16"},
}


class Arguments(NamedTuple):
    given: tuple[Any, ...]
    values: tuple[bytes | int, ...]  # a scalar's bytes, or an index into `arrays`
    arrays: tuple[Array, ...]  # one for each allocation


def _describe(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype}"
    return (
        f"the {type(value).__name__} {value!s:.40}" if np.isscalar(value) else type(value).__name__
    )


def _check_array(parameter: Parameter, array: object) -> Array:
    name, where = parameter.name, f"`{parameter.declaration}`"
    if not isinstance(array, np.ndarray):
        on_gpu = hasattr(array, "__dlpack__")
        cause = "Copy it to one first" if on_gpu else "CUDA would take any value for an address"
        raise TypeError(f"{where} takes a NumPy array, not {_describe(array)}. {cause}")
    if parameter.base == "void":
        fits = not array.dtype.hasobject and array.itemsize.bit_count() == 1
    else:
        names = {parameter.dtype, *_ALSO.get(parameter.base, ())}
        fits = array.dtype.name in names and array.dtype.isnative
    if not fits:
        wanted = parameter.dtype or "uint8"
        raise TypeError(
            f"{where} takes an array of {wanted}, not of {array.dtype}. CUDA would silently read "
            f"its bytes as {parameter.base}. Pass {name}.astype('{wanted}'), or change the kernel"
        )
    if not array.flags.c_contiguous:
        raise TypeError(
            f"the array for {where} is not C-contiguous. CUDA would silently ignore its strides, "
            f"and use other elements than you meant. Pass np.ascontiguousarray({name})"
        )
    if not array.flags.writeable and not parameter.is_const:
        raise TypeError(
            f"the array for {where} is read-only, and CUDA would silently write to it. "
            "Pass a copy, or make the pointer const"
        )
    return np.asarray(array)


def _pack_scalar(parameter: Parameter, dtype: str, value: Any) -> bytes:
    where, is_float = f"`{parameter.declaration}`", "float" in dtype
    is_integer = isinstance(value, numbers.Integral | np.bool_)
    is_real = isinstance(value, numbers.Real) or type(value).__name__ == "bfloat16"
    if not (is_integer or (is_float and is_real)):
        done = "drop its fraction" if is_real else "take its address for the value"
        raise TypeError(
            f"{where} takes {'a number' if is_float else 'an int'}, not {_describe(value)}. "
            f"CUDA would silently {done}"
        )
    if not is_float:
        low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if not low <= int(value) <= high:
            raise OverflowError(
                f"{value:,} does not fit {where}, which holds {low:,} to {high:,}. "
                "CUDA would silently change it"
            )
        return np.array(int(value), dtype).tobytes()
    with np.errstate(all="ignore"):
        packed = np.array(float(value), "float32" if dtype == "bfloat16" else dtype)
    if np.isinf(packed) and np.isfinite(float(value)):
        raise OverflowError(f"{value} does not fit {where}. CUDA would silently make it infinite")
    if dtype != "bfloat16":
        return packed.tobytes()
    # A bfloat16 is a float's top half, rounded to the nearest, with ties to even.
    bits = int(packed.view(np.uint32))
    return (0x7FFF if np.isnan(packed) else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16).to_bytes(
        2, "little"
    )


def is_same_memory(a: Array, b: Array) -> bool:
    return a is b or (a.size > 0 and byte_bounds(a) == byte_bounds(b))


def _place_in_file(array: Array) -> tuple[str, int, int] | None:
    """For a writable np.memmap or a view of one, returns its file, and its start and end there."""
    whole = array
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    if not (isinstance(whole, np.memmap) and whole.filename and array.flags.writeable):
        return None
    start = whole.offset + array.ctypes.data - whole.ctypes.data
    return os.path.realpath(whole.filename), start, start + array.nbytes


def _refuse_two_maps(parameters: tuple[Parameter, ...], arguments: Arguments) -> None:
    """Two maps of one file share their bytes, though their addresses do not show it."""
    places = [
        (parameter, index, *place)
        for parameter, index in zip(parameters, arguments.values, strict=True)
        if isinstance(index, int) and (place := _place_in_file(arguments.arrays[index]))
    ]
    for first, second in itertools.combinations(places, 2):
        (a, a_index, a_file, a_start, a_end), (b, b_index, b_file, b_start, b_end) = first, second
        overlaps = a_file == b_file and max(a_start, b_start) < min(a_end, b_end)
        if overlaps and a_index != b_index and not (a.is_const and b.is_const):
            raise TypeError(
                f"the arrays for {a.name} and {b.name} overlap, since both map {a_file}. Each "
                "counts as a cudaMalloc of its own. Pass one map for both, or a copy"
            )


def bind(kernel: str, parameters: tuple[Parameter, ...], given: tuple[Any, ...]) -> Arguments:
    if len(given) != len(parameters):
        declared = ", ".join(parameter.declaration for parameter in parameters)
        missing = "read a missing one from whatever memory came next"
        done = missing if len(given) < len(parameters) else "ignore the rest"
        raise TypeError(
            f"{kernel}({declared}) takes {format_count(len(parameters), 'argument')}, not "
            f"{len(given)}. CUDA would silently {done}"
        )
    values: list[bytes | int] = []
    arrays: list[Array] = []
    for parameter, value in zip(parameters, given, strict=True):
        if not parameter.dtype and parameter.base != "void":
            raise TypeError(
                f"Python cannot pass `{parameter.declaration}`. A Kernel takes numbers and arrays "
                "of numbers, but no structs, enums, references or pointers to pointers"
            )
        if not parameter.is_pointer:
            values.append(_pack_scalar(parameter, str(parameter.dtype), value))
            continue
        array = _check_array(parameter, value)
        index = next((i for i, x in enumerate(arrays) if np.may_share_memory(x, array)), None)
        if index is None:
            index = len(arrays)
            arrays.append(array)
        elif not is_same_memory(arrays[index], array):
            raise TypeError(
                f"the arrays for {parameters[values.index(index)].name} and {parameter.name} "
                "overlap. Each counts as a cudaMalloc of its own, so neither would see what is "
                "written to the other. Pass the whole array and an offset, or a copy"
            )
        elif array.flags.writeable and not arrays[index].flags.writeable:
            arrays[index] = array
        values.append(index)
    arguments = Arguments(given, tuple(values), tuple(arrays))
    _refuse_two_maps(parameters, arguments)
    return arguments
