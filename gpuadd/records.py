"""The types of the values inside gpuadd's results, for annotations and for pickles."""

from gpuadd._diagnostics.access_trace import Access, AccessTrace
from gpuadd._display.canvas import Diagram
from gpuadd._estimates.counters import LineCounters
from gpuadd._hardware.occupancy import Occupancy
from gpuadd._inspect.geometry import Unguarded
from gpuadd._inspect.medians import SweepRow
from gpuadd._inspect.plans import Location
from gpuadd._kernels.result import Requests
from gpuadd._programs.result import Copy, Launch

__all__ = [
    "Access",
    "AccessTrace",
    "Copy",
    "Diagram",
    "Launch",
    "LineCounters",
    "Location",
    "Occupancy",
    "Requests",
    "SweepRow",
    "Unguarded",
]
