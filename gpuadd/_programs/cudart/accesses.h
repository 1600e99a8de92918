/* Checks the host code's own accesses to managed and pinned memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As Mode in ../../_device_model/accesses.py numbers them, and then a flag. */
enum { GPUADD_READ, GPUADD_WRITE, GPUADD_VOLATILE };

/* Starts to check the accesses to an allocation, which lies above all those that came before. Only
 * one thread at a time may call these two. */
void gpuadd_watch(const void *start, size_t size, uint8_t *marks);
void gpuadd_unwatch(const void *start);

/* Whether an address is in ADDRESSES of ../../_device_model/memory.py, where allocations lie. */
static inline bool gpuadd_is_cudas(const volatile void *address)
{
    return (uintptr_t)address - 0x300000000000 < 0x200000000000;
}

void gpuadd_check_cudas(uintptr_t address, size_t size, int mode);

static inline void gpuadd_check(const volatile void *address, size_t size, int mode)
{
    if (gpuadd_is_cudas(address) && size)
        gpuadd_check_cudas((uintptr_t)address, size, mode);
}
