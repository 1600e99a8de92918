/* What the rest of the stand-in tells the functions that read a clock, and asks of them. */
#pragma once

#include <stdbool.h>

/* Whether the program has read a clock that is fine enough to time a kernel. */
bool gpuadd_has_read_clock(void);

/* Notes that this thread has made a CUDA call, or has launched a kernel, which it may be timing. */
void gpuadd_note_call(void);
void gpuadd_note_launch(void);
