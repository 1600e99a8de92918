// The source cannot tell two allocations on one line apart, so neither is given the other's name.
int main()
{
    float h[1000], *d_a, *d_c;
    // clang-format off
    cudaMalloc(&d_a, sizeof h); cudaMalloc((void **)&d_c, sizeof h);
    // clang-format on
    cudaMemcpy(h, d_c, sizeof h, cudaMemcpyDeviceToHost);
}
