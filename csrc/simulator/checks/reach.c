/* Records how far the grid's indexes reach in each of the kernel's guards, such as i < n. If they
 * stop short of the limit, the grid may be too small. */
#include "simulator/checks/internal.h"
#include "simulator/ptx/types.h"

/* Returns true if the block is the grid's last along each of these axes, so that it has the highest
 * indexes. */
static bool is_last(const sim_block *block, unsigned axes)
{
    for (int axis = 0; axis < 3; axis++)
        if (axes >> axis & 1 && block->specials[PTX_CTAID + axis - PTX_NTID][0] + 1 <
                                    block->machine->launch->grid[axis])
            return false;
    return true;
}

static sim_reach *reach_for(sim_results *results, const ptx_instruction *guard)
{
    for (uint32_t i = 0; i < results->reach_count; i++)
        if (results->reaches[i].guard == guard)
            return &results->reaches[i];
    sim_reach *added = SIM_APPEND(results->reaches, results->reach_count);
    if (added)
        *added = (sim_reach){guard, INT64_MIN, INT64_MIN, 0};
    return added;
}

static void note_indexes(sim_warp *warp, const sim_op *op)
{
    const ptx_grid_guard guard = op->instruction->grid_guard;
    const ptx_type type = op->instruction->type;
    sim_block *block = warp->block;
    if (!guard.axes || !is_last(block, guard.axes))
        return;
    uint64_t indexes[PTX_WARP_SIZE], limits[PTX_WARP_SIZE];
    sim_read_source(warp, op, guard.index_source, indexes);
    sim_read_source(warp, op, !guard.index_source, limits);
    sim_lock(block->machine);
    sim_reach *reach = sim_checked(block, reach_for(sim_results_of(block), op->instruction));
    SIM_EACH_LANE (lane, reach ? warp->active.lanes : 0) {
        const int64_t index = (int64_t)ptx_extend(indexes[lane], type);
        if (index != reach->highest)
            reach->next_highest = ga_max(reach->next_highest, ga_min(reach->highest, index));
        reach->highest = ga_max(reach->highest, index);
        reach->limit = (int64_t)(ptx_extend(limits[lane], type) + guard.is_inclusive);
    }
    sim_unlock(block->machine);
}

const sim_observer sim_grid_reach = {.instruction = note_indexes};
