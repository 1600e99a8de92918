"""trace: where and when each thread of a real launch ran."""

import io
import math
from dataclasses import dataclass
from typing import Any, Self
from zipfile import ZipFile

import numpy as np

from gpuadd import _core
from gpuadd._device_array import to_device
from gpuadd._display.tables import format_count, format_seconds
from gpuadd._hardware.indexing import WARP_THREADS, Dims
from gpuadd._hardware.measuring import Array, random_operands, real_gpu, require_exact
from gpuadd._hardware.query import describe_cpu
from gpuadd._inspect import npz
from gpuadd._inspect.plans import Block, plan
from gpuadd._inspect.results import Result, from_json
from gpuadd._shapes import Shape

MAX_THREADS = 2**23
_MAX_HEADER_BYTES = 2**20

# ga_thread_record, in kernels/common/kernels.h.
_RECORD = np.dtype(
    [("index", "i8"), ("start_ns", "i8"), ("lifetime_ns", "u4"), ("block", "u4")]
    + [(name, "u2") for name in ("thread", "sm", "lane", "active")]
)
_THREAD = np.dtype(
    [("index", "i8")]
    + [(name, "i4") for name in ("block", "thread", "sm", "warp", "lane")]
    + [("active", "?"), ("start_ns", "i8"), ("end_ns", "i8")]
)
_NAMES = _THREAD.names or ()


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Trace(Result):
    """A real launch, thread by thread.

    `threads` is a structured array, in the order of blocks and then of threads. `index`, `block`
    and `thread` are flat, with x fastest. `warp` counts within the block. `sm` and `lane` are the
    hardware's own. `active` is whether the thread passed its guard. `start_ns` and `end_ns` count
    from the start of the first thread.
    """

    grid: Dims
    block: Dims
    per_thread: int
    threads: Array

    def __post_init__(self) -> None:
        if not 0 < len(self.threads) == math.prod(self.grid) * math.prod(self.block):
            raise ValueError(f"{len(self.threads):,} threads do not make up the grid")

    @property
    def blocks(self) -> Array:
        """A structured array of each `block`, its `sm`, `start_ns` and `end_ns`."""
        threads = self.threads.reshape(-1, math.prod(self.block))
        names = ("block", "sm", "start_ns", "end_ns")
        blocks = np.empty(len(threads), [(name, _THREAD[name]) for name in names])
        blocks["block"], blocks["sm"] = threads["block"][:, 0], threads["sm"][:, 0]
        blocks["start_ns"] = threads["start_ns"].min(axis=1)
        blocks["end_ns"] = threads["end_ns"].max(axis=1)
        return blocks

    def _rows(self) -> list[tuple[str, str]]:
        blocks = self.blocks
        _, loads = np.unique(blocks["sm"], return_counts=True)
        load = f"{loads.min():,} to " if loads.min() < loads.max() else ""
        idle = len(self.threads) - np.count_nonzero(self.threads["active"])
        return [
            ("Grid (x, y, z)", f"{self.grid}: {format_count(len(blocks), 'block')}"),
            ("Block (x, y, z)", f"{self.block}: {format_count(math.prod(self.block), 'thread')}"),
            ("Per thread", format_count(self.per_thread, "element")),
            ("Threads", f"{len(self.threads):,}, with {idle:,} idle"),
            ("SMs used", f"{len(loads)} of {self.device.multiprocessors}"),
            ("Each of them ran", load + format_count(int(loads.max()), "block")),
            ("First start to last end", format_seconds(blocks["end_ns"].max() / 1e9)),
        ]

    def _draw(self, plots: Any, figure: Any) -> None:
        plots.draw_trace(figure, self.blocks, self.device.multiprocessors or 0)

    # A column is stored as the differences between neighbours, which compress a hundredfold.
    def _to_bytes(self) -> bytes:
        fields = {name: value for name, value in self.to_dict().items() if name != "threads"}
        header = np.frombuffer(self._to_json(fields).encode(), np.uint8)
        columns = {name: np.diff(self.threads[name].astype("i8"), prepend=0) for name in _NAMES}
        file = io.BytesIO()
        np.savez_compressed(file, header=header, **columns)  # type: ignore[arg-type]
        return file.getvalue()

    @classmethod
    def _from_bytes(cls, data: bytes) -> Self:
        if not data.startswith(b"PK"):
            return super()._from_bytes(data)  # which says what the file is instead
        with ZipFile(io.BytesIO(data)) as archive:
            fields = cls._read_header(_unpack_header(archive))
            grid, block = (from_json(fields.get(name), Dims, name) for name in ("grid", "block"))
            threads = _unpack_threads(archive, math.prod(grid) * math.prod(block))
        return cls._from_fields(fields | {"threads": threads})


def _unpack_header(archive: ZipFile) -> bytes:
    if "header.npy" not in archive.namelist():
        return b"{}"
    if (length := npz.length_of(archive, "header")) > _MAX_HEADER_BYTES:
        raise ValueError(f"its header declares {length:,} bytes")
    return npz.read(archive, "header").tobytes()


def _unpack_threads(archive: ZipFile, count: int) -> Array:
    """A small file can unpack to any size, so nothing is unpacked until all fits the launch."""
    if count > MAX_THREADS:
        raise ValueError(f"its launch has {count:,} threads, and a trace at most {MAX_THREADS:,}")
    for name in _NAMES:
        if (rows := npz.length_of(archive, name)) != count:
            raise ValueError(f"{name} declares {rows:,} rows, for a launch of {count:,} threads")
    if (size := npz.unpacked_bytes(archive)) > 8 * len(_NAMES) * count + _MAX_HEADER_BYTES:
        raise ValueError(f"it unpacks to {size:,} bytes, for a launch of {count:,} threads")
    threads = np.empty(count, _THREAD)
    for name in _NAMES:
        threads[name] = npz.read(archive, name).cumsum()
    return threads


def _read_records(records: Array) -> Array:
    threads = np.empty(len(records), _THREAD)
    for name in ("index", "block", "thread", "sm", "lane", "active"):
        threads[name] = records[name]
    threads["warp"] = records["thread"] // WARP_THREADS
    threads["start_ns"] = records["start_ns"] - records["start_ns"].min()
    threads["end_ns"] = threads["start_ns"] + records["lifetime_ns"]
    return threads


def trace(
    shape: Shape, *, block: Block, per_thread: int | None = None, device: str | int | None = None
) -> Trace:
    """Add two float32 arrays with that block, and have each thread record where and when it ran.

    The launch is the one that `plan` shows for the same arguments, of at most 2^23 threads.
    """
    if block is None:
        raise TypeError("a trace needs a block, such as block=256")
    gpu = real_gpu(device, "Trace")
    planned = plan(shape, block=block, per_thread=per_thread, device=gpu.index)
    if not (planned.grid and planned.block and planned.per_thread) or planned.shape is None:
        raise ValueError(f"an array of shape {planned.shape} is empty, so no thread runs")
    if planned.threads > MAX_THREADS:
        raise ValueError(
            f"a trace holds at most {MAX_THREADS:,} threads, and this launch has "
            f"{planned.threads:,}. Trace a smaller array, or give each thread more with per_thread"
        )
    if planned.launches > 1:
        raise ValueError(
            f"a trace is of one launch, and this sum takes {planned.launches}, as a grid has at "
            "most 65,535 blocks along y and z. Trace a smaller array, or use a taller block"
        )

    a, b = random_operands(planned.shape, np.dtype("float32"), gpu)
    operands = [to_device(x, gpu.index) for x in (a, b, np.full_like(a, np.nan))]
    records = to_device(np.zeros(planned.threads * _RECORD.itemsize, np.uint8), gpu.index)
    for _ in range(2):  # the first launch also loads the kernel
        _core.add_traced(
            records._describe()["address"], *operands, block=block, per_thread=per_thread
        )
    require_exact(operands[2].to_host(), np.asarray(a + b), "the traced launch")
    return Trace(
        device=gpu,
        host=describe_cpu(),
        shape=planned.shape,
        dtype="float32",
        grid=planned.grid,
        block=planned.block,
        per_thread=planned.per_thread,
        threads=_read_records(records.to_host().view(_RECORD)),
    )
