"""Explains the mistakes that the optimiser removes, which a launch shows when -G compiles it.

The optimiser moves a read behind the guard that should have come before it. It also keeps a local
array or a shared temporary in registers, where no index overruns and no threads race. The source is
wrong all the same, and fails once a small change stops the optimiser from doing so.
"""

import dataclasses
import re

from gpuadd._device_model.launch import Launch
from gpuadd._device_model.module import Function, Variable
from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.explain import explain
from gpuadd._diagnostics.findings import Finding

_NOTE = "The optimiser happens to hide this, but a build with -G does not."


def explain_unoptimised(launch: Launch, optimised: Function) -> list[Finding]:
    """Returns the errors in a launch of the -G build that the optimised build cannot show."""
    cases = [Case(launch, x) for x in launch.violations]
    launch.violations = [x.violation for x in cases if _is_hidden_mistake(x, optimised)]
    return list(map(_reword, explain(launch)))


def _is_hidden_mistake(case: Case, optimised: Function) -> bool:
    """Whether it is a mistake that the optimiser moves, folds, or keeps in registers.

    Any other violation may be caused by -G itself. Its code branches on values that the optimised
    code drops, copies a struct's padding, and does not show which stores are of constants.
    """
    cause = case.violation.cause
    if cause in ("UNSET_VARIABLE", "UNINITIALIZED") and not case.violation.is_used_as_data:
        return False
    if cause in ("OUT_OF_BOUNDS", "UNSET_VARIABLE", "DIVISION_BY_ZERO", "READ_ONLY_LOAD"):
        return True
    if cause not in ("RACE", "UNINITIALIZED") or not case.array:
        return False
    variables, index = case.launch.function.module.variables, case.violation.site.array
    kept = map(_identify, optimised.module.variables)
    if case.array.allocation or _identify(variables[index]) in kept:
        return False
    return cause == "RACE" or not _is_of_a_struct(case)


def _is_of_a_struct(case: Case) -> bool:
    """Whether the array holds structs or is a member of one. A copy may leave parts of it unset."""
    member = rf"\b(struct|class)\b[^;{{]*\{{[^}}]*\b{re.escape(case.name)}\s*\["
    is_member = re.search(member, case.launch.source_map.code)
    return bool(is_member) or not case.layout or case.layout.dtype is None


def _identify(variable: Variable) -> str:
    """Returns a name for the variable that is the same in both builds.

    Its symbol would not do, since the optimiser splits variables and renumbers local arrays.
    """
    return variable.name if variable.space == "local" else variable.symbol.partition("_$_")[0]


def _reword(finding: Finding) -> Finding:
    if finding.kind != "race":
        return dataclasses.replace(finding, notes=(*finding.notes, _NOTE))
    # The optimiser gave each thread a register of its own, so that is what the kernel relies on.
    help = f"Threads share {finding.array}. If each needs its own, make it a local variable."
    return dataclasses.replace(finding, notes=(finding.notes[0], _NOTE), help=help)
