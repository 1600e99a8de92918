/* Records the access trace: each value that the watched thread loads or stores. */
#include "simulator/checks/internal.h"

static void add_to_trace(const sim_request *request, sim_value value)
{
    sim_block *block = request->warp->block;
    sim_results *results = sim_results_of(block);
    const ptx_module *ptx = block->machine->ptx;
    const uint32_t index = request->site.allocation;
    if (value.is_inside && index < ptx->variable_count && ptx->variables[index].is_parameter)
        return; /* passing an argument is not an access in the user's source */
    sim_trace_entry *entry = sim_checked(block, SIM_APPEND(results->trace, results->trace_count));
    if (entry)
        *entry =
            (sim_trace_entry){{request->site.location, request->site.allocation, value.is_write},
                              request->instruction->type,
                              value};
    if (results->trace_count >= SIM_MAX_TRACE)
        sim_stop(block, SIM_STOPPED);
}

const sim_observer sim_access_trace = {.value = add_to_trace};
