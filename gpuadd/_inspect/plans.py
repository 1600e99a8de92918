"""plan and explain: the C planner's answer, and what follows from it."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuadd import _core, _shapes
from gpuadd._display.canvas import Diagram
from gpuadd._display.tables import Table, format_count, format_share
from gpuadd._hardware import catalogue
from gpuadd._hardware.indexing import WARP_THREADS, Dims, ravel, unravel
from gpuadd._hardware.occupancy import occupancy
from gpuadd._hardware.query import CPUInfo, GPUInfo, device_query
from gpuadd._inspect import resource_usage
from gpuadd._inspect.diagram import draw_launch, spell_index
from gpuadd._inspect.geometry import Axis, Geometry, Unguarded
from gpuadd._inspect.loop_geometry import LoopGeometry, ThreadAxis
from gpuadd._inspect.tile_geometry import TileAxis, TileGeometry
from gpuadd._inspect.transposed_geometry import TransposedGeometry
from gpuadd._interop import dtypes
from gpuadd._shapes import Shape
from gpuadd._tracebacks import hides_own_frames

Block = int | tuple[int, ...]

_LOOPING_KERNELS = ("periodic", "general", "tiled")
_GEOMETRIES = {x.KIND: x for x in (Geometry, LoopGeometry, TileGeometry, TransposedGeometry)}


@dataclass(frozen=True, repr=False, kw_only=True)
class Location(Table, module="gpuadd.records"):
    """The thread that adds an element. `warp` counts within the block, and `launch` from 0."""

    flat: int
    index: tuple[int, ...]
    launch: int
    block: Dims
    thread: Dims
    warp: int
    lane: int

    def _title(self) -> str:
        return f"Element {self.flat:,}{spell_index(self.index)}"

    def _rows(self) -> list[tuple[str, str]]:
        rows = [("Block (x, y, z)", str(self.block)), ("Thread (x, y, z)", str(self.thread))]
        rows += [("Warp", str(self.warp)), ("Lane", str(self.lane))]
        return [("Launch", f"{self.launch:,}"), *rows] if self.launch else rows


@dataclass(frozen=True, repr=False, kw_only=True)
class Plan(Table):
    """How a sum runs: its `steps` in order, of which one is the add.

    The other fields describe the add, and those from `kernel` on its first launch, if it has one.
    """

    route: str
    reason: str
    device: GPUInfo | CPUInfo
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    host_threads: int = 1
    launches: int = 0
    steps: tuple[str, ...] = ()

    kernel: str | None = None
    function: str | None = None
    grid: Dims | None = None
    block: Dims | None = None
    per_thread: int | None = None
    threads: int = 0
    idle_threads: int = 0
    unguarded: Unguarded | None = None
    registers: int | None = None
    shared_memory: int | None = None
    estimated: bool = False
    blocks_per_multiprocessor: int | None = None
    occupancy: float | None = None
    limiter: str | None = None
    waves: float | None = None

    _register_source: str = ""
    _geometry: Geometry | None = field(default=None, compare=False)

    def __getstate__(self) -> Any:
        return super().__getstate__() | {"_geometry": self._geometry and self._geometry.to_plain()}

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        if plain := vars(self)["_geometry"]:
            vars(self)["_geometry"] = _GEOMETRIES[plain["kind"]].from_plain(plain)

    @hides_own_frames
    def locate(self, index: Shape) -> Location:
        """Find the thread that adds an element, given its flat index or an index for each axis."""
        geometry, shape = self._launched(), self.shape or ()
        index = _read_index(index, shape)
        launch, _, block, thread = geometry.place_of(index)
        if launch and self.kernel in _LOOPING_KERNELS:
            raise ValueError(
                f"element {index} is in launch {launch}, and with the {self.kernel} kernel only "
                "those in launch 0 can be located"
            )
        warp, lane = divmod(ravel(thread[::-1], geometry.block[::-1]), WARP_THREADS)
        flat = ravel(index, shape)
        return Location(
            flat=flat, index=index, launch=launch, block=block, thread=thread, warp=warp, lane=lane
        )

    @hides_own_frames
    def draw(self, index: Shape | None = None) -> Diagram:
        """Draw the first launch, down to the thread of one element: by default, its last."""
        geometry = self._launched()
        if index is None:
            x, y, z = geometry.extents
            index = geometry.index_at((x - 1, y - 1, z - 1))
        location = self.locate(index)
        if location.launch:
            raise ValueError(
                f"element {location.index} is in launch {location.launch}, and only 0 is drawn"
            )
        title = self._title()
        if self.launches > 1:
            title += f", launch 0 of {self.launches:,}"
        return draw_launch(title, geometry, location.index, self.kernel not in _LOOPING_KERNELS)

    def _launched(self) -> Geometry:
        if self._geometry is None:
            raise ValueError(f"this plan has no launch: {self.reason}")
        return self._geometry

    def _title(self) -> str:
        return f"Plan for {describe_sum(self.shape, self.dtype)} on {describe_device(self.device)}"

    def _rows(self) -> list[tuple[str, str]]:
        rows = [(f"Step {number}", step) for number, step in enumerate(self.steps, 1)]
        rows += [("Route", self.route), ("Reason", self.reason)]
        if self.route in ("cpu", "staged"):
            rows.append(("Host threads", str(self.host_threads)))
        if self.launches > 1:
            rows.append(("Launches", f"{self.launches:,}; the rest of this table is the first"))
        return rows + self._launch_rows() + self._occupancy_rows()

    def _launch_rows(self) -> list[tuple[str, str]]:
        if not (self.grid and self.block and self.per_thread):
            return []
        threads = math.prod(self.block)
        warps = format_count(math.ceil(threads / WARP_THREADS), "warp")
        rows = [
            ("Kernel", f"{self.kernel}: {self.function}"),
            ("Grid (x, y, z)", f"{self.grid}: {format_count(math.prod(self.grid), 'block')}"),
            ("Block (x, y, z)", f"{self.block}: {format_count(threads, 'thread')} in {warps}"),
            ("Per thread", format_count(self.per_thread, "element")),
            ("Threads", f"{self.threads:,}, with {self.idle_threads:,} idle"),
        ]
        if self.unguarded:
            past = format_count(self.unguarded.out_of_bounds, "thread")
            twice = format_count(self.unguarded.written_twice, "element")
            rows.append(("With no guard", f"{past} out of bounds, {twice} written twice"))
        return rows

    def _occupancy_rows(self) -> list[tuple[str, str]]:
        if self.occupancy is None or self.blocks_per_multiprocessor is None:
            return []
        blocks = format_count(self.blocks_per_multiprocessor, "block")
        about, source = "", self._register_source
        if self.estimated:
            about, source = "about ", f"an estimate: {source}"
        return [
            ("Registers", f"{about}{self.registers} a thread ({source})"),
            ("Occupancy", f"{about}{format_share(self.occupancy)}: {blocks} an SM"),
            ("Limited by", str(self.limiter)),
            ("Waves", f"{about}{self.waves:,.2f}" if (self.waves or 0) >= 0.01 else "under 0.01"),
        ]

    def _picture_html(self) -> str:
        return self.draw()._repr_html_() if self._geometry else ""

    def _repr_svg_(self) -> str | None:
        return self.draw().svg if self._geometry else None


def describe_sum(shape: tuple[int, ...] | None, dtype: str | None) -> str:
    if shape is None:
        return "a sum"
    if len(shape) == 2:
        return f"{format_count(shape[0], 'row')} of {shape[1]:,} {dtype}"
    return f"{' x '.join(f'{extent:,}' for extent in shape or (1,))} {dtype}"


def describe_device(device: GPUInfo | CPUInfo) -> str:
    if device.kind == "cpu":
        return "the CPU"
    return device.name if device.present else f"{device.name} (catalogue)"


def _read_index(index: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    given = _shapes.read_ints(index, "index")
    is_flat = np.ndim(index) == 0
    extents = (math.prod(shape),) if is_flat else shape
    if len(given) != len(extents) or any(
        not -n <= i < n for i, n in zip(given, extents, strict=True)
    ):
        raise IndexError(f"there is no element {index} in an array of shape {shape}")
    wrapped = tuple(i % extent for i, extent in zip(given, extents, strict=True))
    return unravel(wrapped[0], shape) if is_flat else wrapped


def _geometry(loop: Any, tile: Any, **fields: Any) -> Geometry:
    if loop is not None:
        digits = tuple(ThreadAxis(*digit) for digit in loop[0])
        return LoopGeometry(thread_axes=digits, loop_axis=loop[1], **fields)
    if tile is None:
        return Geometry(**fields)
    axes, loop_axis, interleaves, misalignment = tile
    return TileGeometry(
        tile=tuple(TileAxis(*axis) for axis in reversed(axes)),
        loop_axis=len(axes) - 1 - loop_axis,
        interleaves=interleaves,
        misalignment=misalignment,
        **fields,
    )


def _first_launch(given: tuple[Axis, ...], gpu: GPUInfo, launches: dict[str, Any]) -> Any:
    name, count, loaded = (launches.pop(key) for key in ("function", "count", "attributes"))
    axes = tuple(Axis(*axis) for axis in launches.pop("axes"))
    kernel = launches.pop("kernel") or f"{len(axes)}d"
    shared_bytes, carveout = launches.pop("shared_bytes"), launches.pop("carveout")
    geometry = _geometry(given=given, axes=axes, **launches)
    if loaded:
        resources = resource_usage.Resources(loaded[0], loaded[1], "as loaded on this GPU")
    else:
        resources = resource_usage.as_compiled(name, gpu.compute_capability or (0, 0))
    shared_bytes += resources.shared_bytes

    found = {
        "launches": count,
        "kernel": kernel,
        "function": name,
        "grid": geometry.grid,
        "block": geometry.block,
        "per_thread": geometry.per_thread,
        "threads": geometry.threads,
        "idle_threads": geometry.threads - geometry.active_threads(),
        "unguarded": geometry.unguarded() if kernel in ("1d", "2d", "3d") else None,
        "registers": resources.registers,
        "shared_memory": shared_bytes,
        "estimated": resources.estimated,
        "_register_source": resources.source,
        "_geometry": geometry,
    }
    fit = occupancy(gpu, math.prod(geometry.block), resources.registers, shared_bytes, carveout)
    if fit and fit.blocks and gpu.multiprocessors:
        found["blocks_per_multiprocessor"], found["occupancy"], found["limiter"] = fit
        found["waves"] = math.prod(geometry.grid) / (fit.blocks * gpu.multiprocessors)
    return found


def _interpret(
    answer: dict[str, Any], device: GPUInfo | CPUInfo, why_cpu: str | None = None
) -> Plan:
    given, launches = tuple(Axis(*axis) for axis in answer["axes"]), answer["launches"]
    steps = answer["steps"]
    _, reason, threads = steps[answer["add_step"]] if steps else ("", "there is nothing to add", 1)
    return Plan(
        route=answer["route"],
        reason=f"{reason}, as {why_cpu}" if why_cpu else reason,
        device=device,
        shape=tuple(axis.extent for axis in given),
        dtype=answer["dtype"],
        host_threads=threads,
        steps=tuple(name if name == "add" else f"{name}, as {why}" for name, why, _ in steps),
        **(_first_launch(given, device, launches) if launches and device.kind == "cuda" else {}),
    )


@hides_own_frames
def plan(
    shape: Shape,
    *,
    dtype: DTypeLike = "float32",
    block: Block | None = None,
    per_thread: int | None = None,
    device: str | int | None = None,
) -> Plan:
    """Plan the sum of two contiguous arrays that are on a GPU, and run nothing.

    `block` and `per_thread` are as for `add`. `device` may also name a GPU of the catalogue, such
    as "T4". Left out where `add` would use the CPU, it is the catalogue's RTX 3090 Ti.
    """
    gpu = device_query(device)
    if gpu.kind == "cpu" and device is not None:
        names = ", ".join(catalogue.NAMES)
        raise ValueError(f"a plan is for a GPU, not the CPU. These need not be present: {names}")
    if gpu.kind == "cpu":
        gpu = device_query(catalogue.DEFAULT)
    name = dtypes.name_of(dtype)
    if isinstance(dtype, str) and name not in _core.dtype_names():  # NumPy names U3 "str96"
        raise TypeError(f"a GPU cannot add the dtype {dtype}")
    index = gpu.index if gpu.kind == "cuda" and gpu.index is not None else -1
    return _interpret(_core.plan(_shapes.model(shape), name, block, per_thread, index), gpu)


def explain(a: Any, b: Any, /, *arguments: Any, **keywords: Any) -> Plan:
    """Take add's arguments, and give the plan that this very call would run.

    Nothing is added, no result is allocated, and no operand changes. `device` may also name a GPU
    of the catalogue, such as "T4".
    """
    entry = catalogue.find(keywords.get("device"))
    if entry:
        del keywords["device"]
    answer = _core.explain(bool(entry), a, b, *arguments, **keywords)
    if isinstance(answer, str):
        return Plan(route="numpy", reason=answer, device=device_query("cpu"))
    device = device_query(entry or (answer["gpu"] if answer["gpu"] >= 0 else "cpu"))
    why_cpu = device.why_no_gpu if device.kind == "cpu" and keywords.get("device") is None else None
    return _interpret(answer, device, why_cpu)
