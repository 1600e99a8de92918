// The loop goes one element too far. Its PTX counts down, and compares no index with n.
//
// >>> a, b, c = operands(1000)
// >>> sum[1, 1](a, c, 1000)
__global__ void sum(const float *a, float *c, int n)
{
    float total = 0;
    for (int j = 0; j <= n; j++)
        total += a[j];
    c[0] = total;
}
