"""A launch that repeats an earlier one is skipped, and nothing but the time shows that."""

from pathlib import Path

import pytest

import gpuadd
from gpuadd._device_model.launch import Launch

pytestmark = pytest.mark.programs


def test_a_repeat_is_skipped_until_its_memory_differs(environment):
    simulated, simulate = [], Launch.run

    def count(launch, *arguments, **options):
        simulated.append(launch)
        simulate(launch, *arguments, **options)

    environment.setattr(Launch, "run", count)
    run = gpuadd.run(Path(__file__).with_name("repeats.cu"))
    sums = [4096] * 6 + [4100] * 6 + [12300] * 12 + [12300 * n for n in range(2, 8)]
    assert list(map(int, run.output.split())) == sums
    assert [(x.kind, x.line) for x in run.findings if x.error] == [("race", 40)]
    assert len(run.launches) == 61
    assert len(simulated) < 25
