/* Time, for spins and deadlines. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t ga_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * (int64_t)1000000000 + now.tv_nsec;
}

/* Lets other threads get on, in a wait that is rare and may be long. */
static inline void ga_nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}
