/* Helper threads, started when first needed and kept. */
#include "cpu/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

enum {
    FAN_OUT = 4,        /* each thread wakes this many more, so the caller soon starts itself */
    SPIN_NS = 20000,    /* after this a waiting thread yields its core between looks */
    AWAKE_NS = 1000000, /* and after this a helper sleeps; waking it costs more than a small add */
};

enum { IDLE, ASLEEP, OFFERED, RUNNING };

typedef struct {
    _Alignas(128) atomic_int state; /* processors fetch cache lines in pairs */
    sem_t wake_up;
} helper;

static struct {
    helper helpers[GA_MAX_THREADS];
    atomic_bool taken; /* whoever sets this owns the fields below */
    int started;
    int threads;
    ga_task task;
    void *context;
} pool;

/* Waits for the state to change, but gives up after about limit_ns. */
static bool await_change(helper *helper, int state, int64_t limit_ns)
{
    int64_t start = 0;
    while (atomic_load_explicit(&helper->state, memory_order_acquire) == state) {
        const int64_t now = ga_clock_ns(CLOCK_MONOTONIC);
        start = start ? start : now;
        if (now - start > limit_ns)
            return false;
        if (now - start > SPIN_NS)
            sched_yield();
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
    return true;
}

static bool change(helper *helper, int from, int to)
{
    return atomic_compare_exchange_strong(&helper->state, &from, to);
}

static void wake_and_run(int thread)
{
    const int first = FAN_OUT * thread + 1;
    const int end = first + FAN_OUT < pool.threads ? first + FAN_OUT : pool.threads;
    for (int i = first; i < end; i++)
        if (atomic_exchange(&pool.helpers[i].state, OFFERED) == ASLEEP)
            sem_post(&pool.helpers[i].wake_up);

    pool.task(pool.context, thread);

    for (int i = first; i < end; i++)
        if (!change(&pool.helpers[i], OFFERED, IDLE))
            while (!await_change(&pool.helpers[i], RUNNING, AWAKE_NS))
                ga_nap();
}

static void *help(void *argument)
{
    helper *helper = argument;
    for (;;) {
        if (!await_change(helper, IDLE, AWAKE_NS) && change(helper, IDLE, ASLEEP))
            while (sem_wait(&helper->wake_up) != 0) {
            }
        if (change(helper, OFFERED, RUNNING)) {
            wake_and_run((int)(helper - pool.helpers));
            atomic_store_explicit(&helper->state, IDLE, memory_order_release);
        }
    }
    return NULL;
}

/* Helpers start with every signal blocked, so that signals reach the program's own threads. */
static void start_helpers(int wanted)
{
    sigset_t every, callers;
    sigfillset(&every);
    pthread_sigmask(SIG_SETMASK, &every, &callers);
    for (; pool.started < wanted; pool.started++) {
        helper *helper = &pool.helpers[pool.started + 1];
        pthread_t thread;
        if (sem_init(&helper->wake_up, 0, 0) != 0 ||
            pthread_create(&thread, NULL, help, helper) != 0)
            break;
        pthread_setname_np(thread, "gpuadd");
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

void ga_thread_pool_run(int threads, ga_task task, void *context)
{
    if (threads == 1 || atomic_exchange(&pool.taken, true)) {
        task(context, 0);
        return;
    }
    if (pool.started < threads - 1)
        start_helpers(threads - 1);
    pool.threads = threads <= pool.started ? threads : pool.started + 1;
    pool.task = task;
    pool.context = context;
    wake_and_run(0);
    atomic_store(&pool.taken, false);
}

/* A forked child has none of the helpers, and starts its own. */
static void forget_helpers(void)
{
    memset(&pool, 0, sizeof pool);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_helpers);
}
