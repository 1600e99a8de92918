"""Estimate, which is the time that a launch should take on a GPU, and what limits it."""

import textwrap
from dataclasses import dataclass, field, replace
from html import escape

from gpuadd._device_model.device import Device
from gpuadd._device_model.errors import CallError
from gpuadd._device_model.memory import Memory
from gpuadd._display.canvas import LEFT, MARGIN, ROOM, Canvas, Diagram
from gpuadd._display.html import container, picture
from gpuadd._display.tables import Table, format_count, format_estimate
from gpuadd._errors import LaunchError
from gpuadd._estimates import model
from gpuadd._estimates.model import Limiter
from gpuadd._estimates.sampling import LaunchWork, Sampled
from gpuadd._hardware import catalogue
from gpuadd._hardware.query import GPUInfo, find_gpu

# What each limit stands for, and what would ease it.
_WORDS: dict[Limiter, tuple[str, str]] = {
    "launch": (
        "the fixed overhead of a launch",
        "The kernel has little work, so make fewer and larger launches.",
    ),
    "blocks": (
        "starting the blocks, one after another",
        "Use larger blocks, or give each thread more work.",
    ),
    "latency": (
        "warps waiting for loads and for earlier results",
        "Give each thread more independent work, such as several elements or a float4.",
    ),
    "dram": (
        "moving bytes to and from the GPU's memory",
        "To go faster, move fewer bytes: use all of each sector, and read nothing twice.",
    ),
    "l2": (
        "moving sectors between the L2 cache and the SMs",
        "Coalesce the accesses, writes above all, and reuse what a block has loaded.",
    ),
    "l1": (
        "wavefronts in the L1 cache and shared memory",
        "Coalesce the accesses, avoid bank conflicts, and reuse values from registers or a tile.",
    ),
    "instructions": (
        "issuing the warps' instructions",
        "Do less for each element. Idle lanes, divisions and doubles cost the most.",
    ),
    "atomics": (
        "atomics taking turns at the same addresses",
        "Combine values in each warp or block first, and then make one atomic for all of them.",
    ),
}
_CLOSE = 0.7  # a limit that is this share of the limiter adds about a tenth to the time
_OF_AN_SM = "latency", "l1", "instructions"  # the limits that fall if more SMs share the work
# A thread's local memory counts as large from this size on. A full SM's then fills its L1 cache.
_LARGE_LOCAL_BYTES = 128


@dataclass(frozen=True, repr=False, kw_only=True)
class Estimate(Table):
    """An estimate of a kernel's time on a GPU, with a cold L2 cache. It is not a measurement.

    `limits` has the seconds that each kind of work would take alone. `limiter` names the largest,
    and `help` says what would ease it. `validated` says whether the model has been compared with
    times measured on this GPU.
    """

    estimated: bool = field(default=True, init=False)  # so that its plain data says what it is
    seconds: float
    device: str
    limiter: Limiter
    limits: dict[Limiter, float] = field(hash=False)
    validated: bool
    help: str
    _name: str = field(compare=False)

    @property
    def _caveat(self) -> str:
        return "" if self.validated else f" {catalogue.NOT_VALIDATED}"

    def _title(self) -> str:
        time = format_estimate(self.seconds)
        return f"{self._name} would take an estimated {time} on the {self.device}"

    def _reasons(self) -> str:
        reasons = f"The limiter is {self.limiter}: {_WORDS[self.limiter][0]}. {self.help}"
        second = max((x for x in self.limits if x != self.limiter), key=self.limits.__getitem__)
        if second != "launch" and self.limits[second] >= _CLOSE * self.limits[self.limiter]:
            reasons += f" Close behind is {second}: {_WORDS[second][0]}. {_WORDS[second][1]}"
        return reasons + self._caveat

    def __repr__(self) -> str:
        return textwrap.fill(f"{self._title()}. {self._reasons()}", 100, subsequent_indent="  ")

    def _repr_html_(self) -> str:
        reasons = f'<div style="max-width: 60em">{escape(self._reasons())}</div>'
        return container(self._title(), reasons + picture(self.draw()))

    def draw(self) -> Diagram:
        """A picture of the limits, as bars."""
        canvas, title = Canvas(), f"Estimated time on the {self.device}: {self._name}"
        canvas.heading(title)
        canvas.line(
            f"Each limit's bar is the time that it would take alone.{self._caveat}", "faint"
        )
        canvas.y += 6
        for name, seconds in sorted(self.limits.items(), key=lambda limit: -limit[1]):
            kind = "idle" if name == self.limiter else "even"
            self._draw_bar(canvas, name, seconds, kind, _WORDS[name][0])
        canvas.y += 6
        self._draw_bar(canvas, "estimate", self.seconds, "never", "all of them, as they overlap")
        canvas.y += 6
        canvas.legend({"idle": "the limiter", "even": "other limits"})
        return canvas.finish(title)

    def _draw_bar(self, canvas: Canvas, name: str, seconds: float, kind: str, meaning: str) -> None:
        height, longest = 16, 0.41 * ROOM
        canvas.label_row(height, name)
        canvas.box(LEFT, canvas.y, longest * seconds / self.seconds, height, kind)
        middle, column = canvas.y + height / 2, LEFT + longest + 4 * MARGIN
        canvas.text(column, middle, format_estimate(seconds) if seconds else "none", anchor="end")
        canvas.text(column + MARGIN, middle, meaning, "faint", "start")
        canvas.y += height + 4


def gpu_to_estimate(device: str | int | None, default: GPUInfo | None = None) -> GPUInfo:
    """Returns the GPU that `device` names, or else `default`, or else the H100."""
    if device is None and default:
        return default
    gpu = find_gpu(catalogue.ESTIMATED if device is None else device)
    if gpu is None:
        raise ValueError(f"a time is estimated for a GPU, such as 'T4', not for {device!r}")
    return gpu


def _how_to_ease(
    limiter: Limiter, launch: Sampled, work: LaunchWork, placement: model.Placement, gpu: GPUInfo
) -> str:
    """Returns the limiter's usual help, unless the launch shows a more particular cause."""
    threads, room = launch.configuration.threads, gpu.max_resident_threads or 0
    if limiter in _OF_AN_SM and 2 * placement.sms <= (gpu.multiprocessors or 0):
        return (
            f"Only {placement.sms} of the {gpu.multiprocessors} SMs can work, since each block "
            "runs on one. Spread the work over more blocks."
        )
    if limiter in _OF_AN_SM and work.most.slots > 2 * placement.sm_blocks * work.mean.slots:
        return "One block has far more work than the rest, which wait for it. Share that work out."
    if limiter == "latency" and 2 * threads <= room:
        return (
            f"The launch has {format_count(threads, 'thread')}, and the GPU holds {room:,} at "
            "once. With more, some would work while others wait."
        )
    local_bytes = launch.function.attributes.local_bytes
    if limiter in ("dram", "l2") and local_bytes >= _LARGE_LOCAL_BYTES:
        return (
            f"A thread's local arrays take {local_bytes:,} bytes, which are in memory and not in "
            "registers. Make them smaller, or index them only by constants."
        )
    return _WORDS[limiter][1]


def estimate_with_work(launch: Sampled, gpu: GPUInfo) -> tuple[Estimate, LaunchWork]:
    function, configuration = launch.function, launch.configuration
    name = f"{function.name}{configuration}"
    try:
        Device(gpu, Memory()).require_launchable(function, configuration)
    except CallError as error:
        raise LaunchError(f"the {gpu.name} refuses {name}: {error.cause}.") from None
    placement = model.place(launch, gpu)
    work = model.sample(launch, gpu, placement)
    limits = model.find_limits(work, placement, gpu)
    limiter = max(limits, key=limits.__getitem__)
    return Estimate(
        seconds=model.combine(limits, work, placement),
        device=gpu.name,
        limiter=limiter,
        limits=limits,
        validated=catalogue.is_validated(gpu.name),
        help=_how_to_ease(limiter, launch, work, placement, gpu),
        _name=name,
    ), work


def estimate(launch: Sampled, gpu: GPUInfo) -> Estimate:
    return estimate_with_work(launch, gpu)[0]


def _with_limits(estimate: Estimate, seconds: float, limits: dict[Limiter, float]) -> Estimate:
    limiter = max(limits, key=limits.__getitem__)
    help = estimate.help if limiter == estimate.limiter else _WORDS[limiter][1]
    return replace(estimate, seconds=seconds, limits=limits, limiter=limiter, help=help)


def scale(estimate: Estimate, factor: float) -> Estimate:
    """Returns the estimate for the same launch, if each block had `factor` times the work."""
    limits = {
        name: seconds if name in ("launch", "blocks") else factor * seconds
        for name, seconds in estimate.limits.items()
    }
    running = estimate.seconds - limits["launch"]
    return _with_limits(estimate, limits["launch"] + factor * running, limits)


def one_after_another(several: list[Estimate], name: str) -> Estimate:
    """Returns the estimate for several launches on one GPU, each of which waits for the last."""
    longest = max(several, key=lambda x: x.seconds)
    limits = {limit: sum(x.limits[limit] for x in several) for limit in longest.limits}
    return _with_limits(replace(longest, _name=name), sum(x.seconds for x in several), limits)
