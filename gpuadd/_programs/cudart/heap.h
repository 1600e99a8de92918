/* The sizes of the program's host arrays, against which its copies are checked. */
#pragma once

#include <stddef.h>

/* The bytes that malloc or new was asked for, if it gave this very pointer; else 0. */
size_t gpuadd_heap_size(const void *pointer);
