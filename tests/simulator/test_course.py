"""gpuadd.course with no GPU: a recording is shown only for the very call that made it."""

import numpy as np
import pytest
from learner import INDEX, guarded_add, kernel, needs_nvrtc
from support import not_on_standin

import gpuadd
from gpuadd import course

pytestmark = [needs_nvrtc, not_on_standin]

ADD = f"{INDEX} if (i < n) c[i] = a[i] + b[i];"
NEXT_STEP = "run this notebook on a GPU"


@pytest.fixture(autouse=True)
def no_gpu(environment):
    environment.setenv("GPUADD_DEVICE", "cpu")


def checking(add, block=256):
    def launch_plain(a, b, c):
        add[-(-a.size // block), block](a, b, c, a.size)

    return launch_plain


def sweeping(add):
    def launch_1d(a, b, c, block):
        add[-(-a.size // block), block](a, b, c, a.size)

    return launch_1d


def test_it_names_the_gpu_that_it_then_describes(capsys):
    device = course.start()
    recorded = course.measure(gpuadd.trace, 1_000_000, block=1024).device
    assert gpuadd.plan(12, device=device).device.name == recorded.name
    assert capsys.readouterr().out.count(recorded.name) == 2


def test_comments_and_spacing_do_not_make_another_kernel(capsys):
    report = course.measure(gpuadd.check, checking(kernel(f"// mine\n   {ADD}")))
    assert (report.ok, report.gb_per_s) == (True, None)
    assert "not measured here" in capsys.readouterr().out
    swept = course.measure(gpuadd.sweep, 2**26, launch=sweeping(guarded_add()))
    assert swept.shape == (2**26,)


@pytest.mark.parametrize(("body", "block"), [(ADD, 128), (ADD.replace("i < n", "n > i"), 256)])
def test_another_kernel_or_launch_is_not_given_the_recorded_speed(body, block, capsys):
    assert course.measure(gpuadd.check, checking(kernel(body), block)).ok
    said = capsys.readouterr().out
    assert NEXT_STEP in said
    assert "for the course's version and not for yours" in said


def test_a_wrong_kernel_is_given_no_speed(capsys):
    assert not course.measure(gpuadd.check, checking(kernel(ADD.replace("+ b", "- b"))))
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("size", "block"), [(1_000_000, -1024), (1_000_000, 256), (999, 1024), (1e6, 1024)]
)
def test_a_changed_number_is_told_what_to_do(size, block, capsys):
    assert course.measure(gpuadd.trace, size, block=block) is None
    assert NEXT_STEP in capsys.readouterr().out


@pytest.mark.parametrize(
    ("body", "size", "more", "words"),
    [
        (ADD, 2**20, {}, NEXT_STEP),
        (ADD.replace("i < n", "n > i"), 2**26, {}, NEXT_STEP),
        (ADD.replace("i < n", "i <= n"), 2**26, {}, "past the end of c"),
        (ADD, 2**26, {"blocks": [2048]}, "the limit is 1,024"),
        (ADD, 2**26, {"blocks": [0]}, "undo your change"),
        (ADD, -1, {}, "negative"),
        (ADD, 1e6, {}, "must be an int"),
        (ADD, 2**31, {}, "undo your change"),
        (ADD, 2**48, {}, "undo your change"),
    ],
)
def test_a_changed_sweep_is_simulated_and_not_timed(body, size, more, words, capsys):
    assert course.measure(gpuadd.sweep, size, launch=sweeping(kernel(body)), **more) is None
    assert words in " ".join(capsys.readouterr().out.split())


def test_arrays_that_overlap_were_not_recorded(capsys):
    a, b, c = np.zeros((3, 1024), np.float32)
    assert course.measure(gpuadd.profile, a, b, out=c).shape == (1024,)
    assert course.measure(gpuadd.profile, a, b, out=a) is None
    assert NEXT_STEP in capsys.readouterr().out


def test_a_launch_that_is_refused_only_at_the_timed_size(capsys):
    def launch_plain(a, b, c):
        guarded_add()[(1, 1) if a.size < 10**7 else (1, a.size), 1](a, b, c, 0)
        checking(guarded_add())(a, b, c)

    course.measure(gpuadd.check, launch_plain)
    said = capsys.readouterr().out
    assert ("gridDim.y is 67,108,864" in said, "GB/s" in said) == (True, False)


def test_wrong_arguments():
    with pytest.raises(TypeError, match="check, sweep, trace or profile"):
        course.measure(gpuadd.add, 1, 2)
    with pytest.raises(TypeError, match="leave device= out"):
        course.measure(gpuadd.trace, 12, block=4, device="cuda")
