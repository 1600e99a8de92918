// cg::reduce sums over tiles of 64 threads, which communicate through shared memory.
//
// >>> a, _, _ = operands(1024, whole=True)
// >>> c = np.zeros(16, "f4")
// >>> reduce[4, 256](a, c)
// >>> assert_equal(c, np.add.reduceat(a, range(0, 1024, 64)))
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

__global__ void reduce(const float *a, float *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    __shared__ cg::block_tile_memory<256> scratch;
    auto tile = cg::tiled_partition<64>(cg::this_thread_block(scratch));
    float v = cg::reduce(tile, a[i], cg::plus<float>());
    if (tile.thread_rank() == 0)
        c[i / 64] = v;
}
