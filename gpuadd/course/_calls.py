"""Describes a measurement exactly, so that a recording is never shown for a different one."""

import hashlib
import inspect
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuadd import _shapes
from gpuadd._grading.grader import check, read_dtype
from gpuadd._grading.shapes import TIMED_SHAPES
from gpuadd._grading.sweep import checked_adds
from gpuadd._hardware.measuring import Workload
from gpuadd._inspect.profiles import Profile, profile
from gpuadd._inspect.results import Result
from gpuadd._inspect.sweeps import Sweep, read_blocks, sweep
from gpuadd._inspect.traces import Trace, trace
from gpuadd._kernels import Deferred, Recording, untouched_operands

RESULTS: dict[Callable[..., Any], type[Result]] = {sweep: Sweep, trace: Trace, profile: Profile}


def _spell(value: object) -> str:
    if isinstance(value, np.ndarray):
        strides = "" if value.flags.c_contiguous else f" with strides {value.strides}"
        return f"{value.dtype}{list(value.shape)}{strides}"
    return getattr(value, "__name__", None) or repr(value)


def _describe(launch: Deferred) -> object:
    """Comments and spaces are left out, as they do not change what a kernel does."""
    function, configuration, arguments = launch
    code = "".join(function.source.code.split())
    values = tuple(x.pointers.get(0, x.data) for x in arguments.values)  # an array's is its number
    return code, function.source.options, function.name, str(configuration), values


class Call:
    def __init__(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> None:
        if "device" in keywords:
            raise TypeError("measure chooses the device, so leave device= out")
        self.function = function
        self._bound = inspect.signature(function).bind(*arguments, **keywords)

    def __str__(self) -> str:
        """As in "trace(shape=12, block=4)"."""
        given = (f"{name}={_spell(value)}" for name, value in self._bound.arguments.items())
        arrays = [x for x in self._bound.arguments.values() if isinstance(x, np.ndarray)]
        overlaps = any(np.may_share_memory(*pair) for pair in itertools.combinations(arrays, 2))
        call = f"{self.function.__name__}({', '.join(given)})"
        return f"{call} of arrays that overlap" if overlaps else call

    def run(self, device: str) -> Any:
        return self.function(*self._bound.args, **self._bound.kwargs, device=device)

    def launches(self) -> str | None:
        """A hash of the user's kernels, and of the launches that a GPU would time."""
        defaults = {name: x.default for name, x in self._bound.signature.parameters.items()}
        given = defaults | self._bound.arguments
        if given.get("launch") is None:
            return None
        dtype = read_dtype(given["dtype"])
        if self.function is check:
            shape, adds = TIMED_SHAPES[min(given["ndim"], 3)][-1], [given["launch"]]
        else:
            shape = _shapes.model(given["shape"]).shape
            blocks = read_blocks(given["blocks"], len(shape))
            adds = checked_adds(given["launch"], len(shape), dtype, blocks)
        recording = Recording(None, defers=True)
        operands = untouched_operands(Workload(shape, dtype, given.get("transpose_b", False)))
        for add in adds:
            recording.call(add, *operands)
        described = repr(list(map(_describe, recording.deferred)))
        return hashlib.sha256(described.encode()).hexdigest()[:16]
