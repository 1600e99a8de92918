"""Advice on what a launch's counters show: work that is correct, but leaves much of a GPU idle.

Each piece is given only if there is enough work for it to matter.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from gpuadd._device_model.launch import Launch, Site
from gpuadd._diagnostics.findings import Finding, on_line
from gpuadd._display.tables import format_count
from gpuadd._hardware.indexing import WARP_THREADS, ceil_div
from gpuadd._toolchain.source_map import Location

_MANY = 1000  # with fewer instructions or atomics than this, the launch's overhead dominates
_FEW_THREADS = 2**14  # the smallest GPU of the catalogue holds 40,960 at once
_MANY_BLOCKS = 256  # with fewer blocks than this, tiny ones get no advice
_MANY_READS = 10  # the mean reads of each element, above which a tile is advised
_MANY_TURNS = 256  # atomics on each word of an array
_ONE_STORE = 16  # the most instructions that it takes to pick a lane, find an address and store


def _advice(launch: Launch, kind: str, location: Location, **fields: Any) -> Finding:
    return Finding(kind=kind, error=False, **on_line(launch.source_map, location), **fields)


def _about_array(launch: Launch, site: Site) -> dict[str, Any]:
    array = launch.array_at(site)
    access = "write" if site.is_write else "read"
    return {"array": array.name, "argument": array.argument, "access": access} if array else {}


def _divergence(launch: Launch, block_warps: int, instructions: int) -> Iterator[Finding]:
    width = launch.configuration.block_threads / block_warps
    idle = {x: width * x.instructions - x.lanes for x in launch.tallies if x.location.line}
    share = sum(idle.values()) / (width * instructions)
    # A small block may have a larger share of idle lanes, since one of its warps may have to run
    # partly idle, as in the last steps of a tree reduction.
    if share < 0.12 + 0.25 / block_warps:
        return
    worst = max(idle, key=idle.__getitem__)
    lanes = worst.lanes / worst.instructions
    # After shuffles, it is right for a single lane to store its warp's result.
    is_short = worst.instructions <= _ONE_STORE * launch.configuration.blocks * block_warps
    if lanes < 0.6 * width and not (is_short and "shfl." in launch.function.module.ptx):
        regroup = "Give the work to neighbouring threads, so that a warp's lanes all take one path."
        yield _advice(
            launch,
            "divergence",
            worst.location,
            fact=f"A warp runs this line with {lanes:.1f} of its {WARP_THREADS} lanes on average, "
            "while the others wait.",
            notes=(f"Over the whole launch, {share:.0%} of the lanes are idle in that way.",),
            help="Share this work among the block's threads." if lanes == 1 else regroup,
        )


def _few_threads(launch: Launch, block_warps: int, instructions: int) -> Iterator[Finding]:
    configuration = launch.configuration
    each = instructions // (configuration.blocks * block_warps)
    if configuration.threads <= _FEW_THREADS and each >= _MANY:
        yield _advice(
            launch,
            "few-threads",
            max(launch.tallies, key=lambda x: x.instructions).location,
            fact=f"The launch has only {format_count(configuration.threads, 'thread')}, and a "
            f"warp runs {each:,} instructions on average, so most of a GPU would be idle.",
            notes=("It takes tens of thousands of threads to fill one.",),
            help="Split the work among more threads, in a few hundred blocks or more.",
            threads=configuration.threads,
        )
    elif 2 * configuration.block_threads <= WARP_THREADS and configuration.blocks >= _MANY_BLOCKS:
        yield Finding(
            kind="few-threads",
            error=False,
            fact=f"A block has only {format_count(configuration.block_threads, 'thread')}, but it "
            f"still takes a whole warp of {WARP_THREADS} lanes.",
            help="Use fewer and larger blocks, such as of 256 threads.",
            threads=configuration.threads,
        )


def _has_tile(launch: Launch) -> bool:
    return any(x.wavefronts for x in launch.traffic)


def _contention(launch: Launch) -> Iterator[Finding]:
    for x in launch.traffic:
        array = launch.array_at(x.site)
        if not array or x.atomics < max(_MANY, x.requests * WARP_THREADS / 2) or not x.requests:
            continue
        each = x.atomics // max(array.size // 4, 1)
        if 2 * x.waiting_atomics > x.atomics:
            cause = "most of a warp's lanes share an address with another"
        elif each >= _MANY_TURNS and not _has_tile(launch):
            cause = f"each word gets {each:,} on average"
        else:
            continue
        yield _advice(
            launch,
            "contention",
            x.site.location,
            fact=f"{x.atomics:,} atomics on {array.name} take turns, since {cause}.",
            help="Combine the values in each warp or block first, with shuffles or in shared "
            "memory, and then make one atomic for all of them.",
            **_about_array(launch, x.site),
        )


def _reuse(launch: Launch) -> Iterator[Finding]:
    """Advises a tile if most of what a kernel reads, it has read before."""
    read, sizes, sites = Counter[int](), {}, {}
    for x in launch.traffic:
        if not x.site.is_write and (array := launch.array_at(x.site)) and array.size >= 4 * _MANY:
            read[x.site.array] += x.bytes
            sizes[x.site.array], sites[x.site.array] = array.size, x.site
    if _has_tile(launch) or read.total() <= _MANY_READS * sum(sizes.values()):
        return
    most = max(read, key=lambda x: read[x] / sizes[x])
    about = _about_array(launch, sites[most])
    yield _advice(
        launch,
        "reuse",
        sites[most].location,
        fact=f"Warps read each element of {about['array']} from global memory "
        f"{read[most] / sizes[most]:,.0f} times.",
        help="Let a block load a tile of it into shared memory once, and use it from there.",
        **about,
    )


def advise(launch: Launch, found: list[Finding]) -> list[Finding]:
    """Returns the advice that a launch's counters call for.

    There is none if `found` has an error, which should be fixed first. There is also none if the
    threads signal each other, since the counters then include their waiting.
    """
    if any(x.error for x in found) or launch.has_fence or not launch.has_finished:
        return []
    instructions = sum(x.instructions for x in launch.tallies)
    if instructions < _MANY:
        return []
    block_warps = ceil_div(launch.configuration.block_threads, WARP_THREADS)
    return [
        *_divergence(launch, block_warps, instructions),
        *_few_threads(launch, block_warps, instructions),
        *_contention(launch),
        *_reuse(launch),
    ]
