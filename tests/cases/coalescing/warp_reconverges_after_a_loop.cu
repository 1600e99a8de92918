// The lanes leave a loop at different times, and still write c in one request for each warp.
//
// >>> _, b, c = operands(1024)
// >>> run = total[4, 256](b, c)
// >>> [(x.requests, x.sectors) for x in run.memory if x.access == "write"]
__global__ void total(const float *b, float *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < i % 32; k++) {
        if (b[k] > 98)
            break;
        sum += b[k + i % 3];
    }
    c[i] = sum;
}
