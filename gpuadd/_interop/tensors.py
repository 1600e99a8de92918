"""PyTorch's tensors: when gpuadd may use their memory, and when PyTorch must see the call."""

import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

from gpuadd import _core
from gpuadd._interop.array_interface import LEGACY_STREAM
from gpuadd._interop.protocols import (
    STREAM_ORDERED,
    TO_ADD,
    TO_COPY,
    Empty,
    Export,
    Inputs,
    Library,
)
from gpuadd._shapes import Sizes


class PyTorch(Library):
    def __init__(self, array_type: type) -> None:
        super().__init__(array_type)
        self.torch = sys.modules["torch"]
        self.plain_types = self.torch.Tensor, self.torch.nn.Parameter
        # PyTorch is removing TorchScript, and with no tracer nothing is traced.
        self.is_tracing = getattr(self.torch._C, "_is_tracing", lambda: False)
        self.from_numpy = self.torch.from_numpy  # the C code calls it on a sum of CPU tensors
        self.has_fast_path = self._enable_fast_path()

    def _enable_fast_path(self) -> bool:
        torch, keys = self.torch, self.torch._C.DispatchKey
        # torch.compile's allocator is quicker than torch.empty. It is private, so may go.
        allocate = None
        with suppress(AttributeError):
            allocate = torch._C._dynamo.guards._empty_strided_cuda
        return _core.enable_pytorch_fast_path(
            torch._C.__file__,
            torch._C,
            self.plain_types,
            self,
            self.exchange_api,
            allocate,
            tuple(getattr(torch, name, None) for name in _core.dtype_names()),
            import_module("gpuadd._interop.torch_autograd").Add.apply,
            import_module("torch.utils._device").DeviceContext,
            (int(keys.AutogradFunctionality), int(keys.FuncTorchDynamicLayerFrontMode)),
            vars(torch.autograd.forward_ad),
            "_current_level",
        )

    def _has_function_mode(self) -> bool:
        """torch.set_default_device is one too, but it only chooses the device of new tensors."""
        if not self.torch._C._is_torch_function_mode_enabled():
            return False
        modes = self.torch.overrides._get_current_function_mode_stack()
        return any(type(mode).__name__ != "DeviceContext" for mode in modes)

    def _is_recorded(self, array: Any) -> bool:
        """Whether anything records, transforms or intercepts PyTorch's own operations on it."""
        torch = self.torch
        return bool(
            type(array) not in self.plain_types
            or self._has_function_mode()
            or torch._C._len_torch_dispatch_stack()
            or self.is_tracing()
            or torch._C._are_functorch_transforms_active()
            or torch.autograd.forward_ad._current_level >= 0
            or (array.requires_grad and torch.is_grad_enabled())
            or torch._is_functional_tensor(array)
        )

    def _needs_operator(self, array: Any, writing: bool) -> bool:
        if self._is_recorded(array):
            return True
        # The dispatcher gives the lazy tensors their values before the operator sees them.
        is_lazy = array.is_conj() or array.is_neg() or array._is_zerotensor() or array.is_meta
        # On the host, gpuadd itself writes only to NumPy's arrays.
        return bool(is_lazy or (writing and array.is_cpu))

    def export(self, array: Any, purpose: int, writing: bool) -> Export:
        if array.is_nested or array.layout != self.torch.strided:
            kind = "nested" if array.is_nested else array.layout
            raise TypeError(f"gpuadd adds dense tensors, and one is {kind}")
        if writing and array.is_inference() and not self.torch.is_inference_mode_enabled():
            raise RuntimeError(
                "out is an inference tensor, and PyTorch allows no inplace update to one outside "
                "InferenceMode. Use a clone of it, or call under torch.inference_mode()"
            )
        if purpose == TO_ADD and self._needs_operator(array, writing):
            # PyTorch itself writes out, and gives a lazy tensor its values, with no such check.
            if (writing or array.is_conj() or array.is_neg()) and self._should_have_memory(array):
                with self.torch._C.DisableTorchFunction():
                    self._storage_of(array)
            return "operator"
        if purpose == TO_COPY and array.requires_grad and self.torch.is_grad_enabled():
            raise BufferError(
                "a DeviceArray keeps no gradients, and a tensor requires them: use .detach()"
            )
        allocation = self._storage_of(array)
        if not array.is_cuda:
            return None
        if array.is_conj() or array.is_neg():
            raise BufferError(
                "a tensor is lazily conjugated or negated: use .resolve_conj().resolve_neg()"
            )
        if self.exchange_api:
            return self.exchange_api, LEGACY_STREAM, STREAM_ORDERED, allocation
        stream = self.torch.cuda.current_stream(array.device).cuda_stream
        capsule = self.torch.utils.dlpack.to_dlpack(array.detach())
        return capsule, stream or LEGACY_STREAM, STREAM_ORDERED, allocation

    def _should_have_memory(self, array: Any) -> bool:
        """Not if it only stands for a tensor. Nor while tracing, which would record the check."""
        torch = self.torch
        return bool(
            type(array).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
            and not self.is_tracing()
            and not torch._C._functorch.is_functorch_wrapped_tensor(array)
            and not torch._is_functional_tensor(array)
            and not array._is_zerotensor()
            and (array.is_cpu or array.is_cuda)
        )

    def _storage_of(self, array: Any) -> tuple[int, int, int]:
        """A storage can be resized under its tensors, as sharded training does to free weights."""
        try:
            storage = array.untyped_storage()
            address = 0 if storage.device.type == "meta" else storage.data_ptr()
        except RuntimeError:
            address = 0
        if not array.numel():
            return array.get_device(), 0, 0
        if not address:
            raise ValueError(f"a {type(array).__name__} has elements, but no memory of its own")
        reach = sum((n - 1) * step for n, step in zip(array.shape, array.stride(), strict=True))
        if (array.storage_offset() + reach + 1) * array.element_size() > storage.nbytes():
            raise ValueError(
                f"a tensor's elements reach outside its storage, which has {storage.nbytes()} bytes"
            )
        return array.get_device(), address, storage.nbytes()

    def note_write(self, out: Any) -> None:
        if not out.is_inference():
            self.torch.autograd.graph.increment_version(out)  # autograd then sees the write

    def empty(self, model: Any, shape: Sizes, strides: Sizes, dtype: str, inputs: Inputs) -> Empty:
        torch_dtype = getattr(self.torch, dtype, None)
        if torch_dtype is None:
            raise TypeError(f"the sum is {dtype}, which this version of PyTorch cannot hold")
        steps = [stride // torch_dtype.itemsize for stride in strides]
        try:
            result = self.torch.empty_strided(shape, steps, dtype=torch_dtype, device=model.device)
        except self.torch.cuda.OutOfMemoryError as error:
            raise MemoryError(str(error)) from None
        return result, result.data_ptr()


class Proxy(Library):
    """What torch.fx passes in place of a tensor while it traces."""

    def export(self, array: Any, purpose: int, writing: bool) -> Export:
        if purpose != TO_ADD:
            raise TypeError("a torch.fx Proxy has no values")
        return "operator"
