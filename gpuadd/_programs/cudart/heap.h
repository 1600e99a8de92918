/* The blocks that the program has from malloc or new, against which its copies are checked. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t start, size;
    uint64_t caller; /* where malloc was called, as an offset in the executable; or 0 */
} gpuadd_block;

/* Returns the block that a pointer is in or at the end of, or zeros if none is known. */
gpuadd_block gpuadd_find_block(const void *pointer);
