/* Has a problem planned, and runs the plan's steps with the GIL released. */
#include "python/call/call.h"

#include <stdlib.h>

#include "cpu/host_memory.h"

int ga_plan_for(ga_plan *plan, ga_problem *problem, const ga_options *options, int gpu)
{
    const ga_limits *limits = gpu == GA_ON_CPU    ? NULL
                              : gpu == GA_ANY_GPU ? &ga_common_limits
                                                  : ga_gpu_limits(gpu);
    for (int which = 0; which < GA_OPERANDS && limits; which++)
        if (ga_problem_is_on_host(problem, which) &&
            ga_host_find(ga_operand_span(problem, which)).pinned)
            problem->operand[which].space = GA_PINNED;
    ga_error error;
    ga_plan_make(plan, problem, &(ga_machine){limits, ga_settings.threads, &ga_settings.tuning},
                 options, ga_error_init(&error));
    return ga_raise(&error);
}

/* One of these is set. On the host, only a large temporary is worth the result cache. */
typedef struct {
    ga_allocation *on_device;
    char *small, *large;
} temporary;

static char *allocate(temporary *made, int64_t bytes, bool on_device, ga_run_state *call)
{
    if (on_device) {
        made->on_device = ga_gpu_allocate(call->gpu, bytes, call->stream, call->error);
        return made->on_device ? ga_gpu_address(made->on_device) : NULL;
    }
    char *data = bytes < call->cached_result_bytes ? (made->small = malloc(bytes))
                                                   : (made->large = ga_host_allocate(bytes));
    if (!data)
        ga_fail_host_memory(call->error, "host", bytes);
    return data;
}

static void run_steps(ga_plan *plan, ga_run_state *call)
{
    ga_error *error = call->error;
    temporary temporaries[GA_MAX_STEPS];
    int made = 0;
    for (; made < plan->temporaries && ga_ok(error); made++) {
        temporaries[made] = (temporary){NULL};
        char *data = allocate(&temporaries[made], plan->temporary_bytes[made],
                              plan->route == GA_ROUTE_DEVICE, call);
        if (data)
            ga_plan_place_temporary(plan, made, data);
    }

    for (ga_step *step = plan->step; step < plan->step + plan->steps && ga_ok(error); step++) {
        switch (step->route) {
        case GA_ROUTE_CPU: ga_cpu_run(step, call); break;
        case GA_ROUTE_COPIED: ga_five_steps(step, call); break;
        case GA_ROUTE_DEVICE: ga_run_kernel(&step->launch, &step->problem, call); break;
        case GA_ROUTE_STAGED:
        case GA_ROUTE_TRANSFER: ga_pipeline(step, call); break;
        }
    }

    /* On the GPU, a free is stream-ordered too, so it comes after the kernels that were queued. */
    while (made-- > 0) {
        if (temporaries[made].on_device)
            ga_gpu_release(temporaries[made].on_device);
        if (temporaries[made].large)
            ga_host_free(temporaries[made].large);
        free(temporaries[made].small);
    }
}

/* All the work is queued on one stream. That first waits for the other operands' streams, and then
 * they wait for it, so that an operand's library may overwrite or free it as soon as we return. */
static void run_in_stream_order(ga_plan *plan, const ga_imported imported[GA_OPERANDS],
                                ga_run_state *call)
{
    ga_stream others[] = {imported[GA_B].stream, imported[GA_OUT].stream};
    others[1] = others[1] == others[0] ? NULL : others[1];
    for (int i = 0; i < 2; i++)
        if (others[i])
            ga_stream_wait_stream(call->gpu, call->stream, others[i], call->error);
    run_steps(plan, call);
    for (int i = 0; i < 2; i++)
        if (others[i])
            ga_stream_wait_stream(call->gpu, others[i], call->stream, call->error);
    if (!ga_ok(call->error)) /* to leave nothing queued */
        ga_stream_synchronize_if_safe(call->gpu, call->stream, call->error);
}

typedef struct {
    ga_run_state call;
    PyThreadState *thread;
} python_call;

static void check_signals(ga_run_state *call)
{
    python_call *caller = (python_call *)call;
    PyEval_RestoreThread(caller->thread);
    if (PyErr_CheckSignals() < 0)
        call->error->status = GA_INTERRUPTED;
    caller->thread = PyEval_SaveThread();
}

int ga_run(ga_plan *plan, const ga_imported imported[GA_OPERANDS], int gpu, unsigned *fp_flags,
           int64_t *five_steps_ns)
{
    ga_stream stream = GA_LEGACY_STREAM;
    for (int which = GA_OUT; which >= 0; which--)
        stream = imported[which].stream ? imported[which].stream : stream;
    ga_error error;
    python_call caller = {.call = {ga_settings.simd, ga_settings.tuning.cached_result_bytes, gpu,
                                   stream, fp_flags != NULL, five_steps_ns,
                                   .check_signals = check_signals, .error = ga_error_init(&error)}};

    caller.thread = PyEval_SaveThread();
    if (plan->route == GA_ROUTE_DEVICE)
        run_in_stream_order(plan, imported, &caller.call);
    else
        run_steps(plan, &caller.call);
    PyEval_RestoreThread(caller.thread);

    if (fp_flags)
        *fp_flags |= caller.call.fp_flags;
    if (ga_raise(&error) < 0 || ga_follow_sync_policy(imported, gpu, stream) < 0)
        return -1;
    if (caller.call.lacked_pinned_memory)
        return ga_discard(PyObject_CallMethod(ga_py.errors, "warn_of_no_pinned_memory", NULL));
    return 0;
}
