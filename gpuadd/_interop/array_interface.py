"""Reads and checks a __cuda_array_interface__."""

import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

from gpuadd._interop.dtypes import DTYPE_NAMES, parse
from gpuadd._shapes import MAX_AXES

LEGACY_STREAM = 1


class Interface(NamedTuple):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str
    writeable: bool


def _malformed(field: str, requirement: str, value: object) -> ValueError:
    return ValueError(f"__cuda_array_interface__['{field}'] must be {requirement}, not {value!r}")


def _are_whole(values: object, least: int, end: int = 2**63) -> bool:
    return isinstance(values, tuple | list) and all(
        hasattr(x, "__index__") and least <= operator.index(x) < end for x in values
    )


def _read_dtype(typestr: Any) -> tuple[str, int]:
    """Its name and its bytes."""
    try:
        dtype = parse(typestr) if isinstance(typestr, str) else None
    except TypeError:
        dtype = None
    if dtype is None:
        raise _malformed("typestr", "a string such as '<f4'", typestr)
    if (name := dtype.name) not in DTYPE_NAMES or not dtype.isnative:
        raise TypeError(f"gpuadd does not support the dtype {typestr!r} on a GPU")
    return name, dtype.itemsize


def _c_strides(shape: tuple[int, ...], item_bytes: int) -> tuple[int, ...]:
    strides = [item_bytes]
    for extent in reversed(shape):
        strides.insert(0, strides[0] * extent)
    if strides[0] >= 2**63:
        raise _malformed("shape", "that of an array which could exist", shape)
    return tuple(strides[1:])


def read(fields: Any) -> Interface:
    if not isinstance(fields, Mapping):
        raise TypeError(f"__cuda_array_interface__ must be a dict, not {type(fields).__name__}")
    for field in ("shape", "typestr", "data", "version"):
        if field not in fields:
            raise ValueError(f"__cuda_array_interface__ has no '{field}'")
    if fields.get("mask") is not None:
        raise _malformed("mask", "None, since gpuadd adds no masked arrays", fields["mask"])
    dtype, item_bytes = _read_dtype(fields["typestr"])
    data, shape = fields["data"], fields["shape"]
    if not (isinstance(data, tuple | list) and len(data) == 2 and _are_whole([data[0] or 0], 0)):
        raise _malformed("data", "a pair of an address and a read-only flag", data)
    if not _are_whole(shape, 0) or len(shape) > MAX_AXES:
        raise _malformed("shape", f"a tuple of up to {MAX_AXES} sizes", shape)
    shape = tuple(map(int, shape))
    strides = fields.get("strides")
    if strides is None:
        strides = _c_strides(shape, item_bytes)
    elif not _are_whole(strides, -(2**63)) or len(strides) != len(shape):
        raise _malformed("strides", "None, or a tuple with an int for each axis", strides)
    return Interface(int(data[0] or 0), shape, tuple(map(int, strides)), dtype, not data[1])


def read_stream(fields: Mapping[str, Any]) -> int:
    """With none named, nothing is pending, or it is on the stream that is most often in use."""
    stream = fields.get("stream")
    if stream is not None and not _are_whole([stream], 1):
        raise _malformed("stream", "None, 1, 2 or a stream's handle", stream)
    return int(stream or LEGACY_STREAM)
