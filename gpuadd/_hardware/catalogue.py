"""GPUs that can be described and planned for without being there."""

import re
from typing import Any

DEFAULT = "RTX 3090 Ti"  # the GPU whose limits hold if none is named
ESTIMATED = "H100"  # the GPU that times are estimated for if none is named
NOT_VALIDATED = "The model was not validated on this GPU."
_KIB, _MIB = 2**10, 2**20

_EVERY_GPU = {
    "warp_size": 32,
    "max_threads_per_block": 1024,
    "max_block_dim": (1024, 1024, 64),
    "max_grid_dim": (2**31 - 1, 65535, 65535),
    "registers_per_block": 65536,
    "registers_per_multiprocessor": 65536,
    "shared_memory_per_block": 48 * _KIB,
    "constant_memory": 64 * _KIB,
}

# What an SM holds: threads, blocks, KiB of shared memory, and the KiB that each block reserves.
_MULTIPROCESSORS = {
    (7, 5): (1024, 16, 64, 0),
    (8, 0): (2048, 32, 164, 1),
    (8, 6): (1536, 16, 100, 1),
    (8, 9): (1536, 24, 100, 1),
    (9, 0): (2048, 32, 228, 1),
}

# As deviceQuery reports them: the full name, compute capability, SMs and their clock in MHz, bytes
# of memory, its bus in bits and clock in MHz, and MiB of L2. The memory varies a little with
# the driver and with ECC.
_GPUS = {
    "T4": ("Tesla T4", (7, 5), 40, 1590, 15110 * _MIB, 256, 5001, 4),
    "A100": ("NVIDIA A100-PCIE-40GB", (8, 0), 108, 1410, 40339 * _MIB, 5120, 1215, 40),
    "A100 80GB": ("NVIDIA A100 80GB PCIe", (8, 0), 108, 1410, 81038 * _MIB, 5120, 1512, 40),
    "L4": ("NVIDIA L4", (8, 9), 58, 2040, 22518 * _MIB, 192, 6251, 48),
    "RTX 3090 Ti": ("NVIDIA GeForce RTX 3090 Ti", (8, 6), 84, 1935, 25_322_520_576, 384, 10501, 6),
    "RTX 4090": ("NVIDIA GeForce RTX 4090", (8, 9), 128, 2520, 24081 * _MIB, 384, 10501, 72),
    "H100": ("NVIDIA H100 80GB HBM3", (9, 0), 132, 1980, 81090 * _MIB, 5120, 2619, 50),
    "H200": ("NVIDIA H200", (9, 0), 132, 1980, 150_109_880_320, 6016, 3201, 60),
}
NAMES = tuple(_GPUS)

_MORE_ATTRIBUTES: dict[str, dict[str, Any]] = {
    "RTX 3090 Ti": {
        "max_texture_1d": 131072,
        "max_texture_2d": (131072, 65536),
        "max_texture_3d": (16384, 16384, 16384),
        "max_texture_1d_layered": 32768,
        "max_texture_1d_layers": 2048,
        "max_texture_2d_layered": (32768, 32768),
        "max_texture_2d_layers": 2048,
        "max_pitch": 2**31 - 1,
        "texture_alignment": 512,
        "copy_engines": 2,
        "concurrent_copy_and_kernel": True,
        "kernel_time_limit": False,
        "integrated": False,
        "can_map_host_memory": True,
        "surface_alignment": True,
        "ecc": False,
        "unified_addressing": True,
        "managed_memory": True,
        "compute_preemption": True,
        "cooperative_launch": True,
        "cooperative_multi_device_launch": True,
    },
    "H200": {"copy_engines": 3},
}


def _essence(name: str) -> str:
    return re.sub(r"nvidia|geforce|tesla|rtx|[ _-]", "", name.lower())


def find(device: object) -> str | None:
    """Returns the entry with that name, in any letter case and with or without the maker's name."""
    if not isinstance(device, str):
        return None
    for name, (full_name, *_) in _GPUS.items():
        if _essence(device) in (_essence(name), _essence(full_name)):
            return name
    return None


def is_validated(name: str) -> bool:
    """Whether estimates have been compared with times that were measured on this GPU."""
    return find(name) in ("H100", "H200")


def attributes(name: str) -> dict[str, Any]:
    full_name, capability, sms, clock_mhz, memory, bus_bits, memory_mhz, l2_mib = _GPUS[name]
    threads, blocks, shared_kib, reserved_kib = _MULTIPROCESSORS[capability]
    return {
        **_EVERY_GPU,
        **_MORE_ATTRIBUTES.get(name, {}),
        "name": full_name,
        "compute_capability": capability,
        "multiprocessors": sms,
        "clock_khz": clock_mhz * 1000,
        "total_memory": memory,
        "memory_bus_bits": bus_bits,
        "memory_clock_khz": memory_mhz * 1000,
        "l2_cache": l2_mib * _MIB,
        "max_threads_per_multiprocessor": threads,
        "max_blocks_per_multiprocessor": blocks,
        "shared_memory_per_multiprocessor": shared_kib * _KIB,
        "reserved_shared_memory_per_block": reserved_kib * _KIB,
    }
