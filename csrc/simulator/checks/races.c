/* Finds races: two threads' accesses to the same bytes, of which one changes them, with nothing to
 * order the two. Two atomics do not race.
 *
 * Memory is divided into pieces, usually of one element each, and a piece's shadow cells record its
 * latest accesses; see shadow.h. Each access is compared with the cells of the pieces that it uses,
 * and is then recorded in them. clocks.h says which earlier accesses are ordered before it. Since
 * the check compares threads and not times, it finds a race whether or not the race did any harm in
 * this run. */
#include "simulator/checks/shadow.h"

typedef enum { READ, WRITE, ATOMIC } access_kind;

static const access_kind kind_of_cell[SIM_CELLS] = {WRITE, READ, READ, ATOMIC, ATOMIC};
static const int own_cells[] = {
    [READ] = SIM_READS, [WRITE] = SIM_LAST_WRITE, [ATOMIC] = SIM_ATOMICS};

/* One lane's access to one piece. */
typedef struct {
    int64_t piece;
    sim_cell cell;
} lane_access;

/* What a request's accesses have in common. It is a local copy, so that stores cannot alias it. */
typedef struct {
    const sim_request *request;
    sim_cell *cells[SIM_CELLS];
    sim_thread block_start;
    uint32_t block_threads, at_barrier;
    bool is_global, has_overlapped;
} context;

static sim_shadow *shadow_of(const sim_request *request)
{
    return request->place.allocation->notes[SIM_RACE_NOTES];
}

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

/* Reports */

typedef struct {
    sim_thread thread;
    uint32_t location;
    access_kind kind;
} party;

static bool is_later(ptx_location a, ptx_location b)
{
    return a.file != b.file ? a.file > b.file : a.line > b.line;
}

/* Reports a race on `one`'s line, unless it belongs on `other`'s. It belongs on the read's line, or
 * if both accesses write, on the later line. */
SIM_INLINE void blame(const sim_request *request, sim_cause cause, int64_t index, party one,
                      party other)
{
    sim_block *block = request->warp->block;
    const ptx_location *locations = block->machine->ptx->locations;
    const bool reads = one.kind == READ;
    if (!reads &&
        (other.kind == READ || is_later(locations[other.location], locations[one.location])))
        return;
    const sim_report report = {
        .cause = cause,
        .site = {one.location, request->site.allocation, !reads},
        .violation = {index, one.thread, 1 << request->element_shift, other.location, other.thread,
                      NULL},
        .elements = 1,
    };
    sim_report_error(block, &report);
}

static void report_race(const sim_request *request, lane_access access, access_kind kind,
                        sim_cell earlier, access_kind earlier_kind)
{
    sim_block *block = request->warp->block;
    const party ours = {sim_thread_of(access.cell), request->site.location, kind};
    const party theirs = {sim_thread_of(earlier), sim_location_of(earlier), earlier_kind};
    if (!sim_is_in_block(block, theirs.thread) && !sim_require_order(block))
        return;
    sim_cause cause = SIM_RACE;
    if (sim_is_released(block, theirs.thread, sim_clock_of(earlier)))
        cause = SIM_FENCED;
    else if (theirs.kind != WRITE && ours.kind != WRITE)
        cause = SIM_READ_BESIDE_ATOMICS;
    else if (sim_is_speculative(earlier) || sim_is_speculative(access.cell))
        cause = SIM_SPECULATIVE_RACE;
    const int64_t index = access.piece << shadow_of(request)->shift >> request->element_shift;
    blame(request, cause, index, ours, theirs);
    blame(request, cause, index, theirs, ours);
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
        c->cells[which + 1] = sim_cells_for(c->request, shadow_of(c->request), which + 1);
    if (!c->cells[which + 1])
        return;
    sim_cell *second = &c->cells[which + 1][piece];
    if (!is_concurrent(c, ours, *second) || is_better_second(c, first, *second, candidate))
        *second = candidate;
}

/* Checking a list of accesses */

/* Checks each access against its piece's cells, and records it. This is inlined once for each kind
 * of access, so that the compiler drops the cells that the kind cannot race with. */
SIM_INLINE void check_accesses_as(access_kind kind, context c, const lane_access *each,
                                  const lane_access *end)
{
    for (; each < end; each++) {
        const lane_access access = *each;
#pragma GCC unroll 5
        for (int which = 0; which < SIM_CELLS; which++) {
            const bool can_race = kind == WRITE || kind != kind_of_cell[which];
            if (can_race && c.cells[which] &&
                is_concurrent(&c, access.cell, c.cells[which][access.piece]))
                report_race(c.request, access, kind, c.cells[which][access.piece],
                            kind_of_cell[which]);
        }
        if (kind == WRITE)
            c.cells[SIM_LAST_WRITE][access.piece] = access.cell;
        else
            remember(&c, own_cells[kind], access.piece, access.cell);
    }
}

SIM_SIMD static void check_accesses(const sim_request *request, access_kind kind,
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
    };
    if (!sim_cells_for(request, shadow_of(request), own_cells[kind]))
        return;
    for (int which = 0; which < SIM_CELLS; which++)
        c.cells[which] = shadow_of(request)->cells[which];
    switch (kind) {
    case READ: check_accesses_as(READ, c, first, end); break;
    case WRITE: check_accesses_as(WRITE, c, first, end); break;
    case ATOMIC: check_accesses_as(ATOMIC, c, first, end); break;
    }
}

/* Checks accesses while several cores run. A stripe is a range of pieces that share a lock, and
 * each run of accesses in one stripe is checked while holding that lock. */
static void check_under_locks(const sim_request *request, access_kind kind,
                              const lane_access *first, const lane_access *end)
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

static access_kind kind_of(const sim_request *request)
{
    const ptx_instruction *instruction = request->instruction;
    if (ptx_is_atomic(instruction))
        return ATOMIC;
    if (instruction->opcode == PTX_LD)
        return READ;
    /* A volatile store after a fence is taken to set a flag, so it counts as an atomic. */
    const bool has_fenced = sim_clocks_of(request->warp->block)->has_fenced;
    return instruction->ordering & PTX_VOLATILE && has_fenced ? ATOMIC : WRITE;
}

SIM_SIMD static void check_part(sim_request *request, sim_range part)
{
    const sim_warp *warp = request->warp;
    const sim_machine *machine = warp->block->machine;
    const sim_cell cell =
        sim_make_cell(warp->first_thread, sim_clocks_of(warp->block)->now, request->site.location,
                      request->instruction->is_speculative);
    const int shift = shadow_of(request)->shift;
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
    sim_block *block = request->warp->block;
    const uint32_t modifiers = request->instruction->ordering;
    if (modifiers & PTX_RELEASE)
        sim_pass_fence(block);
    if ((request->space == PTX_GLOBAL || request->space == PTX_SHARED) && sim_shadow_for(request))
        sim_check_used_parts(request, check_part);
    if (kind_of(request) == ATOMIC || (!request->site.is_write && modifiers & PTX_VOLATILE))
        sim_synchronize(block, request->site.is_write);
}

const sim_observer sim_race_check = {
    .start_block = sim_start_clocks,
    .access = check_races,
    .block_barrier = sim_pass_block_barrier,
    .warp_barrier = sim_pass_warp_barrier,
    .fence = sim_pass_fence,
};
