// cudaMemcpyToSymbol takes the variable itself. Given its address, it fails with
// cudaErrorInvalidSymbol, which is 13.
__constant__ float k;

int main()
{
    float h = 1;
    cudaError_t error = cudaMemcpyToSymbol(&k, &h, sizeof h);
    return error;
}
