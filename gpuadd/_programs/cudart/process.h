/* The program's call stack, which gpuadd turns into a line of the source, and its shared files. */
#pragma once

#include <stdint.h>

enum { GPUADD_FRAMES = 32 };

/* Return addresses, innermost first, each as an offset in the executable. */
typedef struct {
    uint64_t depth, addresses[GPUADD_FRAMES];
} gpuadd_stack;

gpuadd_stack gpuadd_take_stack(void);

/* Returns an address's offset in the executable, as addr2line takes it. An address in a shared
 * library gives an offset that is far too large. */
uint64_t gpuadd_offset_in_executable(const void *address);

/* Returns the file descriptor that gpuadd has named in this environment variable, or -1. */
int gpuadd_descriptor(const char *variable);
