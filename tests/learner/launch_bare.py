"""Launches kernels on the GPU with no simulation first, for NVIDIA's tools to watch.

python -m learner.launch_bare right.EXACT
"""

import ctypes
import sys
from contextlib import suppress
from operator import attrgetter

import gpuadd
import learner.right
import learner.wrong
from gpuadd._hardware.configuration import read_configuration
from gpuadd._kernels.on_gpu import _context, _driver


def launch(case, gpu):
    cubin = case.compile()._function.cubin(gpu)
    module = _driver("cuModuleLoadData", cubin.image)
    *arrays, n = case.arguments()
    values = [ctypes.c_uint64(int(_driver("cuMemAlloc", array.nbytes))) for array in arrays]
    for address, array in zip(values, arrays, strict=True):
        _driver("cuMemcpyHtoD", address.value, array, array.nbytes)
    values.append(ctypes.c_int(n))
    pointers = (ctypes.c_void_p * 4)(*map(ctypes.addressof, values))
    grid, block, shared_bytes = read_configuration(case.launch)
    function = _driver("cuModuleGetFunction", module, cubin.symbol.encode())
    _driver(
        "cuLaunchKernel", function, *grid, *block, shared_bytes, 0, ctypes.addressof(pointers), 0
    )
    with suppress(gpuadd.GPUError):  # the tool reports a wrong kernel's fault
        _driver("cuCtxSynchronize")


if __name__ == "__main__":
    gpu = gpuadd.device_query("cuda")
    _driver("cuCtxSetCurrent", _context(gpu.index))
    cases = attrgetter(sys.argv[1])(learner)
    for name in sys.argv[2:] or cases:
        launch(cases[name], gpu)
