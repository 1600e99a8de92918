"""Add NumPy arrays on the GPU: exactly, fast, and in plain view."""

from importlib import import_module
from typing import TYPE_CHECKING

from gpuadd._core import add
from gpuadd._device_array import DeviceArray, to_device
from gpuadd._errors import CompileError, CPUFallbackWarning, GPUError, LaunchError, NoGPUError

if TYPE_CHECKING:
    from gpuadd._checker import Finding, Kernel, Report, Run, check
    from gpuadd._devices import CPUInfo, GPUInfo, device_query, devices
    from gpuadd._memory import MemoryInfo, memory_info, pinned_empty, release_memory
    from gpuadd._programs import ProgramRun, run
    from gpuadd._seeing import Plan, Profile, Sweep, Trace, explain, plan, profile, sweep, trace

__version__ = "0.1.0"

__all__ = [
    "CPUFallbackWarning",
    "CPUInfo",
    "CompileError",
    "DeviceArray",
    "Finding",
    "GPUError",
    "GPUInfo",
    "Kernel",
    "LaunchError",
    "MemoryInfo",
    "NoGPUError",
    "Plan",
    "Profile",
    "ProgramRun",
    "Report",
    "Run",
    "Sweep",
    "Trace",
    "add",
    "check",
    "device_query",
    "devices",
    "explain",
    "memory_info",
    "pinned_empty",
    "plan",
    "profile",
    "release_memory",
    "run",
    "sweep",
    "to_device",
    "trace",
]


def _publish(names: dict[str, object]) -> None:
    """Tracebacks and pickles then use the public names, which stay when private modules move."""
    for name in names.keys() & __all__:
        names[name].__module__ = __name__
        globals()[name] = names[name]


_publish(globals())


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext gpuadd` calls. It adds %%cuda."""
    import_module(f"{__name__}._programs.magic").register(shell)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """What add does not need loads on first use, which keeps the import quick."""
        modules = "_devices", "_memory", "_seeing", "_checker", "_programs"
        for module in modules if name in __all__ else ():
            _publish(vars(import_module(f"{__name__}.{module}")))
            if name in globals():
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
