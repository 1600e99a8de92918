"""What the course's notebooks import, so that they run alike with a GPU and with none.

With none, kernels run in the simulator, and their times are estimated.
"""

import dataclasses
from collections.abc import Callable, Iterator
from functools import partial
from itertools import tee
from typing import Any

from gpuadd._errors import NoGPUError
from gpuadd._grading.grader import check
from gpuadd._hardware import catalogue
from gpuadd._hardware.measuring import Array
from gpuadd._hardware.query import device_query, why_cuda_12
from gpuadd._inspect.sweeps import Sweep, sweep
from gpuadd._toolchain.nvcc import find_toolkit_for
from gpuadd._toolchain.nvrtc import require_nvrtc_for
from gpuadd._tracebacks import hides_own_frames
from gpuadd.course import _recordings

__all__ = ["Array", "measure", "start"]


def _why_not_the_gpu() -> str | None:
    device = device_query()
    if device.kind == "cpu":
        # The rest of the reason says how to get a GPU, which the course does not need.
        cause = (device.why_no_gpu or "GPUADD_DEVICE chooses the CPU").split(". ")[0]
        return f"No GPU here: {cause}."
    if not why_cuda_12(device):
        return None
    missing = []
    for require_compiler in (require_nvrtc_for, find_toolkit_for):
        try:
            require_compiler(device)
        except NoGPUError as error:
            missing.append(f"- {error}.")
    return "\n".join([f"The {device.name} is not used yet:", *missing]) if missing else None


def start() -> str:
    """Say where the notebook runs, and give the `device` to pass on.

    That is "cuda". With no GPU it is "H100", the GPU that times are then estimated for.
    """
    if not (why_not := _why_not_the_gpu()):
        print(f"Running on a real GPU: {device_query().name}.")
        return "cuda"
    print(why_not)
    print(f"Your kernels run in a simulator. Times are estimated for the {catalogue.ESTIMATED}.")
    return catalogue.ESTIMATED


def _sweep_with_estimates(device: str, /, *arguments: Any, **keywords: Any) -> Sweep:
    """Sweeps on the device. If that is a real GPU of the catalogue, it then estimates the same."""
    again = dict(keywords)
    for keyword, value in keywords.items():
        if isinstance(value, Iterator):  # which can be read only once
            keywords[keyword], again[keyword] = tee(value)
    result = sweep(*arguments, device=device, **keywords)
    if result.estimated or not (name := catalogue.find(result.device.name)):
        return result
    return dataclasses.replace(result, _estimates=sweep(*arguments, device=name, **again).rows)


@hides_own_frames
def measure(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Call gpuadd's `check`, `sweep`, `trace` or `profile`, on the GPU if there is one.

    `check` and `sweep` show your kernel's estimate, and on a GPU its measured speed beside that.
    A trace or a profile cannot be estimated. With no GPU you get the course's recording of that
    very call, and if there is none, None.
    """
    if function not in (check, sweep, *_recordings.RESULTS):
        raise TypeError(f"measure takes gpuadd's check, sweep, trace or profile, not {function!r}")
    if "device" in keywords:
        raise TypeError("measure chooses the device, so leave device= out")
    call = partial(function, *arguments, **keywords)
    device = catalogue.ESTIMATED if _why_not_the_gpu() else "cuda"
    if function is check:
        return call(device=device, estimate=True)
    if function is sweep:
        return _sweep_with_estimates(device, *arguments, **keywords)
    name = _recordings.name_file(function, *arguments, **keywords)
    if device != "cuda":
        return _recordings.load(function, name)
    result = call(device=device)
    _recordings.save_if_asked(result, name)
    return result
