"""Makes a program's launches on the simulated GPU, and keeps a record of each."""

import dataclasses
import time
from typing import Any

from gpuadd._device_model.device import Device
from gpuadd._device_model.errors import CallError, Code
from gpuadd._device_model.launch import Launch, read_pointers
from gpuadd._device_model.replay import Replay
from gpuadd._device_model.streams import Work
from gpuadd._device_model.timeline import Cost
from gpuadd._diagnostics.explain import arrange, explain
from gpuadd._diagnostics.utilization import advise
from gpuadd._estimates.counters import count
from gpuadd._hardware.configuration import Configuration
from gpuadd._programs import result
from gpuadd._programs.dataflow import Dataflow
from gpuadd._programs.estimator import Estimator
from gpuadd._programs.host import Call, Stack
from gpuadd._programs.kernels import ProgramKernel
from gpuadd._programs.launch_groups import LaunchGroups
from gpuadd._programs.log import Log
from gpuadd._programs.lost_pointers import blame_lost_pointer
from gpuadd._programs.memory import ProgramMemory
from gpuadd._programs.repeats import Repeats
from gpuadd._programs.snapshots import Snapshot, Snapshots, run_with_snapshot
from gpuadd._programs.time_limit import TimeLimit
from gpuadd._programs.unoptimised import find_hidden_errors, may_hide_mistakes


class Launcher:
    """Runs a program's launches, and records each one.

    `cuda` is the toolkit's major version. With `profiles`, each record gets a replay and counters.
    """

    def __init__(
        self,
        device: Device,
        memory: ProgramMemory,
        dataflow: Dataflow,
        log: Log,
        limit: TimeLimit,
        cuda: int,
        profiles: bool,
    ) -> None:
        self._device, self._log, self.limit, self._cuda = device, log, limit, cuda
        self._memory, self._dataflow = memory, dataflow
        self._snapshots = Snapshots() if profiles else None
        self._groups, self._repeats = LaunchGroups(), Repeats()
        self.estimator = Estimator(device.named_gpu, log, limit.deadline)
        self._seen: set[tuple[ProgramKernel, Stack]] = set()
        self._last_queued: Work | None = None
        self.launches: list[result.Launch] = []

    def launch(
        self,
        call: Call,
        kernel: ProgramKernel,
        configuration: Configuration,
        values: tuple[bytes, ...],
        stream: int,
    ) -> tuple[Launch, Cost]:
        """Runs a launch and logs its findings.

        It raises CallError if CUDA refuses the launch, and StopProgram if it is too long or large.
        """
        start = time.monotonic()
        self._note_dtypes(kernel, values)
        record = result.Launch(
            kernel.name, *configuration, call.location.line or None, stream=stream
        )
        try:
            self._device.require_launchable(kernel, configuration)
        except CallError as error:
            self.launches.append(dataclasses.replace(record, refused=True))
            raise self._refuse(call, f"{kernel.name}{configuration}", error) from None

        launch = self._device.prepare(kernel, configuration, values)
        self.limit.require_room(call, launch)
        is_suspect = (kernel, call.stack) not in self._seen and may_hide_mistakes(kernel)
        self._seen.add((kernel, call.stack))
        needs_snapshot = is_suspect or bool(self._snapshots and not self._snapshots.is_full)
        launch, snapshot = self._run(launch, needs_snapshot)
        vars(record).update(_replay=self._keep_replay(launch, snapshot))
        if self._snapshots and not self._is_cut_short(launch):
            vars(record).update(_counters=count(launch), _group=self._groups.find(launch))
        self.launches.append(record)

        findings = explain(launch)
        if is_suspect and snapshot and launch.has_finished and not any(x.error for x in findings):
            findings += find_hidden_errors(kernel, launch, snapshot, self.limit.deadline)
        findings += advise(launch, findings)
        findings = self._dataflow.on_launch(call, launch, list(arrange(findings)))
        if _is_given_no_array(launch) and blame_lost_pointer(launch.title, self._memory, self._log):
            findings = []
        self._log.add(*(dataclasses.replace(x, launch=launch.title) for x in findings))
        cost = self.estimator.find_cost(call, launch, snapshot)
        self.limit.require_time(call, launch, time.monotonic() - start)
        return launch, cost

    def note_queued(self, work: Work) -> None:
        """Completes the last launch's record, now that it is known what its `work` waits for."""
        previous, self._last_queued = self._last_queued, work
        vars(self.launches[-1]).update(concurrent=bool(previous and not previous.precedes(work)))

    def _run(self, launch: Launch, needs_snapshot: bool) -> tuple[Launch, Snapshot | None]:
        def is_wanted() -> bool:
            return needs_snapshot or self.estimator.needs(launch)

        earlier = self._repeats.find(launch)
        if earlier and not (needs_snapshot or self.estimator.needs(earlier)):
            return self._repeats.repeat(earlier), None
        snapshot = None
        limits: dict[str, Any] = {
            "deadline": self.limit.deadline,
            "most_seconds": self.limit.seconds,
        }
        self._repeats.prepare(launch)
        if needs_snapshot or self.estimator.has_started:
            snapshot = run_with_snapshot(launch, is_wanted, **limits)
        else:
            launch.run(maps_accesses=True, **limits)
        self._repeats.remember(launch)
        return launch, snapshot

    def _is_cut_short(self, launch: Launch) -> bool:
        return not launch.has_finished and bool(launch.foreseen_seconds or self.limit.has_passed)

    def _note_dtypes(self, kernel: ProgramKernel, values: tuple[bytes, ...]) -> None:
        """Gives each allocation its parameter's dtype, since cudaMalloc is not told a type."""
        for position, address in read_pointers(kernel, values).items():
            allocation = self._memory.find(address)
            if allocation and allocation.shape is None:  # a NumPy array has its own dtype
                # A void * says nothing, so the type from an earlier launch stands.
                if kernel.parameters[position].base != "void":
                    allocation.dtype = kernel.parameters[position].element_dtype
                self._memory.update(allocation)

    def _refuse(self, call: Call, title: str, error: CallError) -> CallError:
        is_renamed = error.code == Code.InvalidConfiguration and self._cuda >= 13
        code = Code.InvalidValue if is_renamed else error.code
        fact = f"CUDA refuses {title} with {code}: {error.cause}."
        self._log.error(call, "launch", fact, "No thread runs.")
        return CallError(code)

    def _keep_replay(self, launch: Launch, snapshot: Snapshot | None) -> Replay | str:
        """Returns the launch's replay, or the reason that it has none."""
        if not self._snapshots:
            return "that needs gpuadd.run(..., profile=True)"
        if self._is_cut_short(launch):
            return "it was stopped at the time limit"
        if snapshot and not self._snapshots.is_full:
            replay = self._snapshots.keep(launch, snapshot)
            if not self._snapshots.is_full:
                return replay
        return "the snapshots of the program's memory had filled a quarter of this machine's"


def _is_given_no_array(launch: Launch) -> bool:
    """Whether the kernel has faulted, and has a struct or a pointer that CUDA did not give."""
    has_struct = any(not (x.is_pointer or x.dtype) for x in launch.function.parameters)
    is_stray = any(not launch.memory.find(x) for x in launch.pointers.values())
    return (is_stray or has_struct) and launch.fault == Code.IllegalAddress
