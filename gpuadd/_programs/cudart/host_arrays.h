/* Where a host pointer leads. From that, ../host_arrays.py finds the array and its size. */
#pragma once

#include "heap.h"

typedef struct {
    gpuadd_block block;               /* the block of the heap that it is in, or zeros */
    uint64_t frame_base, instruction; /* the frame of this thread's stack that it is in, or zeros */
    uint64_t offset;                  /* in the executable, which holds the global variables */
    uint64_t process;
} gpuadd_place;

gpuadd_place gpuadd_find_place(const void *pointer);
