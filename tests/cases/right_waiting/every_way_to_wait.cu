// The host reads a kernel's result after each kind of wait.
#include <atomic>
#include <semaphore.h>
#include <stdio.h>
#include <thread>

__global__ void bump(int *x)
{
    ++*x;
}

__global__ void bump_and_flag(int *x, volatile int *flag)
{
    ++*x;
    __threadfence_system();
    *flag = 1;
}

int main()
{
    int *x, *flag, *d, *spare, h = 0, sum = 0;
    float ms;
    cudaStream_t s, t, apart;
    cudaEvent_t start, event;
    cudaMallocManaged(&x, sizeof(int));
    cudaMallocHost(&flag, sizeof(int));
    cudaMalloc(&d, sizeof(int));
    cudaMalloc(&spare, sizeof(int));
    cudaStreamCreate(&s);
    cudaStreamCreate(&t);
    cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
    cudaEventCreate(&start);
    cudaEventCreate(&event);
    *x = 0;
    const auto launch = [=](cudaStream_t stream) { bump<<<1, 1, 0, stream>>>(x); };

    launch(apart), cudaDeviceSynchronize(), sum += *x;
    launch(s), cudaStreamSynchronize(s), sum += *x;
    launch(s), cudaStreamSynchronize(0), sum += *x;
    launch(s), cudaMemcpy(d, &h, sizeof h, cudaMemcpyHostToDevice), sum += *x;
    launch(0), cudaMemcpy(&h, d, sizeof h, cudaMemcpyDeviceToHost), sum += *x;
    launch(s), cudaMemcpyAsync(&h, d, sizeof h, cudaMemcpyDeviceToHost, s), sum += *x;
    launch(0), cudaMemset(flag, 0, sizeof(int)), sum += *x;
    launch(apart), cudaFree(spare), sum += *x;
    launch(s), cudaEventRecord(event), cudaEventSynchronize(event), sum += *x;
    launch(s), std::thread(cudaStreamSynchronize, s).join(), sum += *x;

    launch(apart);
    cudaEventRecord(event, apart);
    cudaStreamWaitEvent(t, event);
    cudaStreamSynchronize(t);
    sum += *x;

    launch(s);
    while (cudaStreamQuery(s) != cudaSuccess) {
    }
    sum += *x;

    launch(s);
    cudaEventRecord(event, s);
    if (cudaEventQuery(event) == cudaErrorNotReady)
        cudaEventSynchronize(event);
    sum += *x;

    cudaEventRecord(start);
    launch(apart);
    cudaEventRecord(event, apart);
    while (cudaEventElapsedTime(&ms, start, event) == cudaErrorNotReady) {
    }
    sum += *x;

    bump_and_flag<<<1, 1>>>(x, flag);
    while (!*(volatile int *)flag) {
    }
    sum += *x;

    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    launch(s);
    cudaLaunchHostFunc(s, [](void *semaphore) { sem_post((sem_t *)semaphore); }, &semaphore);
    sem_wait(&semaphore);
    sum += *x;

    std::atomic<bool> is_done{false};
    launch(s);
    cudaLaunchHostFunc(s, [](void *is_done) { *(std::atomic<bool> *)is_done = true; }, &is_done);
    while (!is_done) {
    }
    sum += *x;

    printf("%d, %s\n", sum, cudaGetErrorString(cudaGetLastError()));
    cudaDeviceReset();
}
