/* The interpreter's loop. Each lane has its own program counter, as on a GPU since Volta, and the
 * lanes that are at the same instruction run it together. */
#include "simulator/state.h"

enum {
    INSTRUCTION_STEPS = 8, /* and one more for each lane */
    STEPS_BETWEEN_CHECKS = 1 << 20,
};

/* The lowest runs first: lanes in the deepest call, and of those the ones furthest behind. */
static uint64_t priority(const sim_state *sim, uint32_t depth, uint32_t pc)
{
    return (uint64_t)(SIM_MAX_DEPTH - depth) << 32 | sim->module->instructions[pc].order;
}

/* Makes the first of the candidates active, and gives the priority of those that come next. */
static uint64_t choose_lanes(const sim_state *sim, sim_warp *warp, sim_lanes candidates)
{
    uint64_t best = UINT64_MAX, second = UINT64_MAX;
    SIM_EACH_LANE (lane, candidates) {
        const uint64_t own = priority(sim, warp->depth[lane], warp->pc[lane]);
        if (own < best) {
            second = best;
            best = own;
            warp->active = 0;
            warp->active_pc = warp->pc[lane];
            warp->active_depth = warp->depth[lane];
        }
        if (own == best)
            warp->active |= 1U << lane;
        else if (own < second)
            second = own;
    }
    return second;
}

static sim_lanes guarded_lanes(const sim_state *sim, const sim_warp *warp,
                               const ptx_instruction *instruction)
{
    if (!instruction->is_guarded)
        return warp->active;
    const sim_source guard = sim_source_of(sim, warp, warp->active_depth, &instruction->guard);
    sim_lanes lanes = 0;
    SIM_EACH_LANE (lane, warp->active)
        lanes |= (sim_read(guard, lane) & 1) << lane;
    return lanes;
}

static void report(sim_state *sim, const sim_warp *warp, const ptx_instruction *instruction,
                   sim_lanes lanes, sim_cause cause)
{
    const int line = sim_line(sim, warp, sim_first_lane(lanes), instruction);
    sim_report_lanes(sim, cause, sim_on_line(line), warp, lanes, (sim_offence){0});
}

static void branch(const sim_state *sim, sim_warp *warp, const ptx_instruction *instruction,
                   sim_lanes lanes)
{
    const uint32_t target = sim->module->lists[instruction->list];
    if (lanes == warp->active)
        warp->active_pc = target;
    else
        sim_send(warp, lanes, target);
}

/* A switch statement's jump table. */
static void branch_by_index(sim_state *sim, sim_warp *warp, const ptx_instruction *instruction,
                            sim_lanes lanes)
{
    const sim_source indexes = sim_nth_source(sim, warp, instruction, 0);
    SIM_EACH_LANE (lane, lanes) {
        const uint32_t index = sim_read(indexes, lane);
        if (index < instruction->list_count) {
            sim_send(warp, 1U << lane, sim->module->lists[instruction->list + index]);
        } else {
            report(sim, warp, instruction, 1U << lane, SIM_WILD_CALL);
            sim_exit(sim, warp, 1U << lane);
        }
    }
}

static void execute(sim_state *sim, sim_warp *warp, const ptx_instruction *instruction,
                    sim_lanes lanes)
{
    switch (instruction->opcode) {
    case PTX_LD:
    case PTX_ST:
    case PTX_ATOM: sim_access_memory(sim, warp, instruction, lanes); break;
    case PTX_FENCE: sim->has_fenced = true; break;
    case PTX_BAR:
    case PTX_BAR_WARP:
    case PTX_SHFL:
    case PTX_VOTE:
    case PTX_MATCH: sim_arrive(sim, warp, instruction, lanes); break;
    case PTX_NANOSLEEP:
        warp->yielded |= lanes;
        sim_send(warp, lanes, warp->active_pc);
        break;
    case PTX_BRA: branch(sim, warp, instruction, lanes); break;
    case PTX_BRX: branch_by_index(sim, warp, instruction, lanes); break;
    case PTX_CALL: sim_call(sim, warp, instruction, lanes); break;
    case PTX_RET: sim_return(sim, warp, lanes); break;
    case PTX_EXIT: sim_exit(sim, warp, lanes); break;
    case PTX_TRAP:
        report(sim, warp, instruction, lanes, SIM_TRAP);
        sim_exit(sim, warp, lanes);
        break;
    case PTX_UNSUPPORTED:
        sim_refuse(sim, instruction->name, sim_line(sim, warp, sim_first_lane(lanes), instruction));
        break;
    default: sim_compute(sim, warp, instruction, lanes);
    }
}

static void check_limits(sim_state *sim, const sim_warp *warp, const ptx_instruction *instruction)
{
    sim->next_check = sim->steps + STEPS_BETWEEN_CHECKS;
    if (sim->launch->is_interrupted(sim->launch->context)) {
        sim_stop(sim, SIM_INTERRUPTED);
    } else if (sim->steps > sim->block_deadline) {
        report(sim, warp, instruction, warp->active, SIM_ENDLESS);
        sim_stop(sim, SIM_STOPPED);
    }
}

void sim_run_warp(sim_state *sim, sim_warp *warp)
{
    warp->yielded = 0;
    while (sim->status == SIM_FINISHED && sim_runnable(warp) & ~warp->yielded) {
        const sim_lanes candidates = sim_runnable(warp) & ~warp->yielded;
        const uint64_t next_best = choose_lanes(sim, warp, candidates);
        const sim_lanes together = warp->active;
        const int lane_count = __builtin_popcount(together);
        sim->steps += INSTRUCTION_STEPS + __builtin_popcount(candidates);
        do {
            const ptx_instruction *instruction = &sim->module->instructions[warp->active_pc++];
            sim->steps += INSTRUCTION_STEPS + lane_count;
            if (sim->steps >= sim->next_check)
                check_limits(sim, warp, instruction);
            const sim_lanes lanes = guarded_lanes(sim, warp, instruction);
            if (lanes)
                execute(sim, warp, instruction, lanes);
        } while (warp->active == together && sim->status == SIM_FINISHED &&
                 priority(sim, warp->active_depth, warp->active_pc) < next_best);
        sim_send(warp, warp->active, warp->active_pc);
    }
}
