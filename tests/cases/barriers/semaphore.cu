// At most four threads are let in at once. The others give their turn back, and try again.
//
// >>> c = np.zeros(1, "i4")
// >>> enter[2, 32](np.array([4], "i4"), c)
// >>> assert_equal(c, 64)
__global__ void enter(int *room, int *c)
{
    while (atomicSub(room, 1) <= 0) {
        atomicAdd(room, 1);
        __nanosleep(100 * threadIdx.x);
    }
    atomicAdd(c, 1);
    atomicAdd(room, 1);
}
