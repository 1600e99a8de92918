"""Add NumPy arrays on the GPU: exactly, fast, and in plain view."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if not find_spec("gpuadd._core"):
    raise ImportError(
        f"{__path__[0]} is gpuadd's source, which has not been built for this Python. Run "
        "`pip install .` in the folder above it. To use a gpuadd that is installed already, start "
        "Python in another folder",
        name="gpuadd._core",
    )

from gpuadd import _core, _errors, _migrations, _settings
from gpuadd._core import add
from gpuadd._device_array import DeviceArray, empty, synchronize, to_device, zeros
from gpuadd._errors import CompileError, CPUFallbackWarning, GPUError, LaunchError, NoGPUError
from gpuadd._interop import array_interface, delegates, dtypes, libraries, ufunc

if TYPE_CHECKING:
    from gpuadd._diagnostics.findings import Finding
    from gpuadd._estimates.counters import Counters
    from gpuadd._estimates.estimate import Estimate
    from gpuadd._grading import Report, check
    from gpuadd._hardware.memory_info import MemoryInfo, memory_info, pinned_empty, release_memory
    from gpuadd._hardware.query import CPUInfo, GPUInfo, device_query, devices
    from gpuadd._host_functions import HostFunction
    from gpuadd._inspect.plans import Plan, explain, plan
    from gpuadd._inspect.profiles import Profile, profile
    from gpuadd._inspect.sweeps import Sweep, sweep
    from gpuadd._inspect.traces import Trace, trace
    from gpuadd._kernels import Kernel, Run
    from gpuadd._programs import ProgramRun, run

__version__ = "0.1.0"

__all__ = [
    "CPUFallbackWarning",
    "CPUInfo",
    "CompileError",
    "Counters",
    "DeviceArray",
    "Estimate",
    "Finding",
    "GPUError",
    "GPUInfo",
    "HostFunction",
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
    "empty",
    "explain",
    "memory_info",
    "pinned_empty",
    "plan",
    "profile",
    "release_memory",
    "run",
    "sweep",
    "synchronize",
    "to_device",
    "trace",
    "zeros",
]


# What add does not need is loaded on first use, which keeps the import quick.
_LOADED_LATER = {
    "_diagnostics.findings": ("Finding",),
    "_estimates.counters": ("Counters",),
    "_estimates.estimate": ("Estimate",),
    "_grading": ("Report", "check"),
    "_hardware.memory_info": ("MemoryInfo", "memory_info", "pinned_empty", "release_memory"),
    "_hardware.query": ("CPUInfo", "GPUInfo", "device_query", "devices"),
    "_host_functions": ("HostFunction",),
    "_inspect.plans": ("Plan", "explain", "plan"),
    "_inspect.profiles": ("Profile", "profile"),
    "_inspect.sweeps": ("Sweep", "sweep"),
    "_inspect.traces": ("Trace", "trace"),
    "_kernels": ("Kernel", "Run"),
    "_programs": ("ProgramRun", "run"),
}


def _publish(names: dict[str, object]) -> None:
    """Tracebacks and pickles then use the public names, which stay when private modules move."""
    for name, value in names.items():
        value.__module__ = __name__
        globals()[name] = value


_publish({name: globals()[name] for name in globals().keys() & __all__})
sys.meta_path.append(_migrations.RetiredModules())
_core.connect(
    _errors,
    _settings,
    ufunc,
    dtypes,
    delegates,
    sys.modules,
    libraries.library_of,
    dtypes.BFloat16,
    array_interface.Interface,
    DeviceArray,
)


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext gpuadd` calls. It adds %%cuda."""
    import_module(f"{__name__}._magic").register(shell)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _LOADED_LATER.items():
            if name in names:
                loaded = import_module(f"{__name__}.{module}")
                _publish({each: getattr(loaded, each) for each in names})
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
