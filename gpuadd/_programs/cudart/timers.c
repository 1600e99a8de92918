/* Takes the place of the C library's functions that read a clock, and reads those of clocks.c.
 * std::chrono's clocks and omp_get_wtime call them too. */
#include "timers.h"

#include <stdatomic.h>
#include <sys/time.h>

#include "callbacks.h"
#include "channel.h"
#include "clocks.h"

/* These track what lies between two readings of a clock. gpuadd is told the first time that the
 * program times any CUDA call in that way, and every time that a thread times a launch. */
static _Atomic enum { NO_READING, ONE_READING, TIMING_A_CALL, HAS_TIMED_A_CALL } programs_timer;
static _Thread_local enum { NOT_TIMING, TIMING, TIMING_A_LAUNCH } threads_timer;

bool gpuadd_has_read_clock(void)
{
    return programs_timer != NO_READING;
}

void gpuadd_note_call(void)
{
    if (programs_timer == ONE_READING)
        programs_timer = TIMING_A_CALL;
}

void gpuadd_note_launch(void)
{
    if (threads_timer == TIMING)
        threads_timer = TIMING_A_LAUNCH;
}

static int64_t read_timer(clockid_t id)
{
    const int64_t time = gpuadd_read_clock(id);
    if (gpuadd_has_stopped_clocks()) /* a signal handler has interrupted this thread's request */
        return time;
    const bool times_a_launch = threads_timer == TIMING_A_LAUNCH && !gpuadd_is_in_callback;
    threads_timer = TIMING;
    if (programs_timer == NO_READING)
        programs_timer = ONE_READING;
    if (times_a_launch || programs_timer == TIMING_A_CALL) {
        programs_timer = HAS_TIMED_A_CALL;
        ASK_AS("", "read_clock", {INT(times_a_launch)});
    }
    return time;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    const int64_t time = read_timer(clock_id);
    if (time < 0)
        return -1;
    *tp = gpuadd_timespec(time);
    return 0;
}

clock_t clock(void)
{
    return read_timer(CLOCK_PROCESS_CPUTIME_ID) / (GPUADD_SECOND / CLOCKS_PER_SEC);
}

int timespec_get(struct timespec *ts, int base)
{
    return base == TIME_UTC && !clock_gettime(CLOCK_REALTIME, ts) ? base : 0;
}

/* This is gettimeofday. It has another name in C, since glibc's versions declare it differently. */
int read_time_of_day(struct timeval *time, struct timezone *zone) __asm__("gettimeofday");
int read_time_of_day(struct timeval *time, struct timezone *zone)
{
    const struct timespec now = gpuadd_timespec(read_timer(CLOCK_REALTIME));
    if (time)
        TIMESPEC_TO_TIMEVAL(time, &now);
    if (zone)
        *zone = (struct timezone){0};
    return 0;
}

/* This does not count as a timer: whole seconds cannot time a kernel, and mostly just seed rand. */
time_t time(time_t *timer)
{
    const time_t now = gpuadd_read_clock(CLOCK_REALTIME) / GPUADD_SECOND;
    if (timer)
        *timer = now;
    return now;
}
