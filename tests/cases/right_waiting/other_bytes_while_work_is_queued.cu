// While a kernel is queued, the host reads its input, and uses the bytes between those that it
// writes: directly, through the C library and system calls, and from four threads.
#include <stdio.h>
#include <string.h>
#include <thread>
#include <unistd.h>
#include <vector>

struct Item {
    char hosts, kernels, input;
};

__global__ void copy_input(Item *items, char *text)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    items[i].kernels = items[i].input;
    if (i == 0)
        text[4] = '!';
}

int main()
{
    const int n = 1 << 18;
    Item *items;
    char *text;
    cudaMallocManaged(&items, n * sizeof(Item));
    cudaMallocHost(&text, 16);
    for (int i = 0; i < n; i++)
        items[i].input = i % 3;
    copy_input<<<n / 256, 256>>>(items, text);

    std::vector<std::thread> threads;
    for (int first = 0; first < 4; first++)
        threads.emplace_back([=] {
            for (int i = first; i < n; i += 4)
                items[i].hosts = items[i].input;
        });
    for (std::thread &thread : threads)
        thread.join();

    int ends[2];
    memcpy(text, "four", 4);
    if (pipe(ends) || write(ends[1], text, 4) != 4 || read(ends[0], text + 5, 4) != 4)
        return 1;
    text[9] = 0;
    printf("%.4s %s %zu\n", text, text + 5, strlen(text + 5));

    cudaDeviceSynchronize();
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += items[i].hosts + items[i].kernels;
    printf("%d %s\n", sum, text);
    cudaDeviceReset();
}
