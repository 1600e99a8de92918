// The whole program that simulator_speed.py runs. Its arguments are a workload and a size. It
// prints the seconds by its own clock, which leaves out nvcc's time, and gives 0 if its results are
// right. It checks no CUDA call, since the simulator reports those that fail.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "course_kernels.cu"

// Reads the C library's own clock, since the program's usual ones leave out the simulator's time.
static double now()
{
    static void *real = dlsym(dlopen("libc.so.6", RTLD_LAZY), "clock_gettime");
    timespec time;
    ((decltype(&clock_gettime))real)(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

// Random numbers, on the host and on the device. They are small integers, so that sums and
// products are exact in any order.
struct Array {
    size_t bytes;
    float *host, *device;

    explicit Array(int n) : bytes(n * sizeof(float)), host(new float[n])
    {
        for (int i = 0; i < n; i++)
            host[i] = rand() % 16;
        cudaMalloc(&device, bytes);
        cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice);
    }

    ~Array()
    {
        cudaFree(device);
        delete[] host;
    }

    void copy_back() { cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost); }
};

// Times the copies as well as the launch, since the limit on a program's time counts them.
static bool multiply(int n)
{
    double start = now();
    Array a(n * n), b(n * n), c(n * n);
    int tiles = (n + TILE - 1) / TILE;
    tiled_product<<<dim3(tiles, tiles), dim3(TILE, TILE)>>>(a.device, b.device, c.device, n);
    c.copy_back();
    printf("%f\n", now() - start);

    // One random element of each row is checked, because all would take the host seconds.
    for (int row = 0; row < n; row++) {
        int column = rand() % n;
        float sum = 0;
        for (int k = 0; k < n; k++)
            sum += a.host[row * n + k] * b.host[k * n + column];
        if (c.host[row * n + column] != sum)
            return false;
    }
    return true;
}

// Times the launches alone.
static bool add(int n, int launches)
{
    Array a(n), b(n), c(n);
    double start = now();
    for (int i = 0; i < launches; i++)
        vector_add<<<(n + BLOCK - 1) / BLOCK, BLOCK>>>(a.device, b.device, c.device, n);
    cudaDeviceSynchronize();
    printf("%f\n", now() - start);

    c.copy_back();
    for (int i = 0; i < n; i++)
        if (c.host[i] != a.host[i] + b.host[i])
            return false;
    return true;
}

// The launches never touch these allocations, and so should be no slower for them.
static bool add_beside_allocations(int count)
{
    void **allocations = new void *[count];
    for (int i = 0; i < count; i++)
        cudaMalloc(&allocations[i], 1024);
    bool is_right = add(BLOCK, count);
    for (int i = 0; i < count; i++)
        cudaFree(allocations[i]);
    delete[] allocations;
    return is_right;
}

int main(int argc, char **argv)
{
    const char *workload = argc == 3 ? argv[1] : "";
    int size = argc == 3 ? atoi(argv[2]) : 0;
    bool is_right = false;
    if (strcmp(workload, "product") == 0)
        is_right = multiply(size);
    else if (strcmp(workload, "threads") == 0)
        is_right = add(size, 1);
    else if (strcmp(workload, "launches") == 0)
        is_right = add(BLOCK, size);
    else if (strcmp(workload, "allocations") == 0)
        is_right = add_beside_allocations(size);
    else
        fputs("The arguments are product, threads, launches or allocations, and a size.\n", stderr);
    return is_right ? 0 : 1;
}
