"""Estimates the time of a copy or a memset.

benchmarks/estimates/constants.py measures the rates, which are from an H200's host.
"""

from gpuadd._device_model.timeline import Cost
from gpuadd._estimates.model import constants_of
from gpuadd._hardware.query import GPUInfo

# Both are in bytes per second.
_PCIE_5_RATE = 52e9  # each way, to or from pinned memory
_PAGEABLE_RATE = 12e9  # the host's own copy, by which the driver stages pageable memory

_ON_HOST = "pageable", "pinned"  # managed memory is taken to be on the GPU already


def _pcie_rate(gpu: GPUInfo) -> float:
    """Returns bytes per second. PCIe 4 doubled it with Ampere, and PCIe 5 again with Hopper."""
    major = (gpu.compute_capability or (9, 0))[0]
    return _PCIE_5_RATE / (1 if major >= 9 else 2 if major == 8 else 4)


def estimate_copy(gpu: GPUInfo, size: int, to: str, source: str | None = None) -> Cost:
    """Returns the cost of copying `size` bytes, or of a memset if there is no `source`.

    `to` and `source` are kinds of memory, such as "device".
    """
    if to not in _ON_HOST and source not in _ON_HOST:  # a kernel does it
        each = constants_of(gpu)
        moving = each.dram * size * (2 if source else 1)
        return Cost(each.launch + moving, "compute", moving / (each.launch + moving))
    is_staged = "pageable" in (to, source) or (to in _ON_HOST and source in _ON_HOST)
    rate = min(_pcie_rate(gpu), _PAGEABLE_RATE) if is_staged else _pcie_rate(gpu)
    return Cost(size / rate, "copy out" if to in _ON_HOST else "copy in")
