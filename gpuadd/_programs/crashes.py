"""Explains why a program's host code died."""

import re
import signal
import struct
from typing import NamedTuple

from gpuadd._programs.host import Call, HostCode
from gpuadd._programs.log import Log
from gpuadd._programs.lost_pointers import blame_lost_pointer
from gpuadd._programs.memory import ProgramAllocation
from gpuadd._programs.runtime import Runtime

_RECORD = struct.Struct("36Q")  # what record_crash in cudart/process.c writes
_USUAL_CAUSES: dict[int, str] = {
    signal.SIGFPE: "An integer was divided by zero, or a quotient overflowed.",
    signal.SIGABRT: "An assert failed, an exception was not caught, or the heap was damaged.",
}


class Crash(NamedTuple):
    signal: int
    address: int | None  # the address whose access faulted
    call: Call
    has_overflowed: bool = False


def read_crash(record: bytes, status: int, host: HostCode) -> Crash:
    """Decodes the program's record of its crash.

    A signal that cannot be handled leaves no record. A record of some other signal than the one in
    `status` comes from a forked child, and is ignored.
    """
    if len(record) == _RECORD.size:
        number, address, stack_top, depth, *stack = _RECORD.unpack(record)
        if number == -status:
            touched = address if number == signal.SIGSEGV else None
            # Linux keeps the 128 MiB below the stack's top free for it to grow into.
            has_overflowed = 0 < stack_top - address < 2**27
            return Crash(number, touched, Call("", tuple(stack[:depth]), host), has_overflowed)
    return Crash(-status, None, Call("", (), host))


def explain_crash(log: Log, crash: Crash, runtime: Runtime | None, output: str) -> None:
    call, last = crash.call, runtime.last_call if runtime else None
    allocation = runtime.memory.find(crash.address or 0) if runtime else None
    is_inside = (
        last and call.location.line and call.host.frame(last.stack) == call.host.frame(call.stack)
    )
    died = f"The host code dies of signal {crash.signal} ({signal.strsignal(crash.signal)})"
    # Where the compiler guards the stack, as on Ubuntu, glibc says so. Elsewhere a return faults.
    is_smashed = "stack smashing detected" in output[-100:] or (
        not call.location.line and crash.signal in (signal.SIGSEGV, signal.SIGBUS)
    )
    if allocation and crash.address:
        _explain_touch(log, call, allocation, crash.address - allocation.address)
    elif last and is_inside and "Memcpy" in last.function and crash.address is not None:
        fact = f"{last.name} reaches an address that the host does not have, and the program dies."
        help = "Check that the host's array is allocated, and is as large as the copy."
        log.error(call, "copy", fact, help=help)
    elif runtime and runtime.last_unmeasured_copy and is_smashed:
        fact = f"{died}, and its stack seems to be overwritten."
        help = (
            "This copy came before that, and may be the cause: check its destination's size, and "
            "that no & stands before a pointer."
        )
        log.error(runtime.last_unmeasured_copy, "crash", fact, help=help)
    elif crash.address is not None:
        is_null = crash.address < 2**30
        if is_null and runtime and blame_lost_pointer("the host", runtime.memory, log):
            log.error(call, "crash", f"{died}, at that null pointer.")
            return
        inside = f" inside {last.name}" if last and is_inside else ""
        null = ", as from a null pointer" if is_null else ""
        fact, note, help = f"{died}{inside}, at address {crash.address:#x}{null}.", "", ""
        if crash.has_overflowed:
            note = "It has overflowed its stack, which holds a few MB."
            help = "Take a large array from malloc, and check that any recursion ends."
        log.error(call, "crash", fact, note, help=help)
    elif failed := re.search(r"Assertion `(.*)' failed\.\n\Z", output[-1000:]):
        log.error(call, "crash", f"The host code fails assert({failed[1]}), and dies.")
    else:
        log.error(call, "crash", f"{died}.", _USUAL_CAUSES.get(crash.signal, ""))


def _explain_touch(log: Log, call: Call, allocation: ProgramAllocation, offset: int) -> None:
    name, itemsize = allocation.name, allocation.itemsize
    index = offset // itemsize if itemsize and offset >= 0 else None
    where = f"byte {offset:,} of {name}" if index is None else f"element {index:,} of {name}"
    if -16 <= offset < 0:  # where libc keeps the size of what it has allocated
        kind = "device-pointer" if allocation.kind == "device" else "crash"
        fact = f"The host touches the bytes just before {name}, which CUDA allocated, and dies."
        help = f"free and delete do that: use {allocation.free_call}."
        log.error(call, kind, fact, help=help, array=name)
    elif allocation.kind != "device":
        why = f"after {allocation.freed} freed it" if allocation.freed else "which lies outside it"
        log.error(call, "crash", f"The host touches {where}, {why}, and dies.", array=name)
    else:
        fact = f"The host touches {where}, which is device memory, and dies."
        note = "Only a kernel can use it directly."
        help = "The host needs an array of its own, and cudaMemcpy."
        if "<<<" in call.host.source_map.text(call.location):
            note = "It is the host that works out a launch's arguments."
            help = "Pass the pointer itself, or a value from the host's own copy."
        log.error(call, "device-pointer", fact, note, help=help, array=name, index=index)
