// Two calls fail, and the program asks for each error, so it gets no advice.
#include <stdio.h>

int main()
{
    void *p = &p;
    if (cudaMalloc(&p, 1ull << 50) != cudaSuccess)
        printf("%p: ", p);
    cudaError_t peeked = cudaPeekAtLastError(), got = cudaGetLastError();
    printf("%s, %d, then %d\n", cudaGetErrorString(peeked), got, cudaGetLastError());
    cudaSetDevice(99);
    printf("%s\n", cudaGetErrorName(cudaGetLastError()));
}
