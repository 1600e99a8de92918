"""Add NumPy arrays on the GPU: exactly, fast, and in plain view."""

from typing import TYPE_CHECKING

from gpuadd._core import add
from gpuadd._device_array import DeviceArray, to_device
from gpuadd._devices import CPUInfo, GPUInfo, device_query, devices
from gpuadd._errors import CPUFallbackWarning, GPUError, LaunchError, NoGPUError
from gpuadd._memory import MemoryInfo, memory_info, pinned_empty, release_memory

if TYPE_CHECKING:
    from gpuadd._seeing import Plan, Profile, Sweep, Trace, explain, plan, profile, sweep, trace

__version__ = "0.1.0"

__all__ = [
    "CPUFallbackWarning",
    "CPUInfo",
    "DeviceArray",
    "GPUError",
    "GPUInfo",
    "LaunchError",
    "MemoryInfo",
    "NoGPUError",
    "Plan",
    "Profile",
    "Sweep",
    "Trace",
    "add",
    "device_query",
    "devices",
    "explain",
    "memory_info",
    "pinned_empty",
    "plan",
    "profile",
    "release_memory",
    "sweep",
    "to_device",
    "trace",
]

# Tracebacks and pickles then use the public names, which stay when the private modules move.
for _name in globals().keys() & __all__:
    globals()[_name].__module__ = __name__


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The tools for seeing a launch load on first use, which keeps the import quick."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from gpuadd import _seeing  # noqa: PLC0415

        return getattr(_seeing, name)
