/* The sizes of the program's host arrays, against which its copies are checked. */
#pragma once

#include <stddef.h>

/* Returns the size of the block from malloc or new that starts at this pointer, or 0 if unknown. */
size_t gpuadd_heap_size(const void *pointer);
