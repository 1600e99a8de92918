"""gpuadd.course: it estimates the learner's kernel, and shows a recording only for its call."""

import numpy as np
import pytest
from learner import INDEX, guarded_add, kernel, needs_nvrtc
from support import not_on_standin

import gpuadd
from gpuadd import course
from gpuadd._hardware import catalogue

pytestmark = [needs_nvrtc, not_on_standin]

NEXT_STEP = "run this notebook on a GPU"


@pytest.fixture
def no_gpu(environment):
    environment.setenv("GPUADD_DEVICE", "cpu")


def launching(add, block=256):
    return lambda a, b, c, block=block: add[-(-a.size // block), block](a, b, c, a.size)


def measure_add(launch):
    return course.measure(gpuadd.check, launch, shapes=[1000])


def text_of(result):
    return " ".join(str(result).split())


def test_it_names_the_gpu_that_it_then_estimates(no_gpu, capsys):
    device = course.start()
    assert f"estimated for the {device}." in capsys.readouterr().out
    name = gpuadd.device_query(device).name
    assert f"on the {name}," in text_of(measure_add(launching(guarded_add())))


@pytest.mark.parametrize(("block", "limiter"), [(32, "blocks"), (256, "dram")])
def test_a_check_shows_the_speed_of_the_learners_own_launch(no_gpu, block, limiter):
    report = measure_add(launching(guarded_add(), block))
    rate = float(f"{12 * 2**26 / report.estimate().seconds / 1e9:.2g}")
    assert (report.ok, report.gb_per_s) == (True, None)
    for shown in text_of(report), report._repr_html_():
        assert f"Estimated: {rate:,.0f} GB/s for shape (67108864,)" in shown
        assert f"The limiter is {limiter}" in shown
        assert "Measured" not in shown


def test_a_limit_that_is_close_behind_is_named(no_gpu):
    assert "Close behind is latency" in text_of(measure_add(launching(guarded_add())))
    assert "Close behind" not in text_of(measure_add(launching(guarded_add(), 32)))


def test_a_kernel_other_than_the_add_is_estimated_at_its_largest_shape(no_gpu):
    subtract = kernel(f"{INDEX} if (i < n) c[i] = a[i] - b[i];")
    report = course.measure(
        gpuadd.check, launching(subtract), reference=np.subtract, shapes=[9, 99]
    )
    assert "for shape (99,) would take an estimated" in text_of(report)


def test_a_wrong_kernel_is_given_no_speed(no_gpu):
    report = measure_add(launching(kernel(f"{INDEX} if (i < n) c[i] = a[i] - b[i];")))
    assert (report.ok, "GB/s" in text_of(report)) == (False, False)


@pytest.mark.parametrize(
    ("grid", "kind", "words"),
    [
        (lambda n: 4, "wrong", "write only a part of c"),
        (lambda n: 4 if n == 1000 else (1, n), "launch", "gridDim.y is 1,048,576"),
    ],
)
def test_an_add_that_is_wrong_only_when_large_fails(no_gpu, grid, kind, words):
    report = measure_add(lambda a, b, c: guarded_add()[grid(a.size), 256](a, b, c, a.size))
    assert (report.ok, report.shape, report.findings[0].kind) == (False, (2**20,), kind)
    assert words in text_of(report)
    with pytest.raises(ValueError, match="too large to simulate in full"):
        report.draw()


def test_an_add_that_skips_what_c_holds_already_passes(no_gpu):
    add = kernel(f"{INDEX} if (i < n && c[i] != a[i] + b[i]) c[i] = a[i] + b[i];")
    assert "Estimated: " in text_of(measure_add(launching(add)))


def test_a_function_that_needs_its_counters_is_estimated_as_it_was_checked(no_gpu):
    def launch(a, b, c):
        if launching(guarded_add())(a, b, c).counters.atomics:
            raise gpuadd.LaunchError("Use no atomics.")

    report = measure_add(launch)
    assert (report.ok, [x.kind for x in report.findings]) == (True, ["untimed"])
    assert "for shape (1000,) would take an estimated" in text_of(report)


def test_any_sweep_is_estimated(no_gpu):
    swept = course.measure(gpuadd.sweep, 10**7, launch=launching(guarded_add()), blocks=[32, 224])
    assert (swept.estimated, swept.best.block) == (True, (224, 1, 1))


def test_a_gpu_shows_its_measurement_beside_the_estimate(gpu):
    launch = launching(guarded_add())
    assert [x.split(":")[0] for x in measure_add(launch)._speed()[:2]] == ["Measured", "Estimated"]
    swept = course.measure(gpuadd.sweep, 10**7, launch=launch, blocks=iter([32, 224]))
    assert not swept.estimated
    is_in_catalogue = bool(catalogue.find(swept.device.name))
    assert ("Measured Estimate Limiter" in text_of(swept)) == is_in_catalogue


def test_a_recording_says_that_it_is_one(no_gpu, capsys):
    recorded = course.measure(gpuadd.trace, shape=1_000_000, block=1024)
    assert f"Recorded on the {recorded.device.name}, not measured" in capsys.readouterr().out


@pytest.mark.parametrize(("size", "block"), [(1_000_000, 256), (999, 1024), (1e6, 1024)])
def test_a_changed_trace_is_told_what_to_do(no_gpu, size, block, capsys):
    assert course.measure(gpuadd.trace, size, block=block) is None
    assert NEXT_STEP in capsys.readouterr().out


def test_arrays_that_overlap_were_not_recorded(no_gpu, capsys):
    a, b, c = np.zeros((3, 1024), np.float32)
    assert course.measure(gpuadd.profile, a, b, out=c).shape == (1024,)
    assert course.measure(gpuadd.profile, a, b, out=a) is None
    assert NEXT_STEP in capsys.readouterr().out


def test_wrong_arguments():
    with pytest.raises(TypeError, match="check, sweep, trace or profile"):
        course.measure(gpuadd.add, 1, 2)
    with pytest.raises(TypeError, match="leave device= out"):
        course.measure(gpuadd.trace, 12, block=4, device="cuda")
