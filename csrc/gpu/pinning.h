/* Page-locks host memory, so that every GPU's kernels reach it at the host's own address. */
#pragma once

#include "gpu/runtime.h"

/* The GPU must be current. */
ga_status ga_pin_pages(int gpu, void *data, int64_t bytes, ga_error *error);

/* Does nothing at exit or in a forked child, where the lock is gone or was never inherited. */
void ga_unpin_pages(int gpu, void *data);
