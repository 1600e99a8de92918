/* Makes a finding of each fault that the machine raises. */
#include "simulator/checks/internal.h"

static void report_fault(const sim_warp *warp, const sim_fault *fault)
{
    const unsigned first = sim_first_lane(fault->lanes);
    const sim_report report = {
        .cause = (sim_cause)fault->kind,
        .site = {.location = fault->location, .allocation = SIM_NONE},
        .violation = {.thread = warp->first_thread + first,
                      .index = fault->number,
                      .other_location = fault->other_location,
                      .other_thread = fault->other_thread},
        .threads = fault->lanes >> first,
        .text = fault->text.start ? &fault->text : NULL,
    };
    sim_report_error(warp->block, &report);
}

const sim_observer sim_fault_check = {.fault = report_fault};
