/* Where the host code is, which gpuadd turns into a line of the source. */
#pragma once

#include <stdint.h>

enum { GPUADD_FRAMES = 32 };

/* Return addresses, innermost first, counted from the start of the executable. */
typedef struct {
    uint64_t depth, addresses[GPUADD_FRAMES];
} gpuadd_stack;

gpuadd_stack gpuadd_take_stack(void);
uint64_t gpuadd_offset_in_executable(const void *address);

/* The file descriptor that gpuadd has named in this environment variable, or -1. */
int gpuadd_descriptor(const char *variable);
