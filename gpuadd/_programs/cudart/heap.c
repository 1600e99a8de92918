/* Remembers the sizes of the host's own allocations, so that a copy can be checked at both ends.
 * These functions take the place of libc's, which C++'s new calls too. */
#include "heap.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names for its own
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *pointer, size_t size);
void __libc_free(void *pointer);
// NOLINTEND(bugprone-reserved-identifier)

/* A hash table that forgets the older of two that collide, which hides a mistake but invents none.
 */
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

/* They are weak, so that a program may define its own. */
__attribute__((weak)) void *malloc(size_t size)
{
    return remember(__libc_malloc(size), size);
}

__attribute__((weak)) void *calloc(size_t nmemb, size_t size)
{
    return remember(__libc_calloc(nmemb, size), nmemb * size);
}

__attribute__((weak)) void *realloc(void *ptr, size_t size)
{
    return remember(__libc_realloc(remember(ptr, 0), size), size);
}

__attribute__((weak)) void free(void *ptr)
{
    __libc_free(remember(ptr, 0));
}
