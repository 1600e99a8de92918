"""Reads the PTX out of a fat binary, in which nvcc embeds a source file's device code.

A fat binary is a header and then a run of entries, one for each target. An entry is a header of
its own and then a payload: PTX or machine code, which may be compressed.
"""

import struct

_HEADER = struct.Struct("6xHQ")  # the sizes of the header, and of all the entries
_ENTRY = struct.Struct("H2xIQI")  # the kind, and the sizes of header, payload and compressed data
_MAGIC = bytes.fromhex("50ed55ba01001000")  # the first bytes of a fat binary
_PTX = 1


def find_ptx(data: bytes) -> str | None:
    """Returns the first PTX that is not compressed, from a fat binary or an object that has one."""
    if (first := data.find(_MAGIC)) < 0:
        return None
    fatbin = data[first:]
    offset, entries_size = _HEADER.unpack_from(fatbin)
    end = offset + entries_size
    while offset < end:
        kind, header_size, size, compressed_size = _ENTRY.unpack_from(fatbin, offset)
        start = offset + header_size
        if kind == _PTX and not compressed_size:
            return fatbin[start : start + size].rstrip(b"\0").decode(errors="replace")
        offset = start + size
    return None
