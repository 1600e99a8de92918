/* Calls and returns. Arguments and results are copied between the frames' .param variables. */
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "simulator/state.h"

enum { MAX_STACK_BYTES = 1 << 29, CALL_STEPS = 8 };

bool sim_add_frame(sim_state *sim, sim_warp *warp, uint32_t registers, uint64_t local_bytes)
{
    if (warp->frame_count == SIM_MAX_DEPTH || local_bytes > MAX_STACK_BYTES)
        return false;
    sim->stack_bytes += SIM_WARP_SIZE * (registers * sizeof(uint64_t) + local_bytes);
    if (sim->stack_bytes > MAX_STACK_BYTES)
        return false;
    sim_frame *frame = sim_checked(sim, SIM_APPEND(warp->frames, warp->frame_count));
    if (!frame)
        return false;
    frame->registers = sim_checked(sim, calloc(registers, sizeof *frame->registers));
    frame->local = sim_checked(sim, calloc(local_bytes + 1, SIM_WARP_SIZE));
    frame->local_bytes = local_bytes;
    return frame->registers && frame->local;
}

static sim_place parameter(const sim_state *sim, const sim_warp *warp, unsigned lane,
                           uint32_t depth, uint32_t variable)
{
    return sim_locate(sim, warp, lane,
                      sim_address(variable) + ((uint64_t)depth << SIM_DEPTH_SHIFT));
}

static void copy(sim_state *sim, sim_place to, sim_place from)
{
    const int64_t bytes = ga_min(to.size, from.size);
    if (bytes)
        memmove(to.data, from.data, bytes);
    sim->steps += CALL_STEPS + bytes / 16;
}

static uint64_t nth_argument(const sim_state *sim, const sim_warp *warp, unsigned lane,
                             const ptx_instruction *call, uint32_t n)
{
    uint64_t value = 0;
    n += call->has_result;
    if (n < call->list_count) {
        const sim_place argument =
            parameter(sim, warp, lane, warp->depth[lane], sim->module->lists[call->list + n]);
        if (argument.size == sizeof value)
            memcpy(&value, argument.data, sizeof value);
    }
    return value;
}

/* A function that the module only declares is the driver's. */
static void call_driver(sim_state *sim, sim_warp *warp, unsigned lane, const ptx_instruction *call,
                        ptx_text name)
{
    const int line = sim_line(sim, warp, lane, call);
    const uint64_t first = nth_argument(sim, warp, lane, call, 0);
    if (ptx_is(name, "vprintf")) {
        int count =
            sim_printf(sim, warp, lane, line, first, nth_argument(sim, warp, lane, call, 1));
        if (call->has_result)
            copy(sim, parameter(sim, warp, lane, warp->depth[lane], sim->module->lists[call->list]),
                 (sim_place){.data = (unsigned char *)&count, .size = sizeof count});
    } else if (ptx_is(name, "__assertfail")) {
        sim_fail_assert(sim, warp, lane, line, first);
        sim_exit(sim, warp, 1U << lane);
    } else {
        sim_refuse(sim, name, line);
    }
}

static void enter(sim_state *sim, sim_warp *warp, unsigned lane, const ptx_instruction *call,
                  const ptx_function *function)
{
    const ptx_module *module = sim->module;
    const uint32_t depth = ++warp->depth[lane];
    warp->frames[depth].call[lane] = call - module->instructions;
    warp->frames[depth].function[lane] = function - module->functions;
    const uint32_t count = ga_min(call->list_count - call->has_result, function->parameter_count);
    for (uint32_t i = 0; i < count; i++)
        copy(sim, parameter(sim, warp, lane, depth, function->first_parameter + i),
             parameter(sim, warp, lane, depth - 1,
                       module->lists[call->list + call->has_result + i]));
    sim_send(warp, 1U << lane, function->first_instruction);
}

void sim_call(sim_state *sim, sim_warp *warp, const ptx_instruction *call, sim_lanes lanes)
{
    const ptx_module *module = sim->module;
    const sim_source addresses = sim_nth_source(sim, warp, call, 0);
    SIM_EACH_LANE (lane, lanes) {
        const uint64_t index = sim_read(addresses, lane) - SIM_FIRST_FUNCTION;
        const sim_offence offence = {.thread = warp->first_thread + lane};
        if (index >= module->function_count || module->functions[index].is_kernel) {
            sim_report(sim, SIM_WILD_CALL, sim_on_line(sim_line(sim, warp, lane, call)), offence);
            sim_exit(sim, warp, 1U << lane);
        } else if (!module->functions[index].instruction_count) {
            call_driver(sim, warp, lane, call, module->functions[index].name);
        } else if (warp->active_depth + 1 < warp->frame_count ||
                   sim_add_frame(sim, warp, sim->frame_registers, sim->frame_local_bytes)) {
            enter(sim, warp, lane, call, &module->functions[index]);
        } else {
            sim_report(sim, SIM_RECURSION, sim_on_line(sim_line(sim, warp, lane, call)), offence);
            sim_stop(sim, SIM_STOPPED);
            return;
        }
    }
}

void sim_return(sim_state *sim, sim_warp *warp, sim_lanes lanes)
{
    const ptx_module *module = sim->module;
    const uint32_t depth = warp->active_depth;
    if (depth == 0) {
        sim_exit(sim, warp, lanes);
        return;
    }
    const sim_frame *frame = &warp->frames[depth];
    SIM_EACH_LANE (lane, lanes) {
        const ptx_instruction *call = &module->instructions[frame->call[lane]];
        const ptx_function *function = &module->functions[frame->function[lane]];
        if (call->has_result && function->has_result)
            copy(sim, parameter(sim, warp, lane, depth - 1, module->lists[call->list]),
                 parameter(sim, warp, lane, depth, function->first_parameter - 1));
        warp->depth[lane]--;
        sim_send(warp, 1U << lane, frame->call[lane] + 1);
    }
}
