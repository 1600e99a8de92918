"""The kernels alone beside CUB, and the PCIe floor. Builds kernels.cu, so it needs nvcc."""

import subprocess
from collections import defaultdict
from functools import cache
from pathlib import Path

from timing import microseconds, print_table, verdict

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = ROOT / "build" / "benchmark-kernels"


def build(arch: str = "native") -> None:
    patterns = ["benchmarks/kernels.cu", "kernels/**/*.cu", "csrc/core/*.c", "csrc/plan/*.c"]
    patterns += ["csrc/cpu/**/*.c", "csrc/cuda/*.c"]
    sources = [path for pattern in patterns for path in ROOT.glob(pattern)]
    sources.remove(ROOT / "csrc/cuda/absent.c")
    flags = ["-O3", f"-arch={arch}", "-Icsrc", "-Ikernels", "-DGA_ARCHS=0", "-D_GNU_SOURCE"]
    PROGRAM.parent.mkdir(exist_ok=True)
    subprocess.run(["nvcc", *flags, *sources, "-o", PROGRAM], cwd=ROOT, check=True)


@cache
def measure() -> dict[str, dict[str, tuple[int, float]]]:
    """The elements and the seconds, by case and contender."""
    build()
    results: dict[str, dict[str, tuple[int, float]]] = defaultdict(dict)
    for line in subprocess.check_output([PROGRAM], text=True).splitlines():
        case, name, elements, seconds = line.split("\t")
        results[case][name] = int(elements), float(seconds)
    return results


def pcie_floor() -> float:
    """The least time found for 2^26 float32 that are in pinned memory already."""
    return min(seconds for _, seconds in measure()["PCIe"].values())


def main() -> None:
    rows = []
    for case, results in measure().items():
        if case != "PCIe":
            cub, ours = (12 * size / time / 1e9 for size, time in map(results.get, sorted(results)))
            rows.append([case, f"{cub:,.0f}", f"{ours:,.0f}", *verdict(ours / cub, 0.98)])
    header = ["Kernel and shape", "CUB", "gpuadd", "Ratio", "Target"]
    print_table("The kernels alone, float32 on the GPU (GB/s)", header, rows)
    rows = [[name, microseconds(time)] for name, (_, time) in measure()["PCIe"].items()]
    print_table("PCIe: 2^26 float32, pinned already (µs)", ["Method", "Time"], rows)


if __name__ == "__main__":
    main()
