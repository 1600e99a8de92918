"""The traces and profiles that a real GPU gave for the course's cells.

No estimate can stand in for those two. A trace shows where and when the GPU ran each block, and a
profile times the host's processor and its bus.
"""

import hashlib
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gpuadd._inspect.profiles import Profile, profile
from gpuadd._inspect.results import Result
from gpuadd._inspect.traces import Trace, trace

FOLDER = Path(__file__).with_name("recorded")
RESULTS: dict[Callable[..., Any], type[Result]] = {trace: Trace, profile: Profile}


def _describe(value: object, others: list[object]) -> object:
    """Returns what matters of an argument. An array's values do not change any time."""
    if not isinstance(value, np.ndarray):
        return value
    overlaps = [isinstance(x, np.ndarray) and np.may_share_memory(x, value) for x in others]
    return value.dtype.str, value.shape, value.strides, overlaps


def name_file(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> str:
    """Returns a name that is the call's own, so that no other call is shown its recording."""
    given = inspect.signature(function).bind(*arguments, **keywords).arguments
    call = repr({name: _describe(value, [*given.values()]) for name, value in given.items()})
    digest = hashlib.sha256(call.encode()).hexdigest()[:8]
    return f"{function.__name__}-{digest}.{'npz' if function is trace else 'json'}"


def load(function: Callable[..., Any], name: str) -> Result | None:
    if not (FOLDER / name).exists():
        print(f"A {function.__name__} needs a real GPU, and this one was not recorded.")
        print("Undo your change to see the recording, or run this notebook on a GPU.")
        return None
    result = RESULTS[function].load(FOLDER / name)
    print(f"Recorded on the {result.device.name}, not measured here.")
    return result


def save_if_asked(result: Result, name: str) -> None:
    """Saves the result if GPUADD_COURSE_RECORDS names a folder, as notebooks/refresh.py does."""
    if folder := os.environ.get("GPUADD_COURSE_RECORDS"):
        result.save(Path(folder, name))
