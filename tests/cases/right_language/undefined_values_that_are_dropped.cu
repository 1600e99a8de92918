// Each of these reads an undefined value, and nothing uses it.
//
// >>> a, _, c = operands(32, "i4")
// >>> drop[1, 32](a, c, 20)
// >>> assert_equal(c[:20], 3 * a[:20] + a[0] + np.pad(a[1:20], (0, 1)) + 5)
struct __align__(8) Padded {
    int value;
    char tag;
};

struct Fields {
    unsigned low : 3, high : 12;
};

__device__ __noinline__ Padded pad(int value)
{
    Padded made;
    made.value = value;
    made.tag = 0;
    return made;
}

__global__ void drop(const int *a, int *c, int n)
{
    __shared__ int tile[32];
    __shared__ Padded padded[32];
    __shared__ Fields fields[32];
    int t = threadIdx.x, first;
    if (t < n)
        tile[t] = a[t];
    padded[31 - t] = pad(a[t]);
    fields[31 - t].low = 5;
    fields[31 - t].high = a[t];
    __syncthreads();
    int sum = ((volatile int *)tile)[t] + padded[31 - t].value + fields[31 - t].high;
    sum += fields[t].low;
    if (t >= n)
        return;
    if (t == 0)
        first = a[0];
    int next = __shfl_down_sync(0xffffffff, a[t], 1);
    c[t] = sum + __shfl_sync(0xffffffff, first, 0) + (t + 1 < n ? next : 0);
}
