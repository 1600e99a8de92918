// Atomics on one address take turns, so they count as many sectors. They get no advice.
//
// >>> _, _, c = operands(1000)
// >>> count[1, 32](c)
// >>> [(x.requests, x.sectors) for x in run.memory]
__global__ void count(float *c)
{
    atomicAdd(c + threadIdx.x % 2, 1);
}
