/* Makes sleeps and timed waits last until the program's own clocks reach their deadline.
 *
 * Linux measures a deadline by the real clocks, so it is given one that is later by the lag. If
 * another thread stops the clocks during the wait, the lag grows, and the wait is made again. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "clocks.h"
#include "timers.h"

typedef struct {
    struct timespec time;
    int64_t lag;
} real_deadline;

/* A wait that has been prolonged by this many nanoseconds ends at its next timeout, and moves the
 * clocks on to its deadline. The limit is needed because the clocks barely move while another
 * thread launches kernels in a loop. */
static const int64_t most_prolonged = 2L * GPUADD_SECOND;
static _Thread_local int64_t latest_deadline, prolonged;

/* Returns the deadline for Linux. One that is absent, wrong or centuries away is left as it is. */
static const struct timespec *postpone(const struct timespec *deadline, real_deadline *real)
{
    real->lag = INT64_MAX;
    if (!deadline || (uint64_t)deadline->tv_nsec >= GPUADD_SECOND ||
        (uint64_t)deadline->tv_sec > INT64_MAX / GPUADD_SECOND / 2)
        return deadline;
    if (latest_deadline != gpuadd_nanoseconds(*deadline))
        prolonged = 0;
    latest_deadline = gpuadd_nanoseconds(*deadline);
    real->lag = gpuadd_lag();
    const int64_t time = latest_deadline + real->lag;
    real->time = gpuadd_timespec(time > 0 ? time : 0);
    return &real->time;
}

/* Whether a wait that has timed out must go on, since the clocks were stopped for a part of it. */
static bool is_early(const real_deadline *real)
{
    const int64_t lag = gpuadd_lag();
    if (lag <= real->lag)
        return false;
    if (prolonged < most_prolonged) {
        prolonged += lag - real->lag;
        return true;
    }
    gpuadd_stop_clocks();
    gpuadd_advance_clocks(gpuadd_now() + lag - real->lag);
    gpuadd_start_clocks();
    return false;
}

/* Returns the C library's function of that name. It asks for a version first, since dlsym may give
 * the functions for the condition variables of glibc before 2.3.2, which have another layout. */
static void *find_next(const char *name)
{
    void *function = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
    return function ? function : dlsym(RTLD_NEXT, name);
}

/* Declares `next`, which is the library's own function of that name. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FIND_NEXT(type, name, parameters)                                                          \
    static type(*_Atomic next) parameters;                                                         \
    if (!next)                                                                                     \
    next = (type(*) parameters)find_next(#name)

/* Defines a function that calls the library's, with `later` in place of its `deadline`. It runs
 * `if_early` when that times out before the program's clocks have reached the deadline. */
#define TIMED_WAIT(name, parameters, arguments, if_early)                                          \
    int postponed_##name parameters __asm__(#name);                                                \
    int postponed_##name parameters                                                                \
    {                                                                                              \
        FIND_NEXT(int, name, parameters);                                                          \
        for (real_deadline real;;) {                                                               \
            const struct timespec *later = postpone(deadline, &real);                              \
            const int result = next arguments;                                                     \
            if ((result < 0 ? errno : result) != ETIMEDOUT || !is_early(&real))                    \
                return result;                                                                     \
            if_early;                                                                              \
        }                                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

/* Defines a wait, and its form that names a clock. */
#define TIMED_WAITS(name, name_with_clock)                                                         \
    TIMED_WAIT(name, (void *object, const void *deadline), (object, later), continue)              \
    TIMED_WAIT(name_with_clock, (void *object, clockid_t id, const void *deadline),                \
               (object, id, later), continue)

// clang-format off
TIMED_WAITS(pthread_mutex_timedlock, pthread_mutex_clocklock)
TIMED_WAITS(pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock)
TIMED_WAITS(pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock)
TIMED_WAITS(sem_timedwait, sem_clockwait)

/* Waiting again could miss a signal, so these return a spurious wakeup, as POSIX allows. */
TIMED_WAIT(pthread_cond_timedwait, (void *condition, void *mutex, const void *deadline),
           (condition, mutex, later), return 0)
TIMED_WAIT(pthread_cond_clockwait,
           (void *condition, void *mutex, clockid_t id, const void *deadline),
           (condition, mutex, id, later), return 0)
// clang-format on

/* Takes the place of syscall. libstdc++ uses that to wait on a futex for a future or a semaphore,
 * and in some builds to read its clocks. */
long make_system_call(long number, void *a, void *b, long c, const void *d, long e,
                      long f) __asm__("syscall");
long make_system_call(long number, void *a, void *b, long c, const void *d, long e, long f)
{
    FIND_NEXT(long, syscall, (long, ...));
    if (number == SYS_clock_gettime)
        return clock_gettime((clockid_t)(intptr_t)a, b);
    if (number != SYS_futex || ((int)(intptr_t)b & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET)
        return next(number, a, b, c, d, e, f);
    for (real_deadline real;;) {
        const long result = next(number, a, b, c, postpone(d, &real), e, f);
        if (result >= 0 || errno != ETIMEDOUT || !is_early(&real))
            return result;
    }
}

int clock_nanosleep(clockid_t clock_id, int flags, const struct timespec *req, struct timespec *rem)
{
    FIND_NEXT(int, clock_nanosleep, (clockid_t, int, const struct timespec *, struct timespec *));
    if (flags & TIMER_ABSTIME)
        for (real_deadline real;;) {
            const int error = next(clock_id, flags, postpone(req, &real), NULL);
            if (error || !is_early(&real))
                return error;
        }
    const int64_t start = gpuadd_now();
    const int error = next(clock_id, flags, req, rem);
    /* Until a clock has been read, the program cannot tell that a sleep was short. */
    if (!error && gpuadd_has_read_clock()) {
        const struct timespec end = gpuadd_timespec(start + gpuadd_nanoseconds(*req));
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR) {
        }
    }
    return error;
}

int nanosleep(const struct timespec *requested_time, struct timespec *remaining)
{
    const int error = clock_nanosleep(CLOCK_MONOTONIC, 0, requested_time, remaining);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

int usleep(useconds_t useconds)
{
    return nanosleep((struct timespec[]){gpuadd_timespec(1000L * useconds)}, NULL);
}

unsigned sleep(unsigned seconds)
{
    struct timespec rest = {.tv_sec = seconds};
    return nanosleep(&rest, &rest) ? rest.tv_sec : 0;
}
