"""The C extension, csrc/python/module.c. All but add is private."""

from collections.abc import Callable, Sized
from types import EllipsisType, ModuleType
from typing import Any, Literal, Protocol, Self, TypedDict

from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import disjoint_base

class _OffersDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...

class _OffersArrayInterface(Protocol):
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...

_Array = NDArray[Any] | _OffersDLPack | _OffersArrayInterface

def add(
    a: ArrayLike | _Array,
    b: ArrayLike | _Array,
    /,
    out: _Array | tuple[_Array | None] | EllipsisType | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "same_kind",
    block: int | tuple[int, ...] | None = None,
    per_thread: int | None = None,
    device: str | int | None = None,
) -> Any: ...
def connect(
    errors: ModuleType,
    settings: ModuleType,
    ufunc: ModuleType,
    delegates: ModuleType,
    retained: ModuleType,
    retained_queue: Sized,
    library_of: Callable[[type], object],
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

    def _transpose(self) -> Self: ...
    def _export_to(self, stream: int, /) -> None:
        """Another library is about to use the memory, first on this stream."""

    def _capsule(self, versioned: bool, copied: bool, /) -> Any: ...

def finish_event(gpu: int, event: int, waiting: bool, /) -> bool:
    """Whether the GPU has reached a CUDA event, which is then destroyed."""

def upload(array: NDArray[Any], dtype: str, device: str | int | None, /) -> Any:
    """A DeviceArray of the array's bytes, as the named dtype of the same size."""

def copy_on_gpu(source: Any, /) -> Any:
    """A DeviceArray on the same GPU as the source, or None if that is on the host."""

def to_host(array: DeviceMemory, /) -> NDArray[Any]:
    """A copy, in which bfloat16 poses as float16."""

def is_exchange_api(capsule: object, /) -> bool:
    """Whether it is a DLPack C exchange API of a version that gpuadd reads."""

def enable_pytorch_fast_path(
    tensor: type,
    library: object,
    exchange_api: object,
    allocate: object,
    names: tuple[str, str, str, str],
    /,
) -> None:
    """See csrc/python/interop/pytorch.c."""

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
