/* Calls and returns. Arguments and results are copied between the frames' .param variables. */
#include "core/integers.h"
#include "simulator/machine/internal.h"

enum { COPY_FUEL = 8 }; /* the fuel that each lane uses to copy a parameter */

static sim_place parameter(const sim_warp *warp, uint32_t depth, uint32_t variable)
{
    return sim_locate(warp, depth, ptx_address(variable) + ((uint64_t)depth << PTX_DEPTH_SHIFT));
}

static void copy(const sim_warp *warp, sim_lanes lanes, sim_place to, sim_place from)
{
    const int64_t bytes = ga_min(to.size, from.size);
    SIM_EACH_LANE (lane, bytes ? lanes : 0)
        memmove(to.data + lane * to.lane_stride, from.data + lane * from.lane_stride, bytes);
    if (bytes)
        SIM_NOTIFY(warp->block->machine, copy, warp, lanes, &to, &from);
    sim_use_fuel(warp->block, __builtin_popcount(lanes) * (COPY_FUEL + bytes / 16));
}

/* Returns the nth variable that a call of the active lanes names: its result, if it has one, and
 * then its arguments. */
static sim_place listed(const sim_warp *warp, const ptx_instruction *call, uint32_t n)
{
    if (n >= call->list_count)
        return (sim_place){0};
    return parameter(warp, warp->active.depth, warp->block->machine->ptx->lists[call->list + n]);
}

static uint64_t pointer_argument(const sim_warp *warp, const ptx_instruction *call, unsigned lane,
                                 uint32_t n)
{
    const sim_place argument = listed(warp, call, call->has_result + n);
    if (argument.size != sizeof(uint64_t))
        return 0;
    return ptx_load_bits(argument.data + lane * argument.lane_stride, sizeof(uint64_t));
}

/* Calls a function that the module declares but does not define. On a GPU the driver supplies
 * those. Only printf and assert are supported. */
static void call_driver(sim_warp *warp, const sim_op *op, unsigned lane, ptx_text name)
{
    const ptx_instruction *call = op->instruction;
    const uint64_t first = pointer_argument(warp, call, lane, 0);
    if (ptx_is(name, "vprintf")) {
        int count = sim_printf(warp, op, lane, first, pointer_argument(warp, call, lane, 1));
        if (call->has_result)
            copy(warp, 1U << lane, listed(warp, call, 0),
                 (sim_place){.data = (unsigned char *)&count, .size = sizeof count});
    } else if (ptx_is(name, "__assertfail")) {
        sim_fail_assert(warp, op, lane, first);
        sim_exit(warp, op, 1U << lane);
    } else {
        sim_refuse(warp->block, name, sim_location(warp, lane, call));
    }
}

static void enter(sim_warp *warp, const sim_op *op, sim_lanes lanes, const ptx_function *function)
{
    const ptx_instruction *call = op->instruction;
    const uint32_t depth = warp->active.depth + 1;
    const sim_lanes overflowing = sim_push_frame(warp, op, lanes, function);
    if (overflowing) {
        sim_raise(warp, op,
                  (sim_fault){.kind = SIM_FAULT_RECURSION,
                              .lanes = overflowing & -overflowing,
                              .number = depth});
        sim_stop(warp->block, SIM_STOPPED);
    }
    if (warp->block->is_stopped)
        return;
    SIM_NOTIFY(warp->block->machine, enter, warp, depth, function, lanes);
    for (uint32_t i = 0; i < function->parameter_count; i++)
        copy(warp, lanes, parameter(warp, depth, function->first_parameter + i),
             listed(warp, call, call->has_result + i));
    sim_fill_lanes(warp->depth, lanes, depth);
    sim_fill_lanes(warp->frames[depth].call, lanes, sim_pc_of(warp, op));
    sim_send(warp, lanes, function->first_instruction);
}

/* Runs a call. If it is through a function pointer, each lane may call a different function. */
void sim_call(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    const ptx_module *ptx = warp->block->machine->ptx;
    uint64_t addresses[PTX_WARP_SIZE];
    sim_read_source(warp, op, 0, addresses);
    for (sim_lanes callers; lanes && !warp->block->is_stopped; lanes &= ~callers) {
        const uint64_t address = addresses[sim_first_lane(lanes)];
        const uint64_t index = address - PTX_FIRST_FUNCTION;
        callers = 0;
        SIM_EACH_LANE (lane, lanes)
            callers |= (sim_lanes)(addresses[lane] == address) << lane;
        if (index >= ptx->function_count || ptx->functions[index].is_kernel) {
            sim_raise(warp, op, (sim_fault){.kind = SIM_FAULT_WILD_CALL, .lanes = callers});
            sim_exit(warp, op, callers);
        } else if (ptx->functions[index].instruction_count) {
            enter(warp, op, callers, &ptx->functions[index]);
        } else {
            SIM_EACH_LANE (lane, callers)
                call_driver(warp, op, lane, ptx->functions[index].name);
        }
    }
}

void sim_return(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    const ptx_module *ptx = warp->block->machine->ptx;
    const ptx_function *function = &ptx->functions[op->function];
    const uint32_t depth = warp->active.depth;
    if (depth == 0) {
        sim_exit(warp, op, lanes);
        return;
    }
    const uint32_t *calls = warp->frames[depth].call;
    for (sim_lanes together; lanes; lanes &= ~together) {
        const uint32_t pc = calls[sim_first_lane(lanes)];
        const ptx_instruction *call = &ptx->instructions[pc];
        together = lanes & sim_lanes_equal_to(calls, pc);
        if (call->has_result && function->has_result)
            copy(warp, together, parameter(warp, depth - 1, ptx->lists[call->list]),
                 parameter(warp, depth, function->first_parameter - 1));
        sim_fill_lanes(warp->depth, together, depth - 1);
        sim_send(warp, together, pc + 1);
    }
}
