// Thrust's transform, scan, sort and sum, on enough elements for several blocks.
#include <stdio.h>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

// CUDA 13 removed this base class, which older courses' functors have.
struct Remainder : thrust::binary_function<int, int, int> {
    __host__ __device__ result_type operator()(int a, int b) const { return a % b; }
};

int main()
{
    const int n = 20011;
    thrust::device_vector<int> a(n), b(n, 97), c(n);
    thrust::sequence(a.begin(), a.end());
    thrust::transform(a.begin(), a.end(), b.begin(), c.begin(), Remainder());
    thrust::sort(c.begin(), c.end());
    thrust::inclusive_scan(c.begin(), c.end(), a.begin());
    printf("%d %d %d\n", (int)c[n / 2], (int)a[n - 1], thrust::reduce(c.begin(), c.end()));
}
