#include "python/execute.h"

#include "core/overlap.h"
#include "cpu/backend.h"
#include "cpu/memory.h"
#include "gpu/gpu.h"
#include "python/layout.h"
#include "python/target.h"

typedef struct {
    ga_call call;
    PyThreadState *thread;
} python_call;

static bool check_signals(ga_call *call)
{
    python_call *caller = (python_call *)call;
    PyEval_RestoreThread(caller->thread);
    const bool raised = PyErr_CheckSignals() < 0;
    caller->thread = PyEval_SaveThread();
    return raised;
}

static void leave_python(python_call *caller)
{
    caller->call.interrupted = check_signals;
    caller->call.fp_events = 0;
    caller->thread = PyEval_SaveThread();
}

static int return_to_python(python_call *caller, ga_status status, unsigned *fp_events)
{
    PyEval_RestoreThread(caller->thread);
    *fp_events |= caller->call.fp_events;
    return ga_raise(status, &caller->call.error);
}

static void state_sum(ga_problem *problem, const ga_operands *operands, PyArrayObject *out)
{
    PyArrayObject *const arrays[] = {operands->array[GA_A], operands->array[GA_B], out};
    ga_state_problem(problem, arrays, operands->result_dtype);
}

static void find_pinned(ga_problem *problem)
{
    for (int which = 0; which < GA_OPERANDS; which++) {
        ga_block block;
        if (ga_problem_is_on_host(problem, which) &&
            ga_memory_find(ga_operand_span(problem, which), &block) && block.pinned)
            problem->operand[which].space = GA_PINNED;
    }
}

ga_machine ga_machine_of(int gpu, const ga_settings *settings)
{
    const ga_limits *limits = gpu == GA_IMAGINED_GPU ? &ga_common_limits : NULL;
    return (ga_machine){gpu < 0 ? limits : ga_gpu_limits(gpu), settings->threads, settings->tuning};
}

static ga_status make_plan(ga_plan *plan, const ga_request *request, ga_problem *problem,
                           ga_error *error)
{
    const ga_machine machine = ga_machine_of(request->gpu, &request->settings);
    if (machine.gpu)
        find_pinned(problem);
    return ga_plan_make(plan, problem, &machine, &request->arguments.options, error);
}

static int add(const ga_request *request, ga_problem *problem, unsigned *fp_events)
{
    python_call caller;
    leave_python(&caller);
    ga_plan plan;
    ga_status status = make_plan(&plan, request, problem, &caller.call.error);
    if (status == GA_OK && plan.split.pieces > 0)
        status = plan.route == GA_ROUTE_CPU
                     ? ga_cpu_add(&plan, request->settings.simd, &caller.call)
                     : ga_gpu_add(request->gpu, &plan, &caller.call);
    return return_to_python(&caller, status, fp_events);
}

static int copy(const ga_settings *settings, PyArrayObject *to, PyArrayObject *from)
{
    ga_problem problem;
    ga_state_copy(&problem, from, to);
    /* Where elements of out share memory, threads would race to write them. */
    if (ga_out_overlaps_itself(&problem))
        return PyArray_CopyInto(to, from);

    python_call caller;
    leave_python(&caller);
    const ga_machine cpu = ga_machine_of(GA_ON_CPU, settings);
    ga_plan plan;
    ga_status status = ga_plan_make(&plan, &problem, &cpu, &(ga_options){0}, &caller.call.error);
    if (status == GA_OK)
        status = ga_cpu_copy(&plan, &caller.call);
    return return_to_python(&caller, status, &(unsigned){0});
}

/* The sum is finished before out is touched, which is the same as copying the inputs first. */
static int add_through_spare(const ga_request *request, unsigned *fp_events)
{
    PyArrayObject *out = request->operands.array[GA_OUT];
    PyArrayObject *spare = ga_make_like(out, &request->settings);
    if (!spare)
        return -1;
    ga_problem problem;
    state_sum(&problem, &request->operands, spare);
    int result = add(request, &problem, fp_events);
    if (result == 0)
        result = copy(&request->settings, out, spare);
    Py_DECREF(spare);
    return result;
}

static bool needs_spare(const ga_request *request, const ga_problem *problem)
{
    return request->arguments.operand[GA_OUT] && ga_problem_size(problem) > 0 &&
           (ga_out_overlaps_input(problem) || ga_out_overlaps_itself(problem));
}

int ga_execute(const ga_request *request)
{
    ga_problem problem;
    state_sum(&problem, &request->operands, request->operands.array[GA_OUT]);
    unsigned fp_events = 0;
    const int result = needs_spare(request, &problem) ? add_through_spare(request, &fp_events)
                                                      : add(request, &problem, &fp_events);
    return result < 0 ? -1 : ga_report_fp_events(fp_events);
}

int ga_execute_resident(int gpu, const ga_settings *settings, ga_problem *problem,
                        const ga_options *options, const ga_loan loans[GA_OPERANDS],
                        unsigned *fp_events)
{
    const ga_stream streams[] = {loans[GA_A].stream, loans[GA_B].stream, loans[GA_OUT].stream};
    const ga_machine machine = ga_machine_of(gpu, settings);
    python_call caller;
    leave_python(&caller);
    find_pinned(problem);
    const ga_status status =
        ga_gpu_run_resident(gpu, &machine, problem, options, streams, &caller.call);
    if (return_to_python(&caller, status, fp_events) < 0)
        return -1;
    return ga_keep_terms(loans, gpu, ga_lead_stream(streams));
}

int ga_plan_request(const ga_request *request, ga_problem *stated, ga_plan *plan)
{
    PyArrayObject *out = request->operands.array[GA_OUT], *spare = NULL;
    state_sum(stated, &request->operands, out);
    if (needs_spare(request, stated)) {
        spare = ga_make_like(out, &request->settings);
        if (!spare)
            return -1;
        state_sum(stated, &request->operands, spare);
    }
    ga_error error;
    const ga_status status = make_plan(plan, request, stated, &error);
    Py_XDECREF((PyObject *)spare);
    return ga_raise(status, &error);
}
