"""The simulator's speed over an earlier build's, and how its time grows. It needs no GPU.

The targets are set against commit ad9ba5f. To build that into a folder, and compare with it:

    git worktree add --detach ../earlier-source ad9ba5f
    pip install --no-deps --target ../earlier ../earlier-source
    python benchmarks/simulator_speed.py ../earlier
"""

import argparse
import ctypes
import json
import os
import re
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from timing import Array, print_table, random_pair, verdict

import gpuadd

HERE = Path(__file__).resolve().parent
THIS_BUILD = Path(gpuadd.__file__).resolve().parents[1]
TILE, BLOCK = 16, 256  # as in course_kernels.cu
REPEATS = 3
DEFAULT_TIMEOUT = 60  # gpuadd.run's, in seconds

# The process is pinned before it imports anything, so that every thread inherits its cores.
MEASURE = """
import os
os.sched_setaffinity(0, {cores})
import simulator_speed
simulator_speed.print_measurement({name!r}, {build!r})
"""


class Launch(NamedTuple):
    """A kernel's launch. `result` is the argument that must then be `expected`.

    A kernel with a race has no right result, so it must be reported instead.
    """

    grid: int | tuple[int, int]
    block: int | tuple[int, int]
    arguments: tuple[Array | int, ...]
    result: Array
    expected: Array | None


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int


def blocks_for(size: int) -> int:
    return -(-size // BLOCK)


def tiles_for(rows: int, columns: int) -> tuple[int, int]:
    return -(-columns // TILE), -(-rows // TILE)


def vector_add(size: int, blocks: int | None = None) -> Launch:
    (a, b), c = random_pair(size), np.full(size, -1, "f")
    return Launch(blocks or blocks_for(size), BLOCK, (a, b, c, size), c, a + b)


def matrix_add(*shape: int) -> Launch:
    (a, b), c = random_pair(shape), np.full(shape, -1, "f")
    return Launch(tiles_for(*shape), (TILE, TILE), (a, b, c, *shape), c, a + b)


def transpose(*shape: int) -> Launch:
    (a, _), out = random_pair(shape), np.full(shape[::-1], -1, "f")
    return Launch(tiles_for(*shape), (TILE, TILE), (a, out, *shape), out, a.T)


def stencil(*shape: int) -> Launch:
    a, out = random_pair(shape)
    expected = out.copy()
    neighbours = a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1]
    expected[1:-1, 1:-1] = (a[1:-1, 1:-1] + neighbours) / 5
    return Launch(tiles_for(*shape), (TILE, TILE), (a, out, *shape), out, expected)


def reduction(size: int) -> Launch:
    (a, _), sums = random_pair(size), np.full(blocks_for(size), -1, "f")
    expected = np.add.reduceat(a, np.arange(0, size, BLOCK))
    return Launch(sums.size, BLOCK, (a, sums, size), sums, expected)


def histogram(size: int) -> Launch:
    data, counts = np.random.default_rng().integers(0, 256, size, "u1"), np.zeros(256, "u4")
    expected = np.bincount(data, minlength=256)
    return Launch(blocks_for(size), BLOCK, (data, counts, size), counts, expected)


def product(side: int) -> Launch:
    (a, b), c = random_pair((side, side)), np.full((side, side), -1, "f")
    return Launch(tiles_for(side, side), (TILE, TILE), (a, b, c, side), c, a @ b)


# The kernels of course_kernels.cu, at sizes that take commit ad9ba5f about a second.
WITH_TARGETS: dict[str, Callable[[], Launch]] = {
    "vector_add": lambda: vector_add(8_000_000),
    "matrix_add": lambda: matrix_add(2500, 2700),
    "grid_stride": lambda: vector_add(8_000_000, blocks=128),
    "transpose": lambda: transpose(2100, 2300),
    "stencil": lambda: stencil(1900, 2100),
    "reduction": lambda: reduction(3_000_000),
    "histogram": lambda: histogram(8_000_000),
    "naive_product": lambda: product(250),
    "tiled_product": lambda: product(250),
}
# Two more gain least: one has no lanes to run together, and one spends its time on reports.
KERNELS = WITH_TARGETS | {
    "one_thread": lambda: vector_add(3_000_000)._replace(grid=1, block=1),
    "racy_histogram": lambda: histogram(3_000_000)._replace(expected=None),
}


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def reset_peak_bytes() -> None:
    """Lowers the process's peak to what it uses now, since the compiler's would hide a launch's."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def print_measurement(name: str, build: str) -> None:
    """Checks and then times one kernel. Its peak is what the first launch adds to the process."""
    if Path(build) != THIS_BUILD:
        raise SystemExit(f"gpuadd was imported from {THIS_BUILD}, and not from {build}")
    kernel, launch = gpuadd.Kernel(HERE / "course_kernels.cu", name), KERNELS[name]()

    def simulate() -> gpuadd.Run:
        return kernel[launch.grid, launch.block](*launch.arguments)

    reset_peak_bytes()
    before = peak_bytes()
    if (run := simulate()).ok == (launch.expected is None):
        raise SystemExit(str(run))
    peak = peak_bytes() - before
    del run  # or its memory would stay beside that of the timed launches
    expected = launch.expected
    if expected is not None and not np.allclose(launch.result, expected, rtol=1e-5, atol=0):
        raise SystemExit(f"{name} gave a wrong result")
    seconds = statistics.median(timeit.repeat(simulate, repeat=REPEATS, number=1))
    print(json.dumps(Measurement(seconds, peak)))


def measure(name: str, build: Path, cores: Sequence[int]) -> Measurement:
    """Measures in a process of its own, because one process can import only one build."""
    code = MEASURE.format(cores=cores, name=name, build=str(build))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(build), str(HERE)])}
    printed = subprocess.check_output([sys.executable, "-P", "-c", code], env=environment)
    return Measurement(*json.loads(printed))


def speed_ups(names: Sequence[str], earlier: Path, cores: Sequence[int]) -> Iterator[list[str]]:
    on_two, on_one = [], []
    for name in names:
        old, new = (measure(name, build, cores) for build in (earlier, THIS_BUILD))
        old_alone, new_alone = (measure(name, build, cores[:1]) for build in (earlier, THIS_BUILD))
        gain, gain_on_one = old.seconds / new.seconds, old_alone.seconds / new_alone.seconds
        if name in WITH_TARGETS:
            on_two.append(gain)
            on_one.append(gain_on_one)
        yield [
            f"`{name}`",
            f"{old.seconds:.3f}",
            f"{new.seconds:.3f}",
            *verdict(gain, 3 if name in WITH_TARGETS else None),
            f"{gain_on_one:.2f}x",
            f"{new.peak_bytes / 2**20:,.1f}",
            *verdict(new.peak_bytes / old.peak_bytes, 1, at_most=True),
        ]
    if set(names) >= set(WITH_TARGETS):
        mean, mean_on_one = map(statistics.geometric_mean, (on_two, on_one))
        title = "Geometric mean of those with a target"
        yield [title, "", "", *verdict(mean, 5), f"{mean_on_one:.2f}x", "", "", ""]


def program_seconds(workload: str, size: int) -> float:
    """Runs course_program.cu, with time enough to show by how much a target is missed."""
    run = gpuadd.run(HERE / "course_program.cu", [workload, str(size)], timeout=600)
    if not run.ok:
        raise SystemExit(str(run))
    return float(run.output)


def growth(title: str, workload: str, size: int) -> list[str]:
    small, large = (
        statistics.median(program_seconds(workload, each) for _ in range(REPEATS))
        for each in (size, 10 * size)
    )
    title = f"{10 * size:,} {title}, over {size:,}"
    return [title, f"{large:.3f}", f"{small:.3f} s", *verdict(large / small, 12, at_most=True)]


def programs() -> Iterator[list[str]]:
    seconds = program_seconds("product", 1024)
    share = verdict(seconds / DEFAULT_TIMEOUT, 1, at_most=True)
    yield ["A tiled product of side 1,024", f"{seconds:.3f}", f"{DEFAULT_TIMEOUT} s", *share]
    yield growth("threads of a vector add", "threads", 10**6)
    yield growth("launches", "launches", 300)
    yield growth("launches beside as many allocations", "allocations", 300)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="the folder that holds the earlier gpuadd")
    parser.add_argument(
        "--only",
        nargs="*",
        choices=KERNELS,
        metavar="KERNEL",
        help="time these kernels, or all if none is named, and skip the whole programs: "
        + ", ".join(KERNELS),
    )
    options = parser.parse_args()
    if not (options.folder / "gpuadd").is_dir():
        parser.error(f"{options.folder} holds no gpuadd")
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        parser.error("the targets are for two cores, and this process may use only one")
    os.sched_setaffinity(0, cores)

    header = ["Kernel", "Seconds before", "Seconds now", "Speed-up", "Target", "On one core"]
    header += ["Peak MiB", "Over before", "Target"]
    rows = speed_ups(options.only or list(KERNELS), options.folder.resolve(), cores)
    print_table("The simulator on two cores, with every check on", header, rows)
    if options.only is None:
        header = ["The program", "Seconds", "Against", "Ratio", "Target"]
        print_table("Whole programs, by their own clocks", header, programs())


if __name__ == "__main__":
    main()
