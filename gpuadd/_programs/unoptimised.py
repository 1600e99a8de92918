"""Runs a program's launch again as -G compiles it, for the mistakes that the optimiser removes.

That takes another compilation. So it is done only for a kernel whose source has room for such a
mistake, and only once for each place that launches it.
"""

import dataclasses
import re
import time

from gpuadd._device_model.launch import Launch
from gpuadd._device_model.replay import Replay
from gpuadd._diagnostics.findings import Finding
from gpuadd._diagnostics.unoptimised import explain_unoptimised
from gpuadd._programs.kernels import ProgramKernel, read_entry
from gpuadd._programs.snapshots import Snapshot
from gpuadd._toolchain.bodies import find_closing_brace
from gpuadd._toolchain.parameters import unqualify

_MOST_FUEL = 2**24  # about a tenth of a second
_MOST_SECONDS = 3  # for a long loop that the optimiser drops, as in a kernel that only delays

_DEVICE_FUNCTION = re.compile(r"__(global|device)__\b([^;{]*\)[\w\s]*)\{")
# What the optimiser can hide a mistake in. A match that has none only costs time.
_SUSPECTS = [
    # An array, or a variable that is given no value. A shared array stays in memory.
    r"(?:[;{}]|\bfor\s*\(|#[^\n]*)\s*(?!return\b|else\b|extern\b|__shared__[^;,]*\[)"
    r"(?:[\w:]+(?:<[^;<>]*>)?[\s*]+)+(?:[^;{}]*,[\s*]*)?\w+\s*[;,\[]",
    # A variable that is read from an array before the first branch
    r"\A(?:(?!\bif\b).)*?\w[\s*]+\w+\s*=[^;?]*\[.*(?:\bif\b|\?)",
    # A read-only load, which is moved out of a loop that writes it
    r"\b__ldg\b",
    # A divisor that is set to zero
    r"\b(\w+)\s*=\s*0\s*[;,].*[/%]=?\s*\1\b",
]


def may_hide_mistakes(kernel: ProgramKernel) -> bool:
    """Whether the kernel, or any device function, has what the optimiser can hide a mistake in."""
    if ".callprototype" in read_entry(kernel):  # a pointer to a function suits only its own build
        return False
    code = kernel.module.source_map.code
    name = re.escape(unqualify(kernel.name))
    bodies = [
        (x[1], code[x.end() - 1 : find_closing_brace(code, x.end())])
        for x in _DEVICE_FUNCTION.finditer(code)
        if x[1] == "device" or re.search(rf"\b{name}\b", x[2])
    ]
    is_users = any(space == "global" for space, _ in bodies)  # and not a library's
    return is_users and any(re.search(x, body, re.DOTALL) for _, body in bodies for x in _SUSPECTS)


def find_hidden_errors(
    kernel: ProgramKernel, launch: Launch, snapshot: Snapshot, deadline: float
) -> list[Finding]:
    """Runs the first block, and then the whole grid if that would be quick."""
    if launch.fuel > _MOST_FUEL * launch.configuration.blocks or not kernel.unoptimised:
        return []
    replay = _prepare_replay(kernel.unoptimised, launch, snapshot)
    deadline = min(deadline, time.monotonic() + _MOST_SECONDS)
    first_thread = launch.first_block * launch.configuration.block_threads
    try:
        again = replay.run(watched=first_thread, deadline=deadline)  # it ends with that block
        if again.fuel <= _MOST_FUEL:
            again = replay.run(deadline=deadline)
    except NotImplementedError:  # in code that the optimiser drops
        return []
    # The snapshot lacks an allocation that only the dropped code reaches through a pointer.
    again.violations = [
        x for x in again.violations if x.cause != "OUT_OF_BOUNDS" or x.site.array >= 0
    ]
    return explain_unoptimised(again, kernel)


def _prepare_replay(kernel: ProgramKernel, launch: Launch, snapshot: Snapshot) -> Replay:
    """Moves the variables' values across, since the two builds lay them out differently."""
    variables, data = kernel.module.variables, kernel.module.data.copy()
    positions = {x.symbol: i for i, x in enumerate(variables)}
    contents = {}
    for allocation, earlier in snapshot.contents.items():
        if allocation.variable < 0:
            contents[allocation] = earlier
            continue
        position = positions.get(launch.function.module.variables[allocation.variable].symbol, -1)
        contents[dataclasses.replace(allocation, variable=position)] = earlier
        if position >= 0:
            data[variables[position].offset :][: earlier.size] = earlier
    again = Launch(kernel, launch.configuration, launch.arguments, launch.memory, launch.limits)
    return Replay(again, contents, data)
