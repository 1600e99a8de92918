// Every block writes parts[0]. A ticket and a fence do not order those writes.
//
// >>> keep[8, 1](np.zeros(8, "i4"))
__device__ int tickets, finished;

__global__ void keep(int *parts)
{
    int ticket = atomicAdd(&tickets, 1);
    parts[0] = ticket;
    __threadfence();
    atomicAdd(&finished, 1);
}
