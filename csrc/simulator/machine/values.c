/* Carries out a request: moves its values between registers and memory. A value that lies outside
 * the allocation is read as 0, or is not written. */
#include <math.h>
#include <stdlib.h>

#include "simulator/machine/internal.h"

/* The nth value of each lane's vector. Passed by value, so that stores cannot alias it. */
typedef struct {
    unsigned char *data;
    int64_t first, lane_stride;
    const int64_t *distances;
    sim_lanes inside; /* the lanes whose nth value is in bounds */
} nth_values;

SIM_INLINE nth_values locate_values(const sim_request *request, int n)
{
    const int64_t skipped = (int64_t)n * request->value_bytes;
    const sim_place *place = &request->place;
    sim_lanes inside = request->valid;
    SIM_EACH_LANE (lane, place->size ? request->lanes & ~request->valid : 0) {
        const int64_t offset = sim_offset_of(request, lane) + skipped;
        inside |= (sim_lanes)(offset >= 0 && offset <= place->size - request->value_bytes) << lane;
    }
    return (nth_values){place->data, inside ? request->first + skipped : 0, place->lane_stride,
                        request->pattern.distances, inside};
}

SIM_INLINE unsigned char *address_of(nth_values values, unsigned lane)
{
    return values.data + (values.first + values.distances[lane] + lane * values.lane_stride);
}

/* Returns the watched thread's lane, if it takes part in the request. */
SIM_INLINE sim_lanes watched_lane(const sim_request *request)
{
    const sim_warp *warp = request->warp;
    const uint64_t lane = warp->block->machine->launch->watched - warp->first_thread;
    return lane < PTX_WARP_SIZE ? request->lanes & 1U << lane : 0;
}

static void show_value(const sim_request *request, unsigned lane, int n, bool is_write,
                       uint64_t bits)
{
    const uint64_t offset = sim_offset_of(request, lane) + (uint64_t)n * request->value_bytes;
    const sim_value value = {(int64_t)offset, bits, is_write,
                             locate_values(request, n).inside >> lane & 1};
    SIM_NOTIFY(request->warp->block->machine, value, request, value);
}

/* Loads and stores */

/* Returns true if the fast path applies: every lane is in bounds, the value is as wide as its
 * register, and no lane is being traced. */
SIM_INLINE bool is_plain(const sim_request *request, const ptx_operand *operand)
{
    return request->valid == request->lanes && (int)operand->lane_bytes == request->value_bytes &&
           !operand->offset && !watched_lane(request) &&
           !request->warp->block->machine->launch->is_general;
}

SIM_INLINE void load_row(const sim_request *request, nth_values from, void *row, int bytes)
{
    if (request->pattern.stride == bytes && !from.lane_stride) {
        sim_copy_row(row, address_of(from, 0), bytes);
    } else if (request->lanes == SIM_ALL_LANES && !from.lane_stride) {
#pragma GCC unroll 32
        SIM_WHOLE_ROW (lane)
            memcpy((char *)row + (size_t)lane * bytes, address_of(from, lane), bytes);
    } else {
        SIM_EACH_LANE (lane, request->lanes)
            memcpy((char *)row + (size_t)lane * bytes, address_of(from, lane), bytes);
    }
}

SIM_INLINE void store_row(const sim_request *request, nth_values to, const void *row, int bytes)
{
    if (request->pattern.stride == bytes && !to.lane_stride)
        sim_copy_row(address_of(to, 0), row, bytes);
    else
        SIM_EACH_LANE (lane, request->lanes)
            memcpy(address_of(to, lane), (const char *)row + (size_t)lane * bytes, bytes);
}

static void load_any(const sim_request *request, int n)
{
    const nth_values from = locate_values(request, n);
    const ptx_type type = request->instruction->type;
    uint64_t values[PTX_WARP_SIZE] = {0};
    SIM_EACH_LANE (lane, from.inside)
        values[lane] = ptx_extend(ptx_load_bits(address_of(from, lane), type.bits / 8), type);
    sim_write_result(request->warp, request->op, n, request->lanes, values);
    SIM_EACH_LANE (lane, watched_lane(request))
        show_value(request, lane, n, false, values[lane]);
}

static void store_any(const sim_request *request, int n)
{
    const nth_values to = locate_values(request, n);
    const int bytes = request->value_bytes;
    uint64_t values[PTX_WARP_SIZE];
    sim_read_source(request->warp, request->op, 1 + n, values);
    SIM_EACH_LANE (lane, to.inside)
        ptx_store_bits(address_of(to, lane), values[lane], bytes);
    SIM_EACH_LANE (lane, watched_lane(request))
        show_value(request, lane, n, true, values[lane]);
}

SIM_INLINE void load(const sim_request *request, int n)
{
    const ptx_operand *destination = &request->instruction->destinations[n];
    void *row = request->warp->active.registers + destination->start;
    /* A value that nothing uses is not loaded. The race check skips it, so another core may be
     * writing it. */
    if (request->instruction->unused_values >> n & 1 && !watched_lane(request))
        return;
    if (!is_plain(request, destination))
        load_any(request, n);
    else if (request->value_bytes == sizeof(uint32_t))
        load_row(request, locate_values(request, n), row, sizeof(uint32_t));
    else
        load_row(request, locate_values(request, n), row, sizeof(uint64_t));
}

SIM_INLINE void store(const sim_request *request, int n)
{
    const ptx_operand *source = &request->instruction->sources[1 + n];
    const void *row = request->warp->active.registers + source->start;
    if (!is_plain(request, source))
        store_any(request, n);
    else if (request->value_bytes == sizeof(uint32_t))
        store_row(request, locate_values(request, n), row, sizeof(uint32_t));
    else
        store_row(request, locate_values(request, n), row, sizeof(uint64_t));
}

/* Atomics */

/* Returns the sum for a floating-point atomicAdd. In global memory, a GPU flushes subnormal floats
 * to zero, and passes on a double's NaN unchanged. */
static uint64_t add_floats(ptx_type type, ptx_space space, uint64_t old, uint64_t b)
{
    const float x = ptx_float_of(old), y = ptx_float_of(b);
    if (type.bits == 32 && !type.is_pair && isnormal(x) && isnormal(y) && isnormal(x + y))
        return ptx_bits_of_float(x + y); /* the usual case */
    const bool is_global = space == PTX_GLOBAL && !type.is_pair;
    if (is_global && type.bits == 64 && (isnan(ptx_double_of(b)) || isnan(ptx_double_of(old))))
        return isnan(ptx_double_of(b)) ? b : old;
    return sim_add_floats(type, is_global && type.bits == 32 ? PTX_FTZ : 0, old, b);
}

/* Returns the value that an atomic leaves in memory. */
SIM_INLINE uint64_t combine(ptx_operation by, ptx_type type, ptx_space space, uint64_t old,
                            uint64_t b, uint64_t c)
{
    switch (by) {
    case PTX_BY_ADD: return type.kind == 'f' ? add_floats(type, space, old, b) : old + b;
    case PTX_BY_AND: return old & b;
    case PTX_BY_OR: return old | b;
    case PTX_BY_XOR: return old ^ b;
    case PTX_BY_MIN: return ptx_is_less(type, old, b) ? old : b;
    case PTX_BY_MAX: return ptx_is_less(type, old, b) ? b : old;
    case PTX_BY_INC: return old >= b ? 0 : old + 1;
    case PTX_BY_DEC: return old == 0 || old > b ? b : old - 1;
    case PTX_BY_CAS: return old == b ? c : old;
    case PTX_BY_EXCH: return b;
    case PTX_BY_NOTHING:
    case PTX_BY_POPC: break;
    }
    abort(); /* the decoder refuses an atomic with PTX_BY_NOTHING or PTX_BY_POPC */
}

/* Applies an atomic lane by lane, from the lowest up. Returns true if any lane changed memory. */
SIM_INLINE bool apply_atomics(const sim_request *request)
{
    const ptx_operation by = request->instruction->operation;
    const ptx_type type = request->instruction->type;
    const nth_values at = locate_values(request, 0);
    const sim_lanes watched = watched_lane(request);
    const int bytes = request->value_bytes;
    uint64_t old[PTX_WARP_SIZE] = {0}, b[PTX_WARP_SIZE], c[PTX_WARP_SIZE];
    sim_read_source(request->warp, request->op, 1, b);
    sim_read_source(request->warp, request->op, 2, c);
    bool has_changed = false;
    SIM_EACH_LANE (lane, request->lanes) {
        const bool is_inside = at.inside >> lane & 1;
        if (is_inside)
            old[lane] = ptx_extend(ptx_load_bits(address_of(at, lane), bytes), type);
        const uint64_t new = ptx_extend(
            combine(by, type, request->space, old[lane], ptx_extend(b[lane], type), c[lane]), type);
        if (is_inside)
            ptx_store_bits(address_of(at, lane), new, bytes);
        has_changed |= is_inside && new != old[lane];
        if (watched >> lane & 1) {
            show_value(request, lane, 0, false, old[lane]);
            show_value(request, lane, 0, true, new);
        }
    }
    sim_write_result(request->warp, request->op, 0, request->lanes, old);
    return has_changed;
}

SIM_SIMD bool sim_move_values(const sim_request *request)
{
    const ptx_instruction *instruction = request->instruction;
    if (instruction->opcode == PTX_ATOM)
        return apply_atomics(request);
    for (int n = 0; n < instruction->vector_size; n++)
        if (instruction->opcode == PTX_LD)
            load(request, n);
        else
            store(request, n);
    return instruction->opcode == PTX_ST;
}
