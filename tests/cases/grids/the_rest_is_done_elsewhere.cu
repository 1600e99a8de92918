// Each grid stops short of its kernel's guard, but nothing uses an element that was left out.
//
// >>> assert not run.findings
#include <stdio.h>

const int N = 1000;
const size_t BYTES = N * sizeof(float);
float h[N];

__global__ void add(float *c, float value, int start, int n)
{
    int i = start + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] += value;
}

__global__ void fill(float *c, float value, int start, int n)
{
    int i = start + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = value;
}

__global__ void sum(const float *a, float *total, int start, int n)
{
    int i = start + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(total, a[i]);
}

__global__ void series(float *total, int start, int n)
{
    int i = start + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(total, 1.0f / (i + 1));
}

__global__ void fold(float *c, int half, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i + half < n)
        c[i] += c[i + half];
}

void fetch(const float *d, int count = N)
{
    cudaMemcpy(h, d, count * sizeof(float), cudaMemcpyDeviceToHost);
}

int main()
{
    float *d, *total, *managed;
    cudaMalloc(&d, BYTES);
    cudaMalloc(&total, sizeof(float));
    cudaMallocManaged(&managed, BYTES);
    cudaMemset(total, 0, sizeof(float));

    fill<<<1, 1>>>(d, 1, 0, N); // launches to warm up
    fill<<<4, 256>>>(d, 1, 0, N);
    add<<<1, 1>>>(d, 0, 0, N);
    add<<<4, 256>>>(d, 0, 0, N);
    fetch(d);

    for (int turn = 0; turn < 2; turn++) { // chunks, upwards and downwards
        for (int start = 0; start < N; start += 128)
            add<<<1, 128>>>(d, 1, start, N);
        fetch(d);
        for (int start = 512; start >= 0; start -= 512)
            fill<<<4, 128>>>(d, turn, start, N);
        fetch(d);
    }
    for (int start = 0; start < N; start += 256) { // a look after each chunk
        fill<<<1, 256>>>(d, 2, start, N);
        fetch(d);
    }
    for (int start = 0; start < N; start += 256)
        sum<<<1, 256>>>(d, total, start, N);
    fetch(total, 1);
    for (int start = 0; start < N; start += 256) {
        series<<<1, 256>>>(total, start, N);
        fetch(total, 1);
    }

    cudaMemset(d, 0, BYTES);
    for (int half = 256; half >= 1; half /= 2) // a reduction whose grid shrinks
        fold<<<1, half>>>(d, half, 512);
    fetch(d);

    cudaMemset(d, 0, BYTES);
    fill<<<2, 250>>>(d, 3, 0, N); // only a half is wanted
    fetch(d, N / 2);
    cudaMemcpy(d + N / 2, h, BYTES / 2, cudaMemcpyHostToDevice); // a copy does the rest
    fetch(d);

    fill<<<3, 256>>>(managed, 4, 0, N); // the host does the rest
    cudaDeviceSynchronize();
    for (int i = 768; i < N; i++)
        managed[i] = 4;
    add<<<3, 256>>>(managed, 1, 0, N);
    cudaDeviceSynchronize();
    for (int i = 768; i < N; i++)
        managed[i]++;
    printf("%g\n", managed[N - 1]);
    for (int start = 0; start < N; start += 512) { // the host looks after each chunk
        fill<<<2, 256>>>(managed, 6, start, N);
        cudaDeviceSynchronize();
        printf("%g\n", managed[N - 1]);
    }
    cudaDeviceReset();
}
