"""Arrays of a library that gpuadd knows only by DLPack or __cuda_array_interface__."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from gpuadd import _core
from gpuadd._interop import array_interface
from gpuadd._interop.array_interface import LEGACY_STREAM
from gpuadd._shapes import Sizes

DLPACK_CPU, DLPACK_CUDA, DLPACK_MANAGED = 1, 2, 13

# The sync policies, and the purposes of a call. csrc/python/interop/interop.h explains both.
STREAM_ORDERED, RETAIN, WAIT = range(3)
TO_ADD, TO_ADD_DIRECTLY, TO_COPY = range(3)

# The GPU, the address and the bytes of an allocation that its library vouches for.
Allocation = tuple[int, int, int]

# DLPack's exchange API, a DLPack capsule or an Interface; the array's stream; the sync policy; and
# the allocation, or None to have CUDA asked about the addresses. In its place, None says that the
# array is on the host, and "operator" that the call is for PyTorch's operator.
Export = tuple[Any, int, int, Allocation | None] | Literal["operator"] | None

# A new array and its address. Or the order of a DeviceArray for gpuadd to make in its place.
Empty = tuple[Any, int] | Literal["K", "C"]

# The inputs whose class the result may take: both, or with subok=False neither.
Inputs = tuple[Any, ...]


def take_capsule(array: Any, gpu: int) -> Any:
    """For use on the legacy default stream, which is also what DLPack means by no stream."""
    _core.require_no_capture(gpu)  # before the library queues anything for us
    stream, version = {"stream": LEGACY_STREAM}, {"max_version": (1, 3)}
    for keywords in ({**stream, **version}, stream, version):
        with suppress(Exception):
            return array.__dlpack__(**keywords)
    return array.__dlpack__()


def _gpu_by_dlpack(array: Any) -> int | None:
    # Some host arrays, such as Arrow's with nulls, refuse the question and yet convert to NumPy.
    with suppress(Exception):
        kind, index = array.__dlpack_device__()
        if kind in (DLPACK_CUDA, DLPACK_MANAGED):
            return max(int(index), 0)
    return None


def refuse_wrapper(array: object) -> TypeError:
    return TypeError(
        f"a {type(array).__name__} has its own rules for a sum, and gpuadd would add only the bare "
        "values. Use its +, or pass the array inside it"
    )


def _has_protocol(array: object) -> bool:
    """As its own attribute, and not by way of __getattr__."""
    names = "__dlpack__", "__cuda_array_interface__"
    return any(inspect.getattr_static(array, name, None) is not None for name in names)


def _is_wrapper(array: object) -> bool:
    """Whether it puts its own rules for a sum around another array, as one with units does."""
    if getattr(type(array), "__array_ufunc__", None) is None:
        return hasattr(type(array), "__add__") and not _has_protocol(array)
    members = getattr(array, "__dict__", {}).values()
    return not _has_protocol(array) or any(map(_has_protocol, members))


class Library:
    """Its sums are DeviceArrays. The libraries that gpuadd knows by name are subclasses."""

    def __init__(self, array_type: type) -> None:
        api = getattr(array_type, "__dlpack_c_exchange_api__", None)
        self.exchange_api = api if _core.is_exchange_api(api) else None

    def export(self, array: Any, purpose: int, writing: bool) -> Export:
        gpu = _gpu_by_dlpack(array)
        fields: Any = getattr(array, "__cuda_array_interface__", None) if gpu is None else None
        if gpu is None and fields is None:
            return None
        if purpose != TO_COPY and _is_wrapper(array):
            raise refuse_wrapper(array)
        if gpu is None:
            return array_interface.read(fields), array_interface.read_stream(fields), RETAIN, None
        if self.exchange_api:
            return self.exchange_api, LEGACY_STREAM, RETAIN, None

        source = take_capsule(array, gpu)
        # DLPack counts strides in elements, so it rounds any that are not whole. And it orders our
        # work after the library's, but names no stream to order after ours.
        with suppress(Exception):
            fields = array.__cuda_array_interface__
            if any(n % np.dtype(fields["typestr"]).itemsize for n in fields.get("strides") or ()):
                source = array_interface.read(fields)
            if isinstance(fields, Mapping) and fields.get("stream"):
                return source, array_interface.read_stream(fields), RETAIN, None
        return source, LEGACY_STREAM, WAIT, None

    def note_write(self, out: Any) -> None:
        """Called just before gpuadd writes to an array of this library."""

    def empty(self, model: Any, shape: Sizes, strides: Sizes, dtype: str, inputs: Inputs) -> Empty:
        """An array for the result, on the model's GPU. The strides are in bytes, and contiguous."""
        return "K"

    def from_device_array(self, result: Any) -> Any:
        return result
