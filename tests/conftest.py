"""Runs each test that uses `backend` on the GPU and on every instruction set of this CPU."""

import importlib
import os
import resource
import signal
import sys
import threading

import pytest
from standin.control import standin
from support import LOW_THRESHOLDS

import gpuadd
from gpuadd import _core

# With CUDA's default of 8, streams that share a hardware queue can hold each other up.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")

GPU_REQUIRED = os.environ.get("GPUADD_DEVICE", "cpu").lower() not in ("", "cpu")


def pytest_addoption(parser):
    parser.addoption(
        "--rewrite-expected",
        action="store_true",
        help="write what each of tests/cases gives to its .expected file",
    )


@pytest.fixture(autouse=True)
def environment():
    """Undoes a test's settings and thresholds."""
    with pytest.MonkeyPatch.context() as patch:
        yield patch
    _core.retune({})


def use(name, environment):
    if name != "cuda":
        environment.setenv("GPUADD_DEVICE", "cpu")
        environment.setenv("GPUADD_SIMD", name)
    elif not gpuadd.devices():
        leave = pytest.fail if GPU_REQUIRED else pytest.skip
        leave(f"needs a GPU: {gpuadd.device_query('cpu').why_no_gpu}")
    elif not GPU_REQUIRED:
        environment.setenv("GPUADD_DEVICE", "cuda")
    _core.retune({})
    return name


@pytest.fixture(params=["cuda", *_core.simd_names()])
def backend(request, environment):
    return use(request.param, environment)


@pytest.fixture(params=["cuda", _core.simd_names()[0]], ids=["cuda", "cpu"])
def device(request, environment):
    """For behaviour that the instruction set has no part in."""
    use(request.param, environment)
    return request.param if request.param == "cuda" else "cpu"


@pytest.fixture
def gpu(environment):
    use("cuda", environment)


@pytest.fixture
def cupy(gpu, environment):
    """The real one, or on the stand-in an imitation."""
    if standin:
        environment.setitem(sys.modules, "cupy", importlib.import_module("standin.imitation_cupy"))
    return pytest.importorskip("cupy")


@pytest.fixture
def random(device):
    """Makes seeded tensors on the device, for a compiler that has seen no earlier test."""
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    torch.compiler.reset()
    return lambda *shape, **keywords: torch.randn(shape, device=device, **keywords)


@pytest.fixture
def three_threads(environment):
    """Whatever this machine has, since one thread alone is planned for differently."""
    environment.setenv("GPUADD_NUM_THREADS", "3")
    _core.retune({})


@pytest.fixture
def low_thresholds(three_threads):
    """Small arrays then cross every chunk, thread and grid boundary. List it after the backend."""
    _core.retune(LOW_THRESHOLDS)


@pytest.fixture
def usual_stack():
    """Linux's default limit, whatever the shell has set."""
    before = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (2**23, before[1]))
    yield 2**23
    resource.setrlimit(resource.RLIMIT_STACK, before)


@pytest.fixture
def ctrl_c_after():
    """A process that was started in the background ignores Ctrl-C, until it is told otherwise."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda seconds: threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT)).start()
    signal.signal(signal.SIGINT, before)
