/* Finds races: two threads' accesses to the same bytes, of which one changes them, with nothing to
 * order the two. Two atomics do not race.
 *
 * Each access is held against the shadow cells of the pieces that it uses, and is then recorded in
 * them. clocks.h says which earlier accesses are ordered before it. Since the check compares
 * threads and not times, it finds a race whether or not the race did any harm in this run. */
#include "simulator/checks/shadow.h"

typedef enum { READ, WRITE, ATOMIC } access_kind;

static const access_kind kind_of_cell[SIM_CELLS] = {WRITE, READ, READ, ATOMIC, ATOMIC};

/* What a request's lanes have in common. It is a local copy, so that stores cannot alias it. */
typedef struct {
    const sim_request *request;
    sim_shadow *shadow;
    sim_cell *cells[SIM_CELLS];
    sim_thread block_start, warp_start;
    uint32_t block_threads, at_barrier;
    const sim_warp_clocks *warp_clocks;
    bool is_global;
} context;

static sim_thread thread_of(sim_cell cell)
{
    return (sim_thread)cell.thread_after - 1;
}

SIM_INLINE bool is_in_block(const context *c, sim_cell cell)
{
    return thread_of(cell) - c->block_start < c->block_threads;
}

/* Returns true if the earlier access was another thread's, with no barrier between it and ours. */
SIM_INLINE bool is_concurrent(const context *c, sim_cell ours, sim_cell earlier)
{
    if (!is_in_block(c, earlier)) /* shared memory may have cells from the block before this one */
        return c->is_global && earlier.thread_after;
    if (earlier.clock <= c->at_barrier || earlier.thread_after == ours.thread_after)
        return false;
    const uint32_t lane = thread_of(ours) - c->warp_start,
                   other = thread_of(earlier) - c->warp_start;
    const sim_warp_clocks *warp = c->warp_clocks;
    return other >= PTX_WARP_SIZE ||
           (earlier.clock > warp->at_barrier &&
            (!warp->has_pairs || earlier.clock > warp->at_pair[lane][other]));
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

/* A race is reported on the read's line, or if both accesses write, on the later line. */
static void blame(const sim_request *request, sim_cause cause, int64_t index, party one,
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
        .violation = {one.thread, index, 1 << request->element_shift, other.location, other.thread,
                      NULL},
        .elements = 1,
    };
    sim_report_error(block, report);
}

static void report_race(const sim_request *request, party ours, int64_t offset, sim_cell earlier,
                        access_kind kind)
{
    sim_block *block = request->warp->block;
    const party theirs = {thread_of(earlier), earlier.location, kind};
    if (!sim_is_in_block(block, theirs.thread) && !sim_require_order(block))
        return;
    sim_cause cause = SIM_RACE;
    if (sim_is_released(block, theirs.thread, earlier.clock))
        cause = SIM_FENCED;
    else if (theirs.kind != WRITE && ours.kind != WRITE)
        cause = SIM_READ_BESIDE_ATOMICS;
    else if (earlier.is_speculative || request->instruction->is_speculative)
        cause = SIM_SPECULATIVE_RACE;
    blame(request, cause, offset >> request->element_shift, ours, theirs);
    blame(request, cause, offset >> request->element_shift, theirs, ours);
}

/* Recording an access */

SIM_INLINE bool share_a_warp(const context *c, sim_cell a, sim_cell b)
{
    const uint32_t x = thread_of(a) - c->block_start, y = thread_of(b) - c->block_start;
    return x < c->block_threads && x / PTX_WARP_SIZE == y / PTX_WARP_SIZE;
}

static bool share_a_block(uint32_t block_threads, sim_cell a, sim_cell b)
{
    return thread_of(a) / block_threads == thread_of(b) / block_threads;
}

/* Returns true if a barrier that orders a later write after `first` is less likely to order it
 * after the candidate than after `second`. Another block's access matters only if blocks overlap:
 * otherwise the block of `first` has ended, and will write nothing. */
SIM_INLINE bool is_better_second(const context *c, sim_cell first, sim_cell second,
                                 sim_cell candidate)
{
    if (share_a_warp(c, first, second) && !share_a_warp(c, first, candidate))
        return true;
    return c->is_global && c->request->warp->block->machine->has_overlapped &&
           is_in_block(c, first) != is_in_block(c, candidate) &&
           share_a_block(c->block_threads, first, second);
}

/* Records a read or an atomic. Of those that are concurrent, the first cell keeps the lowest
 * thread's, which a report should name, and the second keeps another. */
SIM_INLINE void remember(context *c, int which, int64_t piece, sim_cell ours)
{
    sim_cell first = c->cells[which][piece], candidate = ours;
    if (!is_concurrent(c, ours, first)) {
        c->cells[which][piece] = ours;
        return;
    }
    if (ours.thread_after < first.thread_after) {
        candidate = first;
        c->cells[which][piece] = first = ours;
    }
    if (!c->cells[which + 1] &&
        !(c->cells[which + 1] = sim_cells_for(c->request, c->shadow, which + 1)))
        return;
    sim_cell *second = &c->cells[which + 1][piece];
    if (!is_concurrent(c, ours, *second) || is_better_second(c, first, *second, candidate))
        *second = candidate;
}

SIM_INLINE void check_piece(context *c, access_kind kind, int64_t piece, sim_cell ours)
{
#pragma GCC unroll 5
    for (int which = 0; which < SIM_CELLS; which++) {
        const bool can_race = kind == WRITE || kind != kind_of_cell[which];
        if (can_race && c->cells[which] && is_concurrent(c, ours, c->cells[which][piece]))
            report_race(c->request, (party){thread_of(ours), c->request->site.location, kind},
                        piece << c->shadow->shift, c->cells[which][piece], kind_of_cell[which]);
    }
    if (kind == WRITE)
        c->cells[SIM_LAST_WRITE][piece] = ours;
    else
        remember(c, kind == READ ? SIM_READS : SIM_ATOMICS, piece, ours);
}

/* The observer */

static access_kind kind_of(const sim_request *request)
{
    const ptx_instruction *instruction = request->instruction;
    if (instruction->opcode == PTX_ATOM || instruction->modifiers & PTX_RELAXED)
        return ATOMIC;
    if (instruction->opcode == PTX_LD)
        return READ;
    /* After a fence, a volatile store is the flag that releases the data. */
    const bool has_fenced = sim_clocks_of(request->warp->block)->has_fenced;
    return instruction->modifiers & PTX_VOLATILE && has_fenced ? ATOMIC : WRITE;
}

/* It is compiled for each kind of access, since that leaves few cells to look at. */
SIM_INLINE void check_lanes_as(access_kind kind, const sim_request *request, sim_range part)
{
    const sim_warp *warp = request->warp;
    const sim_block *block = warp->block;
    const sim_clocks *clocks = sim_clocks_of(block);
    context c = {
        .request = request,
        .shadow = request->place.allocation->notes[SIM_RACE_NOTES],
        .block_start = block->first_thread,
        .warp_start = warp->first_thread,
        .block_threads = block->machine->block_threads,
        .at_barrier = clocks->at_barrier,
        .warp_clocks = &clocks->warps[warp->index],
        .is_global = request->space == PTX_GLOBAL,
    };
    if (!sim_cells_for(request, c.shadow,
                       kind == WRITE  ? SIM_LAST_WRITE
                       : kind == READ ? SIM_READS
                                      : SIM_ATOMICS))
        return;
    const uint32_t location = request->site.location;
    sim_cell ours = {0, clocks->now, location <= SIM_MAX_CELL_LOCATION ? location : 0,
                     request->instruction->is_speculative};
    const int shift = c.shadow->shift;
    const int stripe_shift = c.is_global && block->machine->is_parallel ? SIM_STRIPE_SHIFT : 63;
    int64_t stripe = SIM_NONE;
    atomic_bool *held = NULL;
    SIM_EACH_LANE (lane, request->lanes) {
        const sim_range bytes = sim_bytes_of(request, lane, part);
        ours.thread_after = c.warp_start + lane + 1;
        for (int64_t piece = bytes.start >> shift; piece < bytes.end >> shift; piece++) {
            if (piece >> stripe_shift != stripe) {
                stripe = piece >> stripe_shift;
                if (stripe_shift == SIM_STRIPE_SHIFT)
                    held = sim_lock_stripe(request, held, piece);
                /* Another core may have made one of the arrays, and written this stripe of it. */
#pragma GCC unroll 5
                for (int which = 0; which < SIM_CELLS; which++)
                    c.cells[which] = c.shadow->cells[which];
            }
            check_piece(&c, kind, piece, ours);
        }
    }
    sim_unlock_stripe(held);
}

static void check_lanes(sim_request *request, sim_range part)
{
    switch (kind_of(request)) {
    case READ: check_lanes_as(READ, request, part); break;
    case WRITE: check_lanes_as(WRITE, request, part); break;
    case ATOMIC: check_lanes_as(ATOMIC, request, part); break;
    }
}

static void check_races(sim_request *request)
{
    sim_block *block = request->warp->block;
    const uint32_t modifiers = request->instruction->modifiers;
    if (modifiers & PTX_RELEASE)
        sim_pass_fence(block);
    if ((request->space == PTX_GLOBAL || request->space == PTX_SHARED) && sim_shadow_for(request))
        sim_check_used_parts(request, check_lanes);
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
