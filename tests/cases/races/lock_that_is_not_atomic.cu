// Two blocks can both see that the lock is free, before either has taken it.
//
// >>> count[4, 1](np.zeros(1, "i4"), np.zeros(1, "i4"))
__global__ void count(volatile int *lock, int *c)
{
    while (*lock)
        ;
    *lock = 1;
    __threadfence();
    *c += 1;
    __threadfence();
    *lock = 0;
}
