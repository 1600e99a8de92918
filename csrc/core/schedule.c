#include "core/schedule.h"

#include <stddef.h>

#include "core/matrix.h"
#include "core/strided.h"

static void schedule_chunks(ga_schedule *schedule, const ga_plan *plan, ga_problem *first)
{
    ga_matrix matrix;
    schedule->launches = plan->split;
    ga_split_piece(&plan->split, &plan->problem, 0, first);
    ga_matrix_lay_out(&matrix, first, plan->by_rows, true);
    ga_problem_assign(first, &matrix.problem);
    schedule->x_axis = matrix.row_axes;
    schedule->packs_out = matrix.packed[GA_OUT];
}

static void schedule_whole(ga_schedule *schedule, const ga_plan *plan, ga_problem *first)
{
    const ga_launch *launch = &plan->launch;
    ga_problem *problem = &schedule->problem;
    if (plan->route == GA_ROUTE_COPIED)
        ga_plan_device_problem(plan, (char *[GA_OPERANDS]){NULL}, problem);
    ga_launch_split(launch, &plan->limits, problem, &schedule->launches);
    ga_split_piece(&schedule->launches, problem, 0, first);
    schedule->y_axis = launch->kernel == GA_KERNEL_TEXTBOOK_3D;
    schedule->x_axis = ga_kernel_is_strided(launch->kernel) ? launch->row_axes : problem->ndim - 1;
}

static int64_t lead_bytes(const ga_launch *launch, const ga_problem *first)
{
    if (launch->kernel == GA_KERNEL_TILED && ga_out_is_ragged(first, launch->row_axes))
        return launch->per_thread * ga_item_bytes(first->operand[GA_OUT].dtype);
    return ga_kernel_leads(launch->kernel) ? GA_LINE_BYTES : 1;
}

void ga_schedule_make(ga_schedule *schedule, const ga_plan *plan)
{
    *schedule = (ga_schedule){.problem = plan->problem};
    ga_problem first;
    if (plan->route == GA_ROUTE_STAGED)
        schedule_chunks(schedule, plan, &first);
    else
        schedule_whole(schedule, plan, &first);
    schedule->lead_bytes = lead_bytes(&plan->launch, &first);
    ga_launch_grid(&plan->launch, &first, schedule->grid);
}
