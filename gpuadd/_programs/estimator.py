"""Estimates the time of each launch while the program runs, for the program's own timers."""

import time
from collections.abc import Hashable

from gpuadd._device_model.launch import Launch
from gpuadd._device_model.replay import Replay
from gpuadd._device_model.timeline import Cost
from gpuadd._estimates.estimate import estimate, gpu_to_estimate
from gpuadd._estimates.model import constants_of
from gpuadd._hardware import catalogue
from gpuadd._hardware.query import GPUInfo
from gpuadd._programs.host import Call
from gpuadd._programs.launch_groups import LaunchGroups
from gpuadd._programs.log import Log
from gpuadd._programs.snapshots import Snapshot

# The share of the time limit that estimates may take, so that they do not make a program late.
_SHARE = 1 / 4


class Estimator:
    """Finds the cost of each of a program's launches.

    It starts at the program's first use of a timer. Until then, each kernel counts as empty.
    """

    def __init__(self, named_gpu: GPUInfo | None, log: Log, deadline: float) -> None:
        self.gpu, self.has_started = gpu_to_estimate(None, named_gpu), False
        self._is_named, self._log, self._deadline = bool(named_gpu), log, deadline
        self._seconds_left = _SHARE * (deadline - time.monotonic())
        self._groups, self._empty_seconds = LaunchGroups(), constants_of(self.gpu).launch
        self._seconds: dict[Hashable, float | None] = {}  # by group
        self._has_advised = False

    def needs(self, launch: Launch) -> bool:
        """Whether the launch is the first of its group, and so needs a snapshot."""
        is_wanted = self.has_started and self._seconds_left > 0
        return is_wanted and self._groups.find(launch) not in self._seconds

    def find_cost(self, call: Call, launch: Launch, snapshot: Snapshot | None) -> Cost:
        """Returns the launch's time, and its share of the GPU, counting one SM for each block."""
        seconds = None
        if self.has_started and launch.has_finished and not launch.fault:
            if snapshot and self.needs(launch):
                self._seconds[self._groups.find(launch)] = self._estimate(launch, snapshot)
            if not (seconds := self._seconds.get(self._groups.find(launch))):
                self._report_failure(call, launch)
        share = min(1, launch.configuration.blocks / (self.gpu.multiprocessors or 1))
        return Cost(seconds or self._empty_seconds, "compute", share)

    def _estimate(self, launch: Launch, snapshot: Snapshot) -> float | None:
        start = time.monotonic()
        deadline = min(self._deadline, start + self._seconds_left)
        try:
            return estimate(Replay(launch, *snapshot, deadline), self.gpu).seconds
        except (MemoryError, NotImplementedError, ValueError):
            return None
        finally:
            self._seconds_left -= time.monotonic() - start

    def _report_failure(self, call: Call, launch: Launch) -> None:
        fact = f"{launch.title} could not be estimated, so timers count it as an empty kernel."
        help = "Estimates may take a quarter of the time limit, so give it a longer timeout."
        self._log.advise(call, "simulator", fact, help=help if self._seconds_left <= 0 else None)

    def note_reading(self, call: Call) -> None:
        """Advises that the times are estimates, at the first call that gives the program one."""
        if self._has_advised:
            return
        self._has_advised = True
        fact = (
            f"The program's times for CUDA's work are estimates for the {self.gpu.name}, and not "
            "measurements."
        )
        notes = (
            "" if self._is_named else "Estimates are for that GPU if no device is named.",
            "" if catalogue.is_validated(self.gpu.name) else catalogue.NOT_VALIDATED,
        )
        self._log.advise(call, "simulator", fact, *notes)
