/* Page-locks host memory, so that every GPU's kernels reach it at the host's own address. */
#pragma once

#include "gpu/runtime.h"

/* The GPU must be current. */
ga_status ga_pin_pages(int gpu, void *data, int64_t bytes, ga_error *error);

void ga_free_pinned_pages(int gpu, char *data, int64_t bytes);
