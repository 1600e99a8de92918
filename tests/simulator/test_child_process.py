"""The child process for users' kernels, with plain functions in their place. It needs no GPU."""

import os
import time

import pytest

import gpuadd
from gpuadd._kernels import child


def sleep_within(limit, seconds):
    with child.time_limit(limit):
        time.sleep(seconds)


def say(text):
    os.write(1, text.encode())
    return child.take_output()


def fault():
    raise gpuadd.GPUError("it faulted", "CUDA_ERROR_ILLEGAL_ADDRESS", "cuCtxSynchronize")


@pytest.fixture
def pid():
    yield child.call("getpid", os.getpid)
    child.stop()


def test_it_is_kept_between_calls(pid):
    child.call("a nap", sleep_within, 30, 0)
    assert child.call("getpid", os.getpid) == pid != os.getpid()


@pytest.mark.usefixtures("pid")
def test_each_call_gets_its_own_output():
    assert [child.call("say", say, text) for text in ("first\n", "2")] == ["first\n", "2"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ((sleep_within, 0.01, 30), "add passed its time limit"),
        ((os._exit, 3), "ran add died, with status 3"),
        ((fault,), "add failed on the GPU: it faulted"),
    ],
)
def test_it_is_replaced_after_a_failure(pid, call, message):
    with pytest.raises(gpuadd.GPUError, match=message):
        child.call("add", *call)
    assert child.call("getpid", os.getpid) != pid


def test_ctrl_c_ends_it(pid, ctrl_c_after):
    ctrl_c_after(0.1)
    with pytest.raises(KeyboardInterrupt):
        child.call("a nap", time.sleep, 30)
    assert child.call("getpid", os.getpid) != pid
