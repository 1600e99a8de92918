// Other exercises of a first course: images, a scan, gravity and a table look-up.

// The weights are doubles, as they are when the f is forgotten.
__global__ void grayscale(const unsigned char *rgb, unsigned char *gray, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        gray[i] = 0.299 * rgb[3 * i] + 0.587 * rgb[3 * i + 1] + 0.114 * rgb[3 * i + 2];
}

__global__ void mandelbrot(int *steps, int n, int limit)
{
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= n || col >= n)
        return;
    float re = 3.0f * col / n - 2.0f, im = 3.0f * row / n - 1.5f, x = 0, y = 0;
    int step = 0;
    for (; step < limit && x * x + y * y <= 4; step++) {
        float next = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next;
    }
    steps[row * n + col] = step;
}

// The running sums of each block's elements, by Hillis and Steele's method.
__global__ void scan_blocks(const float *in, float *out, int n)
{
    extern __shared__ float sums[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    sums[t] = i < n ? in[i] : 0;
    for (int step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        float before = t >= step ? sums[t - step] : 0;
        __syncthreads();
        sums[t] += before;
    }
    if (i < n)
        out[i] = sums[t];
}

// A body's w is its mass. The 0.01 keeps the pull finite where two bodies meet.
__global__ void gravity(const float4 *bodies, float3 *accelerations, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float4 self = bodies[i];
    float3 sum = {0, 0, 0};
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
        float distance = sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
        float pull = other.w / (distance * distance * distance);
        sum.x += pull * dx;
        sum.y += pull * dy;
        sum.z += pull * dz;
    }
    accelerations[i] = sum;
}

__global__ void gather(const float *table, const int *indices, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = table[indices[i]];
}
