// The assembler puts tile at byte 12, just after head. Its first float4 is misaligned, and the one
// that starts at tile[1] is not.
//
// >>> _, _, c = operands(8)
// >>> store[1, 4](c, 0)
// >>> store[1, 4](c, 1)
__global__ void store(float *c, int start)
{
    __shared__ float head[3], tile[128];
    int t = threadIdx.x;
    if (t < 3)
        head[t] = t;
    ((float4 *)(tile + start))[t] = make_float4(1, 2, 3, 4);
    __syncthreads();
    c[t] = head[t % 3] + tile[t + 1];
}
