/* Checks the host code's own accesses to managed and pinned memory.
 *
 * hooks.c and libc.c pass each access here. Each byte of that memory has flags, which gpuadd sets
 * when queued work uses the byte. An access to a flagged byte is sent to gpuadd, which reports a
 * race, or clears the flags if the host has since waited. ../watchpoints.py is the other end. */
#include "watchpoints.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "channel.h"

/* The arrays, in rising order of address. Threads search them with no lock, so a table that has
 * been outgrown is never freed. */
static gpuadd_watched *_Atomic watched_arrays;
static atomic_size_t watched_count;

const gpuadd_watched *_Atomic gpuadd_cache[GPUADD_CACHE_SLOTS];

void gpuadd_watch(const void *start, size_t size, uint8_t *flags)
{
    const size_t count = watched_count;
    if (!(count & (count - 1))) { /* the table is full at 0 and at each power of two */
        gpuadd_watched *larger = calloc(2 * count + 1, sizeof *larger);
        if (!larger)
            gpuadd_fail("record an allocation");
        for (size_t i = 0; i < count; i++)
            larger[i] = watched_arrays[i];
        watched_arrays = larger;
        for (size_t i = 0; i < GPUADD_CACHE_SLOTS; i++)
            gpuadd_cache[i] = NULL;
    }
    watched_arrays[count] = (gpuadd_watched){(uintptr_t)start, size, flags};
    watched_count++;
}

/* Returns the live array that holds this address, or NULL. */
static gpuadd_watched *find_watched(uintptr_t address)
{
    size_t count = watched_count;
    gpuadd_watched *array = watched_arrays;
    for (; count > 1; count -= count / 2)
        if (array[count / 2].start <= address)
            array += count / 2;
    return count && address - array->start < array->size ? array : NULL;
}

void gpuadd_unwatch(const void *start)
{
    gpuadd_watched *array = find_watched((uintptr_t)start);
    if (array)
        array->size = 0;
}

/* Faults at an address that is in no live array, though its page may be mapped. */
static void fault_at(uintptr_t address)
{
    mprotect(gpuadd_pointer(address - address % getpagesize()), 1, PROT_NONE);
    (void)*(volatile char *)gpuadd_pointer(address);
}

void gpuadd_check_each_byte(uintptr_t address, size_t size, int mode)
{
    const gpuadd_watched *array = find_watched(address);
    if (!array || size > array->start + array->size - address) {
        fault_at(array ? array->start + array->size : address);
        return;
    }
    atomic_store_explicit(&gpuadd_cache[gpuadd_cache_slot(address)], array, memory_order_release);

    const bool is_write = mode & GPUADD_WRITE;
    uint8_t *flags = array->flags + (address - array->start), found = 0;
    for (size_t i = 0; i < size; i++) {
        if (is_write && flags[i] & GPUADD_UNCHANGED)
            flags[i] &= ~(GPUADD_MISSED | GPUADD_UNCHANGED);
        found |= flags[i];
    }
    if (gpuadd_is_in_callback)
        gpuadd_note_callbacks_access(address, size, is_write);
    else if (found & (mode | GPUADD_MISSED))
        ASK_AS("", "check_host_access",
               {SIZE(address), SIZE(size), INT(is_write), INT(mode & GPUADD_VOLATILE)});
}
