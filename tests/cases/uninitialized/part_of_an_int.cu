// cudaMemset stops a byte short, so the last int is only partly written. The structs are right,
// though nothing writes their padding.
struct Pair {
    char tag;
    double value;
};

__global__ void copy(const int *a, int *c)
{
    c[threadIdx.x] = a[threadIdx.x];
}

__global__ void make(Pair *pairs)
{
    pairs[threadIdx.x].tag = 1;
    pairs[threadIdx.x].value = threadIdx.x;
}

__global__ void move(Pair *pairs)
{
    pairs[4 + threadIdx.x] = pairs[threadIdx.x];
}

__global__ void total(const Pair *pairs, int *c)
{
    c[threadIdx.x] += pairs[4 + threadIdx.x].value;
}

int main()
{
    int *d_a, *d_c, c[4];
    Pair *d_pairs;
    cudaMalloc(&d_a, sizeof c);
    cudaMalloc(&d_c, sizeof c);
    cudaMalloc(&d_pairs, 8 * sizeof(Pair));
    cudaMemset(d_a, 0, sizeof c - 1);
    copy<<<1, 4>>>(d_a, d_c);
    make<<<1, 4>>>(d_pairs);
    move<<<1, 4>>>(d_pairs);
    total<<<1, 4>>>(d_pairs, d_c);
    cudaMemcpy(c, d_c, sizeof c, cudaMemcpyDeviceToHost);
    cudaFree(d_a);
    cudaFree(d_c);
    cudaFree(d_pairs);
}
