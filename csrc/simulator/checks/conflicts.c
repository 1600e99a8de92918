/* Judges pairs of accesses that no barrier orders; see conflicts.h.
 *
 * Two kinds of racing read do harm only if their value is used: a read that the compiler has moved
 * ahead of its condition, and a stale read, which races with an atomic or is a volatile read of a
 * volatile store. Their findings are provisional, and their values are marked; see marks.h. But if
 * such a read comes before the write, the race is found too late to mark the value. So the write is
 * saved, and the launch runs again with that write known in advance; see foresight.c. */
#include "simulator/checks/conflicts.h"

#include "simulator/checks/flags.h"
#include "simulator/checks/marks.h"
#include "simulator/checks/releases.h"

enum { HARMLESS = -1 };

static sim_variety variety_of(sim_party party)
{
    return sim_variety_of(party.cell);
}

static sim_epoch epoch_of(sim_party party)
{
    return (sim_epoch){sim_thread_of(party.cell), sim_clock_of(party.cell)};
}

static bool is_atomic(sim_party party)
{
    return variety_of(party) >= SIM_DEVICE_ATOMIC;
}

static bool is_volatile(sim_party party)
{
    return variety_of(party) == SIM_VOLATILE || variety_of(party) == SIM_VOLATILE_CONSTANT;
}

static bool is_constant(sim_party party)
{
    return variety_of(party) == SIM_CONSTANT || variety_of(party) == SIM_VOLATILE_CONSTANT;
}

static sim_range bytes_of(const sim_request *request, int64_t piece)
{
    const int shift = sim_shadow_of(request)->shift;
    return (sim_range){piece << shift, (piece + 1) << shift};
}

static unsigned lane_of(const sim_request *request, sim_party party)
{
    return sim_thread_of(party.cell) - request->warp->first_thread;
}

/* The cause */

/* Returns true if our store of a constant leaves the piece as the earlier store left it. */
static bool stores_the_same(const sim_request *request, int64_t piece, sim_party ours,
                            sim_party earlier)
{
    const unsigned lane = lane_of(request, ours), other = lane_of(request, earlier);
    if (other < lane && request->lanes >> other & 1 && earlier.cell - other == ours.cell - lane &&
        sim_offset_of(request, other) == sim_offset_of(request, lane))
        return true; /* both are in this request, so neither is in memory yet */
    const sim_range bytes = bytes_of(request, piece);
    const int64_t size = ga_min(request->value_bytes, bytes.end - bytes.start);
    for (int64_t at = bytes.start; at < bytes.end; at += size) {
        const int64_t within = at - sim_offset_of(request, lane);
        uint64_t values[PTX_WARP_SIZE];
        sim_read_source(request->warp, request->op, 1 + (int)(within / request->value_bytes),
                        values);
        const char *value = (const char *)&values[lane] + within % request->value_bytes;
        if (memcmp(request->place.data + at, value, size) != 0)
            return false;
    }
    return true;
}

/* Returns the cause of a finding for a pair that nothing orders, or HARMLESS. The caller sorts the
 * pair: if one access is a read, that is `a`. Otherwise, if only one is an atomic, that is `a`. */
static int cause_of(const sim_request *request, sim_party a, sim_party b)
{
    const uint32_t threads = request->warp->block->machine->block_threads;
    const bool is_out_of_scope =
        (variety_of(a) == SIM_BLOCK_ATOMIC || variety_of(b) == SIM_BLOCK_ATOMIC) &&
        sim_thread_of(a.cell) / threads != sim_thread_of(b.cell) / threads;
    /* A volatile store may set a flag that another thread polls, or give a lock back. */
    if (is_atomic(a) && (is_atomic(b) || (is_volatile(b) && variety_of(a) == SIM_POLL)))
        return is_out_of_scope ? SIM_NARROW_SCOPE : HARMLESS;
    if (a.kind != SIM_READ)
        return is_atomic(a) ? SIM_STORE_BESIDE_ATOMICS : SIM_RACE;
    if (is_atomic(b) || (is_volatile(a) && is_volatile(b) && request->space == PTX_GLOBAL))
        return SIM_STALE_READ;
    return variety_of(a) == SIM_SPECULATIVE ? SIM_SPECULATIVE_RACE : SIM_RACE;
}

/* Reports */

static bool is_later(ptx_location a, ptx_location b)
{
    return a.file != b.file ? a.file > b.file : a.line > b.line;
}

SIM_INLINE sim_report describe(const sim_request *request, int cause, int64_t piece, sim_party one,
                               sim_party other)
{
    return (sim_report){
        .cause = cause,
        .site = {sim_location_of(one.cell), request->site.allocation, one.kind != SIM_READ},
        .violation = {.index = bytes_of(request, piece).start >> request->element_shift,
                      .thread = sim_thread_of(one.cell),
                      .bytes = 1 << request->element_shift,
                      .other_location = sim_location_of(other.cell),
                      .other_thread = sim_thread_of(other.cell)},
        .elements = 1,
    };
}

/* Reports a race on `one`'s line, unless it belongs on `other`'s. It belongs on the read's line, or
 * if both accesses write, on the later line. */
static void blame(const sim_request *request, int cause, int64_t piece, sim_party one,
                  sim_party other, bool lacks_a_fence)
{
    sim_block *block = request->warp->block;
    const ptx_location *locations = block->machine->ptx->locations;
    const bool is_the_others =
        other.kind == SIM_READ ||
        is_later(locations[sim_location_of(other.cell)], locations[sim_location_of(one.cell)]);
    if (one.kind != SIM_READ && is_the_others)
        return;
    sim_report report = describe(request, cause, piece, one, other);
    report.violation.lacks_a_fence = lacks_a_fence;
    sim_report_error(block, &report);
}

static void mark_read(const sim_request *request, int cause, int64_t piece, sim_party read,
                      sim_party write)
{
    sim_block *block = request->warp->block;
    sim_report report = describe(request, cause, piece, read, write);
    report.violation.lacks_a_fence =
        sim_lacks_a_fence(block, sim_thread_of(read.cell), epoch_of(write));
    const sim_origins origin = sim_report_origin(block, &report);
    if (cause != SIM_STALE_READ || !request->instruction->is_checked_by_cas)
        sim_mark_loaded(request, lane_of(request, read), bytes_of(request, piece), origin);
}

/* Pairs */

/* Returns true if our thread has polled this same address, and so has seen the earlier write. That
 * lets a thread read or reset a flag that it has waited for, and reset a counter whose value an
 * atomic has returned to it. */
static bool has_seen(const sim_request *request, int64_t piece, sim_party ours, sim_party earlier)
{
    return ours.kind != SIM_ATOMIC && (is_atomic(earlier) || is_volatile(earlier)) &&
           sim_has_polled(request->warp->block, sim_thread_of(ours.cell),
                          request->place.start + bytes_of(request, piece).start,
                          ours.kind == SIM_READ ? SIM_WAIT : SIM_TICKET);
}

void sim_foresee(const sim_request *request, int64_t piece, sim_cell read)
{
    const sim_party ours = {read, SIM_READ},
                    write = {sim_foreseen_write(request, piece, read), SIM_WRITE};
    const int cause = write.cell ? cause_of(request, ours, write) : HARMLESS;
    if ((cause == SIM_STALE_READ || cause == SIM_SPECULATIVE_RACE) &&
        !has_seen(request, piece, ours, write) &&
        !sim_has_acquired(request->warp->block, sim_thread_of(read), epoch_of(write), false))
        mark_read(request, cause, piece, ours, write);
}

bool sim_judge(sim_request *request, int64_t piece, sim_party ours, sim_party earlier)
{
    sim_block *block = request->warp->block;
    const sim_thread thread = sim_thread_of(ours.cell);
    const bool is_ours_first =
        ours.kind == SIM_READ || (earlier.kind != SIM_READ && is_atomic(ours));
    int cause = is_ours_first ? cause_of(request, ours, earlier) : cause_of(request, earlier, ours);
    if ((!sim_is_in_block(block, sim_thread_of(earlier.cell)) && !sim_require_order(block)) ||
        cause == HARMLESS)
        return false;
    /* A search that fails visits every fence, which is slow. So once an instruction has raced, it
     * searches only the nearest fences. */
    const bool has_raced = request->notes[SIM_RACE_NOTES];
    if (has_seen(request, piece, ours, earlier) ||
        sim_has_acquired(block, thread, epoch_of(earlier), has_raced))
        return true;

    if (cause == SIM_STALE_READ || cause == SIM_SPECULATIVE_RACE) {
        if (ours.kind == SIM_READ) {
            mark_read(request, cause, piece, ours, earlier);
        } else {
            const sim_report report = describe(request, cause, piece, earlier, ours);
            sim_report_origin(block, &report);
            sim_keep_write(request, piece, ours.cell, earlier.cell);
        }
        return false;
    }
    if (is_constant(ours) && is_constant(earlier) && stores_the_same(request, piece, ours, earlier))
        cause = SIM_SAME_CONSTANT;
    else
        request->notes[SIM_RACE_NOTES] = request;
    const bool lacks_a_fence = sim_lacks_a_fence(block, thread, epoch_of(earlier));
    blame(request, cause, piece, ours, earlier, lacks_a_fence);
    blame(request, cause, piece, earlier, ours, lacks_a_fence);
    return false;
}

void sim_report_cached_read(const sim_request *request, int64_t piece, sim_cell read,
                            sim_cell write)
{
    const sim_report report = describe(request, SIM_READ_ONLY_LOAD, piece,
                                       (sim_party){read, SIM_READ}, (sim_party){write, SIM_WRITE});
    sim_report_error(request->warp->block, &report);
}
