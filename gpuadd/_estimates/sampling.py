"""Finds the work in a launch, from as many of its blocks as can be simulated quickly."""

import itertools
import math
from typing import NamedTuple, Protocol

from gpuadd._device_model.launch import Blocks, Sample, TimedGPU, Work
from gpuadd._device_model.module import Function
from gpuadd._hardware.configuration import Configuration

_FUEL = 40_000_000  # the simulator's work for one sample: an add of about a million elements
_SCATTERED_BLOCKS = 512  # enough blocks for a good mean of their work


class Sampled(Protocol):
    """A launch of which any blocks can be run, as often as is needed."""

    function: Function
    configuration: Configuration
    busiest_block: int

    def sample(self, blocks: Blocks, gpu: TimedGPU) -> Sample: ...


class LaunchWork(NamedTuple):
    mean: Work  # of one block
    most: Work  # the most of each kind that any one block has
    atomic_turns: float  # in the busiest slice of the L2 cache
    array_bytes: int  # the size of the arrays that it uses
    has_stray_access: bool
    error: float  # the relative sampling error of `mean`, which is 0 if every block ran


def _run(launch: Sampled, blocks: Blocks, gpu: TimedGPU) -> Sample:
    sample, name = launch.sample(blocks, gpu), launch.function.name
    if sample.waits:
        raise NotImplementedError(
            f"threads of {name} wait for a signal from others, and the time of that is not modelled"
        )
    if not sample.has_finished:
        raise ValueError(f"{name} does not end, so it has no time to estimate")
    return sample


def _scatter(count: int, fuel: int) -> Blocks:
    """Returns a sample that is scattered over a grid of `count` blocks.

    Its stride divides the grid in the golden ratio, so the blocks are spread evenly however few of
    them run. The stride has no factor in common with `count`, so no block runs twice.
    """
    stride = next(x for x in itertools.count(round(0.618 * count)) if math.gcd(x, count) == 1)
    return Blocks(stride % count, stride, fuel)


def find_work(launch: Sampled, gpu: TimedGPU) -> LaunchWork:
    """Runs every block of a small launch, and three samples of a large one.

    Consecutive blocks show how much of the traffic hits in the L2 cache, since neighbouring blocks
    tend to use the same memory. Scattered blocks give the mean work of a block, even where some
    have more than others. The third sample is the busiest block, which may outlast all the rest.
    """
    count = launch.configuration.blocks
    in_a_row = scattered = busiest = _run(launch, Blocks(0, 1, _FUEL), gpu)
    if in_a_row.blocks < count:
        fuel = _FUEL * _SCATTERED_BLOCKS // max(in_a_row.blocks, _SCATTERED_BLOCKS)
        scattered = _run(launch, _scatter(count, fuel), gpu)
    if in_a_row.blocks <= launch.busiest_block:
        busiest = _run(launch, Blocks(launch.busiest_block, 1, 1), gpu)

    totals = zip(scattered.total, in_a_row.total, strict=True)
    mean = Work(*(max(x / scattered.blocks, known / count) for x, known in totals))
    if in_a_row.total.transfers:
        bytes_per_transfer = in_a_row.total.dram_bytes / in_a_row.total.transfers
        mean = mean._replace(dram_bytes=mean.transfers * bytes_per_transfer)
    samples = in_a_row, scattered, busiest
    shared_turns = scattered.later_turns / max(scattered.blocks - 1, 1) * count
    return LaunchWork(
        mean=mean,
        most=Work(*map(max, *(x.most for x in samples))),
        atomic_turns=max(shared_turns, *(x.first_turns for x in samples)),
        array_bytes=max(x.array_bytes for x in samples),
        has_stray_access=any(x.has_stray_access for x in samples),
        error=0 if scattered.blocks == count else min(2 / math.sqrt(scattered.blocks), 0.9),
    )
