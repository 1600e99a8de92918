// Index 7 is the last of a local array, and index 8 does not reach the array beside it.
//
// >>> a, _, c = operands(1000)
// >>> pick[1, 1](a, c, 7)
// >>> pick[1, 1](a, c, 8)
__global__ void pick(const float *a, float *c, int n)
{
    float u[8] = {}, v[8] = {}, w[8] = {};
    u[n % 7] = v[n % 5] = w[n % 3] = a[0];
    c[0] = u[n] + v[n] + w[n];
}
