/* Reports reads of memory that nothing has written.
 *
 * Each byte has a flag that says whether it has been written. A buffer brings its own flags, which
 * outlast the launch. A shared variable's are kept here, and are cleared whenever a block
 * starts. */
#include "simulator/checks/internal.h"
#include "simulator/ptx/types.h"

static bool *flags_of(const sim_request *request)
{
    sim_allocation *allocation = request->place.allocation;
    if (request->space != PTX_SHARED)
        return allocation ? allocation->written : NULL;
    return sim_allocate_once(request->warp->block, &allocation->notes[SIM_UNDEFINED_NOTES],
                             allocation->size);
}

static void clear_shared_flags(sim_block *block)
{
    for (const sim_allocation *shared = block->shared; shared; shared = shared->next)
        if (shared->notes[SIM_UNDEFINED_NOTES])
            memset(shared->notes[SIM_UNDEFINED_NOTES], false, shared->size);
}

static bool uses_old_value(const ptx_instruction *instruction)
{
    return instruction->opcode != PTX_ST && instruction->operation != PTX_BY_EXCH;
}

static void report_read(const sim_request *request, unsigned lane, int64_t offset)
{
    const int shift = request->element_shift;
    const bool is_speculative = request->instruction->is_speculative;
    const sim_report report = {
        .cause = is_speculative ? SIM_SPECULATIVE_UNINITIALIZED : SIM_UNINITIALIZED,
        .site = {request->site.location, request->site.allocation, false},
        .violation = {.thread = request->warp->first_thread + lane,
                      .index = offset >> shift,
                      .bytes = 1 << shift},
        .elements = 1,
    };
    sim_report_error(request->warp->block, &report);
}

/* The general path, which checks lane by lane. It checks only the first byte of each element, since
 * a load of a struct may include padding that nothing wrote. */
static void check_lanes(sim_request *request, sim_range part)
{
    bool *written = flags_of(request);
    const bool reads = uses_old_value(request->instruction);
    SIM_EACH_LANE (lane, request->lanes) {
        const sim_range bytes = sim_bytes_of(request, lane, part);
        for (int64_t at = bytes.start; reads && at < bytes.end; at += 1 << request->element_shift)
            if (!written[at])
                report_read(request, lane, at);
        if (request->site.is_write && bytes.start < bytes.end)
            memset(written + bytes.start, true, bytes.end - bytes.start);
    }
}

/* The fast path, for valid accesses of one value each. It returns false if a lane reads an
 * unwritten value, which the general path then reports. */
static bool check_at_once(const sim_request *request, bool *written)
{
    const int64_t *distances = request->pattern.distances;
    const int bytes = request->bytes;
    bool *first = written + request->first, are_written = true;
    if (uses_old_value(request->instruction)) {
#pragma GCC unroll 32
        SIM_WHOLE_ROW (lane)
            are_written &= first[distances[lane]];
    }
    if (are_written && request->site.is_write)
        SIM_EACH_LANE (lane, request->lanes)
            ptx_store_bits(first + distances[lane], UINT64_MAX / UINT8_MAX * true, bytes);
    return are_written;
}

static void check_undefined(sim_request *request)
{
    bool *written = flags_of(request);
    if (!written)
        return;
    const bool is_plain = request->valid == request->lanes &&
                          request->bytes == request->value_bytes &&
                          request->bytes <= 1 << request->element_shift &&
                          !request->warp->block->machine->launch->is_general;
    if (!is_plain || !check_at_once(request, written))
        sim_check_used_parts(request, check_lanes);
}

const sim_observer sim_undefined_check = {.start_block = clear_shared_flags,
                                          .access = check_undefined};
