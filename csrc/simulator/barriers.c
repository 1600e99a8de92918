/* The instructions at which threads wait for each other: __syncthreads for a block, and for the
 * lanes that a mask names, __syncwarp, shuffles, votes and matches. Threads that have ended are
 * not waited for. */
#include "simulator/arithmetic.h"
#include "simulator/state.h"

enum { WAIT_STEPS = 6 }; /* for each lane */

static const ptx_instruction *waits_at(const sim_state *sim, const sim_warp *warp, unsigned lane)
{
    return &sim->module->instructions[warp->pc[lane]];
}

static int waiting_line(const sim_state *sim, const sim_warp *warp, unsigned lane)
{
    return sim_line(sim, warp, lane, waits_at(sim, warp, lane));
}

/* Lanes that meet may wait at different instructions, so each reads its own operands. */
static uint64_t operand(const sim_state *sim, const sim_warp *warp, unsigned lane, int n)
{
    const ptx_operand *source = &waits_at(sim, warp, lane)->sources[n];
    return sim_read(sim_source_of(sim, warp, warp->depth[lane], source), lane);
}

static sim_lanes mask_of(const sim_state *sim, const sim_warp *warp, unsigned lane)
{
    return operand(sim, warp, lane, waits_at(sim, warp, lane)->source_count - 1);
}

static void resume(const sim_state *sim, sim_warp *warp, unsigned lane, uint64_t value,
                   bool predicate)
{
    const uint32_t *destinations = waits_at(sim, warp, lane)->destinations;
    uint64_t (*registers)[SIM_WARP_SIZE] = warp->frames[warp->depth[lane]].registers;
    registers[destinations[0]][lane] = value;
    registers[destinations[1]][lane] = predicate;
    warp->pc[lane]++;
}

/* Within a warp */

/* The lane to read from, or SIM_NONE if that is outside the lane's own segment of the warp. */
static int shuffle_source(uint32_t mode, int lane, uint32_t b, uint32_t c)
{
    const int step = (int)(b & 31), segment = (int)(c >> 8 & 31), first = lane & segment;
    const int limit = first | ((int)(c & 31) & ~segment);
    const int source = mode & PTX_UP     ? lane - step
                       : mode & PTX_DOWN ? lane + step
                       : mode & PTX_BFLY ? lane ^ step
                                         : first | (step & ~segment);
    return (mode & PTX_UP ? source >= limit : source <= limit) ? source : SIM_NONE;
}

static sim_lanes lanes_equal_to(const uint64_t *values, sim_lanes lanes, uint64_t value)
{
    sim_lanes equal = 0;
    SIM_EACH_LANE (lane, lanes)
        equal |= (sim_lanes)(values[lane] == value) << lane;
    return equal;
}

static uint64_t vote(uint32_t mode, sim_lanes yes, sim_lanes all)
{
    if (mode & PTX_BALLOT)
        return yes;
    return mode & PTX_ANY ? yes != 0 : yes == all || (mode & PTX_UNI && !yes);
}

static void sync_warp(sim_state *sim, sim_warp *warp, sim_lanes lanes, sim_lanes mask)
{
    const uint32_t clock = sim_tick(sim);
    if (mask == UINT32_MAX) {
        warp->synced = clock;
        return;
    }
    warp->has_pairs = true;
    SIM_EACH_LANE (lane, lanes) {
        SIM_EACH_LANE (named, mask)
            warp->pair_synced[lane][named] = clock;
    }
}

static void release_lanes(sim_state *sim, sim_warp *warp, sim_lanes lanes, sim_lanes mask)
{
    const ptx_instruction *instruction = waits_at(sim, warp, sim_first_lane(lanes));
    const ptx_opcode opcode = instruction->opcode;
    /* CUDA leaves open what a shuffle reads from a lane that is not there. Here it is 0. */
    uint64_t values[SIM_WARP_SIZE] = {0};
    SIM_EACH_LANE (lane, opcode == PTX_BAR_WARP ? 0 : lanes) {
        const uint64_t value = operand(sim, warp, lane, 0);
        values[lane] = opcode == PTX_VOTE ? value & 1 : sim_extend(value, instruction->type);
    }
    const sim_lanes yes = lanes_equal_to(values, lanes, 1);
    if (opcode == PTX_BAR_WARP)
        sync_warp(sim, warp, lanes, mask);

    SIM_EACH_LANE (lane, lanes) {
        const uint32_t mode = waits_at(sim, warp, lane)->modifiers;
        if (opcode == PTX_SHFL) {
            const int source = shuffle_source(mode, (int)lane, operand(sim, warp, lane, 1),
                                              operand(sim, warp, lane, 2));
            resume(sim, warp, lane, values[source == SIM_NONE ? (int)lane : source],
                   source != SIM_NONE);
        } else if (opcode == PTX_MATCH) {
            const sim_lanes equal = lanes_equal_to(values, lanes, values[lane]);
            resume(sim, warp, lane, mode & PTX_ANY || equal == lanes ? equal : 0, equal == lanes);
            sim->steps += WAIT_STEPS;
        } else {
            resume(sim, warp, lane, vote(mode, yes, lanes), false);
        }
    }
    warp->at_warp_barrier &= ~lanes;
}

/* The lanes that wait at the same sort of instruction as this one, and that its mask names. */
static sim_lanes arrived_with(const sim_state *sim, const sim_warp *warp, unsigned lane)
{
    const ptx_opcode opcode = waits_at(sim, warp, lane)->opcode;
    sim_lanes arrived = 1U << lane;
    SIM_EACH_LANE (other, warp->at_warp_barrier & mask_of(sim, warp, lane))
        arrived |= (sim_lanes)(waits_at(sim, warp, other)->opcode == opcode) << other;
    return arrived;
}

static void release_complete_masks(sim_state *sim, sim_warp *warp)
{
    for (sim_lanes unseen = warp->at_warp_barrier; unseen;) {
        const unsigned lane = sim_first_lane(unseen);
        const sim_lanes mask = mask_of(sim, warp, lane), arrived = arrived_with(sim, warp, lane);
        sim->steps += (uint64_t)WAIT_STEPS * __builtin_popcount(arrived);
        if (!(mask & warp->live & ~arrived))
            release_lanes(sim, warp, arrived, mask);
        unseen &= ~arrived;
    }
}

void sim_exit(sim_state *sim, sim_warp *warp, sim_lanes lanes)
{
    warp->live &= ~lanes;
    warp->active &= ~lanes;
    release_complete_masks(sim, warp);
}

void sim_arrive(sim_state *sim, sim_warp *warp, const ptx_instruction *instruction, sim_lanes lanes)
{
    sim_send(warp, lanes, instruction - sim->module->instructions);
    if (instruction->opcode == PTX_BAR) {
        warp->at_barrier |= lanes;
        sim->steps += (uint64_t)WAIT_STEPS * __builtin_popcount(lanes);
        return;
    }
    SIM_EACH_LANE (lane, lanes)
        if (!(mask_of(sim, warp, lane) >> lane & 1))
            sim_report_lanes(sim, SIM_NOT_IN_MASK, sim_on_line(waiting_line(sim, warp, lane)), warp,
                             1U << lane, (sim_offence){.index = mask_of(sim, warp, lane)});
    warp->at_warp_barrier |= lanes;
    release_complete_masks(sim, warp);
}

/* Within a block */

/* A GPU would hang here. The lanes go on without the others, so that the launch can end. */
static void break_warp_deadlock(sim_state *sim, sim_warp *warp)
{
    const unsigned lane = sim_first_lane(warp->at_warp_barrier);
    const sim_lanes mask = mask_of(sim, warp, lane), arrived = arrived_with(sim, warp, lane);
    const sim_lanes missing = mask & warp->live & ~arrived;
    if (missing) {
        const sim_offence offence = {
            .other_line = waiting_line(sim, warp, sim_first_lane(missing)),
            .other_thread = warp->first_thread + sim_first_lane(missing),
        };
        sim_report_lanes(sim, SIM_WARP_BARRIER, sim_on_line(waiting_line(sim, warp, lane)), warp,
                         arrived, offence);
    }
    release_lanes(sim, warp, arrived, mask);
}

static sim_lanes lanes_at(const sim_state *sim, const sim_warp *warp,
                          const ptx_instruction *barrier)
{
    sim_lanes lanes = 0;
    SIM_EACH_LANE (lane, warp->at_barrier)
        lanes |= (sim_lanes)(waits_at(sim, warp, lane) == barrier) << lane;
    return lanes;
}

/* If threads wait at different barriers, those at the earliest go on, and may catch the rest up. */
static const ptx_instruction *earliest_barrier(const sim_state *sim)
{
    const ptx_instruction *earliest = NULL;
    for (const sim_warp *warp = sim->warps; warp < sim->warps + sim->warp_count; warp++)
        SIM_EACH_LANE (lane, warp->at_barrier)
            if (!earliest || waits_at(sim, warp, lane)->order < earliest->order)
                earliest = waits_at(sim, warp, lane);
    return earliest;
}

void sim_release_block(sim_state *sim)
{
    sim_warp *const end = sim->warps + sim->warp_count;
    for (sim_warp *warp = sim->warps; warp < end; warp++)
        if (warp->at_warp_barrier) {
            break_warp_deadlock(sim, warp);
            return;
        }

    const ptx_instruction *barrier = earliest_barrier(sim);
    if (!barrier)
        return;
    int threads = 0, yes = 0;
    bool is_divided = false;
    sim_offence offence = {0};
    for (const sim_warp *warp = sim->warps; warp < end; warp++) {
        const sim_lanes here = lanes_at(sim, warp, barrier), elsewhere = warp->at_barrier & ~here;
        threads += __builtin_popcount(here);
        SIM_EACH_LANE (lane, barrier->operation ? here : 0)
            yes += (int)(operand(sim, warp, lane, 1) & 1);
        if (elsewhere && !is_divided) {
            is_divided = true;
            offence.other_line = waiting_line(sim, warp, sim_first_lane(elsewhere));
            offence.other_thread = warp->first_thread + sim_first_lane(elsewhere);
        }
    }

    /* For __syncthreads_count, _and and _or. */
    const ptx_opcode operation = barrier->operation;
    const int result = operation == PTX_POPC  ? yes
                       : operation == PTX_AND ? yes == threads
                                              : yes > 0;
    for (sim_warp *warp = sim->warps; warp < end; warp++) {
        const sim_lanes here = lanes_at(sim, warp, barrier);
        if (is_divided && here)
            sim_report_lanes(sim, SIM_BARRIER,
                             sim_on_line(waiting_line(sim, warp, sim_first_lane(here))), warp, here,
                             offence);
        SIM_EACH_LANE (lane, here)
            resume(sim, warp, lane, result, false);
        warp->at_barrier &= ~here;
    }
    sim->barrier_clock = sim_tick(sim);
}
