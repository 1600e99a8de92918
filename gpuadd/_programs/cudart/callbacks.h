/* What a stream's callback does while it runs, which counts as that stream's work. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

extern _Thread_local bool gpuadd_is_in_callback;

/* Records the running callback's access to managed or pinned memory. */
void gpuadd_note_callbacks_access(uintptr_t address, size_t size, bool is_write);

/* A callback can tell the host that it has run, which then needs no CUDA call to wait for it. The
 * first is for a call that may wake another thread, such as one that unlocks a mutex. The others
 * are for volatile and atomic accesses. */
void gpuadd_note_signal(void);
void gpuadd_note_flag_write(void);
void gpuadd_note_flag_read(void);
