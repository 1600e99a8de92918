// Lab: add the n elements of x to *total, which starts at 0. n may be any size.
//
// The blocks have BLOCK threads, and there are enough for one thread to each element.
// First make it right. Then sum within each block, with whole warps at work, to meet the budget.

#define BLOCK 256

__global__ void reduce(const float *x, float *total, int n)
{
    // Your code goes here.
}
