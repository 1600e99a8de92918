"""Finds the work in a launch, from as many of its blocks as can be simulated quickly."""

import itertools
import math
from typing import NamedTuple, Protocol

from gpuadd._device_model.launch import Sample, TimedGPU, Work
from gpuadd._device_model.module import Function
from gpuadd._hardware.configuration import Configuration

_FUEL = 40_000_000  # the simulator's work for one sample: an add of about a million elements
_SCATTERED_BLOCKS = 512  # as many as it takes to know the usual block's work


class Sampled(Protocol):
    """A launch of which any blocks can be run, as often as is needed."""

    function: Function
    configuration: Configuration

    def sample(self, stride: int, fuel: int, gpu: TimedGPU) -> Sample: ...


class LaunchWork(NamedTuple):
    mean: Work  # of one block
    most: Work  # the most of each kind that any one block has
    atomic_turns: float  # in the busiest slice of the L2 cache
    array_bytes: int  # the size of the arrays that it uses
    has_stray_access: bool


def find_work(launch: Sampled, gpu: TimedGPU) -> LaunchWork:
    """Runs every block of a small launch, and two samples of a large one.

    Blocks that are scattered over the grid show the usual block's work, even where some have more
    than others. Blocks in a row show how much of that work the L2 cache keeps from DRAM, since it
    is neighbouring blocks that use the same memory.
    """
    blocks = launch.configuration.blocks
    in_a_row = scattered = launch.sample(1, _FUEL, gpu)
    if not in_a_row.needs_grid and in_a_row.blocks < blocks:
        # Steps of the golden ratio spread evenly, wherever they stop.
        strides = itertools.count(round(0.618 * blocks))
        stride = next(x for x in strides if math.gcd(x, blocks) == 1)
        fuel = _FUEL * _SCATTERED_BLOCKS // max(in_a_row.blocks, _SCATTERED_BLOCKS)
        scattered = launch.sample(stride, fuel, gpu)
    if scattered.needs_grid:
        in_a_row = scattered = launch.sample(0, 0, gpu)
    if not scattered.has_finished:
        raise ValueError(f"{launch.function.name} does not end, so it has no time to estimate")

    mean = Work(*(x / scattered.blocks for x in scattered.total))
    if in_a_row.total.transfers:
        bytes_per_transfer = in_a_row.total.dram_bytes / in_a_row.total.transfers
        mean = mean._replace(dram_bytes=mean.transfers * bytes_per_transfer)
    later_turns = scattered.later_turns * (blocks - 1) / max(scattered.blocks - 1, 1)
    return LaunchWork(
        mean,
        Work(*map(max, in_a_row.most, scattered.most)),
        max(scattered.first_turns, later_turns * blocks / max(blocks - 1, 1)),
        max(in_a_row.array_bytes, scattered.array_bytes),
        in_a_row.has_stray_access or scattered.has_stray_access,
    )
