// Four helpers and a loop lose what cudaMalloc gives them. The rest pass it on, and are not blamed.
float *d_sum;

__global__ void add(const float *a, const float *b, float *c)
{
    c[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}

void by_value(float *array)
{
    cudaMalloc((void **)&array, 128);
    cudaMemset(array, 0, 128);
}

void by_address(float **array)
{
    cudaMalloc(&array, 128);
}

void hides_the_global()
{
    float *d_sum;
    cudaMalloc(&d_sum, 128);
}

struct Vector {
    float *elements;
    int size;
};

void struct_by_value(Vector v)
{
    cudaMalloc(&v.elements, v.size * sizeof(float));
}

void by_reference(float *&array)
{
    cudaMalloc(&array, 128);
}

float *returns_it()
{
    float *array;
    cudaMalloc(&array, 128);
    return array;
}

int main()
{
    float *a = NULL, *b = NULL, *spare, *another = returns_it();
    by_value(a);
    by_address(&b);
    hides_the_global();
    struct_by_value({NULL, 32});
    by_reference(spare);
    float *rows[2] = {};
    for (float *row : rows)
        cudaMalloc(&row, 128);
    for (float *&row : rows)
        cudaMalloc(&row, 128);
    add<<<1, 32>>>(a, b, d_sum);
    cudaFree(another);
    return a[0];
}
