"""A launch's execution configuration, <<<grid, block, shared_bytes>>>, and CUDA's limits on it."""

import math
import numbers
import operator
from typing import Any, NamedTuple

import numpy as np

from gpuadd._hardware.indexing import WARP_THREADS, Dims, ravel, round_up, unravel
from gpuadd._hardware.query import GPUInfo

_MAX_LOCAL_BYTES = 512 * 2**10  # of local memory for a thread, on every GPU
MAX_REGISTERS = 255  # for a thread
ALWAYS_FITS = 256  # a block of this many threads has room for MAX_REGISTERS in each


def read_dims(value: Any, what: str, missing: int) -> Dims:
    """Converts an int, or up to three, to (x, y, z). `missing` fills the axes that are left out."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    given = tuple(value) if isinstance(value, tuple | list) else (value,)
    if 1 <= len(given) <= 3 and all(
        hasattr(n, "__index__") and not isinstance(n, bool) for n in given
    ):
        x, y, z, *_ = *map(operator.index, given), missing, missing
        return x, y, z
    divide = ". In Python, // divides ints" if any(isinstance(n, float) for n in given) else ""
    raise TypeError(f"{what} is an int or (x, y, z), not {value!r:.80}{divide}")


def _rank(dims: Dims, missing: int = 1) -> int:
    return 3 if dims[2] != missing else 2 if dims[1] != missing else 1


def _spell(dims: Dims, rank: int) -> str:
    return str(dims[0] if rank == 1 else dims[:rank])


class Configuration(NamedTuple):
    grid: Dims
    block: Dims
    shared_bytes: int

    def __str__(self) -> str:
        parts = [_spell(dims, _rank(dims)) for dims in (self.grid, self.block)]
        if self.shared_bytes:
            parts.append(str(self.shared_bytes))
        return f"<<<{', '.join(parts)}>>>"

    @property
    def rank(self) -> int:
        return max(_rank(self.grid), _rank(self.block))

    @property
    def blocks(self) -> int:
        return math.prod(self.grid)

    @property
    def block_threads(self) -> int:
        return math.prod(self.block)

    @property
    def threads(self) -> int:
        return self.blocks * self.block_threads

    def locate(self, thread: int) -> tuple[Dims, Dims]:
        """Converts a thread's number in the grid to its blockIdx and threadIdx."""
        bz, by, bx, z, y, x = unravel(thread, self.grid[::-1] + self.block[::-1])
        return (bx, by, bz), (x, y, z)

    def position(self, thread: int) -> Dims:
        """Converts a thread's number in the grid to its blockIdx * blockDim + threadIdx."""
        block, within = self.locate(thread)
        x, y, z = (b * n + t for b, n, t in zip(block, self.block, within, strict=True))
        return x, y, z

    def number(self, block: Dims, thread: Dims) -> int:
        if not all(0 <= i < n for i, n in zip(block + thread, self.grid + self.block, strict=True)):
            rank = max(self.rank, _rank(block, missing=0), _rank(thread, missing=0))
            raise IndexError(
                f"{self} has no thread {_spell(thread, rank)} of block {_spell(block, rank)}. "
                f"They count from 0, so the last is {self.name(self.threads - 1)}"
            )
        return ravel(block[::-1] + thread[::-1], self.grid[::-1] + self.block[::-1])

    def name(self, thread: int) -> str:
        block, within = self.locate(thread)
        return f"thread {_spell(within, self.rank)} of block {_spell(block, self.rank)}"


def read_configuration(key: Any) -> Configuration:
    if not isinstance(key, tuple) or len(key) not in (2, 3):
        raise TypeError("write kernel[grid, block], or kernel[grid, block, shared_bytes]")
    grid, block, shared_bytes, *_ = *key, 0
    if not hasattr(shared_bytes, "__index__"):
        raise TypeError(f"the dynamic shared memory is an int of bytes, not {shared_bytes!r:.80}")
    dims = read_dims(grid, "the grid", 1), read_dims(block, "the block", 1)
    return Configuration(*dims, operator.index(shared_bytes))


class KernelAttributes(NamedTuple):
    """What a kernel asks of a GPU."""

    shared_bytes: int = 0
    local_bytes: int = 0
    max_threads: int = 0  # from __launch_bounds__, or 0
    registers: int = 0  # of a thread, or 0 if they do not matter


def block_registers(thread_registers: int, threads: int) -> int:
    """Returns the registers that a block takes.

    A GPU rounds a thread's registers up to a multiple of 8, and a block's warps to one of 4.
    """
    return round_up(thread_registers, 8) * round_up(threads, 4 * WARP_THREADS)


def _how_to_shrink_block(configuration: Configuration, most_threads: int) -> str:
    """A grid that has the size of a usual block was probably meant to be the block."""
    blocks = configuration.blocks
    if blocks > most_threads or (blocks % WARP_THREADS and blocks % 50):
        return "Use more blocks, with fewer threads in each"
    swapped = configuration._replace(grid=configuration.block, block=configuration.grid)
    return f"The grid comes first, so swap the two if you meant {swapped}, or else shrink the block"


def why_refused(
    configuration: Configuration, attributes: KernelAttributes, gpu: GPUInfo
) -> str | None:
    grid, block, dynamic_bytes = configuration
    threads, shared_bytes = configuration.block_threads, attributes.shared_bytes + dynamic_bytes
    if min(grid) < 1:
        return "its grid has no blocks. To round up, divide n + block - 1 by block"
    if min(block) < 1:
        return "its blocks have no threads"
    if threads > (most := gpu.max_threads_per_block or 0):
        help = _how_to_shrink_block(configuration, most)
        return f"a block has {threads:,} threads, and the limit is {most:,}. {help}"
    for what, dims, limits in ("block", block, gpu.max_block_dim), ("grid", grid, gpu.max_grid_dim):
        for axis, size, limit in zip("xyz", dims, limits or (), strict=True):
            if size > limit:
                return f"{what}Dim.{axis} is {size:,}, and the limit is {limit:,}"
    if 0 < attributes.max_threads < threads:
        return f"its __launch_bounds__ allow only {attributes.max_threads:,} threads in a block"
    if dynamic_bytes < 0:
        return "its dynamic shared memory is negative"
    if shared_bytes > (most := gpu.shared_memory_per_block or 0):
        return f"a block needs {shared_bytes:,} bytes of shared memory, and the limit is {most:,}"
    if attributes.local_bytes > _MAX_LOCAL_BYTES:
        return (
            f"a thread's local arrays take {attributes.local_bytes:,} bytes, "
            f"and the limit is {_MAX_LOCAL_BYTES:,}"
        )
    registers = block_registers(attributes.registers, threads)
    if registers > (most := gpu.registers_per_block or 0):
        return (
            f"a thread takes {attributes.registers} registers, so a block needs {registers:,}, "
            f"and the limit is {most:,}. Use smaller blocks"
        )
    return None


def read_timeout(timeout: object) -> float:
    if not isinstance(timeout, numbers.Real) or not 0 < float(timeout) < 1e6:
        raise ValueError(f"timeout is a number of seconds above 0, not {timeout!r}")
    return float(timeout)
