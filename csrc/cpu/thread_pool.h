/* The pool of helper threads, and the ways in which a thread waits. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Runs the task as thread 0 on the caller, and offers it to the pool's helpers, as
 * threads 1 and up. A helper that is slow to wake, or busy with another caller, is left out; so any
 * one thread must be able to do all the work. Returns when every thread that began has finished. */
enum { GA_MAX_THREADS = 128 };
typedef void (*ga_task)(void *context, int thread);
void ga_thread_pool_run(int threads, ga_task task, void *context);

static inline int64_t ga_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * (int64_t)1000000000 + now.tv_nsec;
}

/* Lets other threads get on, in a wait that is rare and may be long. */
static inline void ga_nap(void)
{
    const struct timespec moment = {0, 100000};
    nanosleep(&moment, NULL);
}
