// The format asks for three arguments, and printf is given one. What it then prints is undefined,
// and the compiler's warning depends on its version, so only the error is shown.
//
// >>> (error,) = (x for x in show[1, 1](1000).findings if x.error)
// >>> error
// >>> error.kind
__global__ void show(int n)
{
    printf("%d %f %s", n);
}
