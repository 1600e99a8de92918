// A plain read only starts the loop. The compare-and-swap confirms it, so it may then be an index.
//
// >>> c = np.zeros(64, "i4")
// >>> take[2, 32](np.zeros(1, "i4"), c)
// >>> assert_equal(c, np.arange(64))
__global__ void take(int *next, int *c)
{
    int old = *next, ticket;
    do {
        ticket = old;
        old = atomicCAS(next, ticket, ticket + 1);
    } while (old != ticket);
    c[ticket] = ticket;
}
