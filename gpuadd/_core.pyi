"""The C extension, csrc/python/module.c. All but add is private."""

from collections.abc import Callable, Sequence
from types import EllipsisType, ModuleType
from typing import Any, Literal, Protocol, Self, TypedDict, TypeVar, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import disjoint_base

from gpuadd._device_array import DeviceArray

class _OffersDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...

class _OffersArrayInterface(Protocol):
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...

# These know a library's array by a member that only it has, so no library is imported.
class _Tensor(Protocol):
    def is_floating_point(self) -> bool: ...
    def untyped_storage(self) -> Any: ...

class _JAXArray(Protocol):
    def block_until_ready(self) -> Any: ...

class _TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...

_Number = complex | np.number[Any] | np.bool
_HostArray = NDArray[Any] | Sequence[Any]
_Array = NDArray[Any] | _OffersDLPack | _OffersArrayInterface
_Operand = ArrayLike | _Array
_NoOut = EllipsisType | tuple[None] | None
_Out = TypeVar("_Out", bound=_Array)
_Own = TypeVar("_Own", bound=_Tensor | _JAXArray)

class _Keywords(TypedDict, total=False):
    where: ArrayLike | None
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"]
    order: Literal["K", "A", "C", "F"] | None
    dtype: DTypeLike | _TorchDType | None
    subok: bool
    signature: str | tuple[DTypeLike | None, ...] | None
    block: int | tuple[int, ...] | None
    per_thread: int | None
    device: str | int | None

@overload
def add(
    a: _Operand, b: _Operand, /, out: _Out | tuple[_Out], **keywords: Unpack[_Keywords]
) -> _Out: ...
@overload
def add(
    a: DeviceArray, b: _Operand, /, out: _NoOut = None, **keywords: Unpack[_Keywords]
) -> DeviceArray: ...
@overload
def add(
    a: _HostArray | _Number, b: DeviceArray, /, out: _NoOut = None, **keywords: Unpack[_Keywords]
) -> DeviceArray: ...
@overload
def add(
    a: _HostArray, b: _HostArray | _Number, /, out: _NoOut = None, **keywords: Unpack[_Keywords]
) -> NDArray[Any]: ...
@overload
def add(
    a: _Number, b: _HostArray, /, out: _NoOut = None, **keywords: Unpack[_Keywords]
) -> NDArray[Any]: ...
@overload
def add(a: _Own, b: _Operand, /, out: _NoOut = None, **keywords: Unpack[_Keywords]) -> _Own: ...
@overload
def add(
    a: _HostArray | _Number, b: _Own, /, out: _NoOut = None, **keywords: Unpack[_Keywords]
) -> _Own: ...
@overload
def add(
    a: _Operand,
    b: _Operand,
    /,
    out: _Array | tuple[_Array | None] | _NoOut = None,
    **keywords: Unpack[_Keywords],
) -> Any: ...
def add_directly(*arguments: Any, **keywords: Any) -> Any:
    """An add that PyTorch does not see, even if it is recording."""

def forward(*arguments: Any, **keywords: Any) -> Any:
    """The forward of autograd's node, which finishes the call of add that applied the node."""

def connect(
    errors: ModuleType,
    settings: ModuleType,
    ufunc: ModuleType,
    dtypes: ModuleType,
    delegates: ModuleType,
    loaded_modules: dict[str, ModuleType],
    library_of: Callable[[type], object],
    bfloat16: type,
    interface: type,
    device_array: type[DeviceMemory],
    /,
) -> None:
    """Hands over, once, all the Python code that the extension calls."""

def explain(for_catalogue: bool, /, *arguments: Any, **keywords: Any) -> dict[str, Any] | str:
    """The plan that add would run for the other arguments, or why NumPy would add them."""

def plan(
    model: NDArray[Any], dtype: str, block: object, per_thread: object, gpu: int, /
) -> dict[str, Any]:
    """The same for contiguous arrays of the model's shape, on a GPU; on any, if negative."""

def add_traced(records: int, /, *arguments: Any, **keywords: Any) -> Any:
    """An add of float32 arrays on a GPU, with a block. Its threads write to that address there."""

def time_steps(*arguments: Any, **keywords: Any) -> tuple[int, int, int, int, int]:
    """An add of host arrays, with a block. It gives the nanoseconds of each of the five steps."""

def time_on_gpu(gpu: int, queue_work: Callable[[], object], /) -> float:
    """The seconds between two CUDA events, around work on DeviceArrays."""

class _Description(TypedDict):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str
    gpu: int

@disjoint_base
class DeviceMemory:
    def _describe(self) -> _Description: ...
    def _slice(self, key: tuple[Any, ...], /) -> Self:
        """The key must give a view: NumPy would crash on reading an element."""

    def _transpose(self, *axes: Any) -> Self: ...
    def _as_strided(self, shape: tuple[int, ...], strides: tuple[int, ...], /) -> Self:
        """A view that starts at the same element. Nothing checks that it stays in bounds."""

    def _export_to(self, stream: int, /) -> None:
        """Another library is about to use the memory, first on this stream."""

    def _capsule(self, versioned: bool, copied: bool, on_host: NDArray[Any] = ..., /) -> Any:
        """For DLPack: of the array itself, or of what to_host gave."""

def release_retained(waiting: bool, /) -> None:
    """Let go of other libraries' arrays whose sums have ended, or wait for them all."""

def require_no_capture(gpu: int, /) -> None:
    """ValueError if a CUDA graph's capture rules out work on the legacy default stream."""

def synchronize(device: str | int | None, /) -> None: ...
def empty(model: NDArray[Any], dtype: str, device: str | int | None, /) -> Any:
    """A DeviceArray of the model's shape, in C order."""

def assign(out: DeviceMemory, source: Any, /) -> Any:
    """Broadcast and cast an array, from the host or the same GPU, into a DeviceArray."""

def upload(array: NDArray[Any], dtype: str, device: str | int | None, /) -> Any:
    """A DeviceArray of the array's bytes, as the named dtype of the same size."""

def copy_on_gpu(source: Any, /) -> Any:
    """A DeviceArray on the same GPU as the source, or None if that is on the host."""

def to_host(array: DeviceMemory, /) -> NDArray[Any]:
    """A copy, in which bfloat16 poses as float16."""

def is_exchange_api(capsule: object, /) -> bool:
    """Whether it is a DLPack C exchange API of a version that gpuadd reads."""

def launch_cache_info() -> tuple[int, int]:
    """For the tests: how many calls the cache has served, and how many launches it holds."""

def enable_cupy_fast_path(array_type: type, own_memory: tuple[type, ...], /) -> None:
    """Lets the launch cache take arrays of that type, in memory of those types."""

def enable_pytorch_fast_path(
    extension_path: str,
    extension: ModuleType,
    types: tuple[type, type],
    library: object,
    exchange_api: object,
    allocate: object,
    dtypes: tuple[object, ...],
    apply: Callable[..., object],
    device_context: type,
    dispatch_keys: tuple[int, int],
    forward_ad: dict[str, Any],
    current_level: str,
    /,
) -> bool:
    """Whether this PyTorch has all that csrc/python/interop/pytorch.c needs."""

def pinned_empty(make_array: Callable[[], NDArray[Any]], /) -> NDArray[Any]:
    """Call make_array with gpuadd's allocator in force, and pin the array that it makes."""

def memory_info() -> dict[str, int]: ...
def release_memory() -> None: ...
def choose_gpu(device: str | int | None, /) -> int | None:
    """The GPU that add would use, or None for the CPU."""

def usable_gpus() -> list[int]: ...
def gpu_attributes(index: int, /) -> tuple[str, list[tuple[str, int]]]:
    """A GPU's name and attributes. One of several numbers comes once for each."""

def cpu_attributes() -> tuple[int, str, str | None]:
    """The threads, the instruction set, and why there is no GPU."""

def simd_names() -> list[str]:
    """The instruction sets that this CPU runs, fastest first."""

def dtype_names() -> list[str]: ...
def retune(thresholds: dict[str, int], /) -> None:
    """Read the environment again, and override the planner's thresholds. For tests and tuning."""
