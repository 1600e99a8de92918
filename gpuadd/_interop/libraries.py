"""How each library exports its GPU arrays and makes new ones. gpuadd imports none of them."""

import sys
import threading
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import numpy as np

from gpuadd import _core
from gpuadd._interop import array_interface, tensors
from gpuadd._interop.array_interface import LEGACY_STREAM, Interface
from gpuadd._interop.dtypes import DTYPE_NAMES
from gpuadd._interop.protocols import (
    DLPACK_CUDA,
    RETAIN,
    STREAM_ORDERED,
    TO_COPY,
    WAIT,
    Empty,
    Export,
    Inputs,
    Library,
    refuse_wrapper,
    take_capsule,
)
from gpuadd._shapes import Sizes


@lru_cache
def _name_of(dtype: np.dtype[Any]) -> str:
    if not dtype.isnative or dtype.name not in {*DTYPE_NAMES, "bfloat16"}:
        raise TypeError(f"gpuadd does not support the dtype {dtype} on a GPU")
    return dtype.name


class _CuPy(Library):
    """Read by its attributes, since DLPack would round a stride that is not of whole elements."""

    def __init__(self, array_type: Any) -> None:
        super().__init__(array_type)
        self.cupy = cupy = sys.modules["cupy"]
        self.is_wrapper = array_type.__array_ufunc__ is not cupy.ndarray.__array_ufunc__
        memory = cupy.cuda.memory
        self.own_memory = memory.PooledMemory, memory.Memory, memory.MemoryAsync
        if array_type is cupy.ndarray:
            _core.enable_cupy_fast_path(array_type, self.own_memory)

    def export(self, array: Any, purpose: int, writing: bool) -> Export:
        if self.is_wrapper and purpose != TO_COPY:
            raise refuse_wrapper(array)
        data = array.data
        gpu, memory = data.device_id, data.mem
        return (
            Interface(data.ptr, array.shape, array.strides, _name_of(array.dtype), True),
            self.cupy.cuda.get_current_stream(gpu).ptr or LEGACY_STREAM,
            STREAM_ORDERED,
            (gpu, memory.ptr, memory.size) if type(memory) in self.own_memory else None,
        )

    def empty(self, model: Any, shape: Sizes, strides: Sizes, dtype: str, inputs: Inputs) -> Empty:
        if dtype == "bfloat16" and "ml_dtypes" not in sys.modules:
            raise TypeError(
                "the sum is bfloat16, which CuPy cannot hold until ml_dtypes is imported"
            )
        with model.device:
            result = self.cupy.empty(shape, dtype)
        plain = self.cupy.ndarray
        for x in inputs:
            if type(x) is not plain and isinstance(x, plain):
                # As in cupy.add, the first subclass wins, and its __array_finalize__ is given x.
                result = plain.__new__(type(x), shape, dtype, result.data, strides, _obj=x)
                break
        if result.size and result.strides != strides:
            result = plain(shape, dtype, result.data, strides)
        return result, result.data.ptr


class _Numba(Library):
    def export(self, array: Any, purpose: int, writing: bool) -> Export:
        fields = array.__cuda_array_interface__
        # Against the protocol, an array on cuda.default_stream() names the stream 0.
        return array_interface.read(fields), fields.get("stream") or LEGACY_STREAM, RETAIN, None


class _JAX(Library):
    def __init__(self, array_type: type) -> None:
        super().__init__(array_type)
        self.jax = sys.modules["jax"]
        self.devices: dict[int, Any] = {}  # JAX's own for each GPU that an operand was on

    def export(self, array: Any, purpose: int, writing: bool) -> Export:
        if array.is_deleted():
            raise ValueError("a JAX array has been deleted or donated, so it has no memory")
        devices = array.devices()
        if all(device.platform != "gpu" for device in devices):
            return None
        kind, gpu = array.__dlpack_device__()
        if kind != DLPACK_CUDA:
            return None
        if writing:
            raise ValueError("output array is read-only, as all of JAX's arrays are")
        (self.devices[gpu],) = devices
        # JAX refuses to donate an array that is exported, so the call must finish with it.
        return take_capsule(array, gpu), LEGACY_STREAM, WAIT, None

    def empty(self, model: Any, shape: Sizes, strides: Sizes, dtype: str, inputs: Inputs) -> Empty:
        if self.jax.dtypes.canonicalize_dtype(np.dtype(dtype)) != dtype:
            raise TypeError(
                f"the sum is {dtype}, which JAX cannot hold unless jax_enable_x64 is set. "
                "Or pass a narrower dtype="
            )
        return "C"

    def from_device_array(self, result: Any) -> Any:
        # The call has waited for the sum, so JAX need not order anything after it. This private
        # function is then five times as quick as from_dlpack, but it may go.
        with suppress(AttributeError, KeyError, TypeError):
            wrap = sys.modules["jaxlib._jax"].dlpack_managed_tensor_to_buffer
            return wrap(result.__dlpack__(), self.devices[result.device], None, None)
        return self.jax.numpy.from_dlpack(result)


class _JAXTracer(Library):
    def export(self, array: Any, purpose: int, writing: bool) -> Export:
        raise TypeError(
            "JAX is tracing an operand, as it does in jax.jit and jax.grad, so it has no values "
            "yet: use a + b there"
        )


_KNOWN = {
    ("numba", "DeviceNDArrayBase"): _Numba,
    ("torch", "Tensor"): tensors.PyTorch,
    ("torch", "Proxy"): tensors.Proxy,
    ("cupy", "ndarray"): _CuPy,
    ("jax", "ArrayImpl"): _JAX,
    ("jaxlib", "ArrayImpl"): _JAX,
    ("jax", "Tracer"): _JAXTracer,
}
_making_pytorch = threading.RLock()


@cache
def _pytorch() -> Library:
    """The one instance for every class of tensor. The C code knows a tensor by its identity."""
    return tensors.PyTorch(sys.modules["torch"].Tensor)


@lru_cache
def library_of(array_type: type) -> Library:
    names = ((str(base.__module__).partition(".")[0], base.__name__) for base in array_type.__mro__)
    kind = next((_KNOWN[name] for name in names if name in _KNOWN), Library)
    if kind is not tensors.PyTorch:
        return kind(array_type)
    with _making_pytorch:  # or threads that met their first tensors together would each make one
        return _pytorch()
