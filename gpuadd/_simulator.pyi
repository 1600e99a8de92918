from collections.abc import Callable
from typing import Any

from _typeshed import WriteableBuffer

MAX_THREADS: int
FORECAST_CORES: int
MAX_BYTES: int
MAX_OUTPUT_BYTES: int
MAX_PRINTFS: int
MAX_TRACE: int

def parse(ptx: bytes, user_files: tuple[int, ...], /) -> object:
    """Decodes a module. `user_files` are the numbers that .file gives to the user's own files.

    A location is then (position in `user_files`, line), or (0, 0) where it is not known. Code of
    any other file takes the location of the user's line that calls it.
    """

def variables(module: object, /) -> tuple[list[tuple[str, str, int, bool, int]], bytearray]:
    """Each variable's symbol, space, size, whether it is dynamic, and offset; and the data.

    The data holds the initial values of the __device__ and __constant__ variables.
    """

def attributes(module: object, kernel: str, /) -> tuple[int, int, int]:
    """The bytes of shared and of local memory, and the threads that __launch_bounds__ allow."""

def new_memory() -> object:
    """An empty table of allocations. It lasts from one launch to the next."""

def put_allocation(
    memory: object,
    number: int,
    address: int,
    margin: int,
    data: WriteableBuffer | None,
    element_bytes: int,
    written: WriteableBuffer | None,
    variable: int,
    /,
) -> None:
    """Adds the next allocation, or replaces an earlier one. The table keeps both buffers.

    Allocations are numbered from 0, in rising order of address, and lie below 2^48. An access
    within `margin` bytes of one is taken to be meant for it. `data` is None once it is freed.
    `element_bytes` is 0 if it is not known. `written` has a bool for each byte, or is None if every
    byte is written. `variable` is -1, or the module's variable that this address also reaches.
    """

def simulate(
    module: object,
    data: WriteableBuffer,
    memory: object,
    kernel: str,
    grid: tuple[int, int, int],
    block: tuple[int, int, int],
    shared_bytes: int,
    arguments: tuple[bytes, ...],
    count_resident_blocks: Callable[[], int],
    *,
    memory_bytes: int = 0,
    cores: int = 1,
    deadline: float = ...,
    watched: int = -1,
    counts_writers: bool = False,
    maps_accesses: bool = False,
    keeps_originals: Callable[[dict[str, Any]], bool] = ...,
    general: bool = False,
    used: dict[int, bool] = ...,
    stack_bytes: int = ...,
    printf_bytes: int = ...,
    frame_bytes: Callable[[], dict[str, int]] = ...,
    timing: tuple[int, int, int, tuple[float, float, int, float, float]] = ...,
    most_seconds: float = 0,
) -> dict[str, Any]:
    """Runs a launch, which changes the allocations and the module's `data` in place.

    A launch that raises, or that reaches something unsupported, is undone. Any other adds to `used`
    the number of each allocation that it reached, with whether it wrote that. `used` is an
    argument, and not part of the result, because the result is lost if Ctrl-C comes just as the
    call returns.

    `count_resident_blocks` says how many blocks the GPU holds at once, and is called only if a
    block waits for another. `memory_bytes` is the size of the live allocations, which sets how long
    a block may run. The launch stops when time.monotonic() passes `deadline`, or when the block of
    the `watched` thread ends. `general` turns every fast path off. Neither that nor `cores` changes
    a result. With `most_seconds`, it also stops after its first blocks if their fuel shows that an
    ordinary machine would take longer than that.

    `stack_bytes` and `printf_bytes` are the GPU's limits on a thread's stack and on the buffer of
    printf. `frame_bytes` gives the stack that each function takes there, by its symbol, and is
    called only if the kernel recurses.

    With `timing`, which is (first, stride, fuel, GPU), it runs only a sample: the first block and
    each `stride`th after it, until they have used that much fuel. Nothing is checked or undone. The
    GPU and the result have the fields of TimedGPU and of Sample, in _device_model/launch.py, unless
    the result is "unsupported".

    A site is (location, index, is_write). The index is into the module's variables followed by the
    allocations, or is -1 for no array. The result has only "unsupported", a name and a location; or
    all of:

    finished   whether every thread ran to its end
    was_full   whether a block could not start, because the GPU was full of blocks that waited
    first_block  the number of the block that ran first
    busiest_block  the number of the block that used the most fuel
    fuel       an estimate of the launch's work: the first block's, times the number of blocks
    foreseen_seconds  how long it would have taken if `most_seconds` stopped it, and otherwise 0
    has_fence  whether a thread ran a fence of the whole device, or stored to what may be a flag
    output     what printf printed
    findings   tuples, whose fields are those of Violation in _device_model/launch.py
    traffic    tuples, whose fields are those of Traffic in the same file
    worst_requests  one for each site of `traffic`: tuples that Request.read, in that file, reads
    tallies    (location, instructions, the sum of their active lanes, barriers)
    trace      the watched thread's accesses: (site, offset, the type's letter, value, is_inside)
    reaches    for each guard such as i < n: (location, a bit for each axis of i, the highest i, its
               distance from the next highest, the lowest i that the guard would stop)
    footprints with `maps_accesses`, by a site's index: the offset of a byte, and from there on the
               bitmaps of the bytes that were read, written, and used atomically (None if none)
    originals  by number, the earlier bytes of each one that it wrote. `keeps_originals` is called
               with the rest of the result, and this is added only if that returns True.
    writers    with `counts_writers`, by number, two arrays of uint32 for each one that it wrote:
               1 + the last thread to write each element, and how many other threads did (None if
               none). An allocation whose element size is not known counts in units of 4 bytes.
    """
