#include "gpu/routes.h"

#include "gpu/lanes.h"

ga_status ga_gpu_add(int gpu, const ga_plan *plan, ga_call *call)
{
    return plan->route == GA_ROUTE_COPIED ? ga_add_copied(gpu, plan, call)
                                          : ga_add_staged(gpu, plan, call);
}

ga_gpu_usage ga_gpu_measure(void)
{
    return (ga_gpu_usage){.staging = ga_lanes_bytes(), .device = ga_copied_bytes()};
}
