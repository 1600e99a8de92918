"""NumPy arrays in and a NumPy array out: gpuadd beside CuPy, PyTorch, JAX and the CPU."""

from collections.abc import Iterator

import numpy as np
import peers
from timing import microseconds, print_table, race, random_pair, verdict

import gpuadd
import kernels

# Title, shape, dtype, whether every result is kept, and the target against the fastest peer.
CASES = [
    ("1,024", 1024, "float32", False, 3),
    ("10,240", 10_240, "float32", False, 2.5),
    ("10^6", 10**6, "float32", False, 4),
    ("2^23", 2**23, "float32", False, 8),
    ("2^26", 2**26, "float32", False, 9),
    ("2^26, every result kept", 2**26, "float32", True, 4),
    ("1000 x 1000 int32", (1000, 1000), "int32", False, 4),
    ("8192 x 8192 int32", (8192, 8192), "int32", False, 9),
]
CPU_CASES = [("10^6", 10**6, 1), ("2^23", 2**23, 1), ("2^26", 2**26, 2)]


def against_gpu_peers() -> Iterator[list[str]]:
    adders = {name: make() for name, make in (peers.GPU_PEERS | peers.OURS).items()}
    for title, shape, dtype, keep, target in CASES:
        gpuadd.release_memory()
        times = race(adders | {"NumPy": np.add}, *random_pair(shape, dtype), keep)
        best_peer = min(times[name] for name in peers.GPU_PEERS)
        cells = [microseconds(seconds) for seconds in times.values()]
        yield [title, *cells[:4], *verdict(best_peer / times["gpuadd"], target), *cells[4:]]


def against_the_limits() -> Iterator[list[str]]:
    a, b = random_pair(2**26)
    pinned_a, pinned_b = (gpuadd.pinned_empty(a.shape, a.dtype) for _ in "ab")
    pinned_a[:], pinned_b[:] = a, b
    adders = {"gpuadd": peers.gpuadd(), "by hand": peers.pytorch_by_hand(a)}
    adders["pinned"] = lambda _a, _b: gpuadd.add(pinned_a, pinned_b, device="cuda")
    ours, by_hand, pinned = race(adders, a, b).values()
    floor = kernels.pcie_floor()
    comparisons = [
        ("Time over the PCIe floor", ours, floor, verdict(ours / floor, 1.5, at_most=True)),
        ("The same, from pinned_empty", pinned, floor, verdict(pinned / floor, 1.15, at_most=True)),
        ("Speed over PyTorch by hand", ours, by_hand, verdict(by_hand / ours, 1.5)),
    ]
    for title, mine, other, outcome in comparisons:
        yield [title, microseconds(mine), microseconds(other), *outcome]


def on_the_cpu() -> Iterator[list[str]]:
    adders = {"gpuadd": peers.gpuadd("cpu"), "NumPy": lambda a, b: np.add(a, b)}  # noqa: PLW0108
    ours, theirs = race(adders, *random_pair(1024)).values()
    outcome = verdict(ours / theirs, 1.5, at_most=True)
    yield ["1,024: time over NumPy's", microseconds(ours), microseconds(theirs), *outcome]
    for title, size, target in CPU_CASES:
        a, b = random_pair(size)
        adders = {"gpuadd": peers.gpuadd("cpu"), "PyTorch": peers.pytorch_cpu(a, b)}
        ours, theirs = race(adders, a, b).values()
        cells = [microseconds(ours), microseconds(theirs), *verdict(theirs / ours, target)]
        yield [f"{title}: speed over PyTorch's", *cells]


def main() -> None:
    print(f"{gpuadd.device_query('cuda').name}; {gpuadd.device_query('cpu').threads} threads")
    header = ["Elements", *peers.GPU_PEERS, "gpuadd", "Speed-up", "Target", "gpuadd CPU", "NumPy"]
    print_table("Against the GPU libraries (µs)", header, against_gpu_peers())
    header = ["gpuadd", "The other", "Ratio", "Target"]
    print_table("Against the limits (µs)", ["2^26 float32", *header], against_the_limits())
    print_table("The CPU backend (µs)", ["float32", *header], on_the_cpu())


if __name__ == "__main__":
    main()
