"""How each library exports its GPU arrays and makes new ones. gpuadd imports none of them."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from gpuadd import _core
from gpuadd._interop import array_interface
from gpuadd._interop.array_interface import LEGACY_STREAM

DLPACK_CPU, DLPACK_CUDA, DLPACK_MANAGED = 1, 2, 13

# The sync policies, and the access to an array. csrc/python/interop/interop.h explains both.
_STREAM_ORDERED, _RETAIN, _WAIT = range(3)
_READ, _CHECK_WRITEABLE, _WRITE = range(3)

# DLPack's exchange API, a DLPack capsule or an Interface; the array's stream; and the sync policy.
Export = tuple[Any, int, int]

# A new array and its address. Or the order of a DeviceArray for gpuadd to make in its place.
Empty = tuple[Any, int] | Literal["K", "C"]

Sizes = tuple[int, ...]


def _capsule(array: Any, stream: int) -> Any:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 3))
    except TypeError:
        return array.__dlpack__(stream=stream)


def _says_it_is_on_gpu(array: Any) -> bool:
    # Some host arrays, such as Arrow's with nulls, refuse the question and yet convert to NumPy.
    with suppress(Exception):
        return array.__dlpack_device__()[0] in (DLPACK_CUDA, DLPACK_MANAGED)
    return False


class Library:
    """One that gpuadd knows only by the protocols. Its sums are DeviceArrays."""

    def __init__(self, array_type: type) -> None:
        api = getattr(array_type, "__dlpack_c_exchange_api__", None)
        self.exchange_api = api if _core.is_exchange_api(api) else None

    def export(self, array: Any, access: int) -> Export | None:
        """None for an array that is not on a GPU."""
        if not _says_it_is_on_gpu(array):
            fields = getattr(array, "__cuda_array_interface__", None)
            if fields is None:
                return None
            return array_interface.read(fields), array_interface.read_stream(fields), _RETAIN
        if self.exchange_api:
            return self.exchange_api, LEGACY_STREAM, _RETAIN
        # DLPack orders our work after the library's, but names no stream to order after ours.
        capsule = _capsule(array, LEGACY_STREAM)
        with suppress(Exception):
            fields = array.__cuda_array_interface__
            if isinstance(fields, Mapping) and fields.get("stream"):
                return capsule, array_interface.read_stream(fields), _RETAIN
        return capsule, LEGACY_STREAM, _WAIT

    def empty(self, model: Any, shape: Sizes, strides: Sizes, dtype: str) -> Empty:
        """An array for the result, on the model's GPU. The strides are in bytes, and contiguous."""
        return "K"

    def from_device_array(self, result: Any) -> Any:
        return result


class _PyTorch(Library):
    def __init__(self, array_type: type) -> None:
        super().__init__(array_type)
        self.torch = sys.modules["torch"]
        if array_type is self.torch.Tensor:
            # torch.compile's allocator is quicker than torch.empty. It is private, so may go.
            allocate = None
            with suppress(AttributeError):
                allocate = self.torch._C._dynamo.guards._empty_strided_cuda
            names = "requires_grad", "is_neg", "is_conj", "dtype"
            _core.enable_pytorch_fast_path(array_type, self, self.exchange_api, allocate, names)

    def export(self, array: Any, access: int) -> Export | None:
        if not array.is_cuda:
            return None
        if array.requires_grad:
            raise BufferError(
                "gpuadd keeps no gradients, and a tensor requires them: use .detach()"
            )
        if array.is_conj() or array.is_neg():
            raise BufferError(
                "a tensor is lazily conjugated or negated: use .resolve_conj().resolve_neg()"
            )
        if access == _WRITE and not array.is_inference():
            self.torch.autograd.graph.increment_version(array)  # autograd then sees the write
        if self.exchange_api:
            return self.exchange_api, LEGACY_STREAM, _STREAM_ORDERED
        stream = self.torch.cuda.current_stream(array.device).cuda_stream
        return self.torch.utils.dlpack.to_dlpack(array), stream or LEGACY_STREAM, _STREAM_ORDERED

    def empty(self, model: Any, shape: Sizes, strides: Sizes, dtype: str) -> Empty:
        torch_dtype = getattr(self.torch, dtype, None)
        if torch_dtype is None:
            raise TypeError(f"the sum is {dtype}, which this version of PyTorch cannot hold")
        steps = [stride // torch_dtype.itemsize for stride in strides]
        try:
            result = self.torch.empty_strided(shape, steps, dtype=torch_dtype, device=model.device)
        except self.torch.cuda.OutOfMemoryError as error:
            raise MemoryError(str(error)) from None
        return result, result.data_ptr()


class _CuPy(Library):
    def __init__(self, array_type: type) -> None:
        super().__init__(array_type)
        self.cupy = sys.modules["cupy"]

    def export(self, array: Any, access: int) -> Export:
        with array.device:
            stream = self.cupy.cuda.get_current_stream().ptr or LEGACY_STREAM
            return _capsule(array, stream), stream, _STREAM_ORDERED

    def empty(self, model: Any, shape: Sizes, strides: Sizes, dtype: str) -> Empty:
        if dtype == "bfloat16" and "ml_dtypes" not in sys.modules:
            raise TypeError(
                "the sum is bfloat16, which CuPy cannot hold until ml_dtypes is imported"
            )
        with model.device:
            result = self.cupy.empty(shape, dtype)
        if result.size and result.strides != strides:
            result = self.cupy.ndarray(shape, dtype, result.data, strides)
        return result, result.data.ptr


class _Numba(Library):
    def export(self, array: Any, access: int) -> Export:
        fields = array.__cuda_array_interface__
        # Against the protocol, an array on cuda.default_stream() names the stream 0.
        return array_interface.read(fields), fields.get("stream") or LEGACY_STREAM, _RETAIN


class _JAX(Library):
    def __init__(self, array_type: type) -> None:
        super().__init__(array_type)
        self.jax = sys.modules["jax"]

    def export(self, array: Any, access: int) -> Export | None:
        if all(device.platform != "gpu" for device in array.devices()):
            return None
        if array.__dlpack_device__()[0] != DLPACK_CUDA:
            return None
        if access != _READ:
            raise ValueError("output array is read-only, as all of JAX's arrays are")
        # JAX refuses to donate an array that is exported, so the call must finish with it.
        return _capsule(array, LEGACY_STREAM), LEGACY_STREAM, _WAIT

    def empty(self, model: Any, shape: Sizes, strides: Sizes, dtype: str) -> Empty:
        if self.jax.dtypes.canonicalize_dtype(np.dtype(dtype)).name != dtype:
            raise TypeError(
                f"the sum is {dtype}, which JAX cannot hold unless jax_enable_x64 is set. "
                "Or pass a narrower dtype="
            )
        return "C"

    def from_device_array(self, result: Any) -> Any:
        return self.jax.numpy.from_dlpack(result)


_KNOWN = {
    ("numba", "DeviceNDArrayBase"): _Numba,
    ("torch", "Tensor"): _PyTorch,
    ("cupy", "ndarray"): _CuPy,
    ("jax", "ArrayImpl"): _JAX,
    ("jaxlib", "ArrayImpl"): _JAX,
}


@lru_cache
def library_of(array_type: type) -> Library:
    names = ((str(base.__module__).partition(".")[0], base.__name__) for base in array_type.__mro__)
    return next((_KNOWN[name] for name in names if name in _KNOWN), Library)(array_type)
