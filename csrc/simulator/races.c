/* Finds races and reads of unwritten memory, and counts each element's writers.
 *
 * Each piece of memory has stamps for its last write, for two reads and for two atomics. An access
 * races with a stamp of another thread unless a barrier of both threads lies between them. A
 * block's clock ticks at every barrier, so that is one comparison:
 *
 *     clock 1   thread 5 writes tile[5]     its stamp has clock 1
 *               __syncthreads()             barrier_clock = 1
 *     clock 2   thread 9 reads tile[5]      1 <= barrier_clock, so there is no race
 *
 * Two reads are enough, since a writer cannot be both of those threads. No barrier orders
 * different blocks, so it does not matter that they run one after another. */
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "simulator/state.h"

enum { LAST_WRITE, READS, ATOMICS = READS + 2 };
enum { MAX_CLOCK = (1 << 21) - 1, MAX_LINE = (1 << 15) - 1, STAMP_STEPS = 6 };

/* One thread's part of a request: the bytes from `start` to `end`. */
typedef struct {
    sim_site site;
    sim_access access;
    sim_thread thread;
    int64_t start, end;
    int element_shift;
    bool is_speculative;
} sim_touch;

static const sim_access access_of_stamp[SIM_STAMPS] = {SIM_WRITE, SIM_READ, SIM_READ, SIM_ATOMIC,
                                                       SIM_ATOMIC};

/* Gives the time that ends. If the clock runs out it stops, which hides races but invents none. */
uint32_t sim_tick(sim_state *sim)
{
    return sim->clock < MAX_CLOCK ? sim->clock++ : MAX_CLOCK;
}

/* In a hand-over, one block writes data, fences and sets a flag, and another looks at a flag and
 * then reads the data. Which flag is not followed, so a hand-over is never called certainly safe.
 */
void sim_synchronize(sim_state *sim, bool is_write)
{
    sim->has_acquired = true;
    if (!is_write || !sim->has_fenced)
        return;
    if (!sim->release_clocks)
        sim->release_clocks = sim_checked(sim, calloc(sim->block_count, sizeof(uint32_t)));
    if (sim->release_clocks)
        sim->release_clocks[sim->block] = sim_tick(sim);
}

static sim_thread thread_of(sim_stamp stamp)
{
    return (sim_thread)stamp.thread_after - 1;
}

static bool is_in_block(const sim_state *sim, sim_thread thread)
{
    return thread - sim->first_thread < sim->block_threads;
}

static bool is_handed_over(const sim_state *sim, sim_stamp stamp)
{
    return sim->has_acquired && sim->release_clocks &&
           stamp.clock <= sim->release_clocks[thread_of(stamp) / sim->block_threads];
}

/* Whether the stamp is another thread's, with no barrier between it and this access. */
static inline bool is_concurrent(const sim_state *sim, const sim_warp *warp, const sim_touch *touch,
                                 sim_stamp stamp)
{
    const sim_thread other = thread_of(stamp);
    if (!stamp.thread_after || other == touch->thread)
        return false;
    if (!is_in_block(sim, other)) /* each block has shared memory of its own */
        return sim->allocations[touch->site.allocation].space != PTX_SHARED;
    if (stamp.clock <= sim->barrier_clock)
        return false;
    const uint32_t lane = touch->thread - warp->first_thread,
                   other_lane = other - warp->first_thread;
    return other_lane >= SIM_WARP_SIZE ||
           (stamp.clock > warp->synced && stamp.clock > warp->pair_synced[lane][other_lane]);
}

typedef struct {
    sim_thread thread;
    int line;
    sim_access access;
} party;

/* A race is reported on the read's line, or if both accesses write, on the later line. */
static void blame(sim_state *sim, sim_cause cause, const sim_touch *touch, int64_t index, party one,
                  party other)
{
    const bool reads = one.access == SIM_READ;
    if (!reads && (other.access == SIM_READ || other.line > one.line))
        return;
    const sim_site site = {one.line, touch->site.allocation, !reads};
    const sim_offence offence = {one.thread, index, 1 << touch->element_shift, other.line,
                                 other.thread};
    sim_report_elements(sim, sim_report(sim, cause, site, offence), index, index);
}

static void report_race(sim_state *sim, const sim_touch *touch, int64_t index, sim_stamp stamp,
                        sim_access access)
{
    const party ours = {touch->thread, touch->site.line, touch->access};
    const party theirs = {thread_of(stamp), stamp.line, access};
    sim_cause cause = SIM_RACE;
    if (is_handed_over(sim, stamp))
        cause = SIM_FENCED;
    else if (access != SIM_WRITE && ours.access != SIM_WRITE)
        cause = SIM_READ_BESIDE_ATOMICS;
    else if (stamp.is_speculative || touch->is_speculative)
        cause = SIM_SPECULATIVE_RACE;
    blame(sim, cause, touch, index, ours, theirs);
    blame(sim, cause, touch, index, theirs, ours);
}

/* Shadow memory */

static size_t stamp_count(const sim_allocation *allocation)
{
    return (allocation->size >> allocation->stamp_shift) + 1;
}

static sim_stamp get(const sim_allocation *allocation, int which, int64_t piece)
{
    return allocation->stamps[which] ? allocation->stamps[which][piece] : (sim_stamp){0};
}

static void put(sim_state *sim, sim_allocation *allocation, int which, int64_t piece,
                sim_stamp stamp)
{
    sim_stamp **stamps = &allocation->stamps[which];
    if (!*stamps)
        *stamps = sim_checked(sim, calloc(stamp_count(allocation), sizeof **stamps));
    if (*stamps)
        (*stamps)[piece] = stamp;
}

/* A stamp covers an element, until the kernel touches a smaller piece than that. */
static void make_finer(sim_state *sim, sim_allocation *allocation, int shift)
{
    const int difference = allocation->stamp_shift - shift;
    allocation->stamp_shift = shift;
    const size_t count = stamp_count(allocation);
    for (int which = 0; which < SIM_STAMPS; which++) {
        sim_stamp *coarse = allocation->stamps[which];
        sim_stamp *fine = coarse ? sim_checked(sim, calloc(count, sizeof *fine)) : NULL;
        for (size_t i = 0; fine && i < count; i++)
            fine[i] = coarse[i >> difference];
        free(coarse);
        allocation->stamps[which] = fine;
    }
}

static bool share_a_warp(const sim_state *sim, sim_stamp a, sim_stamp b)
{
    const uint32_t x = thread_of(a) - sim->first_thread, y = thread_of(b) - sim->first_thread;
    return x < sim->block_threads && x / SIM_WARP_SIZE == y / SIM_WARP_SIZE;
}

/* Of the concurrent reads or atomics, keeps the lowest thread's, which a report should name, and if
 * it can, one from another warp, which no __syncwarp can order with the first. */
static void remember(sim_state *sim, const sim_warp *warp, const sim_touch *touch, int which,
                     int64_t piece, sim_stamp stamp)
{
    sim_allocation *allocation = &sim->allocations[touch->site.allocation];
    sim_stamp first = get(allocation, which, piece);
    if (!is_concurrent(sim, warp, touch, first)) {
        put(sim, allocation, which, piece, stamp);
        return;
    }
    if (stamp.thread_after < first.thread_after) {
        const sim_stamp displaced = first;
        put(sim, allocation, which, piece, first = stamp);
        stamp = displaced;
    }
    const sim_stamp second = get(allocation, which + 1, piece);
    if (!is_concurrent(sim, warp, touch, second) ||
        (share_a_warp(sim, first, second) && !share_a_warp(sim, first, stamp)))
        put(sim, allocation, which + 1, piece, stamp);
}

/* Each block starts with its shared memory unwritten. */
static bool is_written(const sim_state *sim, const sim_allocation *allocation, int64_t byte)
{
    if (allocation->array)
        return allocation->array->written[byte];
    const int64_t piece = byte >> allocation->stamp_shift;
    return is_in_block(sim, thread_of(get(allocation, LAST_WRITE, piece))) ||
           is_in_block(sim, thread_of(get(allocation, ATOMICS, piece)));
}

/* Only each value's first byte counts, since a struct's padding may be loaded with it. */
static void check_initialized(sim_state *sim, const sim_allocation *allocation,
                              const sim_touch *touch)
{
    const int bytes = 1 << touch->element_shift;
    sim_site site = touch->site;
    site.is_write = false;
    const sim_cause cause =
        touch->is_speculative ? SIM_SPECULATIVE_UNINITIALIZED : SIM_UNINITIALIZED;
    for (int64_t at = touch->start; at < touch->end; at += bytes)
        if (!is_written(sim, allocation, at)) {
            const sim_offence offence = {touch->thread, at >> touch->element_shift, bytes, 0, 0};
            sim_report_elements(sim, sim_report(sim, cause, site, offence), offence.index,
                                offence.index);
        }
}

/* Writers */

static bool is_first_write(sim_state *sim, sim_allocation *allocation, int64_t element,
                           sim_thread thread)
{
    const uint64_t pair = element * SIM_MAX_BLOCK_THREADS + (thread - sim->first_thread);
    sim->steps += STAMP_STEPS;
    return sim_set_add(&allocation->block_writers, pair, 1, &sim->spare_words);
}

static void count_writer(sim_state *sim, sim_allocation *allocation, int64_t element,
                         sim_thread thread)
{
    sim_array *array = allocation->array;
    const size_t elements = array->size / array->element_bytes;
    if (!array->last_writer)
        array->last_writer = sim_checked(sim, calloc(elements, sizeof(uint32_t)));
    if (!array->last_writer)
        return;
    const uint32_t before = array->last_writer[element];
    array->last_writer[element] = thread + 1;
    if (!before || before == thread + 1)
        return;

    /* Two threads of a block may write by turns, and each must count once. */
    if (is_in_block(sim, before - 1)) {
        is_first_write(sim, allocation, element, before - 1);
        if (!is_first_write(sim, allocation, element, thread))
            return;
    }
    if (!array->earlier_writers)
        array->earlier_writers = sim_checked(sim, calloc(elements, sizeof(uint32_t)));
    if (array->earlier_writers)
        array->earlier_writers[element]++;
}

/* Says whether the request needs stamps. See tracks_reads. */
static bool is_tracked(sim_state *sim, sim_allocation *allocation, bool is_write)
{
    sim_array *array = allocation->array;
    if (!array)
        return true;
    array->tracks_reads |= is_write;
    allocation->has_untracked_reads |= !array->tracks_reads;
    if (is_write && allocation->has_untracked_reads)
        sim_stop(sim, SIM_RESTART);
    return array->tracks_reads;
}

static void check_stamps(sim_state *sim, const sim_warp *warp, sim_allocation *allocation,
                         const sim_touch *touch)
{
    const int alignment = __builtin_ctzll(touch->start | touch->end);
    if (alignment < allocation->stamp_shift)
        make_finer(sim, allocation, alignment);

    const int shift = allocation->stamp_shift, line = touch->site.line;
    const sim_stamp stamp = {touch->thread + 1, sim->clock, line <= MAX_LINE ? line : 0,
                             touch->is_speculative};
    for (int64_t piece = touch->start >> shift; piece < touch->end >> shift; piece++) {
        sim->steps += STAMP_STEPS;
        for (int which = 0; which < SIM_STAMPS; which++) {
            const sim_access access = access_of_stamp[which];
            if (!allocation->stamps[which] || (access == touch->access && access != SIM_WRITE))
                continue;
            const sim_stamp earlier = allocation->stamps[which][piece];
            if (is_concurrent(sim, warp, touch, earlier))
                report_race(sim, touch, piece << shift >> touch->element_shift, earlier, access);
        }
        if (touch->access == SIM_WRITE)
            put(sim, allocation, LAST_WRITE, piece, stamp);
        else
            remember(sim, warp, touch, touch->access == SIM_READ ? READS : ATOMICS, piece, stamp);
    }
}

/* Checks the bytes from `from` to `to` of each lane's vector. */
static void check_lanes(sim_state *sim, const sim_warp *warp, const sim_request *request, int from,
                        int to)
{
    sim_allocation *allocation = &sim->allocations[request->site.allocation];
    const ptx_instruction *instruction = request->instruction;
    const bool uses_old_value = instruction->opcode != PTX_ST && instruction->operation != PTX_EXCH;
    const sim_array *array = allocation->array;
    bool *written = array ? array->written : NULL;
    const int shift = request->element_shift;
    sim_touch touch = {
        .site = request->site,
        .access = request->access,
        .element_shift = shift,
        .is_speculative = instruction->is_speculative,
    };
    SIM_EACH_LANE (lane, request->lanes) {
        /* Of a vector that passes the array's end, only the whole values before it count. */
        touch.thread = warp->first_thread + lane;
        touch.start = ga_max(request->offsets[lane] + from, 0);
        touch.end =
            ga_min(request->offsets[lane] + to, request->place.size & -request->value_bytes);
        if (touch.start >= touch.end)
            continue;
        if ((request->space == PTX_SHARED || written) && uses_old_value)
            check_initialized(sim, allocation, &touch);
        check_stamps(sim, warp, allocation, &touch);
        if (written && touch.site.is_write)
            memset(written + touch.start, true, touch.end - touch.start);
        if (array && !array->address && touch.site.is_write)
            for (int64_t element = touch.start >> shift; element << shift < touch.end; element++)
                count_writer(sim, allocation, element, touch.thread);
    }
}

void sim_check_races(sim_state *sim, const sim_warp *warp, const sim_request *request)
{
    if (!is_tracked(sim, &sim->allocations[request->site.allocation], request->site.is_write))
        return;
    const unsigned unused = request->instruction->unused_values;
    const int step = unused ? request->value_bytes : request->bytes;
    for (int n = 0; n * step < request->bytes; n++)
        if (!(unused >> n & 1))
            check_lanes(sim, warp, request, n * step, (n + 1) * step);
}
