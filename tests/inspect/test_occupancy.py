"""Occupancy against the toolkit's calculator and the runtime, and where registers come from."""

import ctypes
import dataclasses
import itertools
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import DTYPES, TILED_TRANSPOSES, not_on_standin

import gpuadd
from gpuadd import _core
from gpuadd._hardware import catalogue
from gpuadd._hardware.occupancy import occupancy
from gpuadd._inspect import resource_usage

pytestmark = not_on_standin

# The threads, blocks and KiB of shared memory of an SM that no GPU of the catalogue has.
OTHER_SMS = {
    (8, 7): (1536, 16, 164),
    (8, 8): (1536, 16, 100),
    (10, 0): (2048, 32, 228),
    (10, 3): (2048, 32, 228),
    (11, 0): (1536, 24, 228),
    (12, 0): (1536, 24, 100),
    (12, 1): (1536, 24, 100),
}
GPUS = [gpuadd.device_query(name) for name in catalogue.NAMES] + [
    dataclasses.replace(
        gpuadd.device_query("H100"),
        compute_capability=capability,
        max_threads_per_multiprocessor=threads,
        max_blocks_per_multiprocessor=blocks,
        shared_memory_per_multiprocessor=1024 * kib,
    )
    for capability, (threads, blocks, kib) in OTHER_SMS.items()
]


@pytest.fixture(scope="module")
def calculator(tmp_path_factory):
    nvcc = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve()
    include = Path(os.environ.get("CUDA_HOME", nvcc.parents[1]), "include")
    if not (include / "cuda_occupancy.h").exists():
        pytest.skip("needs the CUDA toolkit's cuda_occupancy.h")
    library = tmp_path_factory.mktemp("oracle") / "oracle.so"
    source = Path(__file__).with_name("occupancy_oracle.c")
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{include}", source, "-o", library], check=True)
    return ctypes.CDLL(str(library)).resident_blocks


@pytest.mark.parametrize("info", GPUS, ids=lambda info: str(info.compute_capability))
def test_every_block_size_agrees_with_the_toolkit(calculator, info):
    sm = info.max_threads_per_multiprocessor, info.shared_memory_per_multiprocessor
    if calculator(*info.compute_capability, *sm, 32, 32, 0) < 0:
        pytest.skip("this toolkit does not know the GPU")
    limiters = set()
    for kernel in itertools.product(
        range(1, 1025), (16, 32, 33, 40, 48, 64, 72), (0, 8448, 20_001)
    ):
        found = occupancy(info, *kernel)
        assert found.blocks == calculator(*info.compute_capability, *sm, *kernel), kernel
        limiters.add(found.limiter)
    assert limiters == {"threads per SM", "blocks per SM", "registers", "shared memory"}


def assert_agrees_with_runtime(*operands, **launch):
    found = gpuadd.explain(*operands, **launch)
    *_, blocks = _core.explain(False, *operands, **launch)["launches"]["attributes"]
    assert (found.blocks_per_multiprocessor, found.estimated) == (blocks, False)
    compiled = resource_usage.as_compiled(found.function, found.device.compute_capability)
    assert compiled.estimated or compiled.registers == found.registers
    assert (found.shared_memory > compiled.shared_bytes) == (found.kernel == "tiled")


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_kernel_agrees_with_the_runtime(gpu, dtype):
    _core.retune(TILED_TRANSPOSES)
    a, small = (gpuadd.to_device(np.ones((2, 1024, 1024), x)) for x in (dtype, "?"))
    for threads in range(1, 1025, 1 if dtype == "f" else 31):
        assert_agrees_with_runtime(a, a, block=threads)
    for block in [(16, 16), (7, 9), (8, 8, 4), (32, 16, 2)]:
        assert_agrees_with_runtime(a, a, block=block)
    assert_agrees_with_runtime(a, a, block=64, per_thread=3)
    for b in (a, small):
        for view in (b, b[0, 0], b[0].T, b[..., ::-1]):
            assert_agrees_with_runtime(a, view)
        assert_agrees_with_runtime(a[..., ::3], b[..., ::3])


def test_registers_come_from_the_build():
    report = resource_usage._report()
    if not report:
        assert "an estimate: this build has no kernels" in str(gpuadd.plan(9, device="T4"))
        return
    assert len({frozenset(archs) for archs in report.values()}) == 1
    for name, dtype, block in itertools.product(catalogue.NAMES, DTYPES, (None, 64, (8, 8))):
        found = gpuadd.plan((999, 2000), dtype=dtype, block=block, device=name)
        built = report[found.function].get("{}{}".format(*found.device.compute_capability))
        assert found.estimated == (built is None) == ("an estimate" in str(found))
        assert found.estimated or [found.registers, found.shared_memory] == built


def test_the_textbook_kernels_leave_registers_for_the_largest_block():
    textbook = ("add_1d", "add_2d", "add_3d", "add_per_thread", "add_traced")
    report = resource_usage._report()
    if not report:
        pytest.skip("this build has no kernels")
    built = [archs for name, archs in report.items() if name.startswith(textbook)]
    assert len(built) == 4 * 11 + 1
    assert max(used for archs in built for used, _ in archs.values()) <= 65536 // 1024


def test_an_architecture_that_was_not_built_is_an_estimate(environment):
    report = {"add_1d<float>": {"75": [20, 0], "90": [64, 0]}}
    environment.setattr(resource_usage, "_report", lambda: report)
    found = gpuadd.plan(9999, block=256, device="L4")
    assert (found.registers, found.limiter, found.estimated) == (64, "registers", True)
    assert "about 64 a thread (an estimate: as compiled for sm_90)" in str(found)
