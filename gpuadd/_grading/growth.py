"""Predicts a trial's work from that of smaller ones, so that the default shapes suit any kernel.

An add's work is proportional to its shape. But `inputs` may make n-by-n matrices of the shape (n,),
whose product could never be simulated at the largest default shape. Work is counted and not timed,
so every machine leaves out the same shapes.
"""

import math
from typing import NamedTuple

from gpuadd._grading.shapes import Shape
from gpuadd._grading.trial import Trial

# Work is measured in warp instructions. Each launch, and each element of the largest array, adds as
# many instructions as could be simulated in the time that it costs.
_MOST_WORK, _FOR_A_LAUNCH, _FOR_AN_ELEMENT = 8e6, 2e4, 0.5
_ALWAYS_TRIED = 65  # sizes up to this are never left out, as they show little of how work grows


class _Cost(NamedTuple):
    size: int  # the product of the shape
    work: float
    elements: int  # of the largest array


class Growth:
    """The work of the trials so far, which are noted from the smallest."""

    def __init__(self) -> None:
        self._costs: list[_Cost] = []

    def note(self, trial: Trial) -> None:
        work = sum(x.counters.instructions + _FOR_A_LAUNCH for x in trial.launches)
        work += _FOR_AN_ELEMENT * trial.elements
        self._costs.append(_Cost(math.prod(trial.shape), work, trial.elements))

    def _growing_part(self, cost: _Cost) -> float:
        """Returns the work less the smallest shape's, which is a fixed cost, as of idle threads."""
        return max(cost.work - self._costs[0].work, _FOR_A_LAUNCH / 10)

    def _is_quick(self, shape: Shape) -> bool:
        """Whether a trial would take only seconds, if the work goes on growing as it has."""
        last, power = self._costs[-1], 1.0
        work = self._growing_part(last)
        if smaller := [x for x in self._costs if 2 * x.size <= last.size]:
            power = math.log(work / self._growing_part(smaller[-1]), last.size / smaller[-1].size)
        return bool(work * (math.prod(shape) / last.size) ** min(max(power, 1), 3) <= _MOST_WORK)

    def allows(self, shape: Shape) -> bool:
        """Whether to try a default shape. Those with several axes are all small enough."""
        return len(shape) > 1 or shape[0] <= _ALWAYS_TRIED or self._is_quick(shape)

    def allows_past_the_grid(self, shape: Shape) -> bool:
        # Such a shape may be long and thin, and then an array such as a @ a.T would be huge.
        has_larger_arrays = any(x.elements > 16 * x.size for x in self._costs if x.size > 1000)
        return not has_larger_arrays and self._is_quick(shape)
