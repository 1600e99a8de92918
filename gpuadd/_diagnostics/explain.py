"""Turns the simulator's violations into findings that a beginner can act on.

A finding's fact says what happened. Its notes say which thread did it first, and its help says
what to change. A likely mistake is named only where the evidence points to one.
"""

from collections.abc import Callable

from gpuadd._device_model.launch import Launch, Site
from gpuadd._diagnostics import bounds, control, efficiency, pointers, races, undefined
from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import Finding, on_line
from gpuadd._toolchain.source_map import Location, SourceMap

# For each of the simulator's causes, the function that explains it. It may return None.
_EXPLAINERS: dict[str, Callable[[Case], Finding | None]] = {
    "OUT_OF_BOUNDS": bounds.out_of_bounds,
    "HOST_ADDRESS": pointers.stray_address,
    "PRINTF_ARGUMENT": bounds.printf_argument,
    "WILD_CALL": pointers.wild_call,
    "MISALIGNED": bounds.misaligned,
    "RACE": races.race,
    "SPECULATIVE_RACE": races.race,
    "STALE_READ": races.stale_read,
    "STORE_BESIDE_ATOMICS": races.store_beside_atomics,
    "NARROW_SCOPE": races.narrow_scope,
    "READ_ONLY_LOAD": races.read_only_load,
    "SAME_CONSTANT": races.same_constant,
    "UNINITIALIZED": undefined.uninitialized,
    "UNSET_VARIABLE": undefined.unset_variable,
    "MISSING_LANE": undefined.missing_lane,
    "DIVISION_BY_ZERO": undefined.division_by_zero,
    "SKIPPED_BARRIER": control.skipped_barrier,
    "MIXED_MASKS": control.mixed_masks,
    "BARRIER": control.barrier,
    "WARP_BARRIER": control.warp_barrier,
    "NOT_IN_MASK": control.not_in_mask,
    "ASSERT": control.failed_assert,
    "TRAP": control.trap,
    "ENDLESS": control.endless,
    "RECURSION": control.recursion,
    "PRINTF_LENGTH": control.printf_length,
    "PRINTF_COUNT": control.printf_count,
    "PRINTF_BUFFER": control.printf_buffer,
    "PRINTF_FLOOD": control.printf_flood,
    "OUTPUT_CUT": control.output_cut,
    "CLOCK": control.clock,
    "UNCOALESCED": efficiency.uncoalesced,
    "BANK_CONFLICT": efficiency.bank_conflict,
}

# The causes that matter only if the kernel uses the value.
_HARMLESS_IF_DROPPED = {
    "SPECULATIVE_RACE",
    "UNINITIALIZED",
    "UNSET_VARIABLE",
    "MISSING_LANE",
    "DIVISION_BY_ZERO",
}


def _follows_from_another(case: Case) -> bool:
    """Whether another violation already reports this mistake."""
    violation = case.violation
    # A read that raced with the write that it needed is reported only as a race.
    if violation.cause == "UNINITIALIZED":
        speculative = case.beside("SPECULATIVE_RACE", is_write=False)
        return bool(case.beside("RACE", is_write=False) or (speculative and speculative.use))
    if violation.cause == "MISSING_LANE":
        masks = "WARP_BARRIER", "MIXED_MASKS", "NOT_IN_MASK"
        return any(x.cause in masks for x in case.launch.violations)
    if violation.cause == "STALE_READ":
        racing = [x.site for x in case.launch.violations if x.cause == "RACE"]
        return Site(violation.other_location, violation.site.array, is_write=True) in racing
    return (
        violation.cause.endswith("RACE")
        and not violation.site.is_write
        and races.is_lost_update(case)
    )


def _explain_case(case: Case) -> Finding | None:
    is_dropped = case.violation.cause in _HARMLESS_IF_DROPPED and not case.violation.use
    if is_dropped or _follows_from_another(case):
        return None
    finding = _EXPLAINERS[case.violation.cause](case)
    return None if finding and finding.kind == "race" and races.is_a_librarys_own(case) else finding


def explain(launch: Launch) -> list[Finding]:
    return list(filter(None, (_explain_case(Case(launch, x)) for x in launch.violations)))


def explain_warnings(source_map: SourceMap, warnings: list[tuple[Location, str]]) -> list[Finding]:
    """Makes one finding of the compiler's warnings about each line of the user's."""
    texts: dict[Location, list[str]] = {}
    for location, text in dict.fromkeys(warnings):
        if location.line:
            texts.setdefault(location, []).append(text)
    return [
        undefined.from_warnings(said, source_map, location)
        or Finding(
            kind="compiler",
            error=False,
            fact=f"The compiler warns: {'; '.join(said)}.",
            **on_line(source_map, location),
        )
        for location, said in texts.items()
    ]


def arrange(found: list[Finding]) -> tuple[Finding, ...]:
    """Sorts by line, with errors first and writes before reads, and drops the duplicates."""
    found.sort(key=lambda x: (not x.error, x.line or 0, x.access != "write", x.argument or 0))
    distinct: dict[tuple[object, ...], Finding] = {}
    for x in found:
        distinct.setdefault((x.kind, x.access, x.array, x.file, x.line), x)
    return tuple(distinct.values())
