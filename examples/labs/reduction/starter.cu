// Lab: add the n elements of x to *total, which starts at 0. n may be any size.
//
// The blocks have BLOCK threads, and the grid has at least one thread for each element.
// First make it right. Then, to meet the budget, sum within each block before any atomic, and keep
// the threads that still work in as few warps as you can.

#define BLOCK 256

__global__ void reduce(const float *x, float *total, int n)
{
    // Your code goes here.
}
