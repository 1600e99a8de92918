"""What a type checker must make of add. `mypy tests/packaging/typed_usage.py` is the test."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import gpuadd
from gpuadd import DeviceArray


def on_host(a: NDArray[np.float32], b: NDArray[np.float32]) -> NDArray[np.float32]:
    gpuadd.add(a, b).reshap(-1)  # type: ignore[attr-defined]
    gpuadd.add(a, b, casting="loose")  # type: ignore[call-overload]
    assert_type(gpuadd.add(1, [2, 3], order="F"), NDArray[Any])
    assert_type(gpuadd.add(a, 1, out=b), NDArray[np.float32])
    return gpuadd.add(a, b)


def on_gpu(a: DeviceArray, host: NDArray[np.float32]) -> DeviceArray:
    gpuadd.add(a, 1).to_hots()  # type: ignore[attr-defined]
    assert_type(gpuadd.add(host, a, block=(8, 8)), DeviceArray)
    assert_type(gpuadd.add(a, a, host), NDArray[np.float32])
    return gpuadd.add(a, a)


class Tensor:
    """It has the members by which the stubs know PyTorch's."""

    def is_floating_point(self) -> bool:
        return True

    def untyped_storage(self) -> None: ...
    def __dlpack_device__(self) -> tuple[int, int]:
        return 2, 0


def in_pytorch(a: Tensor) -> Tensor:
    assert_type(gpuadd.add(1.5, a), Tensor)
    return gpuadd.add(a, a)
