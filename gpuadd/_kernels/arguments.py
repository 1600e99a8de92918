"""Checks a launch's arguments against the kernel's parameters, and turns them into its values."""

import itertools
import math
import numbers
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from gpuadd._display.tables import format_count
from gpuadd._hardware.measuring import Array
from gpuadd._kernels.function import KernelFunction
from gpuadd._toolchain.data_types import DataType, NoDtypeError
from gpuadd._toolchain.parameters import Parameter

# Other dtypes that a pointer to each type takes, since they have the same bytes.
_ALSO = {
    "char": {"uint8", "bytes8"},
    "float2": {"complex64"},
    "double2": {"complex128"},
    "__nv_bfloat16": {"uint16"},
    "__nv_bfloat162": {"uint16"},
}


class Value(NamedTuple):
    """One parameter's bytes. Its pointers are 0 until `with_addresses` fills them in."""

    data: bytes
    pointers: dict[int, int]  # for the offset of each pointer in `data`, the index of its array

    def with_addresses(self, addresses: Sequence[int]) -> bytes:
        data = bytearray(self.data)
        for offset, index in self.pointers.items():
            data[offset : offset + 8] = addresses[index].to_bytes(8, "little")
        return bytes(data)


class Arguments(NamedTuple):
    given: tuple[Any, ...]
    values: tuple[Value, ...]
    arrays: tuple[Array, ...]  # one for each allocation
    names: tuple[str, ...]  # of the first pointer to each array, such as "a" or "m.elements"
    variables: Array  # the module's data, or a copy if the launch is to run later


def _describe(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype}"
    if isinstance(value, np.void):
        return f"a record of {value.dtype}"
    if np.isscalar(value):
        return f"the {type(value).__name__} {value!s:.40}"
    return type(value).__name__


def _dtype_of(parameter: Parameter, declared: DataType) -> np.dtype[Any]:
    """Returns the dtype of a struct, a vector or an enum that is passed or pointed to."""
    try:
        dtype = declared.dtype
    except NoDtypeError as part:
        cause = f"NumPy has no dtype for {part}"
    else:
        if not dtype.hasobject or (dtype.names and not parameter.is_pointer):
            return dtype
        cause = "A pointer must lead to an array, and an array cannot hold more pointers"
    raise TypeError(f"Python cannot pass `{parameter.declaration}`. {cause}")


def _check_elements(parameter: Parameter, array: Array, target: DataType | None) -> None:
    """Checks an array's dtype. `target` is the type pointed to, or None for a number or void."""
    where, base = f"`{parameter.declaration}`", parameter.base
    # A struct has no size here if the device code never uses its size or its members.
    if target and (dtype := _dtype_of(parameter, target)).itemsize:
        if array.dtype != dtype:
            raise TypeError(
                f"{where} takes an array of np.{dtype!r}, not of {array.dtype}. CUDA would "
                f"silently read its bytes as {base}"
            )
        return
    if target or base == "void":
        has_elements = bool(array.dtype.names) or array.itemsize.bit_count() == 1
        fits = has_elements and not array.dtype.hasobject
    else:
        fits = array.dtype.name in {parameter.dtype, *_ALSO.get(base, ())} and array.dtype.isnative
    if not fits:
        wanted = parameter.dtype or "uint8"
        raise TypeError(
            f"{where} takes an array of {wanted}, not of {array.dtype}. CUDA would silently read "
            f"its bytes as {base}. Pass {parameter.name}.astype('{wanted}'), or change the kernel"
        )


def _check_array(parameter: Parameter, array: object, target: DataType | None) -> Array:
    name, where = parameter.name, f"`{parameter.declaration}`"
    if not isinstance(array, np.ndarray):
        on_gpu = hasattr(array, "__dlpack__")
        cause = "Copy it to one first" if on_gpu else "CUDA would take any value for an address"
        raise TypeError(f"{where} takes a NumPy array, not {_describe(array)}. {cause}")
    _check_elements(parameter, array, target)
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
    top_half = 0x7FFF if np.isnan(packed) else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return top_half.to_bytes(2, "little")


def _check_record(parameter: Parameter, dtype: np.dtype[Any], value: object) -> Array:
    """Checks a struct or a vector that is passed by value."""
    where = f"`{parameter.declaration}`"
    if isinstance(value, np.ndarray | np.void) and value.dtype == dtype.base:
        if value.size == math.prod(dtype.shape):
            return np.asarray(value).reshape(dtype.shape)
        given = f"an array of shape {value.shape}"
    else:
        given = _describe(value)
    if dtype.shape:
        raise TypeError(f"{where} takes an array of {dtype.shape[0]} {dtype.base}, not {given}")
    pointers = " An object field holds a pointer's array, or None." if dtype.hasobject else ""
    raise TypeError(
        f"{where} takes one record, not {given}.{pointers} Make it with "
        f"np.array((...), np.{dtype!r})"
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


def _is_plain(parameter: Parameter) -> bool:
    """Whether the type's name gives its dtype, as for float. Other types need a build with -G."""
    return bool(parameter.dtype) or parameter.base == "void"


class _Binder:
    """Turns arguments into values, and collects the arrays that they point to."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self.names: list[str] = []
        self._pointers: list[tuple[Parameter, int]] = []  # each with the index of its array

    def bind(self, parameter: Parameter, given: Any, declared: DataType | None) -> Value:
        """Returns an argument's Value. `declared` is its C++ type, or None if `_is_plain`."""
        if parameter.is_pointer:
            return Value(bytes(8), {0: self._add(parameter, given, declared and declared.target)})
        if not declared:
            return Value(_pack_scalar(parameter, str(parameter.dtype), given), {})
        dtype = _dtype_of(parameter, declared)
        if dtype.kind != "V":  # an enum
            return Value(_pack_scalar(parameter, dtype.name, given), {})
        return self._bind_record(parameter, _check_record(parameter, dtype, given), declared)

    def _bind_record(self, parameter: Parameter, record: Array, declared: DataType) -> Value:
        data, pointers = bytearray(record.tobytes()), {}
        for keys, offset, target in declared.find_pointers():
            data[offset : offset + 8] = bytes(8)
            array: Any = record[()]
            for key in keys:
                array = array[key]
            if array is not None:
                path = "".join(f"[{x}]" if isinstance(x, int) else f".{x}" for x in keys)
                member = Parameter(parameter.name + path, target.name, True, target.is_const)
                pointers[offset] = self._add(member, array, None if _is_plain(member) else target)
        return Value(bytes(data), pointers)

    def _add(self, parameter: Parameter, given: object, target: DataType | None) -> int:
        """Returns the index of a pointer's array. An array that is passed twice has only one."""
        arrays, array = self.arrays, _check_array(parameter, given, target)
        index = next((i for i, x in enumerate(arrays) if np.may_share_memory(x, array)), None)
        if index is None:
            index = len(arrays)
            arrays.append(array)
            self.names.append(parameter.name)
        elif not is_same_memory(arrays[index], array):
            raise TypeError(
                f"the arrays for {self.names[index]} and {parameter.name} overlap. Each counts as "
                "a cudaMalloc of its own, so neither would see what is written to the other. Pass "
                "the whole array and an offset, or a copy"
            )
        elif array.flags.writeable and not arrays[index].flags.writeable:
            arrays[index] = array
        self._pointers.append((parameter, index))
        return index

    def refuse_two_maps(self) -> None:
        """Refuses two np.memmaps that overlap in a file, which their addresses do not show."""
        places = [
            (parameter, index, *place)
            for parameter, index in self._pointers
            if (place := _place_in_file(self.arrays[index]))
        ]
        for first, second in itertools.combinations(places, 2):
            a, a_index, a_file, a_start, a_end = first
            b, b_index, b_file, b_start, b_end = second
            overlaps = a_file == b_file and max(a_start, b_start) < min(a_end, b_end)
            if overlaps and a_index != b_index and not (a.is_const and b.is_const):
                raise TypeError(
                    f"the arrays for {a.name} and {b.name} overlap, since both map {a_file}. Each "
                    "counts as a cudaMalloc of its own. Pass one map for both, or a copy"
                )


def _check_count(name: str, parameters: tuple[Parameter, ...], given: tuple[Any, ...]) -> None:
    if len(given) != len(parameters):
        declared = ", ".join(parameter.declaration for parameter in parameters)
        missing = "read a missing one from whatever memory came next"
        done = missing if len(given) < len(parameters) else "ignore the rest"
        raise TypeError(
            f"{name}({declared}) takes {format_count(len(parameters), 'argument')}, not "
            f"{len(given)}. CUDA would silently {done}"
        )


def bind(function: KernelFunction, given: tuple[Any, ...]) -> Arguments:
    parameters, binder = function.parameters, _Binder()
    _check_count(function.name, parameters, given)
    values = tuple(
        binder.bind(x, given[i], None if _is_plain(x) else function.parameter_types[i])
        for i, x in enumerate(parameters)
    )
    binder.refuse_two_maps()
    return Arguments(given, values, tuple(binder.arrays), tuple(binder.names), function.module.data)


def bind_plain(
    name: str, parameters: tuple[Parameter, ...], given: tuple[Any, ...]
) -> tuple[dict[str, Array], list[bytes | int]]:
    """Binds a HostFunction's arguments, which are numbers and arrays of numbers.

    Returns the arrays by name, and for each parameter its bytes or the number of its array.
    """
    _check_count(name, parameters, given)
    binder, values = _Binder(), list[bytes | int]()
    for parameter, value in zip(parameters, given, strict=True):
        if parameter.is_pointer and value is None:  # a null pointer, or the default stream
            values.append(bytes(8))
        elif _is_plain(parameter):
            bound = binder.bind(parameter, value, None)
            values.append(bound.pointers.get(0, bound.data))
        else:
            raise TypeError(
                f"Python cannot pass `{parameter.declaration}`. A HostFunction takes numbers, "
                "arrays of numbers, and None for a null pointer or the default stream"
            )
    binder.refuse_two_maps()
    return dict(zip(binder.names, binder.arrays, strict=True)), values
