/* Runs, for a warp's lanes, an instruction that only reads and writes registers. */
#include <fenv.h>

#include "simulator/arithmetic.h"
#include "simulator/state.h"

/* What a lane's instruction costs beyond an integer's one step. */
enum { FLOAT_STEPS = 2, SLOW_FLOAT_STEPS = 12 };

/* mov.b64 d, {low, high} packs, and mov.b64 {low, high}, a unpacks. */
static void pack_or_unpack(const sim_state *sim, const sim_warp *warp,
                           const ptx_instruction *instruction, sim_lanes lanes)
{
    const int bits = instruction->type.bits;
    const int source_bits = bits / instruction->source_count;
    const int destination_bits = bits / instruction->destination_count;
    SIM_EACH_LANE (lane, lanes) {
        uint64_t whole = 0;
        for (int i = 0; i < instruction->source_count && source_bits; i++) {
            const uint64_t part = sim_read(sim_nth_source(sim, warp, instruction, i), lane);
            whole |= sim_extend(part, (ptx_type){'b', source_bits, false}) << i * source_bits;
        }
        for (int i = 0; i < instruction->destination_count; i++)
            sim_nth_destination(warp, instruction, i)[lane] = whole >> i * destination_bits;
    }
}

static bool is_in_space(const sim_state *sim, uint64_t address, ptx_space space)
{
    const uint32_t i = sim_allocation_of(address);
    return (i < sim->allocation_count ? sim->allocations[i].space : PTX_GLOBAL) == space;
}

#define A sim_read(a, lane)
#define B sim_read(b, lane)
#define C sim_read(c, lane)

/* For a whole warp, the host's compiler can turn the plain loop into SIMD instructions. */
#define FOR_EACH_LANE(value)                                                                       \
    do {                                                                                           \
        if (lanes == UINT32_MAX)                                                                   \
            for (unsigned lane = 0; lane < SIM_WARP_SIZE; lane++)                                  \
                result[lane] = (value);                                                            \
        else                                                                                       \
            SIM_EACH_LANE (lane, lanes)                                                            \
                result[lane] = (value);                                                            \
    } while (0)

static void compute_floating(sim_state *sim, const sim_warp *warp,
                             const ptx_instruction *instruction, sim_lanes lanes)
{
    const sim_source a = sim_nth_source(sim, warp, instruction, 0),
                     b = sim_nth_source(sim, warp, instruction, 1),
                     c = sim_nth_source(sim, warp, instruction, 2);
    uint64_t *result = sim_nth_destination(warp, instruction, 0);
    const ptx_type type = instruction->type;
    const int mode = sim_rounding_mode(instruction);
    const bool is_slow = mode != FE_TONEAREST || instruction->modifiers & PTX_APPROX ||
                         (type.kind == 'f' && (type.bits == 16 || type.is_pair));
    sim->steps += (uint64_t)__builtin_popcount(lanes) * (is_slow ? SLOW_FLOAT_STEPS : FLOAT_STEPS);

    if (mode != FE_TONEAREST)
        fesetround(mode);
    if (instruction->opcode == PTX_CVT)
        FOR_EACH_LANE(sim_convert(instruction, A));
    else
        FOR_EACH_LANE(sim_floating(instruction, A, B, C));
    if (mode != FE_TONEAREST)
        fesetround(FE_TONEAREST);
}

static void compute_integer(const sim_state *sim, const sim_warp *warp,
                            const ptx_instruction *instruction, sim_lanes lanes)
{
    const sim_source a = sim_nth_source(sim, warp, instruction, 0),
                     b = sim_nth_source(sim, warp, instruction, 1),
                     c = sim_nth_source(sim, warp, instruction, 2),
                     d = sim_nth_source(sim, warp, instruction, 3);
    uint64_t *result = sim_nth_destination(warp, instruction, 0);
    uint64_t *carry = warp->frames[warp->active_depth].registers[PTX_CARRY];
    const ptx_opcode opcode = instruction->opcode;
    const ptx_type type = instruction->type;
    /* Every index is made with these three, so they are spared a call for each lane. */
    if (opcode == PTX_ADD && !instruction->modifiers)
        FOR_EACH_LANE(A + B);
    else if (opcode == PTX_MAD && instruction->modifiers == PTX_LO)
        FOR_EACH_LANE(A * B + C);
    else if (opcode == PTX_MUL && instruction->modifiers == PTX_WIDE)
        FOR_EACH_LANE(sim_extend(A, type) * sim_extend(B, type));
    else
        FOR_EACH_LANE(sim_integer(instruction, A, B, C, sim_read(d, lane), &carry[lane]));
}

void sim_compute(sim_state *sim, sim_warp *warp, const ptx_instruction *instruction,
                 sim_lanes lanes)
{
    const sim_source a = sim_nth_source(sim, warp, instruction, 0),
                     b = sim_nth_source(sim, warp, instruction, 1),
                     c = sim_nth_source(sim, warp, instruction, 2);
    uint64_t *result = sim_nth_destination(warp, instruction, 0);
    switch (instruction->opcode) {
    case PTX_MOV:
        if (instruction->source_count + instruction->destination_count > 2)
            pack_or_unpack(sim, warp, instruction, lanes);
        else
            FOR_EACH_LANE(A);
        return;
    case PTX_SELP: FOR_EACH_LANE(C & 1 ? A : B); return;
    case PTX_CVTA: /* only shared memory has addresses of its own, and the rest use generic ones */
        if (instruction->space != PTX_SHARED)
            FOR_EACH_LANE(A);
        else if (instruction->modifiers & PTX_TO)
            FOR_EACH_LANE(sim_generic_to_shared(sim->module, A));
        else
            FOR_EACH_LANE(sim_shared_to_generic(sim->module, A));
        return;
    case PTX_ISSPACEP: FOR_EACH_LANE(is_in_space(sim, A, instruction->space)); return;
    case PTX_ACTIVEMASK: FOR_EACH_LANE(lanes); return;
    case PTX_SET: FOR_EACH_LANE(sim_set_value(instruction, sim_setp(instruction, A, B, C))); return;
    case PTX_SETP: {
        uint64_t *second = sim_nth_destination(warp, instruction, 1);
        SIM_EACH_LANE (lane, lanes) {
            const unsigned both = sim_setp(instruction, A, B, C);
            result[lane] = both;
            second[lane] = both >> 1;
        }
        return;
    }
    default: break;
    }
    if (instruction->type.kind == 'f' || instruction->opcode == PTX_CVT)
        compute_floating(sim, warp, instruction, lanes);
    else
        compute_integer(sim, warp, instruction, lanes);
}
