"""The model of a GPU's time: eight limits, each of which is some work times one constant.

docs/estimates.md explains it. benchmarks/estimates/constants.py measures the constants.
"""

from typing import Literal, NamedTuple

from gpuadd._device_model.device import count_blocks_per_sm
from gpuadd._device_model.launch import TimedGPU
from gpuadd._estimates.sampling import LaunchWork, Sampled, find_work
from gpuadd._hardware.indexing import WARP_THREADS, ceil_div
from gpuadd._hardware.query import GPUInfo

Limiter = Literal["launch", "blocks", "latency", "dram", "l2", "l1", "instructions", "atomics"]


class Constants(NamedTuple):
    """The seconds that one unit of each kind of work takes."""

    launch: float  # for the GPU to take up a launch, and to report its end
    blocks: float  # to start a block. One unit starts them all, one after another.
    latency: float  # for a load to come back from DRAM
    dram: float  # to move a byte to or from DRAM
    l2: float  # to move up to two sectors between the L2 cache and an SM
    l1: float  # for one SM to serve a wavefront, from shared memory or its L1 cache
    instructions: float  # for one SM to issue a warp's instruction
    atomics: float  # for one slice of the L2 cache to serve one turn of atomics


_H100 = Constants(
    launch=3.3e-6,
    blocks=0.60e-9,
    latency=345e-9,
    dram=1 / (0.88 * 3.352e12),
    l2=6.6e-12,
    l1=0.507e-9,
    instructions=0.127e-9,
    atomics=0.73e-9,
)
_H100_CLOCK, _H100_SMS, _H100_CORES, _H100_BANDWIDTH = 1.98e9, 132, 128, 3.352e12

_TURNOVER = 0.7
_OVERLAP = 2.5
_LINE_BYTES = 128
_L1_BEYOND_SHARED = 28 * 2**10  # an SM's L1 cache is this, plus the shared memory that is unused
_FULL_RATE_DOUBLES = (6, 0), (7, 0), (8, 0), (9, 0), (10, 0)  # the data centre's GPUs


def _clock(gpu: GPUInfo) -> float:
    return 1e3 * gpu.clock_khz if gpu.clock_khz else _H100_CLOCK


def constants_of(gpu: GPUInfo) -> Constants:
    """Returns the H100's constants, scaled by this GPU's clock, cores and bandwidth."""
    slower = _H100_CLOCK / _clock(gpu)
    return _H100._replace(
        blocks=_H100.blocks * slower,
        dram=_H100.dram * _H100_BANDWIDTH / (gpu.peak_bandwidth or _H100_BANDWIDTH),
        l2=_H100.l2 * slower * _H100_SMS / (gpu.multiprocessors or _H100_SMS),
        l1=_H100.l1 * slower,
        instructions=_H100.instructions
        * slower
        * _H100_CORES
        / (gpu.cores_per_multiprocessor or _H100_CORES),
        atomics=_H100.atomics * slower,
    )


class Placement(NamedTuple):
    """How a launch's blocks are spread over the GPU."""

    sms: int  # that get a block
    sm_blocks: int  # that the busiest SM runs in all
    resident: int  # the blocks that it holds at once
    block_warps: int

    @property
    def waves(self) -> int:
        return ceil_div(self.sm_blocks, self.resident)


def place(launch: Sampled, gpu: GPUInfo) -> Placement:
    configuration = launch.configuration
    sms = min(configuration.blocks, gpu.multiprocessors or _H100_SMS)
    sm_blocks = ceil_div(configuration.blocks, sms)
    resident = min(sm_blocks, count_blocks_per_sm(gpu, launch.function, configuration))
    return Placement(sms, sm_blocks, resident, ceil_div(configuration.block_threads, WARP_THREADS))


def sample(launch: Sampled, gpu: GPUInfo, placement: Placement) -> LaunchWork:
    """Simulates enough of a launch to know its work on that GPU."""
    sms, _, resident, block_warps = placement
    shared_bytes = launch.function.attributes.shared_bytes + launch.configuration.shared_bytes
    l1_bytes = (gpu.shared_memory_per_multiprocessor or 0) - resident * shared_bytes
    timed = TimedGPU(
        l1_lines=(l1_bytes + _L1_BEYOND_SHARED) / _LINE_BYTES / (resident * block_warps),
        l2_lines=(gpu.l2_cache or 0) / _LINE_BYTES / (sms * resident * block_warps),
        resident_blocks=sms * resident,
        dram_clocks=_H100.latency * _clock(gpu),
        double_slots=2 if gpu.compute_capability in _FULL_RATE_DOUBLES else 64,
    )
    return find_work(launch, timed)


def find_limits(
    work: LaunchWork, blocks: int, placement: Placement, gpu: GPUInfo
) -> dict[Limiter, float]:
    """Returns the seconds that each kind of work would take, if there were no other."""
    each, mean, most = constants_of(gpu), work.mean, work.most
    waves, sm_blocks = placement.waves, placement.sm_blocks
    waiting = max(waves * mean.clocks, most.clocks) / _clock(gpu)
    dram_bytes = blocks * mean.dram_bytes
    if work.array_bytes <= (gpu.l2_cache or 0):  # then nothing is read twice, or written twice
        written = min(blocks * mean.written_bytes, work.array_bytes)
        dram_bytes = min(dram_bytes, work.array_bytes + written)
    return {
        "launch": each.launch,
        "blocks": each.blocks * blocks,
        "latency": waiting + (waves - 1) * _TURNOVER * each.latency,
        "dram": each.dram * dram_bytes,
        "l2": max(each.l2 * blocks, each.l1 * sm_blocks) * mean.transfers,
        "l1": each.l1 * max(sm_blocks * mean.wavefronts, most.wavefronts),
        "instructions": each.instructions * max(sm_blocks * mean.slots, most.slots),
        "atomics": each.atomics * work.atomic_turns,
    }


def combine(limits: dict[Limiter, float]) -> float:
    """Returns the time of a launch that has these limits.

    The kinds of work overlap, so the time is near that of the largest. They do not overlap
    perfectly, so those that come close add a little: that is the cube root of the sum of cubes.
    Starting blocks overlaps with everything, and the launch itself with nothing.
    """
    memory = max(limits["dram"], limits["l2"])
    others = limits["latency"], limits["l1"], limits["instructions"], limits["atomics"]
    running: float = sum(x**_OVERLAP for x in (memory, *others)) ** (1 / _OVERLAP)
    return limits["launch"] + max(limits["blocks"], running)
