// Streams and events are used after they are destroyed, or before they are created.
__global__ void idle() {}

int main()
{
    int *d;
    cudaStream_t s, t, never = (cudaStream_t)&d;
    cudaEvent_t event, kept;
    cudaMalloc(&d, sizeof(int));
    cudaStreamCreate(&s);
    cudaStreamCreate(&t);
    cudaEventCreate(&event);
    cudaEventCreate(&kept);
    cudaStreamDestroy(s);
    cudaEventDestroy(event);
    idle<<<1, 1, 0, s>>>();
    cudaMemsetAsync(d, 0, sizeof(int), s);
    cudaStreamDestroy(s);
    cudaStreamSynchronize(never);
    cudaStreamWaitEvent(t, event);
    cudaDeviceReset();
    cudaEventRecord(kept);
    cudaStreamQuery(t);
}
