// Cooperative groups synchronize a block, and sum by shuffles in tiles of eight threads.
//
// >>> a, _, _ = operands(1024, whole=True)
// >>> c = np.zeros(128, "f4")
// >>> reduce[4, 256](a, c, 1024)
// >>> assert_equal(c, np.add.reduceat(a, range(0, 1024, 8)))
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

__global__ void reduce(const float *a, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    auto block = cg::this_thread_block();
    auto tile = cg::tiled_partition<8>(block);
    block.sync();
    float v = s[t ^ 255];
    block.sync();
    s[t ^ 7] = v;
    tile.sync();
    v = s[t];
    for (int d = 4; d; d /= 2)
        v += tile.shfl_down(v, d);
    if (tile.thread_rank() == 0)
        c[(i ^ 255) / 8] = v;
}
