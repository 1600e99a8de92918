/* Makes the list of steps: decides which operands need a temporary, and who runs each step. */
#include "plan/plan.h"

#include "core/overlap.h"

/* A copy that has yet to get its step. */
typedef struct {
    ga_problem problem;
    const char *name, *reason;
} pending_copy;

/* Puts a new contiguous temporary in an operand's place, and gives the copy between the two. */
static void use_temporary(ga_plan *plan, ga_problem *problem, int which, ga_dtype dtype,
                          const char *reason, pending_copy *pending)
{
    static const char *const names[] = {"copy a to a temporary", "copy b to a temporary",
                                        "copy the sum out of a temporary"};
    pending->name = names[which];
    pending->reason = reason;
    ga_problem *copy = &pending->problem;
    ga_problem_assign(copy, problem);
    copy->dtype = dtype;
    /* A host input that is broadcast crosses PCIe only once, and stays broadcast. */
    for (int i = 0; i < copy->ndim && which != GA_OUT && ga_problem_is_on_host(copy, which); i++)
        if (copy->axis[i].stride[which] == 0)
            copy->axis[i].extent = 1;
    char *temporary = ga_placeholder(GA_OPERANDS + plan->temporaries);
    plan->temporary_bytes[plan->temporaries++] = ga_problem_bytes(copy);
    ga_problem_as_copy(copy, which, temporary,
                       plan->route == GA_ROUTE_DEVICE ? GA_DEVICE : GA_PAGEABLE);

    const int side = which == GA_OUT ? GA_A : GA_OUT;
    problem->operand[which] = copy->operand[side];
    for (int i = 0; i < problem->ndim; i++)
        problem->axis[i].stride[which] = copy->axis[i].extent > 1 ? copy->axis[i].stride[side] : 0;
}

static ga_step *append(ga_plan *plan, const ga_problem *problem, const ga_machine *machine,
                       ga_route route, const char *name)
{
    ga_step *step = &plan->step[plan->steps++];
    ga_problem_assign(&step->problem, problem);
    step->route = route;
    step->name = name;
    step->host_threads = 1;
    step->split.pieces = 1;
    step->piece_bytes = 0;
    step->keeps_ranges = step->by_rows = step->non_temporal_staging = false;
    step->non_temporal_out = ga_problem_bytes(problem) >= machine->tuning->non_temporal_bytes;
    return step;
}

static void append_copy(ga_plan *plan, pending_copy *pending, const ga_machine *machine)
{
    ga_problem *copy = &pending->problem;
    const bool from_host = ga_problem_is_on_host(copy, GA_A);
    const bool to_host = ga_problem_is_on_host(copy, GA_OUT);
    ga_problem_reorder(copy);
    if (to_host && !from_host) {
        copy->dtype = copy->operand[GA_A].dtype;
        if (!ga_problem_is_contiguous(copy, GA_A)) {
            pending_copy gather;
            use_temporary(plan, copy, GA_A, copy->dtype, "PCIe carries only contiguous bytes",
                          &gather);
            gather.name = "copy the sum to a temporary in out's order";
            append_copy(plan, &gather, machine);
        }
    }
    const ga_route route = from_host != to_host ? GA_ROUTE_TRANSFER
                           : to_host            ? GA_ROUTE_CPU
                                                : GA_ROUTE_DEVICE;
    ga_step *step = append(plan, copy, machine, route, pending->name);
    if (route == GA_ROUTE_TRANSFER)
        ga_plan_transfer(step, machine);
    else if (route == GA_ROUTE_CPU)
        ga_plan_cpu(step, machine);
    else
        ga_plan_device(step, machine, plan->out_is_on_host);
    step->reason = pending->reason;
}

static bool suits_textbook_kernel(const ga_problem *problem, int which)
{
    return problem->operand[which].space == GA_DEVICE && ga_problem_is_contiguous(problem, which) &&
           ga_problem_is_aligned(problem, which);
}

/* Why the sum cannot go straight to out, and the dtype to keep it in meanwhile; or NULL. */
static const char *why_not_into_out(const ga_plan *plan, const ga_problem *problem,
                                    const ga_machine *machine, const ga_options *options,
                                    ga_dtype *dtype)
{
    const ga_dtype stored = problem->operand[GA_OUT].dtype;
    *dtype = options->rounds_to_bfloat16 ? GA_BFLOAT16 : problem->dtype;
    if (plan->route == GA_ROUTE_DEVICE && ga_problem_is_on_host(problem, GA_OUT))
        return "out is on the host";
    if (options->rounds_to_bfloat16 && stored != GA_BFLOAT16)
        return "the sum is rounded to bfloat16 before it is cast to out's dtype";
    *dtype = stored;
    if (options->out_is_new)
        return NULL;
    const bool in_order = plan->route == GA_ROUTE_CPU && machine->host_threads == 1 &&
                          ga_transposed_axis(problem) < 0;
    return ga_out_overlaps_input(problem, in_order) ? "out may overlap an input"
           : ga_out_overlaps_itself(problem)        ? "elements of out may overlap each other"
                                                    : NULL;
}

static void append_sum(ga_plan *plan, const ga_problem *problem, const ga_machine *machine,
                       const ga_launch *textbook)
{
    plan->add_step = plan->steps;
    ga_step *step = append(plan, problem, machine, plan->route, "add");
    if (textbook)
        step->launch = *textbook;
    if (plan->route == GA_ROUTE_CPU) {
        ga_plan_cpu(step, machine);
    } else if (plan->route == GA_ROUTE_STAGED) {
        ga_plan_staged(step, machine);
    } else if (plan->route == GA_ROUTE_COPIED) {
        ga_plan_copied(step, machine);
    } else if (!textbook) {
        ga_plan_device(step, machine, plan->out_is_on_host);
    } else {
        const ga_operand *operand = problem->operand;
        ga_textbook_problem(&step->problem, textbook->dims, operand[GA_A].data, operand[GA_B].data,
                            operand[GA_OUT].data);
        step->reason = "block= asks for exactly this launch";
    }
}

static void plan_sum(ga_plan *plan, ga_problem *problem, const ga_machine *machine,
                     const ga_options *options, const ga_launch *textbook)
{
    static const char for_block[] = "block= needs contiguous arrays of the sum's dtype";
    const bool must_be_contiguous = textbook && plan->route == GA_ROUTE_DEVICE;
    pending_copy copies[2];
    /* With a block the axes keep the user's order, so a thread's index is the one they expect. */
    if (!textbook || !machine->gpu)
        ga_problem_reorder(problem);

    for (int which = GA_A; which <= GA_B; which++) {
        if (plan->route == GA_ROUTE_DEVICE && ga_problem_is_on_host(problem, which)) {
            use_temporary(plan, problem, which, problem->operand[which].dtype, "it is on the host",
                          copies);
            append_copy(plan, copies, machine);
        }
        if (must_be_contiguous && !suits_textbook_kernel(problem, which)) {
            use_temporary(plan, problem, which, problem->dtype, for_block, copies);
            append_copy(plan, copies, machine);
        }
    }
    int copies_back = 0;
    ga_dtype dtype = problem->dtype;
    const char *why = why_not_into_out(plan, problem, machine, options, &dtype);
    if (why)
        use_temporary(plan, problem, GA_OUT, dtype, why, &copies[copies_back++]);
    if (must_be_contiguous && !suits_textbook_kernel(problem, GA_OUT))
        use_temporary(plan, problem, GA_OUT, problem->dtype, for_block, &copies[copies_back++]);

    append_sum(plan, problem, machine, textbook);
    while (copies_back-- > 0)
        append_copy(plan, &copies[copies_back], machine);
}

void ga_plan_make(ga_plan *plan, ga_problem *problem, const ga_machine *machine,
                  const ga_options *options, ga_error *error)
{
    const ga_limits *limits = machine->gpu ? machine->gpu : &ga_common_limits;
    const bool has_block = options->form != GA_NO_BLOCK;
    plan->steps = plan->temporaries = plan->add_step = 0;
    plan->out_is_on_host = ga_problem_is_on_host(problem, GA_OUT);
    plan->route = !machine->gpu ? GA_ROUTE_CPU : has_block ? GA_ROUTE_COPIED : GA_ROUTE_STAGED;
    for (int which = 0; which < GA_OPERANDS; which++)
        if (problem->operand[which].space == GA_DEVICE)
            plan->route = GA_ROUTE_DEVICE;
    ga_launch textbook;
    if (has_block)
        textbook = ga_textbook_launch(problem, limits, options, error);
    if (!ga_ok(error) || ga_problem_size(problem) == 0)
        return;

    /* A copy into an array that exists may need the same temporaries as a sum. */
    if (ga_problem_is_copy(problem) && options->out_is_new)
        append_copy(plan, &(pending_copy){*problem, "copy", "it was asked for"}, machine);
    else
        plan_sum(plan, problem, machine, options, has_block ? &textbook : NULL);
    for (ga_step *step = plan->step; step < plan->step + plan->steps; step++)
        for (int dim = 0; dim < GA_DIMS; dim++)
            step->launch.max_grid[dim] =
                ga_min(limits->grid[dim], machine->tuning->max_grid_blocks);
}

void ga_plan_place_temporary(ga_plan *plan, int temporary, char *data)
{
    for (ga_step *step = plan->step; step < plan->step + plan->steps; step++) {
        for (int which = 0; which < GA_OPERANDS; which++) {
            char **address = &step->problem.operand[which].data;
            const uintptr_t offset =
                (uintptr_t)*address - (uintptr_t)ga_placeholder(GA_OPERANDS + temporary);
            if (offset < (uintptr_t)plan->temporary_bytes[temporary])
                *address = data + offset;
        }
    }
}
