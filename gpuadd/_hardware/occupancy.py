"""How many blocks an SM holds at once, and what stops it from holding more."""

from typing import NamedTuple

from gpuadd._hardware.indexing import WARP_THREADS, ceil_div, round_up
from gpuadd._hardware.query import GPUInfo

_REGISTER_UNIT = 256  # a warp gets its registers in multiples of this
_CARVEOUT_KIB = 32, 64, 100, 132, 164, 196  # the sizes that an SM's shared memory can take


class Occupancy(NamedTuple):
    """The `blocks` that an SM holds at once, their `share` of its warps, and the `limiter`."""

    blocks: int
    share: float
    limiter: str


Occupancy.__module__ = "gpuadd.records"  # the name in its pickles


def occupancy(
    gpu: GPUInfo, threads: int, registers: int, shared_bytes: int, carveout: int = 100
) -> Occupancy | None:
    """Returns the occupancy of blocks of that many threads, or None if the limits are not known.

    `carveout` is the percentage of the SM's shared memory that the kernel asks it to offer.
    """
    capability, reserved = gpu.compute_capability, gpu.reserved_shared_memory_per_block or 0
    sm_threads, sm_blocks = gpu.max_threads_per_multiprocessor, gpu.max_blocks_per_multiprocessor
    sm_registers, sm_shared = gpu.registers_per_multiprocessor, gpu.shared_memory_per_multiprocessor
    if not (capability and sm_threads and sm_blocks and sm_registers and sm_shared):
        return None

    warps = ceil_div(threads, WARP_THREADS)  # a partly filled warp costs a whole one
    # Each of an SM's schedulers has its own registers, and a warp cannot straddle two.
    schedulers = 2 if capability == (6, 0) else 4
    warp_registers = round_up(registers * WARP_THREADS, _REGISTER_UNIT)
    block_shared = round_up(shared_bytes + reserved, 256 if capability < (8, 0) else 128)
    wanted = max(sm_shared * carveout // 100, block_shared)
    sm_shared = min([sm_shared, *(n * 1024 for n in _CARVEOUT_KIB if n * 1024 >= wanted)])
    room = {
        "threads per SM": sm_threads // WARP_THREADS // warps,
        "blocks per SM": sm_blocks,
        "registers": sm_registers // schedulers // warp_registers * schedulers // warps,
        "shared memory": sm_shared // max(block_shared, 1),
    }
    limiter = min(room, key=room.__getitem__)
    return Occupancy(room[limiter], room[limiter] * warps * WARP_THREADS / sm_threads, limiter)
