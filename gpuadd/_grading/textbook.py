"""Estimates gpuadd's own kernels, for a sweep with no GPU.

Those kernels are machine code, which the simulator cannot run. The kernel here stands in for them.
It makes the same accesses as those of kernels/1_textbook.cu or, with float4 for T, as
add_vectorized_1d.
"""

from functools import cache

import numpy as np

from gpuadd._estimates.estimate import Estimate
from gpuadd._hardware.indexing import Dims, ceil_div
from gpuadd._hardware.measuring import Array, Workload
from gpuadd._hardware.query import GPUInfo
from gpuadd._kernels import Kernel, estimate_add

_SOURCE = """
__device__ float4 operator+(float4 x, float4 y)
{
    return {x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w};
}

template <typename T, bool LOOPS>
__global__ void add(const void *a, const void *b, void *out, long depth, long height, long width,
                    long per_thread)
{
    long x = (long{blockIdx.x} * blockDim.x + threadIdx.x) * (LOOPS ? per_thread : 1);
    long y = long{blockIdx.y} * blockDim.y + threadIdx.y;
    long z = long{blockIdx.z} * blockDim.z + threadIdx.z;
    long i = (z * height + y) * width + x, end = i + min(per_thread, width - x);
    if (x < width && y < height && z < depth)
#pragma unroll 1
        do
            ((T *)out)[i] = ((const T *)a)[i] + ((const T *)b)[i];
        while (LOOPS && ++i < end);
}"""
_TYPES = {1: "char", 2: "short", 4: "float", 8: "long", 16: "float4"}  # by their bytes


@cache
def _kernel(item_bytes: int, loops: bool) -> Kernel:
    return Kernel(_SOURCE, f"add<{_TYPES[item_bytes]}, {int(loops)}>")


def estimate_textbook(
    extents: Dims, item_bytes: int, block: Dims, per_thread: int, gpu: GPUInfo
) -> Estimate:
    """Returns the estimate for one launch, on an array with those extents along x, y and z."""

    def add(a: Array, b: Array, c: Array) -> None:
        spans = per_thread * block[0], block[1], block[2]
        grid = tuple(map(ceil_div, a.shape[::-1], spans))
        _kernel(item_bytes, per_thread > 1)[grid, block](a, b, c, *a.shape, per_thread)

    return estimate_add(add, Workload(extents[::-1], np.dtype(f"V{item_bytes}")), gpu).estimate
