// A GPU knows no z or t in a format, takes 32 arguments, and has a buffer of a fixed size.
//
// >>> [x.message for x in lengths[1, 1](5).findings]
// >>> [x.message for x in arguments[1, 1]().findings]
// >>> [len(many[blocks, 64]().findings) for blocks in (252, 253)]
// >>> many[253, 64]().findings[0].message
#define EIGHT "%d %d %d %d %d %d %d %d "
#define ONES 1, 1, 1, 1, 1, 1, 1, 1

__global__ void lengths(size_t n)
{
    printf("%lu %llu %hd\n", n, (unsigned long long)n, 1);
    printf("%zu\n", n);
    printf("%td\n", (ptrdiff_t)n);
}

__global__ void arguments()
{
    printf(EIGHT EIGHT EIGHT EIGHT, ONES, ONES, ONES, ONES);
    printf(EIGHT EIGHT EIGHT EIGHT "%d", ONES, ONES, ONES, ONES, 2);
}

__global__ void many()
{
    printf(".");
}
