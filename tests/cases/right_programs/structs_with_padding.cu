// A copy of a struct reads its padding, which nothing wrote. That gets only advice.
#include <stdio.h>

struct Particle {
    double x;
    char tag;
    int count;
    short last;
};

__global__ void make(Particle *p)
{
    p += threadIdx.x;
    p->x = threadIdx.x;
    p->tag = 'a';
    p->count = 2;
    p->last = 1;
}

__global__ void reverse(const Particle *p, Particle *q)
{
    q[31 - threadIdx.x] = p[threadIdx.x];
}

int main()
{
    Particle h[32], *p, *q;
    cudaMalloc(&p, sizeof h);
    cudaMalloc(&q, sizeof h);
    make<<<1, 32>>>(p);
    reverse<<<1, 32>>>(p, q);
    cudaMemcpy(h, q, sizeof h, cudaMemcpyDeviceToHost);
    printf("%g %c %d\n", h[0].x, h[5].tag, h[31].count);
    cudaFree(p);
    cudaFree(q);
}
