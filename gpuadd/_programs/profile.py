"""The report of --profile: each kernel's counters and estimate, over all of its launches."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from gpuadd._display.text import printable
from gpuadd._estimates.counters import Counters, add_up
from gpuadd._estimates.estimate import Estimate, one_after_another
from gpuadd._hardware.configuration import Configuration
from gpuadd._programs.result import Launch


class KernelProfile(NamedTuple):
    """The totals of one kernel's launches. It has no `estimate` unless each of them has one."""

    kernel: str
    launches: int
    counters: Counters
    estimate: Estimate | None
    why_no_estimate: str | None

    def __str__(self) -> str:
        estimate = self.estimate or f"There is no estimate: {self.why_no_estimate}"
        return printable(f"{self.counters}\n{estimate}")

    def to_dict(self) -> dict[str, Any]:
        estimate = self.estimate.to_dict() if self.estimate else None
        return self._asdict() | {"counters": self.counters.to_dict(), "estimate": estimate}


def profile_kernels(launches: Iterable[Launch]) -> list[KernelProfile]:
    """Returns the kernels in the order of their first launches, for those that have counters."""
    by_kernel = defaultdict[str, list[Launch]](list)
    for launch in launches:
        if launch._counters:
            by_kernel[launch.kernel].append(launch)
    return [_profile(kernel, x) for kernel, x in by_kernel.items()]


def _profile(kernel: str, launches: list[Launch]) -> KernelProfile:
    first, *others = {Configuration(x.grid, x.block, x.shared_bytes) for x in launches}
    name = kernel if others else f"{kernel}{first}"
    name = f"{len(launches):,} launches of {name}" if launches[1:] else name
    counters = add_up([x.counters for x in launches], name)
    estimates: dict[Hashable, Estimate] = {}
    try:
        for launch in launches:
            if launch._group not in estimates:
                estimates[launch._group] = launch.estimate()
    except (MemoryError, NotImplementedError, ValueError) as error:
        return KernelProfile(kernel, len(launches), counters, None, str(error))
    total = one_after_another([estimates[x._group] for x in launches], name)
    return KernelProfile(kernel, len(launches), counters, total, None)
