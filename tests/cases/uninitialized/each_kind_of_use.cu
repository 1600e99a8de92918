// An undefined value is an error where it is an address, a condition, an atomic's operand or
// printed, also after it has passed through a call and through shared memory.
//
// >>> c = np.zeros(32, "i4")
// >>> [[(x.line, x.notes[1]) for x in use[1, 2](c, how).findings] for how in range(5)]
__shared__ int tile[4];

__device__ __noinline__ int twice(int x)
{
    return 2 * x;
}

__global__ void use(int *c, int how)
{
    int t = threadIdx.x;
    tile[2 + t] = twice(tile[t]);
    __syncthreads();
    int x = tile[3 - t];
    if (how == 0)
        c[x + t] = t;
    if (how == 1 && x < 5)
        atomicAdd(c, 1);
    if (how == 2)
        atomicAdd(c + 1, x);
    if (how == 3)
        printf("%d\n", x);
}
