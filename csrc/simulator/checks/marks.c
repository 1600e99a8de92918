/* Stores the marks of undefined values; see marks.h.
 *
 * The marks of a frame or of a shared variable are made when they are first needed. The next block
 * on the same core reuses them, and clears each when it first needs it. */
#include "simulator/checks/marks.h"

#include "simulator/ptx/addresses.h"

typedef struct {
    uint64_t owner; /* the `serial` of the block that these marks belong to */
    sim_register_marks registers[];
} frame_marks;

/* The marks of a shared variable, or of a frame's local memory. */
typedef struct {
    uint64_t owner;
    _Atomic(void *) origins;
    bool defined[];
} memory_marks;

/* This file's data in a block's notes. */
typedef struct {
    uint64_t serial; /* a counter that rises when a block starts */
    sim_map frames;  /* maps a warp, a depth, and a function or LOCAL_MEMORY to their marks */
    sim_warp_marks warps[];
} block_notes;

#define LOCAL_MEMORY UINT32_MAX

static block_notes *notes_of(const sim_block *block)
{
    return block->notes[SIM_UNDEFINED_NOTES];
}

void sim_start_marks(sim_block *block)
{
    const size_t bytes = block->machine->warp_count * sizeof(sim_warp_marks);
    block_notes *notes =
        sim_allocate_once(block, &block->notes[SIM_UNDEFINED_NOTES], sizeof *notes + bytes);
    if (notes)
        notes->serial++;
}

void sim_free_marks(sim_machine *machine)
{
    for (const sim_block *block = machine->blocks; block; block = block->next)
        if (notes_of(block))
            sim_map_clear(&notes_of(block)->frames);
}

/* Returns the marks of a frame's registers, or for LOCAL_MEMORY those of its local memory. On first
 * use it allocates `bytes` for them. */
static void *find_marks(const sim_warp *warp, uint64_t depth, uint32_t function, size_t bytes)
{
    sim_map *frames = &notes_of(warp->block)->frames;
    const uint64_t key = depth << 40 | (uint64_t)warp->index << 32 | function;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds it as an integer
    void *found = (void *)sim_map_get(frames, key);
    if (found)
        return found;
    found = sim_allocate(warp->block, bytes);
    return !found || sim_map_put(frames, key, (uintptr_t)found) ? found
                                                                : sim_checked(warp->block, NULL);
}

/* Registers */

static void mark_unset(const ptx_module *ptx, const ptx_function *function,
                       sim_register_marks *registers, sim_lanes lanes)
{
    for (uint32_t i = 0; i < function->unset_count; i++)
        registers[ptx->unset_registers[function->first_unset + i].index].unset |= lanes;
}

sim_register_marks *sim_register_marks_of(const sim_warp *warp, uint32_t depth, uint32_t index)
{
    const ptx_module *ptx = warp->block->machine->ptx;
    const ptx_function *function = &ptx->functions[index];
    frame_marks *frame = find_marks(warp, depth, index,
                                    sizeof *frame + function->registers * sizeof *frame->registers);
    if (!frame)
        return NULL;
    if (frame->owner != notes_of(warp->block)->serial) {
        frame->owner = notes_of(warp->block)->serial;
        for (uint32_t i = 0; i < function->registers; i++)
            frame->registers[i].marked = 0;
        mark_unset(ptx, function, frame->registers, SIM_ALL_LANES);
    }
    return frame->registers;
}

sim_mark sim_get_mark(const sim_register_marks *registers, ptx_operand operand, unsigned lane)
{
    if (!(sim_marked_lanes(registers, operand) >> lane & 1))
        return (sim_mark){0};
    const sim_register_marks *own = &registers[operand.index];
    return own->unset >> lane & 1 ? (sim_mark){UINT64_MAX, SIM_UNSET} : own->marks[lane];
}

sim_warp_marks *sim_warp_marks_of(const sim_warp *warp)
{
    return &notes_of(warp->block)->warps[warp->index];
}

void sim_add_mark(sim_warp *warp, sim_register_marks *registers, ptx_operand destination,
                  unsigned lane, sim_mark mark)
{
    mark.bits &= destination.lane_bytes ? UINT64_MAX >> (64 - 8 * destination.lane_bytes) : 1;
    if (destination.kind != PTX_REGISTER || !mark.bits || !(mark.origins & ~SIM_COMPUTED))
        return;
    sim_register_marks *own = &registers[destination.index];
    if (!own->marks)
        own->marks = sim_allocate(warp->block, PTX_WARP_SIZE * sizeof mark);
    if (!own->marks)
        return;
    const sim_mark old = own->marked >> lane & 1 ? own->marks[lane] : (sim_mark){0};
    own->marks[lane] = (sim_mark){old.bits | mark.bits, old.origins | mark.origins};
    own->marked |= 1U << lane;
    sim_watch(warp);
}

void sim_watch(sim_warp *warp)
{
    if (!warp->is_watched)
        *sim_warp_marks_of(warp) = (sim_warp_marks){0};
    warp->is_watched = true;
}

void sim_mark_loaded(const sim_request *request, unsigned lane, sim_range bytes, sim_origins origin)
{
    sim_register_marks *registers =
        sim_register_marks_of(request->warp, request->warp->active.depth, request->op->function);
    const int64_t offset = sim_offset_of(request, lane);
    for (int64_t at = bytes.start; registers && at < bytes.end; at += request->value_bytes)
        sim_add_mark(request->warp, registers,
                     request->instruction->destinations[(at - offset) / request->value_bytes], lane,
                     sim_wholly_undefined(origin));
}

/* Memory */

static sim_byte_marks claim(const sim_block *block, memory_marks *memory, int64_t size)
{
    if (!memory)
        return (sim_byte_marks){0};
    if (memory->owner != notes_of(block)->serial) {
        memory->owner = notes_of(block)->serial;
        memset(memory->defined, false, size);
        if (memory->origins)
            memset(memory->origins, 0, size * sizeof(sim_origins));
    }
    return (sim_byte_marks){memory->defined, &memory->origins, size, 0, 0};
}

static sim_byte_marks local_marks(const sim_warp *warp, uint32_t depth)
{
    const int64_t lane_bytes = (int64_t)warp->frames[depth].local_bytes,
                  size = PTX_WARP_SIZE * lane_bytes;
    sim_byte_marks marks = claim(
        warp->block, find_marks(warp, depth, LOCAL_MEMORY, sizeof(memory_marks) + size), size);
    marks.lane_stride = lane_bytes;
    return marks;
}

sim_byte_marks sim_byte_marks_of(const sim_warp *warp, const sim_place *place)
{
    sim_allocation *allocation = place->allocation;
    if (!allocation)
        return (sim_byte_marks){0};
    if (allocation->space == PTX_SHARED)
        return claim(warp->block,
                     sim_allocate_once(warp->block, &allocation->notes[SIM_UNDEFINED_NOTES],
                                       sizeof(memory_marks) + allocation->size),
                     allocation->size);
    if (allocation->space != PTX_LOCAL)
        return (sim_byte_marks){.defined = allocation->written};
    const uint32_t depth = place->start >> PTX_DEPTH_SHIFT;
    sim_byte_marks marks = local_marks(warp, depth);
    marks.start = place->data - warp->frames[depth].local;
    return marks;
}

void sim_mark_new_frame(sim_warp *warp, uint32_t depth, const ptx_function *function,
                        sim_lanes lanes)
{
    const ptx_module *ptx = warp->block->machine->ptx;
    sim_register_marks *registers =
        function->unset_count ? sim_register_marks_of(warp, depth, function - ptx->functions)
                              : NULL;
    if (registers)
        mark_unset(ptx, function, registers, lanes);
    const sim_byte_marks local = local_marks(warp, depth);
    SIM_EACH_LANE (lane, local.defined ? lanes : 0) {
        sim_origins *origins = *local.origins;
        memset(local.defined + lane * local.lane_stride, false, function->local_bytes);
        if (origins)
            memset(origins + lane * local.lane_stride, 0, function->local_bytes * sizeof *origins);
    }
}

/* Uses */

sim_origins sim_blame_unset(const sim_warp *warp, const ptx_instruction *instruction, unsigned lane,
                            sim_origins origins)
{
    if (!(origins & SIM_UNSET))
        return origins;
    const sim_report report = {
        .cause = SIM_UNSET_VARIABLE,
        .site = {.location = sim_location(warp, lane, instruction), .allocation = SIM_NONE},
        .violation = {.thread = warp->first_thread + lane, .index = instruction->has_folded_nan},
    };
    return (origins & ~SIM_UNSET) | sim_report_origin(warp->block, &report);
}

void sim_use_value(const sim_warp *warp, const ptx_instruction *instruction, unsigned lane,
                   sim_origins origins)
{
    origins = sim_blame_unset(warp, instruction, lane, origins) & ~SIM_COMPUTED;
    /* With -G, a function such as sinf branches on its argument, and indexes its tables by it. */
    const bool only_steers =
        instruction->opcode == PTX_BRA || (instruction->opcode == PTX_LD && !instruction->location);
    if (origins)
        sim_report_use(warp->block, origins, sim_location(warp, lane, instruction), only_steers);
}
