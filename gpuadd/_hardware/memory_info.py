"""Pinned arrays, and the memory that gpuadd holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpuadd import _core
from gpuadd._display.tables import Table, format_bytes
from gpuadd._interop import dtypes


@dataclass(frozen=True, repr=False, kw_only=True)
class MemoryInfo(Table):
    """The bytes that gpuadd holds."""

    host_in_use: int
    host_cached: int
    host_pinned: int
    host_staging: int
    gpu_in_use: int
    gpu_cached: int
    cache_limit: int

    def _title(self) -> str:
        return "Memory held by gpuadd"

    def _rows(self) -> list[tuple[str, str]]:
        sizes = {
            "Host, in live arrays": self.host_in_use,
            "Host, pinned among those": self.host_pinned,
            "Host, cached for reuse": self.host_cached,
            "Host, staging buffers": self.host_staging,
            "GPU, in use": self.gpu_in_use,
            "GPU, cached for reuse": self.gpu_cached,
            "Cap on each cache": self.cache_limit,
        }
        return [(label, format_bytes(size)) for label, size in sizes.items()]


def memory_info() -> MemoryInfo:
    """The bytes in use and cached, on the host and the GPU."""
    _core.release_retained(False)
    return MemoryInfo(**_core.memory_info())


def release_memory() -> None:
    """Give back cached memory, on the host and the GPU, and idle staging buffers."""
    _core.release_retained(True)
    _core.release_memory()


def pinned_empty(shape: int | Sequence[int], dtype: DTypeLike = float) -> NDArray[Any]:
    """Like numpy.empty, but in page-locked memory, which add uses with no staging copy.

    Where add would run on the CPU, the array is an ordinary one.
    """
    dtype = dtypes.parse(dtype)
    if dtype.hasobject:
        raise TypeError(f"a pinned array cannot hold Python objects, as {dtype} does")
    return _core.pinned_empty(lambda: np.empty(shape, dtype))
