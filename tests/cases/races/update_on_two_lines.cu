// The count is read on one line and written back on another.
//
// >>> count[2, 32](np.zeros(1, "i4"))
__global__ void count(int *c)
{
    int old = *c;
    *c = old + 1;
}
