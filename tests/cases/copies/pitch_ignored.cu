// First a kernel ignores the pitch of its arrays, and then the copies do. Last, the pitch is used
// where it does not belong: as a count of elements, and for the host's array.
const int ROWS = 10, COLUMNS = 30;
float h[ROWS][COLUMNS];

__global__ void negate(const float *a, float *c, size_t row_length)
{
    size_t i = blockIdx.x * row_length + threadIdx.x;
    c[i] = -a[i];
}

int main()
{
    float *d_a, *d_c;
    size_t pitch, width = sizeof h[0];
    cudaMallocPitch(&d_a, &pitch, width, ROWS);
    cudaMallocPitch(&d_c, &pitch, width, ROWS);
    cudaMemcpy2D(d_a, pitch, h, width, width, ROWS, cudaMemcpyHostToDevice);
    negate<<<ROWS, COLUMNS>>>(d_a, d_c, COLUMNS);
    cudaMemcpy2D(h, width, d_c, pitch, width, ROWS, cudaMemcpyDeviceToHost);

    cudaMemcpy(d_a, h, sizeof h, cudaMemcpyHostToDevice);
    negate<<<ROWS, COLUMNS>>>(d_a, d_c, pitch / sizeof(float));
    cudaMemcpy(h, d_c, sizeof h, cudaMemcpyDeviceToHost);

    cudaMemset(d_a, 0, pitch * ROWS);
    negate<<<ROWS, COLUMNS>>>(d_a, d_c, pitch);
    cudaMemcpy2D(h, pitch, d_a, pitch, width, ROWS, cudaMemcpyDeviceToHost);
    cudaDeviceReset();
}
