// Block 0 writes c[0], sets the flag, and then writes c[1]. The flag orders only the first write.
//
// >>> receive[2, 1](np.zeros(4, "i4"), 0)
// >>> receive[2, 1](np.zeros(4, "i4"), 1)
__global__ void receive(int *c, int which)
{
    volatile int *flag = c + 3;
    if (blockIdx.x == 0) {
        c[0] = 5;
        __threadfence();
        *flag = 1;
        c[1] = 6;
    } else {
        while (!*flag)
            ;
        c[2] = c[which];
    }
}
