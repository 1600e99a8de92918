/* Loads, stores and atomics. Each lane's access is checked against its own array's bounds: a value
 * that lies outside is read as 0, or not written. */
#include <string.h>

#include "core/integers.h"
#include "simulator/arithmetic.h"
#include "simulator/state.h"

enum {
    ACCESS_STEPS = 3,   /* for each value that a lane moves */
    ATOMIC_STEPS = 16,  /* more for each lane of an atomic */
    POLLS_IN_A_ROW = 32 /* before a warp lets others run */
};

static sim_place nowhere(uint64_t address)
{
    return (sim_place){.allocation = SIM_NONE, .offset = (int64_t)address};
}

/* A binary search of a whole program's arrays. */
static sim_place locate_by_address(const sim_state *sim, uint64_t address)
{
    for (uint32_t low = 0, high = sim->launch->array_count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        const sim_array *array = &sim->launch->arrays[middle];
        if (!array->address || address < array->address - array->margin)
            high = middle;
        else if (address >= array->address + array->size + array->margin)
            low = middle + 1;
        else
            return (sim_place){(int)(sim->module->variable_count + middle),
                               (int64_t)(address - array->address), array->data,
                               (int64_t)array->size, 0};
    }
    return nowhere(address);
}

sim_place sim_locate(const sim_state *sim, const sim_warp *warp, unsigned lane, uint64_t address)
{
    const uint32_t index = sim_allocation_of(address), depth = address >> SIM_DEPTH_SHIFT;
    if (index >= sim->allocation_count)
        return locate_by_address(sim, address);
    const sim_allocation *allocation = &sim->allocations[index];
    sim_place place = {(int)index, sim_offset_of(address), allocation->data,
                       (int64_t)allocation->size, 0};
    if (allocation->space != PTX_LOCAL)
        return depth ? nowhere(address) : place;

    /* A pointer to a local variable is good only until its function returns. */
    const uint64_t start = sim->module->variables[index].offset;
    if (depth > warp->depth[lane] || start + allocation->size > warp->frames[depth].local_bytes)
        return nowhere(address);
    place.lane_stride = (int64_t)warp->frames[depth].local_bytes;
    place.data = warp->frames[depth].local + lane * place.lane_stride + start;
    return place;
}

/* Where a lane's nth value is, or NULL if that is outside the array. */
static inline unsigned char *value_at(const sim_request *r, unsigned lane, int n)
{
    const int64_t offset = (int64_t)((uint64_t)r->offsets[lane] + (uint64_t)n * r->value_bytes);
    if (!r->place.data || offset < 0 || offset > r->place.size - r->value_bytes)
        return NULL;
    return r->place.data + (lane - sim_first_lane(r->lanes)) * r->place.lane_stride + offset;
}

/* With a constant size, each memcpy is one machine instruction. */
static inline void copy_value(void *to, const void *from, int bytes)
{
    switch (bytes) {
    case 4: memcpy(to, from, 4); break;
    case 8: memcpy(to, from, 8); break;
    case 2: memcpy(to, from, 2); break;
    default: memcpy(to, from, 1);
    }
}

static inline uint64_t load(const sim_request *r, unsigned lane, int n)
{
    const unsigned char *at = value_at(r, lane, n);
    if (at && r->value_bytes == sizeof(uint32_t)) { /* the usual size stays in a register */
        uint32_t word;
        memcpy(&word, at, sizeof word);
        return sim_extend(word, r->instruction->type);
    }
    uint64_t bits = 0;
    if (at)
        copy_value(&bits, at, r->value_bytes);
    return sim_extend(bits, r->instruction->type);
}

static inline void store(const sim_request *r, unsigned lane, int n, uint64_t bits)
{
    unsigned char *at = value_at(r, lane, n);
    if (at)
        copy_value(at, &bits, r->value_bytes);
}

static void report_outside(sim_state *sim, const sim_request *r, sim_thread thread, int64_t offset)
{
    sim_offence offence = {.thread = thread, .index = offset, .bytes = 1 << r->element_shift};
    if (r->site.allocation == SIM_NONE) {
        /* These are kept apart from the null pointers that reading through them leads to. */
        const bool is_hosts = offset >> 32 > 0 && offset >> 48 == 0;
        sim_report(sim, is_hosts ? SIM_HOST_ADDRESS : SIM_OUT_OF_BOUNDS, r->site, offence);
        return;
    }
    const int64_t start = offset < 0 ? offset : ga_max(offset, r->place.size);
    const int64_t end = offset < 0 ? ga_min(offset + r->bytes, 0) : offset + r->bytes;
    offence.index = start >> r->element_shift;
    sim_report_elements(sim, sim_report(sim, SIM_OUT_OF_BOUNDS, r->site, offence), offence.index,
                        (end - 1) >> r->element_shift);
}

/* Gives the lanes whose access is aligned and wholly inside the array, and reports the others. */
static sim_lanes check_bounds(sim_state *sim, const sim_warp *warp, const sim_request *r)
{
    sim_lanes valid = r->lanes;
    SIM_EACH_LANE (lane, r->lanes) {
        const int64_t offset = r->offsets[lane];
        const sim_thread thread = warp->first_thread + lane;
        if (offset < 0 || offset > r->place.size - r->bytes) {
            report_outside(sim, r, thread, offset);
        } else if (offset & (r->bytes - 1)) {
            const sim_offence offence = {thread, offset >> r->element_shift, r->bytes, 0, 0};
            sim_report_elements(sim, sim_report(sim, SIM_MISALIGNED, r->site, offence),
                                offence.index, offence.index);
        } else {
            continue;
        }
        valid &= ~(1U << lane);
    }
    return valid;
}

static void add_to_story(sim_state *sim, const sim_request *r, unsigned lane, int n, bool is_write,
                         uint64_t bits)
{
    const uint32_t allocation = r->site.allocation;
    if (allocation < sim->module->variable_count &&
        sim->module->variables[allocation].is_parameter && value_at(r, lane, n))
        return;
    sim_results *results = sim->results;
    sim_story_entry *entry = sim_checked(sim, SIM_APPEND(results->story, results->story_count));
    if (entry)
        *entry = (sim_story_entry){
            .site = {r->site.line, r->site.allocation, is_write},
            .offset = (int64_t)((uint64_t)r->offsets[lane] + (uint64_t)n * r->value_bytes),
            .type = r->instruction->type,
            .bits = bits,
            .is_inside = value_at(r, lane, n),
        };
    if (results->story_count >= SIM_MAX_STORY)
        sim_stop(sim, SIM_STOPPED);
}

/* The thread whose story is told, if it is among the request's lanes. */
static sim_lanes watched_lane(const sim_state *sim, const sim_warp *warp, const sim_request *r)
{
    const uint64_t lane = sim->launch->watched - warp->first_thread;
    return lane < SIM_WARP_SIZE ? r->lanes & 1U << lane : 0;
}

/* These two take a copy of the request, which the compiler then knows that no store can change. */
static void load_values(sim_state *sim, const sim_warp *warp, const sim_request r)
{
    for (int n = 0; n < r.instruction->vector_size; n++) {
        uint64_t *restrict result = sim_nth_destination(warp, r.instruction, n);
        SIM_EACH_LANE (lane, r.lanes)
            result[lane] = load(&r, lane, n);
        SIM_EACH_LANE (lane, watched_lane(sim, warp, &r))
            add_to_story(sim, &r, lane, n, false, result[lane]);
    }
}

static void store_values(sim_state *sim, const sim_warp *warp, const sim_request r)
{
    for (int n = 0; n < r.instruction->vector_size; n++) {
        const sim_source values = sim_nth_source(sim, warp, r.instruction, 1 + n);
        SIM_EACH_LANE (lane, r.lanes)
            store(&r, lane, n, sim_read(values, lane));
        SIM_EACH_LANE (lane, watched_lane(sim, warp, &r))
            add_to_story(sim, &r, lane, n, true, sim_read(values, lane));
    }
}

/* Says whether any lane changed memory. */
static bool apply_atomics(sim_state *sim, const sim_warp *warp, const sim_request *r)
{
    const ptx_instruction *atomic = r->instruction;
    const sim_source b = sim_nth_source(sim, warp, atomic, 1),
                     c = sim_nth_source(sim, warp, atomic, 2);
    bool has_changed = false;
    SIM_EACH_LANE (lane, r->lanes) {
        const uint64_t old = load(r, lane, 0);
        const uint64_t new =
            sim_atomic(atomic, r->space, old, sim_read(b, lane), sim_read(c, lane));
        store(r, lane, 0, new);
        sim_nth_destination(warp, atomic, 0)[lane] = old;
        has_changed |= load(r, lane, 0) != old;
        if (watched_lane(sim, warp, r) >> lane & 1) {
            add_to_story(sim, r, lane, 0, false, old);
            add_to_story(sim, r, lane, 0, true, new);
        }
        sim->steps += ATOMIC_STEPS;
    }
    return has_changed;
}

typedef struct {
    uint64_t start, size;
} address_range;

/* The addresses that are meant for the same allocation as this one. */
static address_range range_around(uint64_t address, const sim_allocation *allocation)
{
    if (!allocation)
        return (address_range){address, 1};
    const sim_array *array = allocation->array;
    if (array && array->address && address >> SIM_OFFSET_BITS < SIM_FIRST_ALLOCATION)
        return (address_range){array->address - array->margin, array->size + 2 * array->margin};
    const uint64_t size = (uint64_t)1 << SIM_OFFSET_BITS;
    return (address_range){address / size * size, size};
}

/* Narrows the request to those of the lanes whose addresses are in the first one's array. */
static void aim(const sim_state *sim, const sim_warp *warp, sim_request *r, sim_lanes lanes,
                const uint64_t *addresses)
{
    const uint64_t first = addresses[sim_first_lane(lanes)];
    r->place = sim_locate(sim, warp, sim_first_lane(lanes), first);
    r->site.allocation = r->place.allocation;
    const sim_allocation *allocation =
        r->site.allocation == SIM_NONE ? NULL : &sim->allocations[r->site.allocation];
    const address_range range = range_around(first, allocation);
    const uint64_t start = first - r->place.offset;
    sim_lanes together = 0;
    SIM_EACH_LANE (lane, lanes) {
        together |= (sim_lanes)(addresses[lane] - range.start < range.size) << lane;
        r->offsets[lane] = (int64_t)(addresses[lane] - start);
    }
    r->lanes = together;

    r->space = allocation ? allocation->space : PTX_GENERIC;
    if (r->site.is_write && (r->space == PTX_CONST || r->space == PTX_PARAM))
        r->place.size = 0; /* none of it can be written */
    /* Where the elements' type is not known, as for a variable, it is taken from the access. */
    const int element_bytes =
        allocation && allocation->array ? allocation->array->element_bytes : 0;
    r->element_shift = __builtin_ctz(element_bytes ? element_bytes : r->value_bytes);
}

static sim_access access_of(const sim_state *sim, const ptx_instruction *instruction)
{
    if (instruction->opcode == PTX_ATOM || instruction->modifiers & PTX_RELAXED)
        return SIM_ATOMIC;
    if (instruction->opcode == PTX_LD)
        return SIM_READ;
    /* After a fence, a volatile store is the flag that hands data over. */
    return instruction->modifiers & PTX_VOLATILE && sim->has_fenced ? SIM_ATOMIC : SIM_WRITE;
}

/* Every kernel starts with these, and they are the same for all lanes. */
static bool load_kernel_parameter(const sim_state *sim, const sim_warp *warp,
                                  const ptx_instruction *instruction, sim_lanes lanes)
{
    if (instruction->opcode != PTX_LD || instruction->space != PTX_PARAM ||
        instruction->vector_size > 1 || instruction->sources[0].kind != PTX_VARIABLE)
        return false;
    const sim_place place = sim_locate(sim, warp, 0, instruction->sources[0].offset);
    if (!place.data || place.offset != 0 || place.size != instruction->type.bits / 8)
        return false;
    uint64_t bits = 0, *result = sim_nth_destination(warp, instruction, 0);
    copy_value(&bits, place.data, (int)place.size);
    bits = sim_extend(bits, instruction->type);
    SIM_EACH_LANE (lane, lanes)
        result[lane] = bits;
    return true;
}

/* A thread that keeps looking at memory may be waiting for another to change it. */
static void poll(sim_warp *warp)
{
    if (++warp->polls % POLLS_IN_A_ROW == 0) {
        warp->yielded |= warp->active;
        sim_send(warp, warp->active, warp->active_pc);
    }
}

void sim_access_memory(sim_state *sim, sim_warp *warp, const ptx_instruction *instruction,
                       sim_lanes lanes)
{
    if (load_kernel_parameter(sim, warp, instruction, lanes))
        return;
    const ptx_opcode opcode = instruction->opcode;
    uint64_t addresses[SIM_WARP_SIZE];
    int64_t offsets[SIM_WARP_SIZE];
    sim_request r = {
        .instruction = instruction,
        .site = {sim_line(sim, warp, sim_first_lane(lanes), instruction), 0, opcode != PTX_LD},
        .access = access_of(sim, instruction),
        .value_bytes = instruction->type.bits / 8,
        .bytes = instruction->type.bits / 8 * instruction->vector_size,
        .offsets = offsets,
    };
    const sim_source source = sim_nth_source(sim, warp, instruction, 0);
    const bool is_shared = instruction->space == PTX_SHARED;
    SIM_EACH_LANE (lane, lanes) {
        const uint64_t address = sim_read(source, lane);
        addresses[lane] = is_shared ? sim_shared_to_generic(sim->module, address) : address;
    }
    sim->has_fenced |= (instruction->modifiers & PTX_RELEASE) != 0;

    /* Lanes usually share one array, but each can choose its own pointer. */
    bool has_changed = opcode == PTX_ST;
    for (; lanes; lanes &= ~r.lanes) {
        aim(sim, warp, &r, lanes, addresses);
        sim->steps +=
            (uint64_t)ACCESS_STEPS * (8 + __builtin_popcount(lanes) * instruction->vector_size);
        const sim_lanes valid = check_bounds(sim, warp, &r);
        if (r.space == PTX_GLOBAL || r.space == PTX_SHARED) {
            sim_check_races(sim, warp, &r);
            sim_count_request(sim, warp, &r, valid);
        }
        if (opcode == PTX_LD)
            load_values(sim, warp, r);
        else if (opcode == PTX_ST)
            store_values(sim, warp, r);
        else
            has_changed |= apply_atomics(sim, warp, &r);
    }

    if (r.access == SIM_ATOMIC || (opcode == PTX_LD && instruction->modifiers & PTX_VOLATILE)) {
        sim_synchronize(sim, r.site.is_write);
        if (!has_changed)
            poll(warp);
    }
}
