/* Remembers the sizes of the host's own allocations, so that a copy can be checked at both ends.
 *
 * The dynamic linker searches this library before libc, so malloc and its relatives here take the
 * place of libc's, also for C++'s new. A program that defines its own malloc keeps it. */
#include "heap.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's own allocator has these names
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *pointer, size_t size);
void __libc_free(void *pointer);
// NOLINTEND(bugprone-reserved-identifier)

/* A hash table of sizes, by pointer. When two pointers collide, the older is forgotten. That can
 * hide a mistake, but cannot cause a false report. */
enum { HEAP_ENTRIES = 65521 };
static struct heap_entry {
    const void *pointer;
    size_t size;
} heap_entries[HEAP_ENTRIES];
static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;

static struct heap_entry *entry_for(const void *pointer)
{
    return &heap_entries[(uintptr_t)pointer % HEAP_ENTRIES];
}

/* Records a pointer's size, and returns the pointer. A size of 0 removes the record. */
static void *remember(void *pointer, size_t size)
{
    pthread_mutex_lock(&heap_lock);
    if (size || entry_for(pointer)->pointer == pointer)
        *entry_for(pointer) = (struct heap_entry){pointer, size};
    pthread_mutex_unlock(&heap_lock);
    return pointer;
}

size_t gpuadd_heap_size(const void *pointer)
{
    pthread_mutex_lock(&heap_lock);
    const struct heap_entry entry = *entry_for(pointer);
    pthread_mutex_unlock(&heap_lock);
    return pointer && entry.pointer == pointer ? entry.size : 0;
}

void *malloc(size_t size)
{
    return remember(__libc_malloc(size), size);
}

void *calloc(size_t nmemb, size_t size)
{
    return remember(__libc_calloc(nmemb, size), nmemb * size);
}

void *realloc(void *ptr, size_t size)
{
    return remember(__libc_realloc(remember(ptr, 0), size), size);
}

void free(void *ptr)
{
    __libc_free(remember(ptr, 0));
}
