/* Checks the host code's own accesses to managed and pinned memory.
 *
 * hooks.c and libc.c pass each access here. Each byte of that memory has a mark, which gpuadd sets
 * when queued work uses the byte. An access to unmarked bytes costs only a look at their marks. Any
 * other is sent to gpuadd, which reports a race, or clears the marks if the host has since waited.
 * ../races.py is the other end. */
#include "accesses.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "callbacks.h"
#include "channel.h"

enum { ASK_ON_READ = 1, ASK_ON_WRITE = 2, WATCHED = 4 }; /* Mark, in ../memory.py */

typedef struct {
    uintptr_t start;
    size_t size; /* 0 once it is freed */
    uint8_t *marks;
} watched_array;

/* The arrays, in rising order of address. Threads search them with no lock, so a table that has
 * been outgrown is never freed. */
static watched_array *_Atomic watched_arrays;
static atomic_size_t watched_count;

void gpuadd_watch(const void *start, size_t size, uint8_t *marks)
{
    const size_t count = watched_count;
    if (!(count & (count - 1))) { /* the table is full at 0 and at each power of two */
        watched_array *larger = calloc(2 * count + 1, sizeof *larger);
        if (!larger)
            gpuadd_fail("record an allocation");
        for (size_t i = 0; i < count; i++)
            larger[i] = watched_arrays[i];
        watched_arrays = larger;
    }
    watched_arrays[count] = (watched_array){(uintptr_t)start, size, marks};
    watched_count++;
}

/* Returns the live array that holds this address, or NULL. */
static inline watched_array *find_watched(uintptr_t address)
{
    size_t count = watched_count;
    watched_array *array = watched_arrays;
    for (; count > 1; count -= count / 2)
        if (array[count / 2].start <= address)
            array += count / 2;
    return count && address - array->start < array->size ? array : NULL;
}

void gpuadd_unwatch(const void *start)
{
    watched_array *array = find_watched((uintptr_t)start);
    if (array)
        array->size = 0;
}

/* Faults at an address that is in no live array, though its page may be mapped. */
__attribute__((noinline)) static void fault_at(uintptr_t address)
{
    mprotect(gpuadd_pointer(address - address % getpagesize()), 1, PROT_NONE);
    (void)*(volatile char *)gpuadd_pointer(address);
}

/* Returns the bits that any of these marks has. */
static inline uint8_t merge_marks(const uint8_t *marks, size_t size)
{
    if (size == 4) /* the usual size */
        return marks[0] | marks[1] | marks[2] | marks[3];
    uint8_t merged = 0;
    for (size_t i = 0; i < size; i++)
        merged |= marks[i];
    return merged;
}

__attribute__((noinline)) static void check_marked(uintptr_t address, size_t size, int mode,
                                                   uint8_t *marks)
{
    const bool is_write = mode & GPUADD_WRITE;
    if (is_write)
        for (size_t i = 0; i < size; i++)
            marks[i] &= ~WATCHED;
    if (gpuadd_is_in_callback)
        gpuadd_note_callbacks_access(address, size, is_write);
    else if (!is_write || merge_marks(marks, size) & ASK_ON_WRITE)
        ASK_AS("", "touch",
               {SIZE(address), SIZE(size), INT(is_write), INT(mode & GPUADD_VOLATILE)});
}

void gpuadd_check_cudas(uintptr_t address, size_t size, int mode)
{
    const watched_array *array = find_watched(address);
    if (!array || size > array->start + array->size - address) {
        fault_at(array ? array->start + array->size : address);
        return;
    }
    uint8_t *marks = array->marks + (address - array->start);
    const uint8_t asking = mode & GPUADD_WRITE ? ASK_ON_WRITE : ASK_ON_READ;
    if (merge_marks(marks, size) & (asking | WATCHED) || gpuadd_is_in_callback)
        check_marked(address, size, mode, marks);
}
