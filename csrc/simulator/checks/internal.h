/* What the checks have in common. */
#pragma once

#include "core/integers.h"
#include "simulator/checks/checks.h"

/* Each check is an observer, in a file of the same name. */
extern const sim_observer sim_fault_check, sim_bounds_check, sim_race_check, sim_undefined_check,
    sim_counters, sim_grid_reach, sim_writer_count, sim_footprints, sim_access_trace;

/* Each check's index into a sim_notes array, where it keeps its own data. */
enum {
    SIM_FINDING_NOTES,
    SIM_RACE_NOTES,
    SIM_RELEASE_NOTES,
    SIM_FLAG_NOTES,
    SIM_UNDEFINED_NOTES,
    SIM_COUNTER_NOTES,
    SIM_WRITER_NOTES,
    SIM_FOOTPRINT_NOTES,
};

static inline sim_results *sim_results_of(const sim_block *block)
{
    return block->machine->context;
}

static inline bool sim_is_in_block(const sim_block *block, sim_thread thread)
{
    return thread - block->first_thread < block->machine->block_threads;
}

/* Returns the instruction that a lane is at in the kernel's own body: the access itself, or the
 * call that led to it. */
static inline const ptx_instruction *sim_access_in_kernel(const sim_request *request, unsigned lane)
{
    const sim_warp *warp = request->warp;
    return warp->active.depth ? &warp->block->machine->ptx->instructions[warp->frames[1].call[lane]]
                              : request->instruction;
}

/* Returns a map's key for an address and a number. The key is a 64-bit hash, so a collision is too
 * rare to matter. */
static inline uint64_t sim_key_of(uint64_t address, uint64_t number)
{
    return address + number * UINT64_C(0x9e3779b97f4a7c15);
}

/* Returns true if `a` is the worse request. Of two that cost the same, that is the one with more
 * lanes, and then the lowest thread's, so that the order of blocks does not decide. */
SIM_INLINE bool sim_is_worse(sim_rank a, sim_rank b)
{
    if (a.severity != b.severity)
        return a.severity > b.severity;
    if (a.lanes != b.lanes && __builtin_popcount(a.lanes) != __builtin_popcount(b.lanes))
        return __builtin_popcount(a.lanes) > __builtin_popcount(b.lanes);
    return a.first_thread != b.first_thread ? a.first_thread < b.first_thread
                                            : a.first_offset < b.first_offset;
}

/* findings.c */

/* A report that one or more of a warp's threads made the same mistake. */
typedef struct {
    sim_cause cause;
    sim_site site;
    sim_violation violation; /* the lowest thread's violation */
    sim_lanes threads;       /* bit i stands for violation.thread + i; 0 means only that thread */
    short elements;          /* the number of elements involved, from violation.index on */
    short ways;
    const ptx_text *text;
} sim_report;

/* sim_report_error and sim_report_advice add a report to the finding for its cause and site. An
 * error uses fuel, so that an endless loop of errors ends as soon as any other. Advice is quicker,
 * but must be for the block's own threads, and counts no elements. */
void sim_report_error(sim_block *block, const sim_report *report);
void sim_report_advice(sim_block *block, const sim_report *report);
/* Makes a provisional finding, which is an error only if a value that comes from it is used.
 * Returns the finding's bit, for that value's mark. */
sim_origins sim_report_origin(sim_block *block, const sim_report *report);
void sim_report_use(sim_block *block, sim_origins origins, uint32_t location, bool only_steers);
void sim_add_traffic(sim_block *block, sim_traffic traffic);
/* Adds the advice to the findings, and sorts the records. It must follow every run of the
 * machine. */
void sim_finish_records(sim_results *results);

/* The bytes that a request uses */

/* Checks the parts of a request's vectors that the kernel uses. That is all of each vector at once,
 * unless the compiler has widened a load to take values that the source never reads. */
SIM_INLINE void sim_check_used_parts(sim_request *request,
                                     void (*check)(sim_request *request, sim_range part))
{
    const unsigned unused = request->instruction->unused_values;
    const int64_t step = unused ? request->value_bytes : request->bytes;
    for (int n = 0; n * step < request->bytes; n++)
        if (!(unused >> n & 1))
            check(request, (sim_range){n * step, (n + 1) * step});
}

/* Returns where one lane's part lies in the allocation. If it passes either end, only the whole
 * values within count, so the range may be empty. */
SIM_INLINE sim_range sim_bytes_of(const sim_request *request, unsigned lane, sim_range part)
{
    const int64_t offset = sim_offset_of(request, lane);
    return (sim_range){ga_max(offset + part.start, 0),
                       ga_min(offset + part.end, request->place.size & -request->value_bytes)};
}
