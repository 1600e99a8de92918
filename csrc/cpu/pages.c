/* Maps fresh pages, which read as zeros and cost nothing until touched. munmap frees them. */
#include <sys/mman.h>
#include <unistd.h>

#include "core/integers.h"
#include "cpu/host_memory.h"

#define HUGE_PAGE_BYTES (2 * GA_MIB)

char *ga_pages_map(int64_t bytes)
{
    /* Only aligned memory gets huge pages, so map too much and give the ends back. */
    const int64_t length = ga_round_up(bytes, sysconf(_SC_PAGESIZE));
    const int64_t extra = length >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : 0;
    char *mapped =
        mmap(NULL, length + extra, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    if (extra == 0)
        return mapped;

    const int64_t before = ga_to_boundary(mapped, HUGE_PAGE_BYTES);
    char *data = mapped + before;
    if (before > 0)
        munmap(mapped, before);
    munmap(data + length, extra - before);
    madvise(data, length, MADV_HUGEPAGE);
    return data;
}
