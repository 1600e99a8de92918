// Index 7 is the last of a shared array, and index 8 does not reach the array beside it.
//
// >>> _, _, c = operands(1000)
// >>> pick[1, 1](c, 7)
// >>> pick[1, 1](c, 8)
__global__ void pick(float *c, int n)
{
    __shared__ float s[8], u[8];
    s[n % 8] = u[n % 8] = 1;
    c[0] = s[n] + u[n % 8];
}
