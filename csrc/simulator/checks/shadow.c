/* Makes an allocation's shadow, and decides which requests need it.
 *
 * Reads can race only with a write. Most reads are of an input, which the launch never writes, or
 * of a shared tile, which it does not write between the same two barriers. So reads are not tracked
 * until there has been a write. If a write comes after reads that were not tracked, the launch is
 * run again, and tracks that allocation's reads from the start. That nearly always happens in the
 * first warp, so little work is lost. An allocation that is remembered in this way is called a
 * lesson. */
#include "simulator/checks/shadow.h"

#include <sched.h>

/* How an allocation has been used in this launch, or for shared memory, since the last barrier. */
enum { UNUSED, ONLY_READ, WRITTEN };

enum { USUAL_SHIFT = 2, STRIPE_LOCKS = 1024 };

typedef struct {
    _Alignas(64) atomic_bool is_held; /* each lock has a cache line to itself */
} stripe_lock;

static bool has_lesson(const sim_lessons *lessons, int allocation)
{
    for (int i = 0; i < lessons->count; i++)
        if (lessons->allocations[i] == allocation)
            return true;
    return lessons->tracks_all;
}

static void restart_with_lesson(sim_block *block, int allocation)
{
    sim_lessons *lessons = &sim_results_of(block)->next_lessons;
    sim_lock(block->machine);
    if (lessons->count < SIM_MAX_LESSONS)
        lessons->allocations[lessons->count++] = allocation;
    else
        lessons->tracks_all = true;
    sim_unlock(block->machine);
    sim_stop(block, SIM_RESTART);
}

static bool is_tracked(const sim_request *request, sim_shadow *shadow)
{
    sim_block *block = request->warp->block;
    if (shadow->tracks_all_reads)
        return true;
    if (request->space == PTX_SHARED && shadow->interval != sim_clocks_of(block)->interval) {
        shadow->interval = sim_clocks_of(block)->interval;
        atomic_store_explicit(&shadow->use, UNUSED, memory_order_relaxed);
    }
    const int own = request->site.is_write ? WRITTEN : ONLY_READ;
    int use = shadow->use;
    if (use == UNUSED && atomic_compare_exchange_strong(&shadow->use, &use, own))
        use = own;
    if (use == ONLY_READ && own == WRITTEN)
        restart_with_lesson(block, request->site.allocation);
    return use == WRITTEN;
}

/* Returns log2 of the largest piece size at which the request uses only whole pieces. */
static int alignment_of(const sim_request *request)
{
    const int bytes = request->instruction->unused_values ? request->value_bytes : request->bytes;
    if (request->valid == request->lanes)
        return __builtin_ctzll(bytes | request->first);
    int64_t bits = bytes;
    SIM_EACH_LANE (lane, request->lanes) {
        const sim_range range = sim_bytes_of(request, lane, (sim_range){0, request->bytes});
        bits |= range.start < range.end ? range.start | range.end : 0;
    }
    return __builtin_ctzll(bits);
}

/* Makes an allocation's shadow. Its pieces start at the size of an element, or of the first access
 * if that is smaller. */
static sim_shadow *add_shadow(const sim_request *request)
{
    sim_block *block = request->warp->block;
    sim_allocation *allocation = request->place.allocation;
    sim_shadow *made = sim_allocate(block, sizeof *made);
    if (!made)
        return NULL;
    const int shift = allocation->element_bytes ? request->element_shift : USUAL_SHIFT;
    made->shift = (int)ga_min(shift, alignment_of(request));
    made->tracks_all_reads = has_lesson(&sim_results_of(block)->lessons, allocation->index);
    void *found = NULL;
    return atomic_compare_exchange_strong(&allocation->notes[SIM_RACE_NOTES], &found, made) ? made
                                                                                            : found;
}

/* Splits every piece, for a request that uses only part of one. */
static void make_finer(const sim_request *request, sim_shadow *shadow, int shift)
{
    if (request->space == PTX_GLOBAL && request->warp->block->machine->is_parallel) {
        sim_require_order(request->warp->block);
        return;
    }
    sim_shadow finer = {.shift = shift};
    for (int which = 0; which < SIM_CELLS; which++) {
        const sim_cell *coarse = shadow->cells[which];
        sim_cell *fine = coarse ? sim_cells_for(request, &finer, which) : NULL;
        if (coarse && !fine)
            return;
        for (int64_t i = 0; fine && i <= request->place.allocation->size >> shift; i++)
            fine[i] = coarse[i >> (shadow->shift - shift)];
    }
    for (int which = 0; which < SIM_CELLS; which++)
        shadow->cells[which] = finer.cells[which];
    shadow->shift = shift;
}

sim_shadow *sim_shadow_for(const sim_request *request)
{
    sim_shadow *shadow = request->place.allocation->notes[SIM_RACE_NOTES];
    if (!shadow)
        shadow = add_shadow(request);
    if (!shadow || !is_tracked(request, shadow))
        return NULL;
    const int alignment = alignment_of(request);
    if (alignment < shadow->shift)
        make_finer(request, shadow, alignment);
    return request->warp->block->is_stopped ? NULL : shadow;
}

atomic_bool *sim_lock_stripe(const sim_request *request, int64_t piece)
{
    sim_block *block = request->warp->block;
    stripe_lock *locks = sim_allocate_once(block, &sim_results_of(block)->stripe_locks,
                                           STRIPE_LOCKS * sizeof *locks);
    if (!locks)
        return NULL;
    /* Threads often use the same index of several arrays at once, so each array's stripes start at
     * a different lock. */
    const uint64_t stripe = (piece >> SIM_STRIPE_SHIFT) + 101 * (int64_t)request->site.allocation;
    atomic_bool *lock = &locks[stripe % STRIPE_LOCKS].is_held;
    while (atomic_exchange_explicit(lock, true, memory_order_acquire))
        sched_yield();
    return lock;
}
