// Work in two streams uses the same bytes, with nothing to order it.
__device__ int total;
__constant__ int step;

__global__ void fill(int *x)
{
    x[threadIdx.x] = step;
}

__global__ void add_up(const int *x)
{
    atomicAdd(&total, x[threadIdx.x]);
}

__global__ void take_a_number()
{
    static int next;
    next++;
}

int main()
{
    int *d, *h, *pooled;
    cudaStream_t s, t, apart;
    cudaEvent_t event;
    cudaMalloc(&d, 64 * sizeof(int));
    cudaMallocHost(&h, 64 * sizeof(int));
    cudaStreamCreate(&s);
    cudaStreamCreate(&t);
    cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
    cudaEventCreate(&event);

    // The halves overlap by one element.
    fill<<<1, 33, 0, s>>>(d);
    fill<<<1, 32, 0, t>>>(d + 32);
    cudaDeviceSynchronize();

    cudaMemset(d, 0, 64 * sizeof(int));
    add_up<<<1, 64, 0, apart>>>(d);
    cudaMemcpyFromSymbol(h, total, sizeof(int));
    cudaDeviceSynchronize();

    // The stream waits for the event before it is recorded.
    cudaStreamWaitEvent(t, event);
    fill<<<1, 64, 0, s>>>(d);
    cudaEventRecord(event, s);
    cudaMemcpyAsync(h, d, 64 * sizeof(int), cudaMemcpyDeviceToHost, t);
    cudaLaunchHostFunc(s, [](void *h) { ((int *)h)[5]++; }, h);
    cudaMemcpyToSymbolAsync(step, d + 63, sizeof(int), 0, cudaMemcpyDeviceToDevice, apart);
    cudaDeviceSynchronize();

    take_a_number<<<1, 1, 0, s>>>();
    take_a_number<<<1, 1, 0, cudaStreamPerThread>>>();

    cudaMallocAsync(&pooled, 64 * sizeof(int), s);
    fill<<<1, 64, 0, t>>>(pooled);
    cudaFreeAsync(pooled, s);
    cudaDeviceReset();
}
