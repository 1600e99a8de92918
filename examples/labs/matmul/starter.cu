// Lab: compute c = a b. a is m by k, b is k by n, and all are row-major.
// m, k and n need not be multiples of TILE.
//
// Blocks are TILE by TILE, with a thread for each element of c; threadIdx.x picks the column.
// First make it right. Then load a and b through tiles in shared memory, to meet the budget.

#define TILE 16

__global__ void matmul(const float *a, const float *b, float *c, int m, int k, int n)
{
    // Your code goes here.
}
