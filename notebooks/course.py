"""Lets the notebooks run with no GPU too, on results that were recorded from a real one."""

import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import gpuadd

RECORDED = Path(__file__).with_name("recorded")
HAS_GPU = gpuadd.device_query().kind == "cuda"

_RESULTS = {"trace": gpuadd.Trace, "sweep": gpuadd.Sweep, "profile": gpuadd.Profile}


def start() -> gpuadd.GPUInfo:
    """Says which GPU the notebook's measurements come from, and describes it."""
    if HAS_GPU:
        gpu = gpuadd.device_query()
        print(f"Running on a real GPU: {gpu.name}.")
        return gpu
    os.environ["GPUADD_DEVICE"] = "cpu"
    gpu = gpuadd.Sweep.load(min(RECORDED.glob("sweep*"))).device
    print(f"No GPU here. Sums run on the CPU, and measurements were recorded on: {gpu.name}.")
    return gpu


def measure(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Calls gpuadd's trace, sweep or profile. With no GPU, loads the recording of that call."""
    given = [*arguments, *itertools.chain(*keywords.items())]
    values = [(x.shape, x.dtype.name) if isinstance(x, np.ndarray) else x for x in given]
    name = "-".join(re.findall(r"\w+", f"{function.__name__} {values}"))
    path = RECORDED / f"{name}.{'npz' if function is gpuadd.trace else 'json'}"
    if HAS_GPU:
        result = function(*arguments, **keywords)
        if os.environ.get("GPUADD_COURSE_RECORDS"):
            result.save(path)
        return result
    if not path.exists():
        raise gpuadd.NoGPUError(f"there is no GPU here, and this call was not recorded: {name}")
    result = _RESULTS[function.__name__].load(path)
    print(f"Recorded on {result.device.name}, not measured here.")
    return result
