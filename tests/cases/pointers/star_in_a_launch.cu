// The kernel takes a struct by value, and the launch reads that from the device's copy.
struct Scale {
    float factor, offset;
};

__global__ void apply(Scale scale, float *x)
{
    x[threadIdx.x] = scale.factor * threadIdx.x + scale.offset;
}

int main()
{
    Scale scale = {2, 1}, *d_scale;
    float *d_x;
    cudaMalloc(&d_x, 32 * sizeof(float));
    cudaMalloc(&d_scale, sizeof scale);
    cudaMemcpy(d_scale, &scale, sizeof scale, cudaMemcpyHostToDevice);
    apply<<<1, 32>>>(*d_scale, d_x);
}
