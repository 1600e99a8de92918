/* Turns a load, a store or an atomic into requests: one for each allocation that its lanes reach.
 * The observers see each request, and then values.c carries it out.
 *
 * A block keeps each instruction's latest request. The next one usually has the same allocation and
 * the same pattern of addresses, and then two comparisons show that all of its lanes are in
 * bounds. */
#include "core/integers.h"
#include "simulator/machine/internal.h"

/* After this many polls that change nothing, a warp lets its block's other threads run. */
enum { POLLS_IN_A_TURN = 32 };

static sim_request *new_request(sim_block *block, const sim_op *op)
{
    const ptx_instruction *instruction = op->instruction;
    sim_request *request = block->requests[op->access] = sim_allocate(block, sizeof *request);
    if (request) {
        request->op = op;
        request->instruction = instruction;
        request->site =
            (sim_site){.allocation = SIM_NONE, .is_write = instruction->opcode != PTX_LD};
        request->value_bytes = instruction->type.bits / 8;
        request->bytes = request->value_bytes * instruction->vector_size;
    }
    return request;
}

static uint64_t generic_address(const sim_request *request, uint64_t address)
{
    const ptx_module *ptx = request->warp->block->machine->ptx;
    return request->instruction->space == PTX_SHARED ? ptx_shared_to_generic(ptx, address)
                                                     : address;
}

static void find_allocation(sim_request *request, uint32_t location, uint64_t address)
{
    const sim_warp *warp = request->warp;
    const uint64_t generic = generic_address(request, address);
    sim_place place = sim_locate(warp, warp->active.depth, generic);
    const sim_allocation *allocation = place.allocation;
    const int index = allocation ? allocation->index : SIM_NONE;
    if (index != request->site.allocation || location != request->site.location)
        SIM_NOTIFY(warp->block->machine, leave_site, request);
    request->site.allocation = index;
    request->site.location = location;
    request->space = allocation ? allocation->space : PTX_GENERIC;
    if (request->site.is_write && (request->space == PTX_CONST || request->space == PTX_PARAM))
        place.size = 0; /* this memory is read-only, so every write is out of bounds */
    request->place = place;
    request->origin = address - (generic - place.start);
    /* If the element size is not known, as for a variable, the size of the accessed value is
     * used. */
    const int element_bytes = allocation ? allocation->element_bytes : 0;
    request->element_shift = __builtin_ctz(element_bytes ? element_bytes : request->value_bytes);
}

SIM_INLINE void set_pattern(sim_pattern *restrict pattern, sim_lanes lanes,
                            const uint64_t *restrict addresses)
{
    if (lanes == pattern->lanes && __builtin_popcount(lanes) == 1)
        return;
    const uint64_t first = addresses[sim_first_lane(lanes)];
    int64_t differences = lanes ^ pattern->lanes;
    SIM_WHOLE_ROW (lane) {
        const int64_t distance = (int64_t)(addresses[lane] - first) & sim_mask_of(lanes, lane);
        differences |= distance ^ pattern->distances[lane];
        pattern->distances[lane] = distance;
    }
    if (!differences)
        return;
    const uint64_t stride = pattern->distances[1];
    int64_t lowest = 0, highest = 0, bits = 0;
    uint64_t unevenness = ~lanes, expected = 0;
    SIM_WHOLE_ROW (lane) {
        lowest = ga_min(lowest, pattern->distances[lane]);
        highest = ga_max(highest, pattern->distances[lane]);
        bits |= pattern->distances[lane];
        unevenness |= pattern->distances[lane] ^ expected;
        expected += stride;
    }
    pattern->lanes = lanes;
    pattern->lowest = lowest;
    pattern->highest = highest;
    pattern->bits = bits;
    pattern->stride = unevenness ? 0 : (int64_t)stride;
    pattern->version++;
}

SIM_INLINE bool are_all_valid(const sim_request *request)
{
    const sim_pattern *pattern = &request->pattern;
    const int64_t first = request->first, last_start = request->place.size - request->bytes;
    return first >= 0 && first <= last_start && pattern->lowest >= -first &&
           pattern->highest <= last_start - first &&
           !(((request->place.start + first) | pattern->bits) & (request->bytes - 1));
}

/* The general path. It narrows the request to the lanes whose addresses were meant for the first
 * lane's allocation, and finds out for each whether it is valid. */
static void sort_lanes(sim_request *request, const uint64_t *addresses)
{
    const sim_place *place = &request->place;
    uint64_t generic[PTX_WARP_SIZE] = {0};
    sim_lanes together = 0;
    request->valid = 0;
    SIM_EACH_LANE (lane, request->lanes) {
        generic[lane] = generic_address(request, addresses[lane]);
        const int64_t offset = (int64_t)(generic[lane] - place->start);
        if (generic[lane] - place->range_start >= place->range_size)
            continue;
        together |= 1U << lane;
        if (offset >= 0 && offset <= place->size - request->bytes &&
            generic[lane] % request->bytes == 0)
            request->valid |= 1U << lane;
    }
    request->lanes = together;
    set_pattern(&request->pattern, together, generic);
    /* Gives this pattern a version of its own, and makes the next request set a new one. Some lanes
     * may be invalid, so costs cached for this request must not serve another. */
    request->pattern.version++;
    request->pattern.lanes = 0;
}

static void save_bytes(const sim_request *request, int64_t start, int64_t end)
{
    sim_allocation *allocation = request->place.allocation;
    start = ga_max(start, 0);
    end = ga_min(end, allocation->size);
    if (start >= end)
        return;
    sim_save(request->warp->block, &allocation->data_backup, start, end);
    if (allocation->written)
        sim_save(request->warp->block, &allocation->written_backup, start, end);
}

/* Saves what a request is about to overwrite: all at once if its lanes are near each other. */
static void save_old_values(const sim_request *request)
{
    const sim_pattern *pattern = &request->pattern;
    if (pattern->highest - pattern->lowest < SIM_PAGE_BYTES)
        save_bytes(request, request->first + pattern->lowest,
                   request->first + pattern->highest + request->bytes);
    else
        SIM_EACH_LANE (lane, request->lanes)
            save_bytes(request, sim_offset_of(request, lane),
                       sim_offset_of(request, lane) + request->bytes);
}

/* Shows a request to the observers, and carries it out unless one of them stops the launch. Returns
 * true if it may have changed memory. */
SIM_INLINE bool serve(sim_request *request)
{
    sim_block *block = request->warp->block;
    if (request->space == PTX_GLOBAL && ptx_is_atomic(request->instruction))
        sim_require_order(block);
    if (request->space == PTX_GLOBAL && request->site.is_write &&
        !block->machine->launch->sample.stride)
        save_old_values(request);
    for (const sim_observer *const *each = block->machine->observers; *each; each++)
        if ((*each)->access && !block->is_stopped)
            (*each)->access(request);
    const bool has_changed = !block->is_stopped && sim_move_values(request);
    if (has_changed && request->space == PTX_GLOBAL)
        sim_note_change(block, request->place.start + request->first);
    return has_changed;
}

/* Counts a poll that changed nothing, or that a loop waits on. A thread that keeps polling may be
 * waiting for another, so from time to time it lets the others run. */
static void count_poll(const sim_request *request)
{
    sim_warp *warp = request->warp;
    if (request->space == PTX_GLOBAL)
        sim_note_poll(warp->block, request->place.start + request->first);
    if (++warp->polls % POLLS_IN_A_TURN == 0)
        sim_yield(warp, request->op, warp->active.lanes);
}

SIM_SIMD void sim_access_memory(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    sim_block *block = warp->block;
    const ptx_instruction *instruction = op->instruction;
    sim_request *request = block->requests[op->access];
    if (!request)
        request = new_request(block, op);
    if (!request)
        return;
    request->warp = warp;
    const bool is_general = block->machine->launch->is_general;
    const uint32_t location = instruction->location
                                  ? instruction->location
                                  : sim_location(warp, sim_first_lane(lanes), instruction);
    uint64_t addresses[PTX_WARP_SIZE];
    sim_read_row(warp, &warp->active, &instruction->sources[0], addresses);

    bool has_changed = false;
    for (; lanes && !block->is_stopped; lanes &= ~request->lanes) {
        const uint64_t address = addresses[sim_first_lane(lanes)];
        /* Reuses the last request's allocation if the address is inside it. Local memory is always
         * looked up again, because each warp has its own. */
        if (address - request->origin >= (uint64_t)request->place.size ||
            location != request->site.location || request->space == PTX_LOCAL || is_general)
            find_allocation(request, location, address);
        request->first = (int64_t)(address - request->origin);
        request->lanes = request->valid = lanes;
        set_pattern(&request->pattern, lanes, addresses);
        if (is_general || !are_all_valid(request))
            sort_lanes(request, addresses);
        has_changed |= serve(request);
    }

    if (instruction->is_waited_on || (instruction->is_poll && !has_changed))
        count_poll(request);
    if (warp->gives_way) {
        warp->gives_way = false;
        sim_yield(warp, op, warp->active.lanes);
        warp->yielded = SIM_ALL_LANES;
    }
}

void sim_fence(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    SIM_NOTIFY(warp->block->machine, fence, warp, lanes, op->instruction->ordering & PTX_CTA);
}
