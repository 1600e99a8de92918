#include "cpu/job.h"

#include <fenv.h>
#include <stdatomic.h>

#include "cpu/clock.h"
#include "cpu/pool.h"

enum { ROUND_NS = 50000000 };

/* A thread works through its own share and then helps with the others'. So call after call it
 * finds the same data in its cache, and threads seldom fault on the same huge page. */
typedef struct {
    _Alignas(128) _Atomic int64_t next;
    int64_t end;
} share;

struct ga_job {
    share shares[GA_MAX_THREADS];
    const ga_plan *plan;
    ga_round round;
    const void *context;
    ga_call *call;
    fenv_t fp_mode; /* the caller's rounding and flushing, which NumPy would follow */
    int64_t deadline_ns;
    atomic_uint fp_events;
    _Atomic ga_status status;
};

static bool is_spent(share *share)
{
    return atomic_load_explicit(&share->next, memory_order_relaxed) >= share->end;
}

bool ga_next_piece(ga_worker *worker, ga_problem *piece)
{
    ga_job *job = worker->job;
    const ga_plan *plan = job->plan;
    if (job->status != GA_OK)
        return false;
    if (worker->began && ga_clock_ns(CLOCK_MONOTONIC_COARSE) >= job->deadline_ns)
        return false;
    worker->began = true;

    for (; worker->shares_done < plan->threads; worker->shares_done++) {
        share *share = &job->shares[(worker->thread + worker->shares_done) % plan->threads];
        if (is_spent(share))
            continue;
        const int64_t index = atomic_fetch_add_explicit(&share->next, 1, memory_order_relaxed);
        if (index < share->end) {
            ga_split_piece(&plan->split, &plan->problem, index, piece);
            return true;
        }
    }
    return false;
}

static void work(void *context, int thread)
{
    ga_job *job = context;
    ga_worker worker; /* the message's 512 bytes need no clearing */
    worker.plan = job->plan;
    worker.context = job->context;
    worker.thread = thread;
    worker.fp_events = 0;
    worker.job = job;
    worker.shares_done = 0;
    worker.began = false;

    if (thread > 0)
        fesetenv(&job->fp_mode);
    const ga_status status = job->round(&worker);
    ga_status none_yet = GA_OK;
    if (status != GA_OK && atomic_compare_exchange_strong(&job->status, &none_yet, status))
        job->call->error = worker.error;
    if (worker.fp_events)
        job->fp_events |= worker.fp_events;
}

static bool is_done(ga_job *job)
{
    for (int i = 0; i < job->plan->threads; i++)
        if (!is_spent(&job->shares[i]))
            return false;
    return true;
}

ga_status ga_job_run(const ga_plan *plan, ga_round round, const void *context, ga_call *call)
{
    ga_job job;
    job.plan = plan;
    job.round = round;
    job.context = context;
    job.call = call;
    if (plan->threads > 1)
        fegetenv(&job.fp_mode);
    atomic_init(&job.fp_events, 0);
    atomic_init(&job.status, GA_OK);
    for (int i = 0; i < plan->threads; i++) {
        atomic_init(&job.shares[i].next, i == 0 ? 0 : job.shares[i - 1].end);
        job.shares[i].end = plan->split.pieces * (i + 1) / plan->threads;
    }

    for (;;) {
        job.deadline_ns = ga_clock_ns(CLOCK_MONOTONIC_COARSE) + ROUND_NS;
        ga_pool_run(plan->threads, work, &job);
        if (job.status != GA_OK || is_done(&job))
            break;
        if (call->interrupted(call))
            return GA_INTERRUPTED;
    }
    call->fp_events |= job.fp_events;
    return job.status;
}
