// Other exercises of a first course: a scan, a sorting step, an activation, a Monte Carlo
// estimate, a step of k-means and a sparse product.

// Each block makes the inclusive prefix sums of its own elements.
__global__ void block_scan(const int *in, int *out, int n)
{
    extern __shared__ int sums[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    sums[t] = i < n ? in[i] : 0;
    for (int step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        int earlier = t >= step ? sums[t - step] : 0;
        __syncthreads();
        sums[t] += earlier;
    }
    if (i < n)
        out[i] = sums[t];
}

__global__ void bitonic_step(float *keys, int distance, int run)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, partner = i ^ distance;
    if (partner < i)
        return;
    float first = keys[i], second = keys[partner];
    bool ascending = (i & run) == 0;
    if ((first > second) == ascending) {
        keys[i] = second;
        keys[partner] = first;
    }
}

__global__ void gelu(const float *in, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float x = in[i];
        out[i] = 0.5f * x * (1 + tanhf(0.7978846f * (x + 0.044715f * x * x * x)));
    }
}

__device__ float uniform(unsigned &state)
{
    state = 1664525 * state + 1013904223;
    return (state >> 8) / 16777216.0f;
}

// Counts the random points of the unit square that fall inside the unit circle.
__global__ void darts(int *hits, int throws)
{
    unsigned state = (blockIdx.x * blockDim.x + threadIdx.x) * 2654435761u;
    int inside = 0;
    for (int i = 0; i < throws; i++) {
        float x = uniform(state), y = uniform(state);
        if (x * x + y * y <= 1)
            inside++;
    }
    atomicAdd(hits, inside);
}

__global__ void nearest_centre(const float2 *points, const float2 *centres, int *labels, int n,
                               int k)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float least = INFINITY;
    int nearest = 0;
    for (int j = 0; j < k; j++) {
        float dx = points[i].x - centres[j].x, dy = points[i].y - centres[j].y;
        float distance = sqrtf(dx * dx + dy * dy);
        if (distance < least) {
            least = distance;
            nearest = j;
        }
    }
    labels[i] = nearest;
}

// Multiplies a vector by a matrix in compressed sparse row form.
__global__ void sparse_product(const int *starts, const int *columns, const float *values,
                               const float *x, float *y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n)
        return;
    float sum = 0;
    for (int i = starts[row]; i < starts[row + 1]; i++)
        sum += values[i] * x[columns[i]];
    y[row] = sum;
}
