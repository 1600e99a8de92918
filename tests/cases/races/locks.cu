// A lock needs a fence after it is taken and before it is given back, each as wide as the threads
// that share it. It protects nothing from a thread that does not take it.
//
// >>> c = np.zeros(1, "i4")
// >>> right[2, 33](c)
// >>> no_fences[2, 1](c)
// >>> no_first_fence[2, 1](c).ok, no_first_fence[1, 33](c).ok, no_last_fence[2, 1](c).ok
// >>> block_fences[1, 33](c).ok, block_fences[2, 1](c).ok
// >>> one_without_it[1, 2](c)
__device__ int lock;

enum Fence { NONE, BLOCK, DEVICE };

__device__ void fence(Fence scope)
{
    if (scope == BLOCK)
        __threadfence_block();
    if (scope == DEVICE)
        __threadfence();
}

__device__ void add_one(volatile int *c, Fence first, Fence last)
{
    while (atomicCAS(&lock, 0, 1))
        ;
    fence(first);
    *c += 1;
    fence(last);
    atomicExch(&lock, 0);
}

__global__ void right(int *c)
{
    add_one(c, DEVICE, DEVICE);
}
__global__ void no_fences(int *c)
{
    add_one(c, NONE, NONE);
}
__global__ void no_first_fence(int *c)
{
    add_one(c, NONE, DEVICE);
}
__global__ void no_last_fence(int *c)
{
    add_one(c, DEVICE, NONE);
}
__global__ void block_fences(int *c)
{
    add_one(c, BLOCK, BLOCK);
}

__global__ void one_without_it(volatile int *c)
{
    if (threadIdx.x)
        *c = 8;
    else
        add_one(c, DEVICE, DEVICE);
}
