"""Finds the host's array that a pointer leads into, so that a copy is checked at both ends.

cudart/host_arrays.c says where the pointer is: in a block of the heap, in a frame of the stack, or
in the executable's own data. For the last two, the debugging information has the variable.
"""

import os
import struct
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from gpuadd._programs.host import Call, HostCode
from gpuadd._toolchain.host_dwarf import Frame

_PLACE = struct.Struct("8Q")  # gpuadd_place, in cudart/host_arrays.h


class HostArray(NamedTuple):
    """A block from malloc or new, or a variable."""

    offset: int  # of the pointer, in bytes from its start
    size: int
    name: str | None = None  # only a variable has this and the next two
    type: str = ""
    itemsize: int = 0
    made: Call | None = None  # the program's own call of malloc
    freed: Call | None = None  # its line is known only for the program's own call of free


def find_host_array(host: HostCode, address: int, place: bytes) -> HostArray | None:
    start, size, caller, is_freed, frame_base, instruction, offset, process = _PLACE.unpack(place)
    if is_freed:
        return HostArray(address - start, size, freed=Call("free", (caller,), host))
    if start:
        made = Call("malloc", (caller,), host) if 0 < caller < 2**31 else None
        return HostArray(address - start, size, made=made)
    variable = None
    if frame_base:
        frame = Frame(instruction, frame_base, partial(_read_word, process))
        variable = host.debug_info.find_local(frame, address)
    elif offset < 2**40:
        variable, address = host.debug_info.find_static(offset), offset
    if not variable:
        return None
    name, start, size, type, itemsize = variable
    return HostArray(address - start, size, name or None, type, itemsize)


def _read_word(process: int, address: int) -> int:
    """Reads the program's memory. Where the system forbids that, 0 matches no array."""
    with suppress(OSError), open(f"/proc/{process}/mem", "rb", buffering=0) as memory:
        return int.from_bytes(os.pread(memory.fileno(), 8, address), "little")
    return 0
