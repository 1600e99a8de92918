/* The instructions at which threads wait for each other. A block's threads wait at __syncthreads.
 * The lanes that a mask names wait at __syncwarp, and at shuffles, votes and matches; all of those
 * are called warp barriers here. Nothing waits for a thread that has ended.
 *
 * Lanes that meet may wait at different instructions, so each group reads its own operands. */
#include "simulator/machine/internal.h"

enum { WAIT_FUEL = 4 }; /* the fuel that each lane uses at a warp barrier */

static const sim_op *waits_at(const sim_warp *warp, unsigned lane)
{
    return &warp->block->machine->launch->module->ops[warp->pc[lane]];
}

/* Returns a fault that names the first of these lanes as a thread that waits somewhere else. */
static sim_fault waiting_elsewhere(const sim_warp *warp, sim_lanes lanes)
{
    const unsigned lane = sim_first_lane(lanes);
    return (sim_fault){
        .other_thread = warp->first_thread + lane,
        .other_location = sim_location(warp, lane, waits_at(warp, lane)->instruction),
    };
}

SIM_SIMD static void read_operand(const sim_warp *warp, const sim_group *group, int n,
                                  uint64_t *values)
{
    sim_read_row(warp, group, &group->op->instruction->sources[n], values);
}

/* Gives a waiting group its results, and moves it past its instruction. */
SIM_INLINE void resume(sim_warp *warp, const sim_group *group, uint64_t (*results)[PTX_WARP_SIZE])
{
    const ptx_instruction *instruction = group->op->instruction;
    for (int n = 0; n < instruction->destination_count && n < 2; n++)
        sim_write_row(group, &instruction->destinations[n], group->lanes, results[n]);
    sim_fill_lanes(warp->pc, group->lanes, sim_pc_of(warp, group->op) + 1);
}

/* Within a warp */

/* The lanes that have met at a warp barrier, and each one's first operand. CUDA does not define
 * what a shuffle reads from any other lane. Here it reads 0. */
typedef struct {
    sim_lanes lanes;
    uint64_t values[PTX_WARP_SIZE];
} meeting;

static sim_lanes lanes_with(const meeting *met, uint64_t value)
{
    sim_lanes equal = 0;
    SIM_EACH_LANE (lane, met->lanes)
        equal |= (sim_lanes)(met->values[lane] == value) << lane;
    return equal;
}

/* Returns the lane to read from, or SIM_NONE if that is outside the lane's segment of the warp. */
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

static uint64_t vote(uint32_t mode, sim_lanes yes, sim_lanes all)
{
    if (mode & PTX_BALLOT)
        return yes;
    return mode & PTX_ANY ? yes != 0 : yes == all || (mode & PTX_UNI && !yes);
}

/* Computes the two results of a shuffle, a match or a vote for each lane: a value and a
 * predicate. */
SIM_INLINE void exchange(sim_warp *warp, const sim_group *group, const meeting *met,
                         uint64_t (*results)[PTX_WARP_SIZE])
{
    const ptx_opcode opcode = group->op->instruction->opcode;
    const uint32_t mode = group->op->instruction->modifiers;
    int sources[PTX_WARP_SIZE];
    sim_lanes needed = 0;
    if (opcode == PTX_SHFL) {
        uint64_t b[PTX_WARP_SIZE], c[PTX_WARP_SIZE];
        read_operand(warp, group, 1, b);
        read_operand(warp, group, 2, c);
        SIM_WHOLE_ROW (lane) {
            const int source = shuffle_source(mode, lane, b[lane], c[lane]);
            sources[lane] = source == SIM_NONE ? lane : source;
            needed |= 1U << sources[lane] & sim_mask_of(group->lanes, lane);
            results[0][lane] = met->values[sources[lane]];
            results[1][lane] = source != SIM_NONE;
        }
    } else if (opcode == PTX_MATCH) {
        SIM_EACH_LANE (lane, group->lanes) {
            const sim_lanes equal = lanes_with(met, met->values[lane]);
            results[0][lane] = mode & PTX_ANY || equal == met->lanes ? equal : 0;
            results[1][lane] = equal == met->lanes;
            sim_use_fuel(warp->block, WAIT_FUEL);
        }
    } else if (opcode == PTX_VOTE) {
        const uint64_t outcome = vote(mode, lanes_with(met, 1), met->lanes);
        SIM_WHOLE_ROW (lane)
            results[0][lane] = outcome;
    }
    if (opcode != PTX_BAR_WARP && (warp->is_watched || needed & ~met->lanes))
        SIM_NOTIFY(warp->block->machine, exchange, warp, group, met->lanes, sources);
}

SIM_SIMD static void release_lanes(sim_warp *warp, sim_lanes lanes)
{
    const ptx_instruction *first = waits_at(warp, sim_first_lane(lanes))->instruction;
    meeting met = {.lanes = lanes};
    SIM_NOTIFY(warp->block->machine, warp_barrier, warp, lanes, first);
    if (first->opcode != PTX_BAR_WARP) {
        const ptx_type type = first->opcode == PTX_VOTE ? (ptx_type){'p', 1, false} : first->type;
        SIM_EACH_GROUP (group, warp, lanes) {
            uint64_t values[PTX_WARP_SIZE];
            read_operand(warp, &group, 0, values);
            SIM_WHOLE_ROW (lane)
                met.values[lane] |= ptx_extend(values[lane], type) & sim_mask_of(group.lanes, lane);
        }
    }
    SIM_EACH_GROUP (group, warp, lanes) {
        uint64_t results[2][PTX_WARP_SIZE] = {0};
        exchange(warp, &group, &met, results);
        resume(warp, &group, results);
    }
    warp->at_warp_barrier &= ~lanes;
}

/* Returns the lanes whose mask names the same live lanes as this lane's. */
SIM_INLINE sim_lanes with_the_same_mask(const sim_warp *warp, unsigned lane)
{
    sim_lanes same = 0;
    SIM_WHOLE_ROW (other)
        same |= -!((warp->member_masks[other] ^ warp->member_masks[lane]) & warp->live) &
                sim_bit_of(other);
    return same;
}

/* Returns the lanes that have arrived at this lane's warp barrier: the lane itself, and those in
 * its mask that wait with the same mask at the same kind of instruction. */
SIM_INLINE sim_lanes arrived_with(const sim_warp *warp, unsigned lane)
{
    const ptx_instruction *own = waits_at(warp, lane)->instruction;
    sim_lanes arrived = 1U << lane;
    SIM_EACH_GROUP (group, warp,
                    warp->at_warp_barrier & warp->member_masks[lane] &
                        with_the_same_mask(warp, lane))
        if (group.op->instruction->opcode == own->opcode &&
            group.op->instruction->modifiers == own->modifiers)
            arrived |= group.lanes;
    return arrived;
}

/* Reports lanes that make one call with different masks, where one mask names a lane that passes
 * another. Each lane then goes on with only those that passed the same mask. */
static void check_masks(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    for (sim_lanes rest = lanes, same; rest; rest &= ~same) {
        const unsigned lane = sim_first_lane(rest);
        const sim_lanes mask = warp->member_masks[lane];
        same = rest & with_the_same_mask(warp, lane);
        const sim_lanes others = lanes & mask & ~same;
        if (!others)
            continue;
        sim_fault fault = waiting_elsewhere(warp, others);
        fault.kind = SIM_FAULT_MIXED_MASKS;
        fault.lanes = same;
        fault.number = mask;
        sim_raise(warp, op, fault);
        sim_fill_lanes(warp->member_masks, same, mask & ~others);
    }
}

SIM_SIMD static void release_complete_masks(sim_warp *warp)
{
    for (sim_lanes unseen = warp->at_warp_barrier; unseen;) {
        const unsigned lane = sim_first_lane(unseen);
        const sim_lanes mask = warp->member_masks[lane], arrived = arrived_with(warp, lane);
        sim_use_fuel(warp->block, (uint64_t)WAIT_FUEL * __builtin_popcount(arrived));
        if (!(mask & warp->live & ~arrived))
            release_lanes(warp, arrived);
        unseen &= ~arrived;
    }
}

SIM_SIMD void sim_wait_for_lanes(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    uint64_t operands[PTX_WARP_SIZE];
    uint32_t masks[PTX_WARP_SIZE];
    sim_lanes named = 0;
    sim_read_source(warp, op, op->instruction->source_count - 1, operands);
    SIM_WHOLE_ROW (lane) {
        masks[lane] = operands[lane];
        named |= masks[lane] & sim_bit_of(lane);
    }
    SIM_EACH_LANE (lane, lanes & ~named)
        sim_raise(
            warp, op,
            (sim_fault){.kind = SIM_FAULT_NOT_IN_MASK, .lanes = 1U << lane, .number = masks[lane]});
    sim_copy_lanes(warp->member_masks, masks, sizeof *masks, lanes);
    sim_send(warp, lanes, sim_pc_of(warp, op));
    warp->at_warp_barrier |= lanes;
    if (lanes & named & ~sim_lanes_equal_to(masks, masks[sim_first_lane(lanes)]))
        check_masks(warp, op, lanes & named);
    release_complete_masks(warp);
}

void sim_exit(sim_warp *warp, __attribute__((unused)) const sim_op *op, sim_lanes lanes)
{
    warp->live &= ~lanes;
    warp->active.lanes &= ~lanes;
    if (warp->at_warp_barrier)
        release_complete_masks(warp);
}

/* Within a block */

SIM_SIMD void sim_wait_for_block(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    warp->block->tallies[sim_location(warp, sim_first_lane(lanes), op->instruction)].barriers++;
    sim_send(warp, lanes, sim_pc_of(warp, op));
    warp->at_barrier |= lanes;
}

/* Reports a warp barrier at which a GPU would hang. Its lanes then go on without the missing ones,
 * so that the launch can end. */
static void break_warp_deadlock(sim_warp *warp)
{
    const unsigned lane = sim_first_lane(warp->at_warp_barrier);
    const sim_lanes mask = warp->member_masks[lane], arrived = arrived_with(warp, lane);
    const sim_lanes missing = mask & warp->live & ~arrived;
    if (missing) {
        sim_fault fault = waiting_elsewhere(warp, missing);
        fault.kind = SIM_FAULT_WARP_BARRIER;
        fault.lanes = arrived;
        sim_raise(warp, waits_at(warp, lane), fault);
    }
    release_lanes(warp, arrived);
}

/* Returns the result of __syncthreads_count, _and or _or, for the threads at this barrier. */
static uint64_t reduce(const sim_block *block, const sim_op *barrier)
{
    int threads = 0, yes = 0;
    for (const sim_warp *warp = block->warps; warp < sim_end_of_warps(block); warp++)
        SIM_EACH_GROUP (group, warp, warp->at_barrier) {
            uint64_t predicates[PTX_WARP_SIZE];
            read_operand(warp, &group, 1, predicates);
            SIM_EACH_LANE (lane, group.op == barrier ? group.lanes : 0) {
                threads++;
                yes += (int)(predicates[lane] & 1);
            }
        }
    const ptx_operation by = barrier->instruction->operation;
    return by == PTX_BY_POPC ? yes : by == PTX_BY_AND ? yes == threads : yes > 0;
}

static sim_lanes lanes_at(const sim_warp *warp, const sim_op *barrier)
{
    return warp->at_barrier & sim_lanes_equal_to(warp->pc, sim_pc_of(warp, barrier));
}

static void raise_divided_barrier(const sim_block *block, const sim_op *barrier)
{
    const sim_warp *other = block->warps;
    while (lanes_at(other, barrier) == other->at_barrier)
        other++;
    sim_fault fault = waiting_elsewhere(other, other->at_barrier & ~lanes_at(other, barrier));
    fault.kind = SIM_FAULT_BARRIER;
    for (const sim_warp *warp = block->warps; warp < sim_end_of_warps(block); warp++) {
        fault.lanes = lanes_at(warp, barrier);
        if (fault.lanes)
            sim_raise(warp, barrier, fault);
    }
}

/* Reports the threads that have ended since the last barrier, and so will not come to this one. */
static void raise_skipped_barrier(sim_warp *warp, const sim_op *barrier)
{
    for (sim_lanes rest = warp->live_at_barrier & ~warp->live, together; rest; rest &= ~together) {
        const uint32_t location = sim_where_it_ended(warp, sim_first_lane(rest));
        together = rest & sim_lanes_equal_to(warp->last_branch, location);
        sim_raise(warp, barrier,
                  (sim_fault){.kind = SIM_FAULT_SKIPPED_BARRIER,
                              .lanes = together,
                              .other_location = location});
    }
    warp->live_at_barrier = warp->live;
}

SIM_SIMD void sim_release_block(sim_block *block)
{
    /* If threads wait at different barriers, those at the earliest go on, and may catch up. */
    const sim_op *barrier = NULL;
    bool is_divided = false;
    for (sim_warp *warp = block->warps; warp < sim_end_of_warps(block); warp++) {
        if (warp->at_warp_barrier) {
            break_warp_deadlock(warp);
            return;
        }
        SIM_EACH_GROUP (group, warp, warp->at_barrier) {
            is_divided |= barrier && group.op != barrier;
            barrier = barrier && barrier->order < group.op->order ? barrier : group.op;
        }
    }
    if (!barrier)
        return;
    if (is_divided)
        raise_divided_barrier(block, barrier);

    const uint64_t reduced = barrier->instruction->operation ? reduce(block, barrier) : 0;
    uint64_t results[2][PTX_WARP_SIZE];
    SIM_WHOLE_ROW (lane)
        results[0][lane] = results[1][lane] = reduced;
    for (sim_warp *warp = block->warps; warp < sim_end_of_warps(block); warp++) {
        if (warp->live != warp->live_at_barrier)
            raise_skipped_barrier(warp, barrier);
        SIM_EACH_GROUP (group, warp, warp->at_barrier)
            if (group.op == barrier) {
                resume(warp, &group, results);
                warp->at_barrier &= ~group.lanes;
            }
    }
    SIM_NOTIFY(block->machine, block_barrier, block);
}
