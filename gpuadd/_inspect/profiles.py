"""profile: where the time of one sum of host arrays goes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gpuadd import _core
from gpuadd._device_array import to_device
from gpuadd._display.tables import format_seconds, format_share
from gpuadd._errors import GPUError
from gpuadd._hardware.indexing import Dims
from gpuadd._hardware.measuring import median_seconds, real_gpu, repeat
from gpuadd._hardware.query import describe_cpu
from gpuadd._inspect.plans import Block, explain
from gpuadd._inspect.results import Result

STEPS = ("allocate", "copy in", "launch", "copy back", "free")


@dataclass(frozen=True, repr=False, kw_only=True)
class Profile(Result):
    """The median seconds of one sum: for each of the five `steps`, and for four other ways.

    `pipelined` is `add` with no block, `resident` is `add` of arrays that are on the GPU already,
    `cpu` is gpuadd's CPU backend, and `numpy` is `numpy.add`.
    """

    block: Dims
    per_thread: int
    steps: dict[str, float]
    pipelined: float
    resident: float
    cpu: float
    numpy: float

    def __post_init__(self) -> None:
        if set(self.steps) != set(STEPS) or min(self._ways().values()) <= 0:
            raise ValueError("a profile has a time for each of the five steps and each way")
        # A program that rewrites JSON may sort its keys.
        object.__setattr__(self, "steps", {step: self.steps[step] for step in STEPS})

    @property
    def total(self) -> float:
        """The five steps together."""
        return sum(self.steps.values())

    def _ways(self) -> dict[str, float]:
        return {
            "The five steps": self.total,
            "Pipelined": self.pipelined,
            "Already on the GPU": self.resident,
            "gpuadd's CPU backend": self.cpu,
            "NumPy": self.numpy,
        }

    def _rows(self) -> list[tuple[str, str]]:
        return [
            ("Host", f"{self.host.name}, {self.host.threads} threads"),
            ("Block (x, y, z)", str(self.block)),
        ]

    def _figures(self) -> list[tuple[str, ...]]:
        whole, *others = (
            (way, format_seconds(seconds), "", f"{self.total / seconds:,.1f}x")
            for way, seconds in self._ways().items()
        )
        steps = (
            (f"{i}. {name}", format_seconds(seconds), format_share(seconds / self.total), "")
            for i, (name, seconds) in enumerate(self.steps.items(), 1)
        )
        return [("", "Time", "Of the five", "Speed-up"), *steps, whole, *others]

    def _draw(self, plots: Any, figure: Any) -> None:
        plots.draw_profile(figure, self.steps, self._ways())


def _check(ways: dict[str, Callable[[], Any]], expected: Any, outs: list[Any]) -> None:
    # Each out is first made wrong in every element, so a sum that writes nothing cannot pass.
    poison = np.equal(expected, 0)
    for name, way in ways.items():
        for out in outs:
            out[...] = poison
        got = way()
        got = got.to_host() if hasattr(got, "to_host") else got
        if not np.array_equal(got, expected, equal_nan=True):
            raise GPUError(f"the {name} sum differs from NumPy's")


def profile(
    a: Any,
    b: Any,
    /,
    out: Any = None,
    *,
    block: Block | None = None,
    per_thread: int | None = None,
    device: str | int | None = None,
    **keywords: Any,
) -> Profile:
    """Time the five textbook steps on two host arrays, beside the other ways to add them.

    It takes add's arguments. `block` is for the five steps, and is 256 if left out. The sum runs
    many times, so it goes to an array like `out`, and `out` itself is left as it is.
    """
    gpu = real_gpu(device, "Profile")
    launch: dict[str, Any] = {"block": 256 if block is None else block, "per_thread": per_thread}
    planned = explain(a, b, out=out, device=gpu.index, **launch, **keywords)
    if planned.route == "numpy":
        raise TypeError(f"there is no GPU sum to time: {planned.reason}")
    if planned.route != "copied":
        raise TypeError("the five steps start and end on the host, but an operand is on a GPU")
    if not (planned.block and planned.per_thread) or planned.shape is None:
        raise ValueError(f"a sum of shape {planned.shape} is empty, so there is nothing to time")

    # A Python number stays one, since it takes the type of the array beside it.
    a, b = (x if type(x) in (int, float, complex) else np.asarray(x) for x in (a, b))
    out = out[0] if isinstance(out, tuple) else out
    on_host: dict[str, Any] = dict(keywords)
    if isinstance(out, np.ndarray):
        on_host["out"] = np.empty_like(out)
    on_gpu = [to_device(x, gpu.index) if isinstance(x, np.ndarray) else x for x in (a, b)]
    with np.errstate(all="ignore"):
        expected = np.array(np.add(a, b, **on_host))
        on_gpu.append(to_device(np.zeros_like(expected), gpu.index))
        ways: dict[str, Callable[[], Any]] = {
            "textbook": partial(_core.add, a, b, device=gpu.index, **launch, **on_host),
            "pipelined": partial(_core.add, a, b, device=gpu.index, **on_host),
            "resident": partial(_core.add, *on_gpu, **keywords),
            "cpu": partial(_core.add, a, b, device="cpu", **on_host),
        }
        if keywords.get("casting") != "unsafe":  # which leaves some values to the processor
            _check(ways, expected, [on_gpu[2], *([on_host["out"]] if "out" in on_host else [])])
        steps = repeat(partial(_core.time_steps, a, b, device=gpu.index, **launch, **on_host))
        resident = repeat(partial(_core.time_on_gpu, on_gpu[2].device, ways["resident"]))
        return Profile(
            device=gpu,
            host=describe_cpu(),
            shape=planned.shape,
            dtype=str(planned.dtype),
            block=planned.block,
            per_thread=planned.per_thread,
            steps=dict(zip(STEPS, (np.median(steps, axis=0) / 1e9).tolist(), strict=True)),
            resident=float(np.median(resident)),
            pipelined=median_seconds(ways["pipelined"]),
            cpu=median_seconds(ways["cpu"]),
            numpy=median_seconds(partial(np.add, a, b, **on_host)),
        )
