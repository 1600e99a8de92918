// The compiler loads whole float4s, and z is used, so a write to it races.
//
// >>> _, _, c = operands(1000)
// >>> total[1, 32](c, 1000)
__global__ void total(float *c, int n)
{
    float4 *p = (float4 *)c;
    float sum = 0;
    for (int j = 0; j < n / 4; j++)
        sum += p[j].x + p[j].y + p[j].z;
    p[threadIdx.x].z = sum;
}
