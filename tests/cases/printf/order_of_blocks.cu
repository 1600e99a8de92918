// Blocks run in a shuffled order, since CUDA promises none. The order is the same each time.
//
// >>> hello[3, 4]()
// >>> assert hello[3, 4]().output == run.output
__global__ void hello()
{
    printf("%d %d\n", blockIdx.x, threadIdx.x);
}
