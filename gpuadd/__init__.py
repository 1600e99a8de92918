"""Add NumPy arrays on the GPU: exactly, fast, and in plain view."""

from gpuadd._core import add
from gpuadd._device_array import DeviceArray, to_device
from gpuadd._devices import CPUInfo, GPUInfo, device_query, devices
from gpuadd._errors import CPUFallbackWarning, GPUError, LaunchError, NoGPUError
from gpuadd._memory import MemoryInfo, memory_info, pinned_empty, release_memory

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
    "add",
    "device_query",
    "devices",
    "memory_info",
    "pinned_empty",
    "release_memory",
    "to_device",
]

# Tracebacks and pickles then use the public names, which stay when the private modules move.
for _name in __all__:
    globals()[_name].__module__ = __name__
