/* Takes the stand-in's place in a program that is linked with no CUDA runtime.
 *
 * Under `gpuadd exec`, all host code calls hooks.c, since the compiler cannot tell whether a file
 * will be part of a CUDA program. In any other program, there is nothing for the hooks to check. */
#pragma GCC visibility push(hidden) /* a library may yet load the stand-in, and must keep its own  \
                                     */
#include "callbacks.h"
#include "watchpoints.h"
#pragma GCC visibility pop

const gpuadd_watched *_Atomic gpuadd_cache[GPUADD_CACHE_SLOTS];
_Thread_local bool gpuadd_is_in_callback;

void gpuadd_check_each_byte(uintptr_t address, size_t size, int mode) {}

void gpuadd_note_flag_write(void) {}

void gpuadd_note_flag_read(void) {}
