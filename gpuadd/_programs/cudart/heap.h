/* The blocks that the program has from malloc or new, against which its copies are checked. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t start, size;
    uint64_t caller;   /* where malloc was called, as an offset in the executable; or 0 */
    uint64_t is_freed; /* if so, `caller` is where free was called */
} gpuadd_block;

/* Returns the block that a pointer is in or at the end of, or zeros if none is known.
 * A block that was freed lately is still known, until its memory is used again. */
gpuadd_block gpuadd_find_block(const void *pointer);
