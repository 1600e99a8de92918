/* Follows undefined values through memory; see marks.h.
 *
 * Each byte has a flag that says whether it is defined. A buffer brings its own flags, which
 * outlast the launch. Shared and local memory start undefined, and keep the origins of any
 * undefined value that is stored there. */
#include "simulator/checks/marks.h"
#include "simulator/ptx/types.h"

/* If a request's lanes all lie within this many bytes, one memchr checks the whole range. */
enum { SEARCHED_BYTES = 1024 };

static int64_t position_of(sim_byte_marks memory, unsigned lane, int64_t offset)
{
    return memory.start + lane * memory.lane_stride + offset;
}

static sim_origins origins_at(sim_byte_marks memory, int64_t position)
{
    const sim_origins *origins = memory.origins ? *memory.origins : NULL;
    return origins ? origins[position] : 0;
}

/* Makes a byte defined if `origins` is 0, and else undefined. */
static void set_byte(sim_block *block, sim_byte_marks memory, int64_t position, sim_origins origins)
{
    memory.defined[position] = !origins;
    sim_origins *all = origins && memory.origins
                           ? sim_allocate_once(block, memory.origins, memory.size * sizeof *all)
                           : NULL;
    if (all)
        all[position] = origins;
}

/* Loads and atomics */

static sim_origins report_unwritten(const sim_request *request, unsigned lane, int64_t offset)
{
    const sim_warp *warp = request->warp;
    const ptx_module *ptx = warp->block->machine->ptx;
    if (request->space == PTX_LOCAL && ptx->variables[request->site.allocation].is_parameter)
        return SIM_UNSET;
    const int shift = request->element_shift;
    const sim_report report = {
        .cause = SIM_UNINITIALIZED,
        .site = {request->site.location, request->site.allocation, false},
        .violation = {.thread = warp->first_thread + lane,
                      .index = offset >> shift,
                      .bytes = 1 << shift},
        .elements = 1,
    };
    return sim_report_origin(warp->block, &report);
}

/* Returns the mark of one value that a lane reads, at these bytes of the allocation. */
static sim_mark read_mark(const sim_request *request, sim_byte_marks memory, unsigned lane,
                          sim_range bytes)
{
    sim_mark mark = {0};
    int64_t reported = SIM_NONE; /* the last element that was reported */
    for (int64_t at = bytes.start; at < bytes.end; at++) {
        const int64_t position = position_of(memory, lane, at);
        if (memory.defined[position])
            continue;
        mark.bits |= (uint64_t)UINT8_MAX << 8 * (at - bytes.start);
        mark.origins |= origins_at(memory, position);
        if (!origins_at(memory, position) && at >> request->element_shift != reported) {
            reported = at >> request->element_shift;
            mark.origins |= report_unwritten(request, lane, at);
        }
    }
    return mark;
}

/* Stores */

/* Returns true if a lane's store has any defined bit. */
static bool is_partly_defined(const sim_request *request, const sim_register_marks *registers,
                              unsigned lane)
{
    const ptx_instruction *store = request->instruction;
    for (int i = 1; i < store->source_count; i++)
        if (ptx_extend(~sim_get_mark(registers, store->sources[i], lane).bits, store->type))
            return true;
    return false;
}

/* Returns true if the undefined bits of a lane's store to global memory may be a struct's padding,
 * which is copied along with its members. A store of one number to an array of numbers is never
 * padding. */
static bool may_store_padding(const sim_request *request, const sim_register_marks *registers,
                              unsigned lane)
{
    const int element_bytes =
        request->place.allocation ? request->place.allocation->element_bytes : 0;
    if (request->bytes == element_bytes && request->instruction->vector_size == 1)
        return false;
    /* The compiler copies a large struct in a loop, a byte at a time. */
    const bool is_in_a_copy =
        request->instruction->stores_member ||
        (!element_bytes && request->bytes == 1 && request->instruction->loop_depth);
    return (is_in_a_copy && request->value_bytes != element_bytes) ||
           is_partly_defined(request, registers, lane);
}

static void write_mark(const sim_request *request, sim_byte_marks memory, unsigned lane,
                       sim_range bytes, sim_mark mark)
{
    /* A byte with any defined bit counts as defined, since it may hold a bit-field. */
    for (int64_t at = bytes.start; memory.defined && at < bytes.end; at++, mark.bits >>= 8)
        set_byte(request->warp->block, memory, position_of(memory, lane, at),
                 (uint8_t)mark.bits == UINT8_MAX ? mark.origins : 0);
}

/* The general path, which follows the nth value of one lane's access. */
static void follow_value(const sim_request *request, sim_byte_marks memory,
                         sim_register_marks *registers, unsigned lane, int n)
{
    const ptx_instruction *instruction = request->instruction;
    const int64_t size = request->value_bytes;
    const sim_range bytes = sim_bytes_of(request, lane, (sim_range){n * size, (n + 1) * size});
    if (instruction->opcode == PTX_ST) {
        sim_mark mark = sim_get_mark(registers, instruction->sources[1 + n], lane);
        if (request->space == PTX_GLOBAL && ptx_extend(mark.bits, instruction->type) &&
            (mark.origins & SIM_COMPUTED || !may_store_padding(request, registers, lane))) {
            sim_use_value(request->warp, instruction, lane, mark.origins);
            mark = (sim_mark){0};
        }
        write_mark(request, memory, lane, bytes, mark);
        return;
    }
    if (!memory.defined || instruction->unused_values >> n & 1)
        return;
    sim_mark mark = read_mark(request, memory, lane, bytes);
    /* An exchange only returns the old value, and a compare-and-swap of a word may be meant for one
     * of its bytes. Any other atomic uses the old value. */
    const bool is_used =
        instruction->opcode == PTX_ATOM && instruction->operation != PTX_BY_EXCH &&
        !(instruction->operation == PTX_BY_CAS && ptx_extend(~mark.bits, instruction->type));
    if (is_used)
        sim_use_value(request->warp, instruction, lane, mark.origins);
    else if (instruction->operation != PTX_BY_CAS)
        sim_add_mark(request->warp, registers, instruction->destinations[n], lane,
                     (sim_mark){ptx_extend(mark.bits, instruction->type), mark.origins});
    if (instruction->opcode == PTX_ATOM)
        write_mark(request, memory, lane, bytes, (sim_mark){0});
}

/* The fast paths, for valid accesses that meet no mark */

SIM_INLINE bool are_defined(const sim_request *request, sim_byte_marks memory)
{
    const sim_pattern *pattern = &request->pattern;
    const int64_t span = pattern->highest - pattern->lowest + request->bytes;
    const bool *first = memory.defined + memory.start + request->first;
    if (!memory.lane_stride && span <= SEARCHED_BYTES &&
        !memchr(first + pattern->lowest, false, span))
        return true;
    const int size = request->value_bytes;
    uint64_t defined = UINT64_MAX;
    for (int at = 0; at < request->bytes; at += size)
        SIM_EACH_LANE (lane, request->lanes)
            defined &= ptx_load_bits(
                first + lane * memory.lane_stride + pattern->distances[lane] + at, size);
    return __builtin_popcountll(defined) == size;
}

SIM_INLINE void define(const sim_request *request, sim_byte_marks memory)
{
    const sim_pattern *pattern = &request->pattern;
    bool *first = memory.defined + memory.start + request->first;
    if (!memory.lane_stride && pattern->stride == request->bytes) {
        memset(first, true, (size_t)PTX_WARP_SIZE * request->bytes);
        return;
    }
    for (int at = 0; at < request->bytes; at += request->value_bytes)
        SIM_EACH_LANE (lane, request->lanes)
            ptx_store_bits(first + lane * memory.lane_stride + pattern->distances[lane] + at,
                           UINT64_MAX / UINT8_MAX * true, request->value_bytes);
}

static bool stores_a_mark(const sim_request *request)
{
    const sim_warp *warp = request->warp;
    const ptx_instruction *store = request->instruction;
    if (!warp->is_watched && !store->uses_unset_register)
        return false;
    const sim_register_marks *registers =
        sim_register_marks_of(warp, warp->active.depth, request->op->function);
    sim_lanes marked = 0;
    for (int i = 1; registers && i < store->source_count; i++)
        marked |= sim_marked_lanes(registers, store->sources[i]);
    return marked & request->lanes;
}

SIM_SIMD static void follow_request(sim_request *request)
{
    const sim_warp *warp = request->warp;
    const bool is_store = request->instruction->opcode == PTX_ST;
    const bool has_marks = is_store && request->place.allocation && stores_a_mark(request);
    const sim_byte_marks memory = sim_byte_marks_of(warp, &request->place);
    if (!has_marks && !memory.defined)
        return;
    if (!has_marks && request->valid == request->lanes &&
        !warp->block->machine->launch->is_general) {
        if (is_store)
            define(request, memory);
        /* The flags of a value that nothing uses are not read: another core may be writing them. */
        if (is_store || (!request->instruction->unused_values && are_defined(request, memory)))
            return;
    }
    sim_register_marks *registers =
        sim_register_marks_of(warp, warp->active.depth, request->op->function);
    SIM_EACH_LANE (lane, registers ? request->lanes : 0)
        for (int n = 0; n < request->instruction->vector_size; n++)
            follow_value(request, memory, registers, lane, n);
}

/* Calls */

static void copy_marks(const sim_warp *warp, sim_lanes lanes, const sim_place *to,
                       const sim_place *from)
{
    const sim_byte_marks target = sim_byte_marks_of(warp, to),
                         source = sim_byte_marks_of(warp, from);
    SIM_EACH_LANE (lane, target.defined ? lanes : 0)
        for (int64_t at = 0; at < ga_min(to->size, from->size); at++) {
            const int64_t position = position_of(source, lane, at);
            const bool is_defined = !source.defined || source.defined[position];
            const sim_origins origins = is_defined ? 0 : origins_at(source, position);
            set_byte(warp->block, target, position_of(target, lane, at),
                     is_defined || origins ? origins : SIM_UNSET);
        }
}

static void use_printed(const sim_warp *warp, const sim_op *call, unsigned lane,
                        const sim_place *place, sim_range bytes)
{
    const sim_byte_marks memory = sim_byte_marks_of(warp, place);
    sim_origins origins = 0;
    for (int64_t at = bytes.start; memory.defined && at < bytes.end; at++) {
        const int64_t position = position_of(memory, lane, at);
        if (!memory.defined[position])
            origins |= origins_at(memory, position) ? origins_at(memory, position) : SIM_UNSET;
    }
    sim_use_value(warp, call->instruction, lane, origins);
}

const sim_observer sim_undefined_check = {
    .start_block = sim_start_marks,
    .instruction = sim_propagate,
    .access = follow_request,
    .exchange = sim_exchange_marks,
    .enter = sim_mark_new_frame,
    .copy = copy_marks,
    .print = use_printed,
    .finish = sim_free_marks,
};
