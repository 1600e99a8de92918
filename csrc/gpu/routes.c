#include "gpu/routes.h"

#include "gpu/lanes.h"
#include "gpu/pools.h"

ga_status ga_gpu_add(int gpu, const ga_plan *plan, ga_call *call)
{
    return plan->route == GA_ROUTE_COPIED ? ga_add_copied(gpu, plan, call)
                                          : ga_add_staged(gpu, plan, call);
}

ga_gpu_usage ga_gpu_measure(void)
{
    ga_gpu_usage usage = {.staging = ga_lanes_bytes(), .in_use = ga_copied_bytes()};
    ga_pools_measure(&usage);
    return usage;
}

void ga_gpu_release(void)
{
    ga_lanes_release();
    ga_pools_release();
}
