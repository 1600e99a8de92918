/* Finds races: two threads' accesses to the same bytes, of which one changes them, with nothing to
 * order the two.
 *
 * Memory is divided into pieces, usually of one element each, and a piece's shadow cells record its
 * latest accesses; see shadow.h. Each access is compared with the cells of the pieces that it uses,
 * and is then recorded in them. clocks.h says which earlier accesses a barrier orders before it,
 * and conflicts.c judges the rest. Since the check compares threads and not times, it finds a race
 * whether or not the race did any harm in this run. */
#include "simulator/checks/conflicts.h"
#include "simulator/checks/flags.h"
#include "simulator/checks/releases.h"

static const sim_access_kind kind_of_cell[SIM_CELLS] = {SIM_WRITE, SIM_READ, SIM_READ, SIM_ATOMIC,
                                                        SIM_ATOMIC};
static const int own_cells[] = {
    [SIM_READ] = SIM_READS, [SIM_WRITE] = SIM_LAST_WRITE, [SIM_ATOMIC] = SIM_ATOMICS};

/* One lane's access to one piece. */
typedef struct {
    int64_t piece;
    sim_cell cell;
} lane_access;

/* What a request's accesses have in common. It is a local copy, so that stores cannot alias it. */
typedef struct {
    sim_request *request;
    sim_cell *cells[SIM_CELLS];
    sim_thread block_start;
    uint32_t block_threads, at_barrier;
    bool is_global, has_overlapped, has_block_atomics;
} context;

SIM_INLINE bool is_in_block(const context *c, sim_cell cell)
{
    return sim_thread_of(cell) - c->block_start < c->block_threads;
}

/* Returns true if the earlier access was another thread's, with no barrier between it and ours. */
SIM_INLINE bool is_concurrent(const context *c, sim_cell ours, sim_cell earlier)
{
    if (!is_in_block(c, earlier)) /* shared memory may have cells from the block before this one */
        return c->is_global && earlier;
    return sim_clock_of(earlier) > c->at_barrier && sim_thread_of(earlier) != sim_thread_of(ours) &&
           !sim_has_synced(c->request->warp, sim_thread_of(ours), sim_thread_of(earlier),
                           sim_clock_of(earlier));
}

/* Recording an access */

SIM_INLINE bool share_a_warp(const context *c, sim_cell a, sim_cell b)
{
    const uint32_t x = sim_thread_of(a) - c->block_start, y = sim_thread_of(b) - c->block_start;
    return x < c->block_threads && x / PTX_WARP_SIZE == y / PTX_WARP_SIZE;
}

static bool share_a_block(uint32_t block_threads, sim_cell a, sim_cell b)
{
    return sim_thread_of(a) / block_threads == sim_thread_of(b) / block_threads;
}

/* Returns true if `candidate` should replace `second` as the access that is kept beside `first`.
 *
 * The better one is the further from `first`, in another warp or block, since a barrier that orders
 * `first` before a later write is less likely to order it too. Another block's access is better
 * only if blocks overlap: otherwise the block of `first` has ended, and will write nothing. */
SIM_INLINE bool is_better_second(const context *c, sim_cell first, sim_cell second,
                                 sim_cell candidate)
{
    /* A block-scope atomic is preferred, since it is the only kind that other atomics can race
     * with. */
    if (c->has_block_atomics && sim_variety_of(second) != sim_variety_of(candidate))
        return sim_variety_of(candidate) == SIM_BLOCK_ATOMIC;
    if (share_a_warp(c, first, second) && !share_a_warp(c, first, candidate))
        return true;
    return c->is_global && c->has_overlapped &&
           is_in_block(c, first) != is_in_block(c, candidate) &&
           share_a_block(c->block_threads, first, second);
}

/* Records a read or an atomic in the piece's two cells for that kind of access. Among concurrent
 * accesses, the first cell keeps the lowest thread's, which a report should name, and the second
 * keeps one other. */
SIM_INLINE void remember(context *c, int which, int64_t piece, sim_cell ours)
{
    sim_cell first = c->cells[which][piece], candidate = ours;
    if (!is_concurrent(c, ours, first)) {
        c->cells[which][piece] = ours;
        return;
    }
    if (sim_thread_of(ours) < sim_thread_of(first)) {
        candidate = first;
        c->cells[which][piece] = first = ours;
    }
    if (!c->cells[which + 1])
        c->cells[which + 1] = sim_cells_for(c->request, sim_shadow_of(c->request), which + 1);
    if (!c->cells[which + 1])
        return;
    sim_cell *second = &c->cells[which + 1][piece];
    if (!is_concurrent(c, ours, *second) || is_better_second(c, first, *second, candidate))
        *second = candidate;
}

/* Checking a list of accesses */

/* Checks each access against its piece's cells, and records it. This is inlined once for each kind
 * of access, so that the compiler drops the cells that the kind cannot race with. */
SIM_INLINE void check_accesses_as(sim_access_kind kind, context c, const lane_access *each,
                                  const lane_access *end)
{
    for (; each < end; each++) {
        const lane_access access = *each;
#pragma GCC unroll 5
        for (int which = 0; which < SIM_CELLS; which++) {
            const bool can_race = kind == SIM_WRITE || kind != kind_of_cell[which] ||
                                  (kind == SIM_ATOMIC && c.has_block_atomics);
            if (!can_race || !c.cells[which])
                continue;
            sim_cell *earlier = &c.cells[which][access.piece];
            /* If a fence orders the earlier access before this write, the write can represent both.
             * So the earlier cell is cleared, to make room for a later access. */
            if (is_concurrent(&c, access.cell, *earlier) &&
                sim_judge(c.request, access.piece, (sim_party){access.cell, kind},
                          (sim_party){*earlier, kind_of_cell[which]}) &&
                kind == SIM_WRITE)
                *earlier = 0;
        }
        if (kind == SIM_WRITE)
            c.cells[SIM_LAST_WRITE][access.piece] = access.cell;
        else
            remember(&c, own_cells[kind], access.piece, access.cell);
    }
}

/* Checks read-only loads against all of the launch's earlier writes. On a second attempt, also
 * checks every read against the writes that will follow it; see foresight.c. */
static void check_special_reads(const context *c, const lane_access *each, const lane_access *end)
{
    const bool is_read_only = c->request->instruction->ordering & PTX_NC;
    const sim_cell *writes = c->cells[SIM_LAST_WRITE], *atomics = c->cells[SIM_ATOMICS];
    for (; each < end; each++) {
        const sim_cell write = writes && writes[each->piece] ? writes[each->piece]
                               : atomics                     ? atomics[each->piece]
                                                             : 0;
        if (is_read_only && write)
            sim_report_cached_read(c->request, each->piece, each->cell, write);
        else if (sim_results_of(c->request->warp->block)->foreseen.count)
            sim_foresee(c->request, each->piece, each->cell);
    }
}

SIM_SIMD static void check_accesses(sim_request *request, sim_access_kind kind,
                                    const lane_access *first, const lane_access *end)
{
    const sim_block *block = request->warp->block;
    context c = {
        .request = request,
        .block_start = block->first_thread,
        .block_threads = block->machine->block_threads,
        .at_barrier = sim_clocks_of(block)->at_barrier,
        .is_global = request->space == PTX_GLOBAL,
        .has_overlapped = block->machine->has_overlapped,
        .has_block_atomics = sim_shadow_of(request)->has_block_atomics,
    };
    if (!sim_cells_for(request, sim_shadow_of(request), own_cells[kind]))
        return;
    for (int which = 0; which < SIM_CELLS; which++)
        c.cells[which] = sim_shadow_of(request)->cells[which];
    if (kind == SIM_READ &&
        (request->instruction->ordering & PTX_NC || sim_results_of(block)->foreseen.count))
        check_special_reads(&c, first, end);
    switch (kind) {
    case SIM_READ: check_accesses_as(SIM_READ, c, first, end); break;
    case SIM_WRITE: check_accesses_as(SIM_WRITE, c, first, end); break;
    case SIM_ATOMIC: check_accesses_as(SIM_ATOMIC, c, first, end); break;
    }
}

/* Checks accesses while several cores run. A stripe is a range of pieces that share a lock, and
 * each run of accesses in one stripe is checked while holding that lock. */
static void check_under_locks(sim_request *request, sim_access_kind kind, const lane_access *first,
                              const lane_access *end)
{
    for (const lane_access *next = first; first < end; first = next) {
        while (next < end && next->piece >> SIM_STRIPE_SHIFT == first->piece >> SIM_STRIPE_SHIFT)
            next++;
        atomic_bool *lock = sim_lock_stripe(request, first->piece);
        if (!lock)
            return;
        check_accesses(request, kind, first, next);
        sim_unlock_stripe(lock);
    }
}

/* The observer */

static sim_access_kind kind_of(const sim_request *request)
{
    return !request->site.is_write               ? SIM_READ
           : ptx_is_atomic(request->instruction) ? SIM_ATOMIC
                                                 : SIM_WRITE;
}

SIM_INLINE sim_variety variety_of(const sim_request *request)
{
    const ptx_instruction *access = request->instruction;
    if (ptx_is_atomic(access) && access->ordering & PTX_CTA && request->space == PTX_GLOBAL)
        return SIM_BLOCK_ATOMIC;
    const bool swaps = access->operation == PTX_BY_CAS || access->operation == PTX_BY_EXCH;
    if (access->is_waited_on ||
        (access->is_poll && ptx_is_atomic(access) && (swaps || access->opcode == PTX_LD)))
        return SIM_POLL;
    if (ptx_is_atomic(access))
        return SIM_DEVICE_ATOMIC;
    if (access->ordering & PTX_VOLATILE)
        return access->stores_constant ? SIM_VOLATILE_CONSTANT : SIM_VOLATILE;
    return access->stores_constant  ? SIM_CONSTANT
           : access->is_speculative ? SIM_SPECULATIVE
                                    : SIM_PLAIN;
}

SIM_SIMD static void check_part(sim_request *request, sim_range part)
{
    const sim_warp *warp = request->warp;
    const sim_machine *machine = warp->block->machine;
    const sim_cell cell = sim_make_cell(warp->first_thread, sim_clocks_of(warp->block)->now,
                                        request->site.location, variety_of(request));
    if (sim_variety_of(cell) == SIM_BLOCK_ATOMIC)
        sim_shadow_of(request)->has_block_atomics = true;
    const int shift = sim_shadow_of(request)->shift;
    lane_access accesses[PTX_WARP_SIZE * PTX_MAX_ACCESS_BYTES], *end = accesses;
    if (request->valid == request->lanes && request->bytes == 1 << shift &&
        !machine->launch->is_general)
        SIM_EACH_LANE (lane, request->lanes) /* the usual case: one piece each */
            *end++ = (lane_access){sim_offset_of(request, lane) >> shift, cell + lane};
    else
        SIM_EACH_LANE (lane, request->lanes) {
            const sim_range bytes = sim_bytes_of(request, lane, part);
            for (int64_t piece = bytes.start >> shift; piece < bytes.end >> shift; piece++)
                *end++ = (lane_access){piece, cell + lane};
        }
    if (machine->is_parallel && request->space == PTX_GLOBAL)
        check_under_locks(request, kind_of(request), accesses, end);
    else
        check_accesses(request, kind_of(request), accesses, end);
}

static void check_races(sim_request *request)
{
    const uint32_t ordering = request->instruction->ordering;
    if (ordering & PTX_RELEASE)
        sim_pass_fence(request->warp, request->lanes, ordering & PTX_CTA);
    if (request->space != PTX_GLOBAL && request->space != PTX_SHARED)
        return;
    if (sim_shadow_for(request))
        sim_check_used_parts(request, check_part);
    const bool is_plain = ptx_is_plain(request->instruction);
    if (!is_plain || request->warp->block->notes[SIM_RELEASE_NOTES])
        sim_synchronize(request);
    if (!is_plain && request->valid)
        sim_note_flags(request);
}

static void finish(sim_machine *machine)
{
    sim_free_releases(machine);
    sim_free_flags(machine);
}

static void start_block(sim_block *block)
{
    sim_start_clocks(block);
    sim_start_releases(block);
    sim_start_flags(block);
}

static void pass_block_barrier(sim_block *block)
{
    sim_pass_block_barrier(block);
    sim_share_in_block(block);
}

/* Only __syncwarp orders the lanes' own accesses. But a shuffle or a vote can tell the lanes that
 * one of them has seen a flag, so they share the fences that they know in either case. */
static void pass_warp_barrier(const sim_warp *warp, sim_lanes lanes, const ptx_instruction *barrier)
{
    if (barrier->opcode == PTX_BAR_WARP)
        sim_pass_warp_barrier(warp, lanes, warp->member_masks[sim_first_lane(lanes)]);
    sim_share_in_warp(warp, lanes);
}

const sim_observer sim_race_check = {
    .start_block = start_block,
    .access = check_races,
    .block_barrier = pass_block_barrier,
    .warp_barrier = pass_warp_barrier,
    .fence = sim_pass_fence,
    .finish = finish,
};
