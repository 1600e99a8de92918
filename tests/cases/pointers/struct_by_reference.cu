// The struct's member is on the device, but a reference gives the kernel the host's struct.
struct Vector {
    float *elements;
    int size;
};

__global__ void clear(const Vector &v)
{
    if (threadIdx.x < v.size)
        v.elements[threadIdx.x] = 0;
}

int main()
{
    Vector v = {NULL, 30};
    cudaMalloc(&v.elements, v.size * sizeof(float));
    clear<<<1, 32>>>(v);
    return cudaDeviceSynchronize() != cudaSuccess;
}
