/* Reports the accesses that are out of bounds or misaligned. Each lane's access is compared with
 * the allocation that its address was meant for, so an overrun cannot land in a neighbour
 * unseen. */
#include "simulator/checks/internal.h"

static sim_report describe(const sim_request *request, int64_t offset)
{
    const int64_t size = request->place.size;
    const int shift = request->element_shift;
    sim_report report = {
        .cause = SIM_OUT_OF_BOUNDS,
        .site = request->site,
        .violation = {.index = offset, .bytes = 1 << shift},
    };
    if (!request->place.allocation) {
        /* An address that looks like the host's gets its own cause. Reading a pointer from one
         * gives NULL here, and the accesses through that NULL must not be counted with it. */
        if (offset >> 32 > 0 && offset >> 48 == 0)
            report.cause = SIM_HOST_ADDRESS;
    } else if (offset < 0 || offset > size - request->bytes) {
        /* Only the elements that lie outside count. */
        const int64_t start = offset < 0 ? offset : ga_max(offset, size);
        const int64_t end =
            offset < 0 ? ga_min(offset + request->bytes, 0) : offset + request->bytes;
        report.violation.index = start >> shift;
        report.elements = (short)(((end - 1) >> shift) - (start >> shift) + 1);
    } else {
        report.cause = SIM_MISALIGNED;
        report.violation =
            (sim_violation){.index = offset >> shift,
                            .bytes = request->bytes,
                            .misalignment = (int)(request->place.start % request->bytes)};
        report.elements = 1;
    }
    return report;
}

static void check_bounds(sim_request *request)
{
    SIM_EACH_LANE (lane, request->lanes & ~request->valid) {
        sim_report report = describe(request, sim_offset_of(request, lane));
        report.violation.thread = request->warp->first_thread + lane;
        report.violation.access = sim_access_in_kernel(request, lane);
        sim_report_error(request->warp->block, &report);
    }
}

const sim_observer sim_bounds_check = {.access = check_bounds};
