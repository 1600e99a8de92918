from collections.abc import Callable
from types import EllipsisType
from typing import Any, Literal

from numpy.typing import ArrayLike, DTypeLike, NDArray

def add(
    a: ArrayLike,
    b: ArrayLike,
    /,
    out: NDArray[Any] | tuple[NDArray[Any] | None] | EllipsisType | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "same_kind",
    block: int | tuple[int, ...] | None = None,
    per_thread: int | None = None,
    device: str | int | None = None,
) -> Any: ...
def explain(*arguments: Any, **keywords: Any) -> dict[str, Any]:
    """The plan that add would run for these arguments, and its first launch."""

def pinned_empty(make_array: Callable[[], NDArray[Any]], /) -> NDArray[Any]:
    """Call make_array with gpuadd's allocator in force, and pin the array that it makes."""

def memory_info() -> dict[str, int]: ...
def release_memory() -> None: ...
def choose_gpu(device: str | int | None, /) -> int | None:
    """The GPU that add would use, or None for the CPU."""

def usable_gpus() -> list[int]: ...
def gpu_facts(index: int, /) -> tuple[str, list[tuple[str, int]]]:
    """A GPU's name and facts. A fact of several numbers comes once for each."""

def cpu_facts() -> tuple[int, str, str | None]:
    """The threads, the instruction set, and why there is no GPU."""

def simd_names() -> list[str]:
    """The instruction sets that this CPU runs, fastest first."""

def retune(thresholds: dict[str, int], /) -> None:
    """Read the environment again, and override the planner's thresholds. For tests and tuning."""
