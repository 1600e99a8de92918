"""A program's time limit, and the findings of a program that is too long or too large for it."""

import math
import threading
import time
from typing import NoReturn

from gpuadd._device_model.launch import Launch
from gpuadd._display.tables import two_digits
from gpuadd._programs.host import Call
from gpuadd._programs.log import Log
from gpuadd._simulator import FORECAST_CORES, MAX_THREADS

# The forecast is a lower bound, for a fast machine. The help multiplies it by this, for a slow one.
_MARGIN = 4
_SAME_MISTAKES = "A smaller size shows the same mistakes."


class StopProgram(Exception):  # noqa: N818
    """Ends the program. Its CUDA call gets no reply, so it cannot go on with half a result."""


class TimeLimit:
    """A time limit, which starts when it is made. `stop` is set once a launch ends the program."""

    def __init__(self, seconds: float, log: Log) -> None:
        self.seconds, self.deadline, self._log = seconds, time.monotonic() + seconds, log
        self.stop = threading.Event()
        self._launches, self._launch_seconds = 0, 0.0

    @property
    def has_passed(self) -> bool:
        return time.monotonic() > self.deadline

    def require_room(self, call: Call, launch: Launch) -> None:
        """Stops the program if the launch has more threads than the simulator can number."""
        if (threads := launch.configuration.threads) > MAX_THREADS:
            fact = (
                f"{launch.title} has {threads:,} threads, and the simulator runs at most "
                f"{MAX_THREADS:,}, so the program was ended here."
            )
            help = f"Shrink the problem until the grid is within that. {_SAME_MISTAKES}"
            self._log.error(call, "simulator", fact, help=help)
            self._end()

    def require_time(self, call: Call, launch: Launch, seconds: float) -> None:
        """Counts a launch's `seconds`, and stops the program if it will pass its limit, or has."""
        self._launches += 1
        self._launch_seconds += seconds
        if launch.foreseen_seconds:
            self._report_refusal(call, launch)
            self._end()
        if self.has_passed:
            self.report_lateness(call, launch)
            self._end()

    def report_lateness(self, call: Call, launch: Launch | None = None) -> None:
        fact = f"The program was stopped at its time limit of {self.seconds:g} s"
        fact += f", in {launch.title}." if launch else "."
        if self._launch_seconds > self.seconds / 2:
            note, fewer = "", ""
            if self._launches > 1:
                note = f"Its {self._launches:,} launches took most of that."
                fewer = ", fewer launches"
            help = (
                "The simulator is thousands of times slower than a GPU, so try a smaller size"
                f"{fewer} or a longer timeout."
            )
        else:
            note = "Most of that went on the host's own code and its copies." if launch else ""
            help = (
                "Check that each loop ends, and that it is not waiting for input. If it is only "
                "long, try a smaller size or a longer timeout."
            )
        self._log.error(call, "timeout", fact, note, help=help)

    def _report_refusal(self, call: Call, launch: Launch) -> None:
        fact = (
            f"{launch.title} cannot end within the time limit of {self.seconds:g} s, so the "
            "program was ended here."
        )
        note = (
            f"Its first blocks show that simulating all {launch.configuration.blocks:,} would take "
            f"at least {two_digits(launch.foreseen_seconds)} s, even on {FORECAST_CORES} cores."
        )
        needed = _MARGIN * launch.foreseen_seconds
        help = (
            f"Shrink the problem to about 1/{two_digits(math.ceil(needed / self.seconds))} of the "
            f"work, or try a timeout of {float(f'{needed:.2g}'):.0f} s. {_SAME_MISTAKES}"
        )
        self._log.error(call, "timeout", fact, note, help=help)

    def _end(self) -> NoReturn:
        self.stop.set()
        raise StopProgram
