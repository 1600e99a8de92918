/* What the rest of the stand-in tells the functions that watch the C library. */
#pragma once

/* Starts to check the strings that printf and its relatives read. It slows them a little. */
void gpuadd_watch_printf(void);
