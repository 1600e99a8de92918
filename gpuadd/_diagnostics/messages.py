"""Turns the simulator's evidence into findings that a beginner can act on.

A message says what happened, and who did it first. It names a likely mistake only where the
evidence points to one.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from gpuadd import _simulator
from gpuadd._device_model.launch import Evidence, Memory, SimulatedLaunch
from gpuadd._diagnostics.findings import Finding, on_line
from gpuadd._display.tables import format_count, format_share
from gpuadd._hardware.indexing import WARP_THREADS
from gpuadd._toolchain.source import Source

SECTOR_BYTES = 32


def _do(count: int, noun: str, verb: str) -> str:
    """As in "1 thread writes" and "2 threads write"."""
    return f"1 {noun} {verb}s" if count == 1 else f"{count:,} {noun}s {verb}"


class Case:
    """One piece of evidence, with the phrases that messages are made of."""

    def __init__(self, simulation: SimulatedLaunch, evidence: Evidence) -> None:
        self.simulation, self.seen = simulation, evidence
        self.launch = simulation.configuration
        self.memory = simulation.memory_at(evidence.site)
        self.name = self.memory.name if self.memory else ""
        self.argument = self.memory.argument if self.memory else None
        self.verb = "write" if evidence.site.is_write else "read"
        self.first = self.launch.name(evidence.thread)
        self.other = self.launch.name(evidence.other_thread)
        self.other_line = simulation.source.name_line(evidence.other_line)
        # The PTX does not say how large a struct is, so its array is counted in what is accessed.
        self.holds_structs = self.memory is not None and self.memory.holds_structs
        self.noun = f"{evidence.bytes}-byte value" if self.holds_structs else "element"
        self.elements = f"{format_count(evidence.elements, self.noun)} of {self.name}"
        index, is_indexed = evidence.element, " " not in self.name and not self.holds_structs
        self.element = f"{self.name}[{index}]" if is_indexed else f"index {index}"

    def is_in_code(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.simulation.source.code))

    def threads(self, verb: str) -> str:
        return _do(self.seen.threads, "thread", verb)

    def the_first(self, detail: str = "") -> str:
        return f"{'It' if self.seen.threads == 1 else 'The first'} is {self.first}{detail}."

    def beside(self, cause: str, is_write: bool) -> Evidence | None:
        """Other evidence about the same line and array."""
        site = self.seen.site._replace(is_write=is_write)
        return next((x for x in self.simulation.evidence if x[:2] == (cause, site)), None)


def _bounds(case: Case) -> dict[str, int]:
    """The integer parameters that the source compares something with, as in i < n."""
    integers = case.simulation.integers
    return {x: value for x, value in integers.items() if case.is_in_code(rf"[<>]=?\s*{x}\b")}


def _wrong_bound(case: Case, memory: Memory, size: int) -> str:
    highest = case.seen.highest
    for name, value in _bounds(case).items():
        if value == size == highest and case.is_in_code(rf"(<=|>)\s*{name}\b"):
            return f"The bounds check lets the index equal {name}: it needs < in place of <=."
        if value == memory.size > highest:
            return f"{name} is {value:,}, which is the array's size in bytes, and not in elements."
        if value > highest:
            return f"{name} is {value:,}, which is more than that."
    return ""


def _why_past_the_end(case: Case, memory: Memory, size: int) -> str:
    launch, seen = case.launch, case.seen
    if memory.is_dynamic:
        return (
            f"The launch gives it {format_count(launch.shared_bytes, 'byte')}, "
            "as the number after its grid and block."
        )
    block, thread = launch.locate(seen.thread)
    x, y, _ = (b * n + t for b, n, t in zip(block, launch.block, thread, strict=True))
    if memory.array is None:
        is_global = memory.space == "shared" and x == seen.element and block[0] > 0
        return (
            "That is its index in the grid, but each block has its own array." if is_global else ""
        )

    if cause := _wrong_bound(case, memory, size):
        return cause
    if launch.rank == 1 and x == seen.element and seen.highest == launch.threads - 1:
        needs = "this access needs" if _bounds(case) else "the kernel needs"
        return f"The grid has {launch.threads:,} threads, so {needs} a bounds check."
    if launch.rank == 2 and memory.array.ndim == 2:
        rows, columns = memory.array.shape
        if seen.element == y * columns + x:
            width, height, _ = (b * n for b, n in zip(launch.grid, launch.block, strict=True))
            return (
                f"The grid is {width:,} threads wide and {height:,} high, so a bounds check must "
                f"keep the column below {columns:,} and the row below {rows:,}."
            )
    return ""


def out_of_bounds(case: Case, known_cause: str = "") -> str:
    memory, seen = case.memory, case.seen
    if memory is None:
        null = ", as from a null pointer" if 0 <= seen.element < 2**30 else ""
        address = f", at address {seen.element % 2**64:#x}{null}"
        return f"{case.threads(case.verb)} through a pointer to no array. {case.the_first(address)}"
    first = case.the_first(f", at {case.element}")
    if seen.site.is_write and memory.space in ("constant", "parameter"):
        return f"{case.threads('write')} to {case.name}, which a kernel can only read. {first}"
    size = memory.size // seen.bytes
    side = "before the start" if seen.element < 0 else "past the end"
    cause = (known_cause or _why_past_the_end(case, memory, size)) if seen.element >= 0 else ""
    if seen.lowest < 0 <= seen.highest:
        side, cause = "beyond both ends", f"The indexes run from {seen.lowest} to {seen.highest}."
    return (
        f"{case.threads(case.verb)} {side} of {case.name}, which has "
        f"{format_count(size, case.noun)}. {first} {cause}"
    )


def _misaligned(case: Case) -> str:
    size = case.seen.bytes
    return (
        f"{case.threads(case.verb)} {size} bytes of {case.name} at once, at an address that is not "
        f"a multiple of {size}. {case.the_first(f', at {case.element}')} A GPU stops the kernel "
        "for that. Start at an aligned element, or move the elements one by one."
    )


def _cure_for_race(case: Case) -> str:
    seen = case.seen
    (block, thread), (other_block, other_thread) = (
        divmod(x, case.launch.block_threads) for x in (seen.thread, seen.other_thread)
    )
    if seen.site.is_write and seen.other_line == seen.site.line:
        reads = case.beside("RACE", is_write=False)
        if reads and reads.other_line == seen.site.line:
            return (
                "Each reads it first, so updates can be lost. Use an atomic, such as atomicAdd, "
                "or give each element to one thread."
            )
        return "Even if the values are equal, each element should have one writer."
    if block != other_block:
        cure = "If one must come first," if seen.site.is_write else "Write to another array, or"
        return f"No barrier joins two blocks. {cure} use two launches."
    share_a_warp = thread // WARP_THREADS == other_thread // WARP_THREADS
    warps = " The threads of one warp need it too, or a __syncwarp()." if share_a_warp else ""
    is_global = case.memory is not None and case.memory.space == "global"
    blocks = (
        " It cannot join two blocks, so for those use another array or launch."
        if is_global and case.launch.threads > case.launch.block_threads
        else ""
    )
    return f"If one must come first, both must pass a __syncthreads() in between.{warps}{blocks}"


def _race(case: Case) -> str:
    seen = case.seen
    there = f" on {case.other_line}" if seen.other_line not in (0, seen.site.line) else ""
    if seen.site.is_write:
        are = "is" if seen.elements == 1 else "are each"
        what = f"{case.elements} {are} written by more than one thread"
        other = f"which {case.other} also writes{there}"
    else:
        what = f"Threads read {case.elements} that other threads write{there}"
        other = f"which {case.other} writes"
    return (
        f"{what}, with no barrier between them. The first is {case.first}, at {case.element}, "
        f"{other}. {_cure_for_race(case)}"
    )


def _read_beside_atomics(case: Case) -> str:
    return (
        f"Threads read {case.elements} that others change atomically, so the value read may be "
        f"out of date. The first is {case.first}, at {case.element}. If it must be final, read it "
        "after a barrier, or in a later launch."
    )


def _fenced(case: Case) -> str:
    return (
        f"Threads {case.verb} {case.elements} that others used before a __threadfence(), with no "
        f"barrier between them. The first is {case.first}, at {case.element}. That is safe only "
        "if it waits for the other's flag, which the simulator does not verify."
    )


def uninitialized(case: Case, cure: str) -> str:
    return (
        f"{case.threads('read')} {case.elements} before anything is written there. "
        f"{case.the_first(f', at {case.element}')} {cure}"
    )


def _uninitialized_shared(case: Case) -> str:
    cure = "write each element first, and then call __syncthreads()."
    return uninitialized(case, f"Shared memory does not start at zero: {cure}")


def _barrier(case: Case) -> str:
    return (
        f"{case.threads('wait')} at this barrier, while others of the same block wait at another, "
        f"on {case.other_line}. {case.the_first(f', and {case.other} is at the other')} "
        "Every thread of a block must reach the same __syncthreads(), so move it out of any "
        "branch or loop that only some of them take."
    )


def _warp_barrier(case: Case) -> str:
    return (
        f"{case.threads('wait')} here for lanes that the mask names, but that wait on "
        f"{case.other_line} instead. {case.the_first(f', which waits for {case.other}')} "
        "A GPU may hang. Let the whole warp make the call, or name only the lanes that do."
    )


def _not_in_mask(case: Case) -> str:
    return (
        f"{case.threads('make')} this call without being named in its mask. "
        f"{case.the_first(f', with the mask {case.seen.element:#010x}')} "
        "A mask needs a bit for each lane that takes part: 0xffffffff for a whole warp."
    )


def _endless(case: Case) -> str:
    return (
        f"The simulator stopped the launch, because {case.first} was still running here when its "
        "block passed the limit on steps. Check that each loop's condition becomes false, and that "
        "it does not wait for another block. If it is only long, try it with less work."
    )


def _uncoalesced(case: Case) -> str:
    traffic = next(x for x in case.simulation.traffic if x.site == case.seen.site)
    fetched = SECTOR_BYTES * traffic.sectors
    if 2 * (traffic.bytes + traffic.unavoidable_bytes) >= fetched:
        return ""
    each, needed = (x / traffic.requests for x in (traffic.sectors, traffic.bytes / SECTOR_BYTES))
    return (
        f"A warp's {case.verb} of {case.name} takes {each:.3g} sectors of 32 bytes, where "
        f"{max(needed, 1):.3g} would do, so only {format_share(traffic.bytes / fetched)} of the "
        "bytes are used. Let neighbouring threads in x use neighbouring addresses."
    )


def _bank_conflict(case: Case) -> str:
    ways = case.seen.ways
    return (
        f"A warp's {case.verb} of {case.name} has a {ways}-way bank conflict: {ways} of its "
        "threads need different words of one bank, and take turns. Let neighbouring threads use "
        "neighbouring elements, or if they go down a column, pad each row by one."
    )


def _if_used(explain: Callable[[Case], str]) -> Callable[[Case], str]:
    note = "This is harmless if a condition skips the read, which the compiler makes in any case."
    return lambda case: f"{explain(case)} {note}"


class Cause(NamedTuple):
    kind: str
    is_error: bool
    explain: Callable[[Case], str]  # gives "" if there is nothing to say after all


CAUSES = {
    "OUT_OF_BOUNDS": Cause("out-of-bounds", True, out_of_bounds),
    "HOST_ADDRESS": Cause("out-of-bounds", True, out_of_bounds),
    "PRINTF_ARGUMENT": Cause(
        "out-of-bounds",
        True,
        lambda case: (
            f"In {format_count(case.seen.threads, 'thread')}, printf reads more than it was "
            f"given. {case.the_first()} Each % needs an argument of its own type: %d an int, "
            "%lld a 64-bit int, %f a float and %s a string."
        ),
    ),
    "WILD_CALL": Cause(
        "out-of-bounds",
        True,
        lambda case: f"{case.threads('jump')} to an address with no code. {case.the_first()}",
    ),
    "MISALIGNED": Cause("misaligned", True, _misaligned),
    "RACE": Cause("race", True, _race),
    "SPECULATIVE_RACE": Cause("race", False, _if_used(_race)),
    "READ_BESIDE_ATOMICS": Cause("race", False, _read_beside_atomics),
    "FENCED": Cause("race", False, _fenced),
    "UNINITIALIZED": Cause("uninitialized", True, _uninitialized_shared),
    "SPECULATIVE_UNINITIALIZED": Cause("uninitialized", False, _if_used(_uninitialized_shared)),
    "BARRIER": Cause("barrier", True, _barrier),
    "WARP_BARRIER": Cause("barrier", True, _warp_barrier),
    "NOT_IN_MASK": Cause("barrier", True, _not_in_mask),
    "ASSERT": Cause(
        "assert",
        True,
        lambda case: f"{case.threads('fail')} assert({case.seen.text}). {case.the_first()}",
    ),
    "TRAP": Cause(
        "assert",
        True,
        lambda case: (
            f"{case.threads('hit')} a trap, which stops the kernel on a GPU. {case.the_first()} "
            "If the line has no __trap(), the compiler found that what it does is undefined."
        ),
    ),
    "ENDLESS": Cause("endless", True, _endless),
    "RECURSION": Cause(
        "endless",
        True,
        lambda case: (
            f"The simulator stopped the launch, because the calls of {case.first} nest too "
            "deeply. Check that the recursion reaches its base case."
        ),
    ),
    "PRINTF_FLOOD": Cause(
        "endless",
        True,
        lambda case: (
            f"The simulator stopped the launch in {case.first}, after "
            f"{_simulator.MAX_PRINTFS:,} calls of printf. Check that the loop ends, and print from "
            "fewer threads."
        ),
    ),
    "OUTPUT_CUT": Cause(
        "output",
        False,
        lambda _: (
            f"The output was cut off at {_simulator.MAX_OUTPUT_BYTES >> 20} MiB. "
            "Print from fewer threads, as with if (i < 10)."
        ),
    ),
    "UNCOALESCED": Cause("uncoalesced", False, _uncoalesced),
    "BANK_CONFLICT": Cause("bank-conflict", False, _bank_conflict),
}


def _follows_from_another(case: Case) -> bool:
    """One mistake should be one finding."""
    seen = case.seen
    if seen.cause.endswith("UNINITIALIZED"):  # the write that it needed came, but late
        return bool(case.beside(seen.cause.replace("UNINITIALIZED", "RACE"), is_write=False))
    is_own_update = not seen.site.is_write and seen.other_line == seen.site.line
    return seen.cause == "RACE" and is_own_update and bool(case.beside("RACE", is_write=True))


def _is_scratch_of_tiles(case: Case) -> bool:
    """For tiles of several warps, cooperative groups has each lane write the same flag there."""
    declared = rf"block_tile_memory\s*<[^;]*>\s*{re.escape(case.name)}\s*;"
    return CAUSES[case.seen.cause].kind == "race" and case.is_in_code(declared)


def _finding(case: Case, cause: Cause) -> Finding:
    seen, memory = case.seen, case.memory
    block, thread = case.launch.locate(seen.thread)
    is_access = memory is not None or seen.cause in ("OUT_OF_BOUNDS", "HOST_ADDRESS")
    return Finding(
        kind=cause.kind,
        error=cause.is_error,
        message=cause.explain(case).strip(),
        access=("write" if seen.site.is_write else "read") if is_access else None,
        argument=case.argument,
        array=case.name or None,
        **on_line(case.simulation.source, seen.site.line),
        threads=seen.threads,
        elements=seen.elements or None,
        block=block,
        thread=thread,
        index=seen.element if memory else None,
    )


def explain(
    simulation: SimulatedLaunch,
    find_cause: Callable[[Case], Cause] = lambda x: CAUSES[x.seen.cause],
) -> list[Finding]:
    cases = [Case(simulation, evidence) for evidence in simulation.evidence]
    told = [x for x in cases if not (_follows_from_another(x) or _is_scratch_of_tiles(x))]
    return [finding for x in told if (finding := _finding(x, find_cause(x))).message]


def explain_warnings(source: Source, warnings: list[tuple[int, str]]) -> list[Finding]:
    texts: dict[int, list[str]] = {}
    for line, text in dict.fromkeys(warnings):
        texts.setdefault(line, []).append(text)
    return [
        Finding(
            kind="compiler",
            error=False,
            message=f"The compiler warns: {'; '.join(said)}.",
            **on_line(source, line),
        )
        for line, said in texts.items()
    ]


def arrange(found: list[Finding]) -> tuple[Finding, ...]:
    """Errors come first, and then each line in turn, with its writes before its reads."""
    found.sort(key=lambda x: (not x.error, x.line or 0, x.access != "write", x.argument or 0))
    distinct: dict[tuple[object, ...], Finding] = {}
    for x in found:
        distinct.setdefault((x.kind, x.access, x.array, x.file, x.line), x)
    return tuple(distinct.values())
