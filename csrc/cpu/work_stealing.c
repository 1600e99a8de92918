/* Shares a step's pieces among threads, by work stealing. A thread works through its own range of
 * them and then takes from the others'. So call after call it finds the same data in its cache.
 * A piece that is stolen must move to the thief's cache, and back in the next call, which takes
 * longer than its owner would have. So in a sum that fits the caches, a thread steals only from one
 * that has not started.
 *
 * The work goes in rounds of 50 ms. Between them nothing is held, and Ctrl-C can be handled. */
#include <stdatomic.h>

#include "cpu/cpu.h"

enum { ROUND_NS = 50000000 };

typedef struct {
    _Alignas(128) _Atomic int64_t next;
    int64_t end;
    atomic_bool is_kept; /* by its owner, who has started on it */
} range;

typedef struct ga_job {
    range ranges[GA_MAX_THREADS];
    const ga_step *step;
    void (*work)(ga_worker *worker);
    ga_run_state *call;
    fenv_t fp_mode; /* the caller's rounding and flushing, which NumPy would follow */
    int64_t deadline_ns;
    atomic_uint fp_flags;
    atomic_bool failed, lacked_pinned_memory;
} ga_job;

static bool is_empty(range *range)
{
    return atomic_load_explicit(&range->next, memory_order_relaxed) >= range->end;
}

bool ga_next_piece(ga_worker *worker, ga_problem *piece)
{
    ga_job *job = worker->job;
    const ga_step *step = job->step;
    if (job->failed || !ga_ok(worker->error) ||
        (worker->began && ga_clock_ns(CLOCK_MONOTONIC_COARSE) >= job->deadline_ns))
        return false;
    worker->began = true;

    for (; worker->ranges_done < step->host_threads; worker->ranges_done++) {
        range *range = &job->ranges[(worker->thread + worker->ranges_done) % step->host_threads];
        if (is_empty(range) || (worker->ranges_done > 0 && range->is_kept))
            continue;
        const int64_t index = atomic_fetch_add_explicit(&range->next, 1, memory_order_relaxed);
        if (index < range->end) {
            ga_split_piece(&step->split, &step->problem, index, piece);
            return true;
        }
    }
    return false;
}

static void run_round(void *context, int thread)
{
    ga_job *job = context;
    ga_error error;
    ga_worker worker = {job->step, job->call, thread, .error = ga_error_init(&error), .job = job};
    atomic_store_explicit(&job->ranges[thread].is_kept, job->step->keeps_ranges,
                          memory_order_relaxed);
    if (thread > 0)
        fesetenv(&job->fp_mode);
    job->work(&worker);
    if (!ga_ok(&error) && !atomic_exchange(&job->failed, true))
        *job->call->error = error;
    if (worker.fp_flags)
        job->fp_flags |= worker.fp_flags;
    if (worker.lacked_pinned_memory)
        job->lacked_pinned_memory = true;
}

static bool is_done(ga_job *job)
{
    for (int i = 0; i < job->step->host_threads; i++)
        if (!is_empty(&job->ranges[i]))
            return false;
    return true;
}

void ga_run_on_threads(const ga_step *step, void (*work)(ga_worker *worker), ga_run_state *call)
{
    ga_job job; /* not zeroed, as a small add uses only one of its many ranges */
    job.step = step;
    job.work = work;
    job.call = call;
    if (step->host_threads > 1)
        fegetenv(&job.fp_mode);
    atomic_init(&job.fp_flags, 0);
    atomic_init(&job.failed, false);
    atomic_init(&job.lacked_pinned_memory, false);
    for (int i = 0; i < step->host_threads; i++) {
        atomic_init(&job.ranges[i].next, i == 0 ? 0 : job.ranges[i - 1].end);
        job.ranges[i].end = step->split.pieces * (i + 1) / step->host_threads;
    }

    while (ga_ok(call->error)) {
        for (int i = 0; i < step->host_threads; i++)
            atomic_init(&job.ranges[i].is_kept, false);
        job.deadline_ns = ga_clock_ns(CLOCK_MONOTONIC_COARSE) + ROUND_NS;
        ga_thread_pool_run(step->host_threads, run_round, &job);
        if (job.failed || is_done(&job))
            break;
        call->check_signals(call);
    }
    call->fp_flags |= job.fp_flags;
    call->lacked_pinned_memory |= job.lacked_pinned_memory;
}
