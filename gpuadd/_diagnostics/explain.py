"""Turns the simulator's violations into findings that a beginner can act on.

A finding's fact says what happened. Its notes say which thread did it first, and its help says
what to change. A likely mistake is named only where the evidence points to one.
"""

import dataclasses
from collections.abc import Callable

from gpuadd._device_model.launch import Launch
from gpuadd._diagnostics import bounds, control, efficiency, pointers, races, undefined
from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import Finding, on_line
from gpuadd._toolchain.source_map import Location, SourceMap


def _speculative(finding: Finding) -> Finding:
    """Turns an error into advice, for a load that the compiler moved ahead of its condition."""
    harmless = (
        "This is harmless if a condition skips the read, which the compiler makes in any case."
    )
    return dataclasses.replace(finding, error=False, help=f"{finding.help} {harmless}")


# For each of the simulator's causes, the function that explains it. It may return None.
_EXPLAINERS: dict[str, Callable[[Case], Finding | None]] = {
    "OUT_OF_BOUNDS": bounds.out_of_bounds,
    "HOST_ADDRESS": pointers.stray_address,
    "PRINTF_ARGUMENT": bounds.printf_argument,
    "WILD_CALL": pointers.wild_call,
    "MISALIGNED": bounds.misaligned,
    "RACE": races.race,
    "SPECULATIVE_RACE": lambda case: _speculative(races.race(case)),
    "READ_BESIDE_ATOMICS": races.read_beside_atomics,
    "FENCED": races.fenced,
    "UNINITIALIZED": undefined.uninitialized,
    "SPECULATIVE_UNINITIALIZED": lambda case: _speculative(undefined.uninitialized(case)),
    "BARRIER": control.barrier,
    "WARP_BARRIER": control.warp_barrier,
    "NOT_IN_MASK": control.not_in_mask,
    "ASSERT": control.failed_assert,
    "TRAP": control.trap,
    "ENDLESS": control.endless,
    "RECURSION": control.recursion,
    "PRINTF_FLOOD": control.printf_flood,
    "OUTPUT_CUT": control.output_cut,
    "UNCOALESCED": efficiency.uncoalesced,
    "BANK_CONFLICT": efficiency.bank_conflict,
}


def _follows_from_another(case: Case) -> bool:
    """Whether another violation already reports this mistake."""
    violation = case.violation
    # A read that raced with the write that it needed is reported only as a race.
    if violation.cause.endswith("UNINITIALIZED"):
        return bool(case.beside(violation.cause.replace("UNINITIALIZED", "RACE"), is_write=False))
    site = violation.site
    is_own_update = not site.is_write and violation.other_location == site.location
    return violation.cause == "RACE" and is_own_update and bool(case.beside("RACE", is_write=True))


def _explain_case(case: Case) -> Finding | None:
    if _follows_from_another(case):
        return None
    finding = _EXPLAINERS[case.violation.cause](case)
    return None if finding and finding.kind == "race" and races.is_tile_scratch(case) else finding


def explain(launch: Launch) -> list[Finding]:
    return list(filter(None, (_explain_case(Case(launch, x)) for x in launch.violations)))


def explain_warnings(source_map: SourceMap, warnings: list[tuple[Location, str]]) -> list[Finding]:
    """Makes one finding of the compiler's warnings about each line of the user's."""
    texts: dict[Location, list[str]] = {}
    for location, text in dict.fromkeys(warnings):
        if location.line:
            texts.setdefault(location, []).append(text)
    return [
        Finding(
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
