"""Reads the PTX out of a fat binary, in which nvcc embeds a source file's device code.

A fat binary is a header and then a run of entries, one for each target. An entry is a header of
its own and then a payload: PTX or machine code, which may be compressed.
"""

import struct

_HEADER = struct.Struct("6xH")  # the header's size
_ENTRY = struct.Struct("H2xIQI")  # the kind, and the sizes of header, payload and compressed data
_PTX = 1


def read_ptx(fatbin: bytes) -> str:
    """Returns the first PTX that is not compressed."""
    (offset,) = _HEADER.unpack_from(fatbin)
    while offset < len(fatbin):
        kind, header_size, size, compressed_size = _ENTRY.unpack_from(fatbin, offset)
        start = offset + header_size
        if kind == _PTX and not compressed_size:
            return fatbin[start : start + size].rstrip(b"\0").decode(errors="replace")
        offset = start + size
    raise NotImplementedError(
        "the program links device code that is compressed or has no PTX, which gpuadd cannot "
        "simulate. Compile it with --no-compress -gencode arch=compute_75,code=compute_75"
    )
