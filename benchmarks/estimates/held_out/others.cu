// Other exercises of a first course: a scan, images, neural-network layers, gravity and a gather.

// Each block's inclusive prefix sums, by Hillis and Steele. Shared memory holds a float a thread.
__global__ void scan_blocks(const float *in, float *out, int n)
{
    extern __shared__ float sums[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    sums[t] = i < n ? in[i] : 0;
    for (int step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        float earlier = t >= step ? sums[t - step] : 0;
        __syncthreads();
        sums[t] += earlier;
    }
    if (i < n)
        out[i] = sums[t];
}

__global__ void rgb_to_grey(const unsigned char *rgb, unsigned char *grey, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) {
        int i = y * width + x;
        grey[i] = 0.299f * rgb[3 * i] + 0.587f * rgb[3 * i + 1] + 0.114f * rgb[3 * i + 2];
    }
}

__global__ void sigmoid(const float *in, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = 1 / (1 + expf(-in[i]));
}

__global__ void mandelbrot(int *steps, int width, int height, int limit)
{
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (col >= width || row >= height)
        return;
    float cx = 3.0f * col / width - 2, cy = 2.0f * row / height - 1;
    float x = 0, y = 0;
    int step = 0;
    while (step < limit && x * x + y * y <= 4) {
        float next_x = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next_x;
        step++;
    }
    steps[row * width + col] = step;
}

// Each body's acceleration under the gravity of all the bodies. A body's w is its mass.
__global__ void n_body(const float4 *bodies, float4 *accelerations, int n)
{
    constexpr float SOFTENING = 1e-4f;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float4 self = bodies[i], sum = {};
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
        float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + SOFTENING);
        float pull = other.w * inverse * inverse * inverse;
        sum.x += pull * dx;
        sum.y += pull * dy;
        sum.z += pull * dz;
    }
    accelerations[i] = sum;
}

__global__ void softmax_row_per_thread(const float *in, float *out, int width, int height)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= height)
        return;
    const float *x = in + row * width;
    float largest = x[0], sum = 0;
    for (int col = 1; col < width; col++)
        largest = fmaxf(largest, x[col]);
    for (int col = 0; col < width; col++)
        sum += expf(x[col] - largest);
    for (int col = 0; col < width; col++)
        out[row * width + col] = expf(x[col] - largest) / sum;
}

__global__ void gather(const float *table, const int *indices, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = table[indices[i]];
}
