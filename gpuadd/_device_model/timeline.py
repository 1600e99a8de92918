"""The estimated times at which queued work ends, and at which the host goes on.

Times are whole nanoseconds, so that a difference of two is the same wherever the timeline starts.
"""

from bisect import bisect_right
from collections import defaultdict
from typing import Literal, NamedTuple

# These were measured on an H200's host.
CALL = 1_500  # for the host to make a call, and for the GPU to record an event
QUEUEING = 4_000  # for the host to queue a launch or a copy, and for any work to reach the GPU
WAKING = 3_000  # for the host to see that work has ended

Engine = Literal["compute", "copy in", "copy out"]


class Cost(NamedTuple):
    """How long some work takes, which engine it needs if any, and what share of that it uses."""

    seconds: float = 0
    engine: Engine | None = None
    share: float = 1

    @property
    def nanoseconds(self) -> int:
        return round(1e9 * self.seconds)


FREE = Cost()


class Timeline:
    """The host's time, and the times for which each engine is taken.

    Work starts once it is ready and its engine is free. It then keeps the engine from other work
    for its share of its time. So two copies in one direction run one after the other, as do two
    kernels that each fill the GPU, while ten kernels that each take a hundredth mostly overlap.
    """

    def __init__(self) -> None:
        self.host = 0
        self._taken = defaultdict[Engine, list[range]](list)  # in order of time

    def advance(self, time: int) -> None:
        self.host = max(self.host, time)

    def schedule(self, cost: Cost, ready: int) -> int:
        """Returns the end of work that the host queues now, and that waits until `ready`."""
        start = max(ready, self.host + QUEUEING)
        if cost.engine:
            start = self._take(cost.engine, start, round(cost.share * cost.nanoseconds))
            self.host += QUEUEING
        return start + cost.nanoseconds

    def _take(self, engine: Engine, start: int, length: int) -> int:
        """Takes the first gap that is long enough, even ahead of work that was queued earlier."""
        taken = self._taken[engine]
        position = bisect_right(taken, start, key=lambda x: x.stop)
        while position < len(taken) and taken[position].start < start + length:
            start = taken[position].stop
            position += 1
        taken.insert(position, range(start, start + length))
        return start
