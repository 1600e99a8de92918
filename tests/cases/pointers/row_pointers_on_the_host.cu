// The row pointers are in host memory, as the rows are. Only the first bad access is reported.
__global__ void clear(float **m)
{
    m[threadIdx.x][3] = 0;
}

int main()
{
    static float h[2][4];
    float *rows[] = {h[0], h[1]};
    clear<<<1, 2>>>(rows);
}
