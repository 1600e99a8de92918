"""Whole programs with no mistake, each in a style that a course or a book has."""
# ruff: noqa: E501

ADD = r"""
__global__ void add(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}
"""

RIGHT = {
    "hello": r"""
#include <stdio.h>
__global__ void hello() { printf("hello from thread %d\n", threadIdx.x); }
int main() {
    hello<<<1, 4>>>();
    printf("the host goes on\n");
    cudaDeviceSynchronize();
    printf("and has waited\n");
}""",
    "one int": r"""
#include <stdio.h>
#include "cuda_runtime.h"
#include "device_launch_parameters.h"
__global__ void add(int *a, int *b, int *c) { *c = *a + *b; }
int main(void) {
    int a = 2, b = 7, c, *d_a, *d_b, *d_c, size = sizeof(int);
    cudaMalloc((void **)&d_a, size); cudaMalloc((void **)&d_b, size); cudaMalloc((void **)&d_c, size);
    cudaMemcpy(d_a, &a, size, cudaMemcpyHostToDevice);
    cudaMemcpy(d_b, &b, size, cudaMemcpyHostToDevice);
    add<<<1, 1>>>(d_a, d_b, d_c);
    cudaMemcpy(&c, d_c, size, cudaMemcpyDeviceToHost);
    printf("%d + %d = %d\n", a, b, c);
    cudaDeviceReset();
    return 0;
}""",
    "an error macro and goto": ADD
    + r"""
#include <stdio.h>
#include <stdlib.h>
#define TRY(call) do { if ((status = (call)) != cudaSuccess) goto done; } while (0)
int main() {
    const int n = 5000;
    cudaError_t status;
    float *h = (float *)calloc(n, sizeof(float)), *d = NULL, *e = NULL;
    for (int i = 0; i < n; i++) h[i] = rand() / (float)RAND_MAX;
    TRY(cudaSetDevice(0));
    TRY(cudaMalloc(&d, n * sizeof *d));
    TRY(cudaMalloc(&e, n * sizeof *e));
    TRY(cudaMemcpy(d, h, n * sizeof *d, cudaMemcpyHostToDevice));
    add<<<(n + 127) / 128, 128>>>(d, d, e, n);
    TRY(cudaPeekAtLastError());
    TRY(cudaMemcpy(h, e, n * sizeof *d, cudaMemcpyDeviceToHost));
    printf("%a %a\n", h[0], h[n - 1]);
done:
    fprintf(stderr, "%s: %s\n", cudaGetErrorName(status), cudaGetErrorString(status));
    cudaFree(d); cudaFree(e); free(h);
    return status;
}""",
    "templates and RAII": r"""
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <vector>
template <class T> struct Buffer {
    T *data; size_t size;
    explicit Buffer(const std::vector<T> &v) : size(v.size()) {
        if (cudaMalloc(&data, size * sizeof(T))) throw std::runtime_error("no memory");
        cudaMemcpy(data, v.data(), size * sizeof(T), cudaMemcpyDefault);
    }
    ~Buffer() { cudaFree(data); }
};
namespace lab { template <class T, int Step> __global__ void add(T *a, const T *b, size_t n) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        a[i] += Step * b[i];
} }
template <class T> void show(size_t n) {
    std::vector<T> v(n);
    std::iota(v.begin(), v.end(), T(1));
    Buffer<T> a(v), b(v);
    lab::add<T, 2><<<3, 64>>>(a.data, b.data, n);
    cudaMemcpy(v.data(), a.data, n * sizeof(T), cudaMemcpyDefault);
    std::cout << std::accumulate(v.begin(), v.end(), 0.0) << std::endl;
}
int main() { show<short>(777); show<double>(1001); show<unsigned char>(50); }""",
    "timers": ADD
    + r"""
#include <stdio.h>
#include <sys/time.h>
int main() {
    float *d, *e, ms, last;
    cudaEvent_t start, stop;
    timeval before, after;
    gettimeofday(&before, 0);
    cudaEventCreate(&start); cudaEventCreateWithFlags(&stop, cudaEventBlockingSync);
    cudaMalloc(&d, 4096); cudaMalloc(&e, 4096);
    cudaMemset(d, 0x3f, 4096); cudaMemset(e, 0, 4096);
    cudaEventRecord(start);
    for (int i = 0; i < 100; i++) add<<<4, 256>>>(d, e, e, 1024);
    cudaEventRecord(stop, 0);
    cudaEventSynchronize(stop);
    cudaEventElapsedTime(&ms, start, stop);
    cudaMemcpy(&last, e + 1023, sizeof last, cudaMemcpyDeviceToHost);
    gettimeofday(&after, 0);
    printf("%a %d %d\n", last, ms > 0, timercmp(&after, &before, >));
    cudaEventDestroy(start); cudaEventDestroy(stop); cudaFree(d); cudaFree(e);
}""",
    "streams and pinned memory": ADD
    + r"""
#include <stdio.h>
int main() {
    const int n = 4096, part = n / 4;
    float *h, *d, *e;
    cudaStream_t streams[4];
    cudaEvent_t done;
    cudaEventCreate(&done, cudaEventDisableTiming);
    cudaMallocHost(&h, n * sizeof(float)); cudaMalloc(&d, 4 * n); cudaMalloc(&e, 4 * n);
    for (int i = 0; i < n; i++) h[i] = i;
    for (int s = 0, at = 0; s < 4; s++, at += part) {
        cudaStreamCreateWithFlags(&streams[s], cudaStreamNonBlocking);
        cudaMemcpyAsync(d + at, h + at, 4 * part, cudaMemcpyHostToDevice, streams[s]);
        add<<<part / 256, 256, 0, streams[s]>>>(d + at, d + at, e + at, part);
        cudaMemcpyAsync(h + at, e + at, 4 * part, cudaMemcpyDeviceToHost, streams[s]);
    }
    cudaLaunchHostFunc(streams[0], [](void *h) { printf("%g\n", ((float *)h)[5]); }, h);
    cudaStreamAddCallback(streams[0], [](cudaStream_t, cudaError_t e, void *) { printf("%d\n", e); }, 0, 0);
    cudaEventRecord(done, streams[0]);
    cudaStreamWaitEvent(streams[1], done);
    while (cudaStreamQuery(streams[1]) == cudaErrorNotReady) {}
    for (cudaStream_t s : streams) { cudaStreamSynchronize(s); cudaStreamDestroy(s); }
    printf("%g %g %g\n", h[1], h[part], h[n - 1]);
    cudaFreeHost(h); cudaFree(d); cudaFree(e);
}""",
    "zero-copy": ADD
    + r"""
#include <stdio.h>
int main() {
    float *h, *d;
    cudaSetDeviceFlags(cudaDeviceMapHost);
    cudaHostAlloc((void **)&h, 200 * sizeof(float), cudaHostAllocMapped);
    for (int i = 0; i < 100; i++) h[i] = i / 8.0f;
    cudaHostGetDevicePointer(&d, h, 0);
    cudaLaunchConfig_t config = {dim3(1), dim3(128)};
    cudaLaunchKernelEx(&config, add, d, d, d + 100, 100);
    cudaDeviceSynchronize();
    printf("%g %g\n", h[101], h[199]);
    cudaFreeHost(h);
}""",
    "pitch": r"""
#include <stdio.h>
__global__ void twice(char *rows, size_t pitch, int width, int height) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    if (x < width && y < height) ((int *)(rows + y * pitch))[x] *= 2;
}
int main() {
    int h[20][50], *d, *e;
    size_t pitch;
    for (int i = 0; i < 1000; i++) h[i / 50][i % 50] = i;
    cudaMallocPitch(&d, &pitch, sizeof h[0], 20);
    cudaMallocPitch(&e, &pitch, sizeof h[0], 20);
    cudaMemcpy2D(d, pitch, h, sizeof h[0], sizeof h[0], 20, cudaMemcpyHostToDevice);
    twice<<<dim3(4, 2), dim3(16, 16)>>>((char *)d, pitch, 50, 20);
    cudaMemcpy(e, d, pitch * 20, cudaMemcpyDeviceToDevice);
    cudaMemset2D(e, pitch, 1, 8, 20);
    cudaMemcpy2D(h, sizeof h[0], e, pitch, sizeof h[0], 20, cudaMemcpyDeviceToHost);
    printf("%zu %x %d %d\n", pitch, h[7][1], h[7][2], h[19][49]);
    cudaFree(d); cudaFree(e);
}""",
    "symbols": r"""
#include <stdio.h>
__constant__ int xs[3] = {1, 1, 1};
namespace totals { __device__ int sum = 100; }
static __device__ int table[32], unused;
__global__ void weigh(int *also) {
    table[threadIdx.x] = xs[threadIdx.x % 3];
    atomicAdd(&totals::sum, xs[threadIdx.x % 3] + (also != 0));
}
__global__ void show(const int *through) { printf("%d %d\n", through[2], table[31]); }
int main() {
    int two[] = {20, 300}, sum, *address;
    size_t size;
    cudaMemcpyToSymbol(xs, two, sizeof two, sizeof(int));
    cudaMemcpyToSymbol(unused, two, sizeof(int));
    weigh<<<1, 32>>>(0);
    cudaGetSymbolAddress((void **)&address, table);
    cudaGetSymbolSize(&size, table);
    show<<<1, 1>>>(address);
    cudaMemcpyFromSymbol(&sum, totals::sum, sizeof sum);
    cudaMemcpyFromSymbol(two + 1, unused, sizeof(int));
    printf("%d %zu %d\n", sum, size, two[1]);
}""",
    "a struct by value": r"""
#include <stdio.h>
typedef struct { int width, height; float *elements; } Matrix;
__global__ void add(const Matrix a, Matrix c, char bias, double scale) {
    int i = threadIdx.y * a.width + threadIdx.x;
    c.elements[i] = a.elements[i] + bias + scale;
}
int main() {
    float h[6 * 8];
    for (int i = 0; i < 48; i++) h[i] = i;
    Matrix a = {8, 6}, c = a;
    cudaMalloc(&a.elements, sizeof h); cudaMalloc(&c.elements, sizeof h);
    cudaMemcpy(a.elements, h, sizeof h, cudaMemcpyHostToDevice);
    add<<<1, dim3(8, 6)>>>(a, c, 3, 0.25);
    cudaMemcpy(h, c.elements, sizeof h, cudaMemcpyDeviceToHost);
    printf("%g %g\n", h[0], h[47]);
    cudaFree(a.elements); cudaFree(c.elements);
}""",
    "structs with padding": r"""
#include <stdio.h>
struct Particle { double x; char tag; int count; short last; };
__global__ void make(Particle *p) { p += threadIdx.x; p->x = threadIdx.x; p->tag = 'a'; p->count = 2; p->last = 1; }
__global__ void reverse(const Particle *p, Particle *q) { q[31 - threadIdx.x] = p[threadIdx.x]; }
int main() {
    Particle h[32], *p, *q;
    cudaMalloc(&p, sizeof h); cudaMalloc(&q, sizeof h);
    make<<<1, 32>>>(p);
    reverse<<<1, 32>>>(p, q);
    cudaMemcpy(h, q, sizeof h, cudaMemcpyDeviceToHost);
    printf("%g %c %d\n", h[0].x, h[5].tag, h[31].count);
    cudaFree(p); cudaFree(q);
}""",
    "row pointers": r"""
#include <stdio.h>
__global__ void add(int **rows, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < n) rows[row][1] = rows[row][0] + row;
}
int main() {
    const int n = 1500;
    int **h = new int *[n], **d, pair[2];
    for (int i = 0; i < n; i++) {
        cudaMalloc(&h[i], sizeof pair);
        cudaMemcpy(h[i], &i, sizeof i, cudaMemcpyHostToDevice);
    }
    cudaMalloc(&d, n * sizeof *d);
    cudaMemcpy(d, h, n * sizeof *d, cudaMemcpyHostToDevice);
    add<<<12, 128>>>(d, n);
    long total = 0;
    for (int i = 0; i < n; i++) {
        cudaMemcpy(pair, h[i], sizeof pair, cudaMemcpyDeviceToHost);
        total += pair[1];
        cudaFree(h[i]);
    }
    printf("%ld\n", total);
    cudaFree(d);
    delete[] h;
}""",
    "a reduction in dynamic shared memory": r"""
#include <stdio.h>
extern "C" __global__ void sum(const int *in, int *out, int n) {
    extern __shared__ int part[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    part[t] = i < n ? in[i] : 0;
    for (int half = blockDim.x / 2; __syncthreads(), half; half /= 2)
        if (t < half) part[t] += part[t + half];
    if (t == 0) out[blockIdx.x] = part[0];
}
int main() {
    static int h[40000];
    int n = 40000, *a, *b;
    for (int i = 0; i < n; i++) h[i] = i % 17;
    cudaMallocAsync(&a, sizeof h, 0); cudaMallocAsync(&b, sizeof h, 0);
    cudaMemcpy(a, h, sizeof h, cudaMemcpyHostToDevice);
    cudaFuncSetAttribute(sum, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000);
    while (n > 1) {
        void *arguments[] = {&a, &b, &n};
        cudaLaunchKernel((void *)sum, (n + 127) / 128, 128, arguments, 60000, 0);
        int *swapped = a; a = b; b = swapped;
        n = (n + 127) / 128;
    }
    cudaMemcpy(h, a, sizeof(int), cudaMemcpyDeviceToHost);
    printf("%d\n", h[0]);
    cudaFreeAsync(a, 0); cudaFreeAsync(b, 0);
}""",
    "a functor, halves and a maximum": r"""
#include <cstdio>
#include <cuda_fp16.h>
struct Plus { __half k; __host__ __device__ __half operator()(__half x) const { return __float2half(__half2float(x) + __half2float(k)); } };
namespace { template <class F> __global__ void apply(__half *x, unsigned *most, F f) {
    x[threadIdx.x] = f(x[threadIdx.x]);
    atomicMax(most, __half_as_ushort(x[threadIdx.x]));
} }
int main() {
    __half h[64], *d;
    unsigned *most, bits;
    for (int i = 0; i < 64; i++) h[i] = __float2half(i / 7.0f);
    cudaMalloc(&d, sizeof h); cudaMalloc(&most, sizeof bits);
    cudaMemcpy(d, h, sizeof h, cudaMemcpyHostToDevice);
    cudaMemsetAsync(most, 0, sizeof bits);
    apply<<<1, 64>>>(d, most, Plus{__float2half(0.1f)});
    cudaMemcpy(&bits, most, sizeof bits, cudaMemcpyDeviceToHost);
    std::printf("%#x\n", bits);
    cudaFree(d); cudaFree(most);
}""",
    "the occupancy calculator": ADD
    + r"""
#include <stdio.h>
int main() {
    int count, grid, block, active, warp;
    cudaDeviceProp properties;
    cudaGetDeviceCount(&count);
    cudaGetDeviceProperties(&properties, 0);
    cudaDeviceGetAttribute(&warp, cudaDevAttrWarpSize, 0);
    cudaOccupancyMaxPotentialBlockSize(&grid, &block, add);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&active, add, block, 0);
    printf("%d %d %d %d\n", count > 0, warp, properties.maxThreadsPerBlock, properties.maxGridSize[1]);
    printf("%d\n", active * block == properties.maxThreadsPerMultiProcessor);
    printf("%d\n", grid == active * properties.multiProcessorCount);
}""",
    "host threads": ADD
    + r"""
#include <pthread.h>
#include <stdio.h>
void *work(void *value) {
    float *d, *x = (float *)value;
    cudaMalloc(&d, sizeof *x);
    cudaMemcpy(d, x, sizeof *x, cudaMemcpyHostToDevice);
    for (int i = 0; i < 20; i++) add<<<1, 1>>>(d, d, d, 1);
    cudaMemcpy(x, d, sizeof *x, cudaMemcpyDeviceToHost);
    cudaFree(d);
    return 0;
}
int main() {
    pthread_t threads[4];
    float values[] = {1, 2, 3, 4};
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, &values[i]);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], 0), printf("%.0f\n", values[i]);
}""",
    "failures that it handles": r"""
#include <stdio.h>
int main() {
    void *p = &p;
    if (cudaMalloc(&p, 1ull << 50) != cudaSuccess) printf("%p: ", p);
    cudaError_t peeked = cudaPeekAtLastError(), got = cudaGetLastError();
    printf("%s, %d, then %d\n", cudaGetErrorString(peeked), got, cudaGetLastError());
    cudaSetDevice(99);
    printf("%s\n", cudaGetErrorName(cudaGetLastError()));
}""",
}

# Each of these statements is run in turn, and gives an error that a real GPU has been seen to give.
_CALLS = r"""
cudaMemcpy(h, d, 4000, cudaMemcpyHostToDevice); cudaMemcpy(d, h, 4000, cudaMemcpyDeviceToHost)
cudaMemcpy(e, d, 4000, cudaMemcpyHostToDevice); cudaMemcpy(h, h + 1000, 40, cudaMemcpyHostToDevice)
cudaMemcpy(d, h, 4000, cudaMemcpyDeviceToDevice); cudaMemcpy(pinned, d, 40, cudaMemcpyHostToDevice)
cudaMemcpy(d, h, 4000, cudaMemcpyHostToHost); cudaMemcpy(d, h, 4001, cudaMemcpyHostToDevice)
cudaMemcpy(h, d + 1, 4000, cudaMemcpyDeviceToHost); cudaMemcpy(h, pinned, 8000, cudaMemcpyDefault)
cudaMemcpy(0, h, 4, cudaMemcpyHostToDevice); cudaMemcpy(d, 0, 4, cudaMemcpyHostToDevice)
cudaMemcpy(0, 0, 0, cudaMemcpyHostToDevice); cudaMemcpy(d, h, 4, (cudaMemcpyKind)9)
cudaMemset(d, 0, 4001); cudaMemset(h, 0, 4); cudaMemset(pinned, 0, 4); cudaMemset2D(d, 16, 0, 32, 2)
cudaMemcpy2D(d, 16, h, 32, 32, 2, cudaMemcpyDefault); cudaMemcpy2D(d, 16, h, 32, 32, 1, cudaMemcpyDefault)
cudaMemcpy2D(d, 2000, h, 32, 32, 3, cudaMemcpyDefault); cudaMemcpyToSymbol(k, h, 20)
cudaMemcpyToSymbol(k, h, 4, 16); cudaMemcpyToSymbol("k", h, 4)
cudaMemcpyToSymbol(k, h, 4, 0, cudaMemcpyDeviceToHost); cudaMemcpy(k, h, 4, cudaMemcpyHostToDevice)
cudaMemcpyFromSymbol(h, k, 4, 0, cudaMemcpyHostToDevice); cudaMalloc((void **)0, 4); cudaMalloc(&z, 0)
cudaFree(0); cudaFree(h); cudaFree(pinned); cudaFreeHost(d); cudaFree(d + 1); cudaFree(e); cudaFree(e)
cudaMemcpy(e, h, 4, cudaMemcpyHostToDevice); cudaHostGetDevicePointer(&z, h, 0)
cudaGetDeviceProperties(&properties, 99); cudaDeviceGetAttribute(&n, (cudaDeviceAttr)999, 0)
cudaEventElapsedTime(&ms, timed, timed); cudaEventRecord(untimed); cudaEventSynchronize(untimed)
cudaEventElapsedTime(&ms, untimed, untimed); cudaEventRecord(0); cudaStreamDestroy(0)
cudaFuncSetAttribute(put, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20)
cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, put, 0, 0); cudaLaunchKernel((void *)atoi, 1, 1, 0, 0, 0)
(put<<<1, 1, 50000>>>(d), cudaPeekAtLastError()); (put<<<1, 256>>>(d), cudaPeekAtLastError())
(put<<<1, 1>>>(0), cudaDeviceSynchronize()); cudaGetLastError(); cudaGetDevice(&n); cudaFree(d)
"""
FAILING = (
    r"""
#include <stdio.h>
#include <stdlib.h>
#define SHOW(call) { cudaError_t error = call; printf("%s: %s, %s\n", #call, cudaGetErrorName(error), cudaGetErrorString(cudaGetLastError())); }
__constant__ float k[4];
__global__ void __launch_bounds__(128) put(float *p) { *p = k[0]; }
int main() {
    float *d, *e, *z, *pinned, *h = (float *)calloc(1, 1 << 20), ms;
    int n;
    cudaDeviceProp properties;
    cudaEvent_t timed, untimed;
    cudaMalloc(&d, 4000); cudaMalloc(&e, 4000); cudaMallocHost(&pinned, 4000);
    cudaEventCreate(&timed); cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
"""
    + "".join(f"SHOW({x})\n" for x in _CALLS.strip().replace("\n", "; ").split("; "))
    + "}"
)
