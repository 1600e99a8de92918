"""The model of a GPU's time: eight limits, each of which is some work times one constant.

docs/estimates.md explains it, and benchmarks/estimates/constants.py measures the constants.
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

    launch: float  # for the GPU to take up a launch, fetch its code, and report its end
    blocks: float  # to start a block. One unit starts them all, one after another.
    latency: float  # for a load to come back from DRAM, on average
    dram: float  # to move a byte to or from DRAM
    l2: float  # to read up to two sectors of a line from the L2 cache
    l1: float  # for one SM to serve a wavefront, from shared memory or its L1 cache
    instructions: float  # for one SM to issue a warp's instruction
    atomics: float  # for one slice of the L2 cache to serve one turn of atomics


# Each is the mean of an H100's and an H200's. The two differ mainly in their bandwidth, so `dram`
# is given at the H100's.
_H100 = Constants(
    launch=3.1e-6,
    blocks=0.60e-9,
    latency=353e-9,
    dram=0.332e-12,
    l2=6.5e-12,
    l1=0.505e-9,
    instructions=0.133e-9,
    atomics=0.73e-9,
)
# The H100's clock in Hz, SMs, cores per SM, and bandwidth in bytes per second. The constants are
# scaled from these, which also stand in for any attribute that another GPU does not report.
_CLOCK, _SMS, _SM_CORES, _BANDWIDTH = 1.98e9, 132, 128, 3.352e12

_BLOCK_START = 200e-9  # the seconds from an SM's having room until a new block runs there

_LINE_BYTES = 128
_L1_BEYOND_SHARED = 28 * 2**10  # an SM's L1 cache is this, plus the shared memory that is unused
# The compute capabilities that run doubles at half the rate of floats. The others run them at 1/32
# or 1/64 of it, and the model takes 1/64.
_HALF_RATE_DOUBLES = (6, 0), (7, 0), (8, 0), (9, 0), (10, 0)


def _clock(gpu: GPUInfo) -> float:
    return 1e3 * gpu.clock_khz if gpu.clock_khz else _CLOCK


def constants_of(gpu: GPUInfo) -> Constants:
    """Returns the H100's constants, scaled by this GPU's clock, SMs, cores and bandwidth."""
    slower = _CLOCK / _clock(gpu)
    fewer_sms = _SMS / (gpu.multiprocessors or _SMS)
    fewer_cores = _SM_CORES / (gpu.cores_per_multiprocessor or _SM_CORES)
    return _H100._replace(
        blocks=_H100.blocks * slower,
        dram=_H100.dram * _BANDWIDTH / (gpu.peak_bandwidth or _BANDWIDTH),
        l2=_H100.l2 * slower * fewer_sms,
        l1=_H100.l1 * slower,
        instructions=_H100.instructions * slower * fewer_cores,
        atomics=_H100.atomics * slower,
    )


class Placement(NamedTuple):
    """How a launch's blocks are spread over the GPU."""

    blocks: int
    sms: int  # the SMs that get a block
    sm_blocks: int  # the blocks that the busiest SM runs in all
    resident: int  # the blocks that it holds at once

    @property
    def waves(self) -> int:
        return ceil_div(self.sm_blocks, self.resident)


def place(launch: Sampled, gpu: GPUInfo) -> Placement:
    blocks = launch.configuration.blocks
    sms = min(blocks, gpu.multiprocessors or _SMS)
    sm_blocks = ceil_div(blocks, sms)
    room = count_blocks_per_sm(gpu, launch.function, launch.configuration)
    return Placement(blocks, sms, sm_blocks, min(sm_blocks, room))


def sample(launch: Sampled, gpu: GPUInfo, placement: Placement) -> LaunchWork:
    """Simulates enough of a launch to know its work on that GPU."""
    configuration, resident = launch.configuration, placement.resident
    sm_warps = resident * ceil_div(configuration.block_threads, WARP_THREADS)
    shared_bytes = resident * (launch.function.attributes.shared_bytes + configuration.shared_bytes)
    l1_bytes = _L1_BEYOND_SHARED + (gpu.shared_memory_per_multiprocessor or 0) - shared_bytes
    timed = TimedGPU(
        l1_lines=l1_bytes / _LINE_BYTES / sm_warps,
        l2_lines=(gpu.l2_cache or 0) / _LINE_BYTES / (placement.sms * sm_warps),
        resident_blocks=placement.sms * resident,
        dram_clocks=_H100.latency * _clock(gpu),
        double_slots=2 if gpu.compute_capability in _HALF_RATE_DOUBLES else 64,
    )
    return find_work(launch, timed)


def _count_dram_bytes(work: LaunchWork, blocks: int, gpu: GPUInfo) -> float:
    """Returns the bytes that the launch moves to and from DRAM.

    A sample is too short to show all reuse. So if the arrays fit in the L2 cache, the count is
    capped: each byte is read at most once, and written at most once.
    """
    sampled = blocks * work.mean.dram_bytes
    if work.array_bytes > (gpu.l2_cache or 0):
        return sampled
    return min(sampled, work.array_bytes + min(blocks * work.mean.written_bytes, work.array_bytes))


def find_limits(work: LaunchWork, placement: Placement, gpu: GPUInfo) -> dict[Limiter, float]:
    """Returns the seconds that each kind of work would take, if there were no other.

    An SM's work is at least that of the launch's busiest block, since a block runs on one SM.
    """
    each, mean, most = constants_of(gpu), work.mean, work.most
    blocks, sm_blocks, waves = placement.blocks, placement.sm_blocks, placement.waves
    clocks = max(waves * mean.clocks, most.clocks)
    return {
        "launch": each.launch,
        "blocks": each.blocks * blocks,
        "latency": clocks / _clock(gpu) + waves * _BLOCK_START,
        "dram": each.dram * _count_dram_bytes(work, blocks, gpu),
        # One SM makes at most one transfer in a clock, which is also a wavefront's time.
        "l2": max(each.l2 * blocks, each.l1 * sm_blocks) * mean.transfers,
        "l1": each.l1 * max(sm_blocks * mean.wavefronts, most.wavefronts),
        "instructions": each.instructions * max(sm_blocks * mean.slots, most.slots),
        "atomics": each.atomics * work.atomic_turns,
    }


def combine(limits: dict[Limiter, float], work: LaunchWork, placement: Placement) -> float:
    """Returns the time of a launch that has these limits.

    The kinds of work overlap, so the time is near that of the largest. They do not overlap
    perfectly, so one that comes close adds a little: the time is the cube root of the sum of cubes.
    A barrier makes a block's warps all do the same kind of work at once, so then they overlap less,
    unless the SM has many other blocks.

    DRAM and the L2 cache move the same bytes, so only the slower counts. Starting blocks overlaps
    with everything else, and the launch itself with nothing.
    """
    power = 3 - 1.5 / placement.resident if work.mean.barriers else 3
    memory = max(limits["dram"], limits["l2"])
    others = limits["latency"], limits["l1"], limits["instructions"], limits["atomics"]
    running: float = sum(x**power for x in (memory, *others)) ** (1 / power)
    return limits["launch"] + max(limits["blocks"], running)
