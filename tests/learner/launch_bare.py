"""Launches kernels on the GPU with no simulation first, for NVIDIA's tools to watch.

python -m learner.launch_bare bounds/no_guard right_adds/guard
"""

import ctypes
import sys
from contextlib import suppress

import numpy as np

import gpuadd
from gpuadd._hardware.configuration import read_configuration
from gpuadd._kernels.on_gpu import _context, _driver
from learner.cases import CASES


def to_parameter(argument):
    """An int stays one, and an array becomes the address of its copy on the GPU."""
    if not isinstance(argument, np.ndarray):
        return ctypes.c_int(argument)
    address = int(_driver("cuMemAlloc", argument.nbytes))
    _driver("cuMemcpyHtoD", address, argument, argument.nbytes)
    return ctypes.c_uint64(address)


def launch(case, gpu):
    cubin = case.compile()._function.cubin(gpu)
    module = _driver("cuModuleLoadData", cubin.image)
    configuration, arguments = case.first_launch()
    values = [to_parameter(argument) for argument in arguments]
    pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    grid, block, shared_bytes = read_configuration(configuration)
    function = _driver("cuModuleGetFunction", module, cubin.symbol.encode())
    _driver(
        "cuLaunchKernel", function, *grid, *block, shared_bytes, 0, ctypes.addressof(pointers), 0
    )
    with suppress(gpuadd.GPUError):  # the tool reports a wrong kernel's fault
        _driver("cuCtxSynchronize")


if __name__ == "__main__":
    gpu = gpuadd.device_query("cuda")
    _driver("cuCtxSetCurrent", _context(gpu.index))
    for name in sys.argv[1:]:
        launch(CASES[name], gpu)
