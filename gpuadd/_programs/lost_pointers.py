"""Finds a cudaMalloc whose pointer never leaves the function that calls it.

    void reserve(float *p, size_t bytes) { cudaMalloc(&p, bytes); }

The caller's pointer is then null or garbage, and every copy and launch that uses it goes wrong.
This one cause is reported in place of all those.
"""

import re

from gpuadd._programs.host import Call
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramMemory


def blame_lost_pointer(user: str, memory: ProgramMemory, log: Log) -> bool:
    """Logs each pointer that has been lost, and returns whether there is one.

    `user` names the call or the launch that has been given a pointer to no array.
    """
    calls = {x.made.location: x.made for x in memory.find_unfreed()}
    lost = [(call, *why) for call in calls.values() if (why := _why_lost(call))]
    for call, fact, help in lost:
        note = f"So {user} is given a pointer to no array."
        log.error(call, "lost-pointer", fact, note, help=help, array=call.pointer_name)
    return bool(lost)


def _why_lost(call: Call) -> tuple[str, str] | None:
    """Returns the fact and the help, if the function keeps the pointer to itself."""
    name, text = call.pointer_name or "", call.text
    if not (name.isidentifier() and text and (parts := text.enclosing_function())):
        return None
    head, before, after = parts
    function = re.findall(r"(\w*)\s*\(", head)[0] or "the lambda"
    # Filling the memory, or testing the pointer, does not pass it on.
    harmless = rf"cudaMem(cpy|set)\w*\s*\(\s*{name}\b|!\s*{name}\b|\b{name}\s*[=!]="
    rest = re.sub(harmless, "", after.partition(";")[2])
    if function == "main" or "<<<" in before + after or re.search(rf"\b{name}\b", rest):
        return None

    declaration = rf"[\w>,]\s*(\*+)\s*(__restrict__\s+)?{name}\b"
    if parameter := re.search(declaration, head):
        fact = (
            f"{call.name} sets {name}, which is {function}'s own copy of its argument, so the "
            "pointer is lost when that returns."
        )
        if parameter[1] == "**":
            return fact, f"{name} is the address of the caller's pointer, so pass it with no &."
        return fact, f"Take the parameter by reference, as *&{name}, or return the pointer."
    if re.search(declaration, before):
        fact = (
            f"{call.name} sets {name}, which is a local variable of {function}, so the pointer is "
            "lost when that returns."
        )
        return fact, "Return the pointer, or set the variable that the other functions use."
    return None
