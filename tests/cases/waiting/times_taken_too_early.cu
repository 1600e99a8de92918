// An elapsed time and three of the host's clocks are read with no wait for the kernel.
#include <chrono>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>

__global__ void idle() {}

int main()
{
    float ms = 0;
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventRecord(start);
    idle<<<1, 1>>>();
    cudaEventRecord(stop);
    cudaEventSynchronize(start);
    printf("%s\n", cudaGetErrorName(cudaEventElapsedTime(&ms, start, stop)));

    clock();
    idle<<<1, 2>>>();
    clock();

    timeval time;
    idle<<<1, 3>>>();
    gettimeofday(&time, NULL);

    idle<<<1, 4>>>();
    std::chrono::steady_clock::now();
}
