// The host uses managed memory with no cudaDeviceSynchronize: it reads a result, overwrites an
// input, reads a __managed__ counter, and follows a pointer to the one byte that a kernel writes.
#include <stdio.h>

struct Record {
    char kept, changed;
};

__managed__ int count;

__global__ void twice(const float *x, float *y)
{
    y[threadIdx.x] = 2 * x[threadIdx.x];
}

__global__ void tally()
{
    atomicAdd(&count, 1);
}

__global__ void change(Record **record)
{
    (*record)->changed = 1;
}

int main()
{
    float *x, *y;
    Record *record, **table;
    cudaMallocManaged(&x, 64 * sizeof(float));
    cudaMallocManaged(&y, 64 * sizeof(float));
    cudaMallocManaged(&record, sizeof *record);
    cudaMallocManaged(&table, sizeof *table);
    *table = record;
    for (int i = 0; i < 64; i++)
        x[i] = i;

    twice<<<1, 64>>>(x, y);
    printf("%g\n", y[63]);

    twice<<<1, 64>>>(x, y);
    x[7] += 1;

    tally<<<1, 32>>>();
    printf("%d\n", count);

    change<<<1, 1>>>(table);
    printf("%d\n", (*table)->kept);
    printf("%d\n", (*table)->changed);

    // Being volatile does not make a read wait.
    twice<<<1, 64>>>(x, y);
    printf("%g\n", ((volatile float *)y)[1]);
    cudaDeviceReset();
}
