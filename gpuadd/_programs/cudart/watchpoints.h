/* Checks the host code's own accesses to managed and pinned memory. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "callbacks.h"

/* A byte's flags, as in ../watchpoints.py. */
enum { GPUADD_READ = 1, GPUADD_WRITE = 2, GPUADD_MISSED = 4, GPUADD_UNCHANGED = 8 };
/* An access's mode is GPUADD_READ or GPUADD_WRITE, and may have this too. */
enum { GPUADD_VOLATILE = 16 };

typedef struct {
    uintptr_t start;
    size_t size;    /* 0 once it is freed */
    uint8_t *flags; /* one for each byte, and then the union of those */
} gpuadd_watched;

/* Starts or stops the checks of an allocation. A new one lies above all those that came before.
 * Only one thread at a time may call these two. */
void gpuadd_watch(const void *start, size_t size, uint8_t *flags);
void gpuadd_unwatch(const void *start);

/* Whether an address is in ADDRESSES of ../../_device_model/memory.py, where allocations lie. */
static inline bool gpuadd_is_allocated_by_cuda(const volatile void *address)
{
    return (uintptr_t)address - 0x300000000000 < 0x200000000000;
}

/* A cache of the arrays that were last found, with a slot for each MiB of addresses, modulo. */
enum { GPUADD_CACHE_SLOTS = 4096 };
extern const gpuadd_watched *_Atomic gpuadd_cache[GPUADD_CACHE_SLOTS];

static inline size_t gpuadd_cache_slot(uintptr_t address)
{
    return (address >> 20) % GPUADD_CACHE_SLOTS;
}

void gpuadd_check_each_byte(uintptr_t address, size_t size, int mode);

/* This runs for each load and store. It makes no call while none of the array is watched. */
static inline void gpuadd_check(const volatile void *pointer, size_t size, int mode)
{
    if (!gpuadd_is_allocated_by_cuda(pointer) || !size)
        return;
    const uintptr_t address = (uintptr_t)pointer;
    const gpuadd_watched *array = gpuadd_cache[gpuadd_cache_slot(address)];
    if (!array || address < array->start || address + size > array->start + array->size ||
        array->flags[array->size] & (mode | GPUADD_MISSED) || gpuadd_is_in_callback)
        gpuadd_check_each_byte(address, size, mode);
}
