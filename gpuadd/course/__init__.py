"""What the course's notebooks import, so that they run alike with a GPU and with none.

With none, kernels run in the simulator, and times come from recordings that were made on a GPU.
"""

from collections.abc import Callable
from typing import Any

from gpuadd._errors import LaunchError, NoGPUError
from gpuadd._grading.grader import check
from gpuadd._grading.report import Report, describe_speed
from gpuadd._hardware import catalogue
from gpuadd._hardware.measuring import Array
from gpuadd._hardware.query import device_query, why_cuda_12
from gpuadd._toolchain.nvcc import find_toolkit_for
from gpuadd._toolchain.nvrtc import require_nvrtc_for
from gpuadd._tracebacks import hides_own_frames
from gpuadd.course import _recordings
from gpuadd.course._calls import RESULTS, Call

__all__ = ["Array", "measure", "start"]

_ON_A_GPU = "run this notebook on a GPU, such as Colab's"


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

    That is "cuda", or with no GPU the catalogue's name for the one that made the recordings.
    """
    if not (why_not := _why_not_the_gpu()):
        print(f"Running on a real GPU: {device_query().name}.")
        return "cuda"
    name = _recordings.gpu_name()
    print(why_not)
    print(f"Your kernels run in a simulator, and times were recorded on {name}.")
    return catalogue.find(name) or name


@hides_own_frames
def measure(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Call gpuadd's `check`, `sweep`, `trace` or `profile` on the GPU.

    With no GPU, `check` grades in the simulator, and prints the recorded speed. The others give the
    recording of that very call. If there is none, they print what to do, and give None.
    """
    if function is not check and function not in RESULTS:
        raise TypeError(f"measure takes gpuadd's check, sweep, trace or profile, not {function!r}")
    call = Call(function, arguments, keywords)
    if not _why_not_the_gpu():
        result = call.run("cuda")
        _recordings.save_if_asked(call, result)
        return result
    return _check_with_no_gpu(call) if function is check else _replay(call)


def _check_with_no_gpu(call: Call) -> Report:
    name = _recordings.gpu_name()
    report: Report = call.run(name)
    if not report.ok:
        return report
    recorded = _recordings.find(call)
    try:
        is_same = recorded and recorded["launches"] == call.launches()
    except LaunchError as error:
        print(f"A GPU would fail this on the large array that it times. {error}")
        return report
    if not is_same:
        print(f"Not timed, as there is no GPU here. To time it, {_ON_A_GPU}.")
    if recorded:
        label = "not measured here" if is_same else "for the course's version and not for yours"
        print(f"Recorded on {name}, {label}:\n{describe_speed(**recorded['speed'])}")
    return report


def _replay(call: Call) -> Any:
    try:
        launches = call.launches()
    except (ValueError, TypeError, ArithmeticError, MemoryError) as error:
        print(f"Not timed: {error}\nTo see the recording, undo your change.")
        return None
    recorded = _recordings.find(call)
    if recorded and recorded["launches"] == launches:
        print(f"Recorded on {_recordings.gpu_name()}, not measured here.")
        return _recordings.load(call, recorded)
    if launches:
        print("Your kernel passes on small arrays in the simulator, with every block.")
    print(f"Not timed, as there is no GPU here, and {'it' if recorded else call} was not recorded.")
    print(f"Undo your change to see the recording, or {_ON_A_GPU}.")
    return None
