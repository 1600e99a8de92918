"""Reads the settings from the environment, and the limits that the machine puts on a process."""

import math
import os
import resource
import sys
from collections.abc import Iterator

_LARGEST = 2**62


def _read_text(path: str) -> str:
    try:
        with open(path, errors="surrogateescape") as file:
            return file.read()
    except OSError:
        return ""


def _cgroup_folders(root: str, controller: str) -> Iterator[str]:
    """The process's control group and those above it, any of which may set a limit."""
    for line in _read_text(f"{root}/proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            steps = group.rstrip("/").split("/")
            for depth in range(1, len(steps) + 1):
                yield f"{root}/sys/fs/cgroup/{controllers}{'/'.join(steps[:depth])}"


def _numbers(folder: str, *names: str) -> list[int]:
    """No limit is written as "max" or -1, and so is left out."""
    words = " ".join(_read_text(f"{folder}/{name}") for name in names).split()
    return [int(word) for word in words if word.isdecimal()]


def usable_cpus(root: str = "") -> int:
    cpus = len(os.sched_getaffinity(0))
    for folder in _cgroup_folders(root, "cpu"):
        match _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                cpus = min(cpus, math.ceil(quota / period))
    return cpus


def _backed_memory(root: str = "") -> int:
    """More than this can never be resident."""
    limits = [os.sysconf("SC_PHYS_PAGES") * resource.getpagesize()]
    for folder in _cgroup_folders(root, "memory"):
        limits += _numbers(folder, "memory.max", "memory.limit_in_bytes")
    return min(limits)


def _room_under_ulimits(root: str) -> Iterator[int]:
    """ulimit -v and -d count what is mapped, of which libraries and threads may have taken most."""
    pages = _numbers(f"{root}/proc/self", "statm") or [0] * 7
    for kind, mapped in ((resource.RLIMIT_AS, pages[0]), (resource.RLIMIT_DATA, pages[5])):
        limit, _ = resource.getrlimit(kind)
        if limit >= 0:  # no limit is -1
            yield max(limit - mapped * resource.getpagesize(), 0)


def usable_memory(root: str = "") -> int:
    """Past this, the process is refused memory, throttled or killed."""
    limits = [_backed_memory(root), *_room_under_ulimits(root)]
    for folder in _cgroup_folders(root, "memory"):
        limits += _numbers(folder, "memory.high")
    return min(limits)


def _dask_workers_memory() -> int | None:
    """Its supervisor kills a worker that passes this, and cannot spill what gpuadd has cached."""
    try:
        workers = sys.modules["distributed"].Worker._instances  # get_worker needs a running task
        return sum(int(worker.memory_manager.memory_limit) for worker in workers)
    except (AttributeError, KeyError, TypeError):
        return None


def _swap() -> int:
    areas = _read_text("/proc/swaps").splitlines()[1:]
    return 1024 * sum(int(area.split()[2]) for area in areas)


def _whole_number(name: str, least: int) -> int | None:
    text = os.environ.get(name, "").strip()
    if not text:
        return None
    if not text.isdecimal() or int(text) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {text!r}")
    return min(int(text), _LARGEST)


def _openmp_threads() -> int:
    """OMP_NUM_THREADS may be a list. A bad one is passed over, as OpenMP does."""
    first = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(int(first), _LARGEST) if first.isdecimal() else 0


def _simd_index(names: list[str]) -> int:
    name = os.environ.get("GPUADD_SIMD", "").strip()
    if name and name.lower() not in names:
        raise ValueError(f"GPUADD_SIMD must be one of {', '.join(names)} on this CPU, not {name!r}")
    return names.index(name.lower()) if name else 0


def count_threads() -> int:
    """The threads that gpuadd may use, for a sum or for a simulated launch."""
    return _whole_number("GPUADD_NUM_THREADS", 1) or _openmp_threads() or usable_cpus()


def read(simd_names: list[str]) -> tuple[int, int, int, int]:
    """The threads, the instruction set, the cache's cap, and the largest possible array."""
    threads = count_threads()
    cache = _whole_number("GPUADD_CACHE_BYTES", 0)
    if cache is None:
        cache = min(usable_memory() // 8, (_dask_workers_memory() or _LARGEST) // 8, 4 * 2**30)
    return threads, _simd_index(simd_names), cache, _backed_memory() + _swap()
