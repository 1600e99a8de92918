/* Remembers the host's own allocations, so that a copy can be checked at both ends.
 *
 * The dynamic linker searches this library before libc, so malloc and its relatives here take the
 * place of libc's, also for C++'s new. A program that defines its own malloc keeps it. */
#include "heap.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "channel.h"
#include "process.h"

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's own allocator has these names
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *pointer, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *pointer);
// NOLINTEND(bugprone-reserved-identifier)

/* A hash table of blocks. It lies outside the heap, where the program's overruns cannot reach it.
 *
 * A block's level is the least n for which its size is below 2^n, and its key is that level with
 * start / 2^n. A pointer into it thus gives either the same key or the next, so a search takes two
 * looks for each level. A bucket that is full forgets its smallest block. That can hide a mistake,
 * but cannot cause a false report. */
enum { HEAP_BUCKETS = 16381, BUCKET_BLOCKS = 8, HEAP_LEVELS = 48 };
static gpuadd_block heap_buckets[HEAP_BUCKETS][BUCKET_BLOCKS];

enum { FREED_BLOCKS = 16 };
static gpuadd_block freed_blocks[FREED_BLOCKS]; /* a ring of the latest */
static size_t freed_count;

/* It is no mutex, because libc.c watches those, and may allocate when it first sees one. */
static pthread_rwlock_t heap_lock = PTHREAD_RWLOCK_INITIALIZER;

static gpuadd_block *bucket_for(uint64_t address, int level)
{
    return heap_buckets[((address >> level) * HEAP_LEVELS + level) % HEAP_BUCKETS];
}

/* Returns the record of the block that an address is in or at the end of. It needs the lock.
 * For a block's start, one look at each level is enough. */
static gpuadd_block *find_record(uint64_t address, int looks)
{
    for (int level = 1; level < HEAP_LEVELS; level++)
        for (int back = 0; back < looks; back++) {
            gpuadd_block *bucket = bucket_for(address - ((uint64_t)back << level), level);
            for (gpuadd_block *block = bucket; block < bucket + BUCKET_BLOCKS; block++)
                if (block->start && address - block->start <= block->size)
                    return block;
        }
    return NULL;
}

/* Whether anything but malloc may have reused a freed block. A large one goes back to Linux. */
static bool may_be_reused(gpuadd_block block)
{
    char *page = gpuadd_pointer(block.start - block.start % getpagesize());
    return page > (char *)sbrk(0) && !msync(page, 1, MS_ASYNC);
}

gpuadd_block gpuadd_find_block(const void *pointer)
{
    pthread_rwlock_wrlock(&heap_lock);
    const gpuadd_block *record = find_record((uintptr_t)pointer, 2);
    for (const gpuadd_block *freed = freed_blocks; freed < freed_blocks + FREED_BLOCKS; freed++)
        if (!record && (uintptr_t)pointer - freed->start < freed->size && !may_be_reused(*freed))
            record = freed;
    const gpuadd_block block = record ? *record : (gpuadd_block){0};
    pthread_rwlock_unlock(&heap_lock);
    return block;
}

static void *remember(void *pointer, size_t size, uint64_t caller)
{
    if (!pointer || !size)
        return pointer;
    pthread_rwlock_wrlock(&heap_lock);
    const uint64_t start = (uintptr_t)pointer;
    for (gpuadd_block *freed = freed_blocks; freed < freed_blocks + FREED_BLOCKS; freed++)
        if (start < freed->start + freed->size && freed->start < start + size)
            freed->size = 0;
    gpuadd_block *bucket = bucket_for(start, 64 - __builtin_clzl(size));
    gpuadd_block *smallest = bucket;
    for (gpuadd_block *block = bucket; block < bucket + BUCKET_BLOCKS; block++)
        smallest = block->size < smallest->size ? block : smallest;
    if (smallest->size < size)
        *smallest = (gpuadd_block){start, size, caller, false};
    pthread_rwlock_unlock(&heap_lock);
    return pointer;
}

static void *forget(void *pointer, uint64_t caller)
{
    if (!pointer)
        return pointer;
    pthread_rwlock_wrlock(&heap_lock);
    gpuadd_block *record = find_record((uintptr_t)pointer, 1);
    if (record) {
        freed_blocks[freed_count++ % FREED_BLOCKS] =
            (gpuadd_block){record->start, record->size, caller, true};
        *record = (gpuadd_block){0};
    }
    pthread_rwlock_unlock(&heap_lock);
    return pointer;
}

#define CALLER gpuadd_offset_in_executable(__builtin_return_address(0))

void *malloc(size_t size)
{
    return remember(__libc_malloc(size), size, CALLER);
}

void *calloc(size_t nmemb, size_t size)
{
    return remember(__libc_calloc(nmemb, size), nmemb * size, 0);
}

void *realloc(void *ptr, size_t size)
{
    const size_t old_size = malloc_usable_size(ptr);
    void *moved = __libc_realloc(forget(ptr, 0), size);
    if (!moved && size) /* it has failed, and the old block remains */
        remember(ptr, old_size, 0);
    return remember(moved, size, 0);
}

void *memalign(size_t alignment, size_t size)
{
    return remember(__libc_memalign(alignment, size), size, 0);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}

void *valloc(size_t size)
{
    return memalign(getpagesize(), size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || alignment & (alignment - 1))
        return EINVAL;
    void *pointer = memalign(alignment, size);
    if (!pointer)
        return ENOMEM;
    *memptr = pointer;
    return 0;
}

void free(void *ptr)
{
    __libc_free(forget(ptr, CALLER));
}
