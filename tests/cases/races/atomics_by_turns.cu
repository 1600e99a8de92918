// Atomics do not race, and run.writes counts each thread once, however often it writes.
//
// >>> _, _, c = operands(5)
// >>> count[3, 70](c, 5)
// >>> run.writes("c").tolist()
__global__ void count(float *c, int n)
{
    for (int k = 0; k < n; k++) {
        atomicAdd(c, 1);
        __syncthreads();
    }
}
