"""Finds a cudaMalloc whose pointer never leaves the function that calls it.

    void reserve(float *p, size_t bytes) { cudaMalloc(&p, bytes); }

The caller's pointer is then null or garbage, and every copy and launch that uses it goes wrong.
This one cause is reported in place of all those.
"""

import re

from gpuadd._programs.host import Call
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramMemory
from gpuadd._toolchain.bodies import find_closing_brace


def blame_lost_pointer(user: str, memory: ProgramMemory, log: Log) -> bool:
    """Logs each pointer that has been lost, and returns whether there is one.

    `user` names the call, the launch or the host code that has used a pointer to no array.
    """
    calls = {x.made.location: x.made for x in memory.find_unfreed()}
    lost = [
        (call, *why)
        for call in calls.values()
        if (why := _why_lost_in_loop(call) or _why_lost(call))
    ]
    for call, fact, help in lost:
        note = f"So {user} gets a pointer to no array."
        log.error(call, "lost-pointer", fact, note, help=help, array=call.pointer_name)
    return bool(lost)


def _why_lost_in_loop(call: Call) -> tuple[str, str] | None:
    """Returns the fact and the help, for a loop such as for (auto p : pointers)."""
    name, text = (call.pointer_name or "").partition(".")[0], call.text
    head = rf"for\s*\([\w\s*:<>]*[\s*]{re.escape(name)}\s*:[^;{{]*?\)\s*(\{{)?[^;{{}}]*\Z"
    if not (name and text and (loop := re.search(head, text.before))):
        return None
    body = text.after[: find_closing_brace(text.after, 0)] if loop[1] else ""
    if name in re.findall(r"\w+", body.partition(";")[2]):
        return None
    fact = f"{call.name} sets {call.pointer_name} in the loop's own copy, so the pointer is lost."
    return fact, f"Declare the loop's variable as a reference, with & before {name}."


def _why_lost(call: Call) -> tuple[str, str] | None:
    """Returns the fact and the help, if the function keeps the pointer to itself."""
    pointer, text = call.pointer_name or "", call.text
    if not (re.fullmatch(r"[\w.]+", pointer) and text and (parts := text.enclosing_function())):
        return None
    head, before, after = parts
    function = re.findall(r"(\w*)\s*\(", head)[0] or "the lambda"
    name, _, member = pointer.partition(".")
    # To fill the memory, to test the pointer or to use another member is not to pass it on.
    harmless = (
        rf"cudaMem(cpy|set)\w*\s*\(\s*{pointer}\b|!\s*{pointer}\b|\b{pointer}\s*([=!]=|\[)"
        rf"|&\s*{name}\.|\b{name}\.(?!{member}\b)"
    )
    rest = re.sub(harmless, "", after.partition(";")[2])
    if function == "main" or "<<<" in before + after or re.search(rf"\b{name}\b", rest):
        return None

    stars = r"(\s+)" if member else r"\s*(\*+)\s*(?:__restrict__\s+)?"
    declaration, lost = rf"[\w>,]{stars}{name}\s*[,;=)]", "so the pointer is lost when that returns"
    if parameter := re.search(declaration, head):
        fact = f"{call.name} sets {pointer} in {function}'s own copy of its argument, {lost}."
        if parameter[1] == "**":
            return fact, f"{name} is the address of the caller's pointer, so pass it with no &."
        return fact, f"Declare the parameter as a reference, with & before {name}."
    if not member and re.search(declaration, before):
        fact = f"{call.name} sets {name}, which is a local variable of {function}, {lost}."
        return fact, "Return the pointer, or set the variable that the other functions use."
    return None
