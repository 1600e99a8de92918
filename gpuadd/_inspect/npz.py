"""Reads the vectors of a .npz file, whose sizes can be checked before they are unpacked."""

import io
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from numpy.lib import format as npy
from numpy.typing import NDArray

_HEADER_BYTES = 4096  # a vector's takes 128


def length_of(archive: ZipFile, name: str) -> int:
    """As the vector's header declares it. NumPy allocates that much before it reads."""
    member = archive.getinfo(f"{name}.npy")
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile unpacks the others whole
        raise ValueError(f"{name} is not compressed as NumPy does it")
    with archive.open(member) as file:
        start = io.BytesIO(file.read(_HEADER_BYTES))
    if npy.read_magic(start) == (1, 0):
        shape, _, dtype = npy.read_array_header_1_0(start)
        if len(shape) == 1 and dtype.kind in "iu":
            return shape[0]
    raise ValueError(f"{name} is not a vector of integers")


def unpacked_bytes(archive: ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def read(archive: ZipFile, name: str) -> NDArray[Any]:
    with archive.open(f"{name}.npy") as file:
        return npy.read_array(file)
