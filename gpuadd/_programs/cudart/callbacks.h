/* What a stream's callback does while it runs, which counts as that stream's work. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

extern _Thread_local bool gpuadd_is_in_callback;

/* Records the running callback's access to managed or pinned memory. */
void gpuadd_note_callbacks_access(uintptr_t address, size_t size, bool is_write);

/* Notes that this thread may have let another go on, as by unlocking a mutex. If a callback does
 * that, the host may wait for it with no CUDA call. */
void gpuadd_note_signal(void);
