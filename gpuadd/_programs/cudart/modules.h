/* The kernels that the program has registered. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The sizes of a kernel's parameters, which a launch needs in order to copy its arguments. */
typedef struct {
    size_t count, total_size;
    const uint32_t *sizes;
} gpuadd_parameters;

/* Returns the parameters of the kernel with this stub. A function that is not a kernel gets none,
 * and gpuadd refuses its launch. */
gpuadd_parameters gpuadd_find_parameters(const void *stub);
