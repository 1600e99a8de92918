/* Keeps the host's clocks as they would read if the program ran on a real GPU.
 *
 * Each of the program's clocks is a real one minus a lag. The clocks stop while any thread is in
 * the stand-in, so the lag grows by the simulator's time. Each reply then moves them on by the time
 * that the call would take. CUDA spins while it waits, so that counts as CPU time too.
 *
 * Reading a clock takes no lock, since a signal handler may do it. */
#include "clocks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

/* After a request, a thread runs slowly for a while: its caches are cold, and it may be preempted.
 * That would put noise between two adjacent calls. So the time between them is left out if the
 * thread has computed for less than this many nanoseconds, has not slept, and no clock was read. */
enum { LEAST_COMPUTING = 200000 };

typedef struct {
    _Atomic int64_t lag, latest; /* `latest` keeps it from going backwards */
} lagging_clock;

static lagging_clock wall_clock, process_clock;
static _Thread_local lagging_clock thread_clock;

static pthread_mutex_t clocks_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int clock_stops;
static _Thread_local int own_clock_stops;

/* The thread that last restarted the clocks, or NULL if a clock has been read since. The other two
 * are that thread's CPU time and its count of sleeps at the restart. */
static const lagging_clock *_Atomic last_starter;
static int64_t starters_cpu_time;
static long starters_sleeps;

static int (*real_clock_gettime)(clockid_t id, struct timespec *time);
static int64_t ahead_of_monotonic[CLOCK_TAI + 1]; /* each wall clock's offset, by its id */

static int64_t read_real(clockid_t id)
{
    struct timespec time;
    return real_clock_gettime(id, &time) ? -1 : gpuadd_nanoseconds(time);
}

static void find_real_clocks(void)
{
    real_clock_gettime = (int (*)(clockid_t, struct timespec *))dlsym(RTLD_NEXT, "clock_gettime");
    for (clockid_t id = 0; id <= CLOCK_TAI; id++) {
        const int64_t monotonic = read_real(CLOCK_MONOTONIC);
        ahead_of_monotonic[id] = id == CLOCK_MONOTONIC ? 0 : read_real(id) - monotonic;
    }
}

static void prepare_clocks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_real_clocks);
}

static int64_t move_on(lagging_clock *clock, int64_t time)
{
    int64_t latest = clock->latest;
    while (latest < time && !atomic_compare_exchange_weak(&clock->latest, &latest, time)) {
    }
    return latest < time ? time : latest;
}

static int64_t read_lagging(lagging_clock *clock, clockid_t id)
{
    /* The real clock is read first, so that it cannot include a stop that begins after the test. */
    const int64_t real = read_real(id);
    const bool is_stopped = clock == &thread_clock ? own_clock_stops : clock_stops;
    return is_stopped ? clock->latest : move_on(clock, real - clock->lag);
}

static void restart(lagging_clock *clock, clockid_t id)
{
    clock->lag = read_real(id) - clock->latest;
}

static long count_sleeps(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) ? 0 : usage.ru_nvcsw;
}

static bool follows_at_once(void)
{
    return last_starter == &thread_clock && count_sleeps() == starters_sleeps &&
           read_real(CLOCK_THREAD_CPUTIME_ID) - starters_cpu_time < LEAST_COMPUTING;
}

void gpuadd_stop_clocks(void)
{
    prepare_clocks();
    pthread_mutex_lock(&clocks_lock);
    if (!follows_at_once()) {
        read_lagging(&wall_clock, CLOCK_MONOTONIC);
        read_lagging(&process_clock, CLOCK_PROCESS_CPUTIME_ID);
        read_lagging(&thread_clock, CLOCK_THREAD_CPUTIME_ID);
    }
    last_starter = NULL;
    own_clock_stops++;
    clock_stops++;
    pthread_mutex_unlock(&clocks_lock);
}

void gpuadd_start_clocks(void)
{
    pthread_mutex_lock(&clocks_lock);
    if (clock_stops == 1) {
        last_starter = &thread_clock;
        starters_sleeps = count_sleeps();
        starters_cpu_time = read_real(CLOCK_THREAD_CPUTIME_ID);
    }
    restart(&thread_clock, CLOCK_THREAD_CPUTIME_ID);
    restart(&process_clock, CLOCK_PROCESS_CPUTIME_ID);
    restart(&wall_clock, CLOCK_MONOTONIC);
    own_clock_stops--;
    clock_stops--;
    pthread_mutex_unlock(&clocks_lock);
}

bool gpuadd_has_stopped_clocks(void)
{
    return own_clock_stops;
}

int64_t gpuadd_now(void)
{
    prepare_clocks();
    return read_lagging(&wall_clock, CLOCK_MONOTONIC);
}

void gpuadd_advance_clocks(int64_t time)
{
    const int64_t waited = time - wall_clock.latest;
    move_on(&wall_clock, time);
    move_on(&process_clock, process_clock.latest + waited);
    move_on(&thread_clock, thread_clock.latest + waited);
}

int64_t gpuadd_lag(void)
{
    const int64_t now = gpuadd_now();
    return clock_stops ? read_real(CLOCK_MONOTONIC) - now : wall_clock.lag;
}

int64_t gpuadd_read_clock(clockid_t id)
{
    prepare_clocks();
    last_starter = NULL;
    if (id == CLOCK_PROCESS_CPUTIME_ID)
        return read_lagging(&process_clock, id);
    if (id == CLOCK_THREAD_CPUTIME_ID)
        return read_lagging(&thread_clock, id);
    const int64_t real = read_real(id);
    return real < 0 || id < 0 || id > CLOCK_TAI ? real : gpuadd_now() + ahead_of_monotonic[id];
}
