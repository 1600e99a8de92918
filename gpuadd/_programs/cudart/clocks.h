/* The host's clocks, which leave out the simulator's time. All times are in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* The clocks stand still between these two calls. They nest, and any thread may make them. */
void gpuadd_stop_clocks(void);
void gpuadd_start_clocks(void);

/* Whether this thread is between those two calls, as it may be in a signal handler. */
bool gpuadd_has_stopped_clocks(void);

/* Returns the time on gpuadd's timeline. The program's CLOCK_MONOTONIC gives the same. */
int64_t gpuadd_now(void);

/* Moves the clocks on to that time, unless they are past it. They must be stopped. */
void gpuadd_advance_clocks(int64_t time);

/* Returns how far the program's wall clocks are behind the real ones. It may be negative. */
int64_t gpuadd_lag(void);

/* Reads the program's clock of that id. Returns -1 if there is no such clock. */
int64_t gpuadd_read_clock(clockid_t id);

enum { GPUADD_SECOND = 1000000000 };

static inline int64_t gpuadd_nanoseconds(struct timespec time)
{
    return time.tv_sec * GPUADD_SECOND + time.tv_nsec;
}

static inline struct timespec gpuadd_timespec(int64_t time)
{
    return (struct timespec){time / GPUADD_SECOND, time % GPUADD_SECOND};
}
