"""The methods that look into a launch, which a Run and a program's launches both have."""

import numbers
from typing import Self

from gpuadd._device_model.launch import Launch
from gpuadd._device_model.memory import Allocation
from gpuadd._device_model.replay import Replay
from gpuadd._diagnostics.access_trace import AccessTrace, trace_thread
from gpuadd._diagnostics.explain import arrange, explain
from gpuadd._diagnostics.pictures.choice import By, draw_worst_request, shows_a_request
from gpuadd._diagnostics.pictures.writes import draw_writes
from gpuadd._display.canvas import Diagram
from gpuadd._estimates.estimate import Estimate, estimate, gpu_to_estimate
from gpuadd._hardware.configuration import read_dims
from gpuadd._hardware.measuring import Array
from gpuadd._pickling import Record
from gpuadd._tracebacks import hides_own_frames


class Replayable(Record):
    @hides_own_frames
    def writes(self, array: Array | str | int) -> Array:
        """For each element of an argument, how many threads wrote it.

        Give its parameter's name or its position. For a Kernel, the array itself works too. An
        array of structs, or a program's array of no known type, is counted in words of 4 bytes.
        """
        launch = self._require_replay().with_writers
        return launch.writers(self._find(launch, array)).counts

    @hides_own_frames
    def thread(self, block: int | tuple[int, ...], thread: int | tuple[int, ...]) -> AccessTrace:
        """That thread's loads and stores, each with its `line`, `array`, `index` and `value`."""
        replay = self._require_replay()
        indexes = read_dims(block, "the block", 0), read_dims(thread, "the thread", 0)
        return trace_thread(replay, replay.configuration.number(*indexes))

    @hides_own_frames
    def draw(self, array: Array | str | int | None = None, *, by: By = "writes") -> Diagram:
        """A picture of an argument: how often each element was written, or by which block or warp.

        By default it draws the first array that was written wrongly, or else the last array that
        was written.

        by="sector" draws a warp's worst request to an array in global memory, with its sectors.
        by="bank" draws a __shared__ array over the 32 banks, with the request that has the worst
        conflict. For those two, the default is the array that has the worst request.
        """
        is_request, launch = shows_a_request(by), self._require_replay().with_writers
        if is_request:
            key = array if isinstance(array, str | None) else self._find(launch, array)
            return draw_worst_request([launch], key, by)
        allocation = _most_telling(launch) if array is None else self._find(launch, array)
        return draw_writes(launch, allocation, by)

    @hides_own_frames
    def estimate(self, device: str | int | None = None) -> Estimate:
        """An estimate of the kernel's time on a GPU, and of what limits it. It needs no GPU.

        `device` is a GPU of the catalogue, such as "T4". It defaults to the launch's own, and else
        to the H100.
        """
        replay = self._require_replay()
        return estimate(replay, gpu_to_estimate(device, replay.limits.named_gpu))

    def __deepcopy__(self, memo: object) -> Self:
        """Returns this record, which is immutable. The default deep copy would lose the replay."""
        return self

    def _require_replay(self) -> Replay:
        """Returns the replay, or raises ValueError to say why there is none."""
        raise NotImplementedError

    def _find(self, launch: Launch, array: object) -> Allocation:
        passed, named = _passed(launch), arrays_by_name(launch)
        if isinstance(array, numbers.Integral) and int(array) in passed:
            return passed[int(array)]
        if isinstance(array, str) and array in named:
            return named[array]
        raise ValueError(f"that is not one of the launch's arrays, which are: {', '.join(named)}")


def _passed(launch: Launch) -> dict[int, Allocation]:
    """The arrays passed, by position. Module variables are left out: no writers are counted."""
    return {position: x for position, x in launch.passed.items() if x.variable < 0}


def arrays_by_name(launch: Launch) -> dict[str, Allocation]:
    """The arrays by name: the parameter's name, or the host's for an array that was not passed."""
    named = {launch.function.parameters[i].name: x for i, x in _passed(launch).items()}
    for allocation in launch.memory.allocations:
        if allocation.variable < 0 and allocation not in named.values():
            named[allocation.name] = allocation
    return named


def _most_telling(launch: Launch) -> Allocation:
    passed, arrays = _passed(launch), list(arrays_by_name(launch).values())[::-1]
    if not arrays:
        raise ValueError(f"{launch.function.name} takes no array, so there is nothing to draw")
    errors = [x for x in arrange(explain(launch)) if x.error and x.access == "write"]
    wrong = [passed[x.argument] for x in errors if x.argument in passed]
    return next(iter([*wrong, *filter(launch.has_written, arrays), *arrays]))
