"""device_query and devices, and the descriptions of a GPU and of the CPU that they return."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, Literal

from gpuadd import _core
from gpuadd._display.tables import Table, format_bytes, format_value
from gpuadd._hardware import catalogue

# FP32 cores in one multiprocessor, which no CUDA call reports.
_CORES = {
    **dict.fromkeys([(6, 0), (7, 0), (7, 2), (7, 5), (8, 0)], 64),
    **dict.fromkeys([(5, 0), (5, 2), (5, 3), (6, 1), (6, 2), (8, 6), (8, 7), (8, 9), (9, 0)], 128),
    **dict.fromkeys([(10, 0), (10, 3), (11, 0), (12, 0), (12, 1)], 128),
}
_COMPUTE_MODES = {0: "default", 1: "exclusive thread", 2: "prohibited", 3: "exclusive process"}


def _version(version: tuple[int, int]) -> str:
    return "{}.{}".format(*version)


def _megahertz(kilohertz: int) -> str:
    return f"{kilohertz / 1000:,.0f} MHz"


def _field(label: str, show: Callable[[Any], str] = format_value) -> Any:
    return field(default=None, metadata={"label": label, "show": show})


@dataclass(frozen=True, repr=False, kw_only=True)
class GPUInfo(Table):
    """A GPU's attributes. Sizes are in bytes, and one that is not known is None."""

    kind: Literal["cuda"] = "cuda"
    name: str
    index: int | None = None
    present: bool = True

    driver_version: tuple[int, int] | None = _field("CUDA driver version", _version)
    runtime_version: tuple[int, int] | None = _field("CUDA runtime version", _version)
    compute_capability: tuple[int, int] | None = _field("Compute capability", _version)
    total_memory: int | None = _field("Global memory", format_bytes)
    multiprocessors: int | None = _field("Multiprocessors (SMs)")
    cores_per_multiprocessor: int | None = _field("Cores per SM")
    cores: int | None = _field("Cores")
    clock_khz: int | None = _field("GPU clock", _megahertz)
    memory_clock_khz: int | None = _field("Memory clock", _megahertz)
    memory_bus_bits: int | None = _field("Memory bus", "{:,} bits".format)
    peak_bandwidth: int | None = _field("Peak bandwidth", lambda rate: f"{rate / 1e9:,.0f} GB/s")
    l2_cache: int | None = _field("L2 cache", format_bytes)
    constant_memory: int | None = _field("Constant memory", format_bytes)
    shared_memory_per_block: int | None = _field("Shared memory per block", format_bytes)
    shared_memory_per_multiprocessor: int | None = _field("Shared memory per SM", format_bytes)
    reserved_shared_memory_per_block: int | None = _field(
        "Of that, reserved per block", format_bytes
    )
    registers_per_block: int | None = _field("Registers per block")
    registers_per_multiprocessor: int | None = _field("Registers per SM")
    warp_size: int | None = _field("Warp size")
    max_threads_per_block: int | None = _field("Threads per block")
    max_threads_per_multiprocessor: int | None = _field("Threads per SM")
    max_blocks_per_multiprocessor: int | None = _field("Blocks per SM")
    max_resident_threads: int | None = _field("Threads on the chip at once")
    max_block_dim: tuple[int, int, int] | None = _field("Largest block (x, y, z)")
    max_grid_dim: tuple[int, int, int] | None = _field("Largest grid (x, y, z)")
    max_texture_1d: int | None = _field("Largest 1D texture")
    max_texture_2d: tuple[int, int] | None = _field("Largest 2D texture")
    max_texture_3d: tuple[int, int, int] | None = _field("Largest 3D texture")
    max_texture_1d_layered: int | None = _field("Largest layered 1D texture")
    max_texture_1d_layers: int | None = _field("Layers of a 1D texture")
    max_texture_2d_layered: tuple[int, int] | None = _field("Largest layered 2D texture")
    max_texture_2d_layers: int | None = _field("Layers of a 2D texture")
    max_pitch: int | None = _field("Largest pitch", format_bytes)
    texture_alignment: int | None = _field("Texture alignment", format_bytes)
    copy_engines: int | None = _field("Copy engines")
    concurrent_copy_and_kernel: bool | None = _field("Copies while kernels run")
    kernel_time_limit: bool | None = _field("Time limit on kernels")
    integrated: bool | None = _field("Integrated with the host")
    can_map_host_memory: bool | None = _field("Maps host memory")
    surface_alignment: bool | None = _field("Surfaces must be aligned")
    ecc: bool | None = _field("ECC")
    unified_addressing: bool | None = _field("Unified addressing")
    managed_memory: bool | None = _field("Managed memory")
    compute_preemption: bool | None = _field("Compute preemption")
    cooperative_launch: bool | None = _field("Cooperative launch")
    cooperative_multi_device_launch: bool | None = _field("Cooperative launch across GPUs")
    pci_domain: int | None = _field("PCI domain")
    pci_bus: int | None = _field("PCI bus")
    pci_device: int | None = _field("PCI device")
    compute_mode: str | None = _field("Compute mode")

    def _title(self) -> str:
        return f"GPU {self.index}: {self.name}" if self.present else f"{self.name} (catalogue)"

    def _rows(self) -> list[tuple[str, str]]:
        attributes = [(each.metadata, getattr(self, each.name)) for each in fields(self)]
        return [
            (how["label"], "not known" if value is None else how["show"](value))
            for how, value in attributes
            if how and (self.present or value is not None)
        ]


@dataclass(frozen=True, repr=False, kw_only=True)
class CPUInfo(Table):
    """The CPU as gpuadd uses it. `why_no_gpu` is None if there is a usable GPU."""

    kind: Literal["cpu"] = "cpu"
    name: str
    threads: int
    simd: str
    why_no_gpu: str | None

    def _title(self) -> str:
        return f"CPU: {self.name}"

    def _rows(self) -> list[tuple[str, str]]:
        rows = [("Threads", str(self.threads)), ("Instruction set", self.simd)]
        return [*rows, ("Why no GPU", self.why_no_gpu)] if self.why_no_gpu else rows


def _product(*factors: int | None) -> int | None:
    return math.prod(factor or 0 for factor in factors) or None


def _derive(attributes: dict[str, Any]) -> dict[str, Any]:
    sms = attributes.get("multiprocessors")
    cores = _CORES.get(attributes.get("compute_capability", (0, 0)))
    # Memory makes two transfers in a clock. A kHz is 1,000 clocks a second, and a byte is 8 bits.
    bandwidth = _product(
        2 * 1000 // 8, attributes.get("memory_clock_khz"), attributes.get("memory_bus_bits")
    )
    return {
        "cores_per_multiprocessor": cores,
        "cores": _product(sms, cores),
        "max_resident_threads": _product(sms, attributes.get("max_threads_per_multiprocessor")),
        "peak_bandwidth": bandwidth,
    }


def _interpret(name: str, numbers: list[int]) -> Any:
    if name.endswith("_version"):
        return numbers[0] // 1000, numbers[0] % 1000 // 10
    if name == "compute_mode":
        return _COMPUTE_MODES.get(numbers[0])
    if GPUInfo.__annotations__[name] == bool | None:
        return bool(numbers[0])
    return numbers[0] if len(numbers) == 1 else tuple(numbers)


def _query_gpu(index: int) -> GPUInfo:
    gpu_name, pairs = _core.gpu_attributes(index)
    numbers: dict[str, list[int]] = {}
    for name, number in pairs:
        numbers.setdefault(name, []).append(number)
    attributes = {name: _interpret(name, values) for name, values in numbers.items()}
    return GPUInfo(name=gpu_name, index=index, **attributes, **_derive(attributes))


def _cpu_name() -> str:
    try:
        with open("/proc/cpuinfo") as lines:
            return next(x.split(":", 1)[1].strip() for x in lines if x.startswith("model name"))
    except (OSError, StopIteration):
        return os.uname().machine


def describe_cpu() -> CPUInfo:
    threads, simd, why_no_gpu = _core.cpu_attributes()
    return CPUInfo(name=_cpu_name(), threads=threads, simd=simd, why_no_gpu=why_no_gpu)


def device_query(device: str | int | None = None) -> GPUInfo | CPUInfo:
    """Describe the device that add would use, or the one named.

    A name is "cpu", "cuda:1", an index, or a GPU of the catalogue, which need not be present: "T4",
    "A100", "A100 80GB", "L4", "RTX 3090 Ti", "RTX 4090", "H100" or "H200".
    """
    if entry := catalogue.find(device):
        attributes = catalogue.attributes(entry)
        return GPUInfo(present=False, **attributes, **_derive(attributes))
    try:
        index = _core.choose_gpu(device)
    except ValueError as error:
        if not isinstance(device, str):
            raise
        raise ValueError(f"{error}. The catalogue has {', '.join(catalogue.NAMES)}") from None
    return describe_cpu() if index is None else _query_gpu(index)


def is_too_old_for_cuda_13(gpu: GPUInfo) -> bool:
    return gpu.compute_capability is not None and gpu.compute_capability < (7, 5)


def why_cuda_12(gpu: GPUInfo) -> str | None:
    """Returns the reason that this GPU needs a compiler of CUDA 12, or None if it does not."""
    if is_too_old_for_cuda_13(gpu):
        return f"CUDA 13 cannot compile for the {gpu.name}"
    if gpu.driver_version and gpu.driver_version < (13, 0):
        return f"the driver stops at CUDA {_version(gpu.driver_version)}"
    return None


def devices() -> list[GPUInfo]:
    """Describe each usable GPU."""
    return [_query_gpu(index) for index in _core.usable_gpus()]


def find_gpu(device: str | int | None) -> GPUInfo | None:
    """Returns the present or catalogue GPU that `device` names, or None if it names no GPU."""
    found = None if device is None else device_query(device)
    return found if isinstance(found, GPUInfo) else None


@cache
def default_gpu() -> GPUInfo:
    gpu = device_query(catalogue.DEFAULT)
    assert isinstance(gpu, GPUInfo)
    return gpu
