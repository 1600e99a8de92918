// The row pointers are copied to the device, but they still point to the host's rows.
__global__ void clear(float **m)
{
    m[threadIdx.x][3] = 0;
}

int main()
{
    static float h[2][4];
    float *rows[] = {h[0], h[1]}, **d_rows;
    cudaMalloc(&d_rows, sizeof rows);
    cudaMemcpy(d_rows, rows, sizeof rows, cudaMemcpyHostToDevice);
    clear<<<1, 2>>>(d_rows);
}
