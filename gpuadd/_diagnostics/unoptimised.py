"""Explains the mistakes that the optimiser removes, which a launch shows when -G compiles it.

The optimiser moves a read behind the guard that should have come before it. It also keeps a local
array or a shared temporary in registers, where no index overruns and no threads race. The source is
wrong all the same, and fails once a small change stops the optimiser from doing so.
"""

import dataclasses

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
    """Whether it is an overrun, a division by zero, or a mistake in what is kept in registers.

    Anything else may be the doing of -G. That code branches on a value where the optimised code
    drops it, copies a struct's padding, and does not show which stores are of constants.
    """
    if case.violation.cause in ("OUT_OF_BOUNDS", "UNSET_VARIABLE", "DIVISION_BY_ZERO"):
        return True
    if case.violation.cause not in ("RACE", "UNINITIALIZED") or not case.array:
        return False
    variables, index = case.launch.function.module.variables, case.violation.site.array
    is_kept = case.array.allocation or _identify(variables[index]) in map(
        _identify, optimised.module.variables
    )
    is_struct = not case.layout or case.layout.dtype is None
    return not is_kept and (case.violation.cause == "RACE" or not is_struct)


def _identify(variable: Variable) -> str:
    """What both builds call a variable. The optimiser may split one, and renumbers local arrays."""
    return variable.name if variable.space == "local" else variable.symbol.partition("_$_")[0]


def _reword(finding: Finding) -> Finding:
    if finding.kind != "race":
        return dataclasses.replace(finding, notes=(*finding.notes, _NOTE))
    # The optimiser gave each thread a register of its own, so that is what the kernel relies on.
    help = f"Threads share {finding.array}. If each needs its own, make it a local variable."
    return dataclasses.replace(finding, notes=(finding.notes[0], _NOTE), help=help)
