/* Takes the stand-in's place in a program that is linked with no CUDA runtime.
 *
 * Under `gpuadd exec`, all host code calls hooks.c, since the compiler cannot tell whether a file
 * will be part of a CUDA program. In any other program, there is nothing for the hooks to check.
 *
 * These symbols are hidden, so that they do not replace the stand-in's if a library loads it. */
#pragma GCC visibility push(hidden)
#include "callbacks.h"
#include "watchpoints.h"
#pragma GCC visibility pop

const gpuadd_watched *_Atomic gpuadd_cache[GPUADD_CACHE_SLOTS];
_Thread_local bool gpuadd_is_in_callback;

void gpuadd_check_each_byte(uintptr_t address, size_t size, int mode) {}

void gpuadd_note_flag_write(void) {}

void gpuadd_note_flag_read(void) {}
