/* Runs a sum or a copy that has an operand on the GPU. All its work is queued on one stream, and
 * the host waits only where its own memory is read or written. */
#include "core/resident.h"

#include "gpu/launcher.h"
#include "gpu/routes.h"

typedef struct {
    int gpu;
    const ga_machine *machine;
    ga_stream stream;
    ga_kernel_events *events;
    ga_call *call;
} job;

static ga_status launch(const job *job, const ga_plan *plan)
{
    ga_error *error = &job->call->error;
    ga_visit visit;
    ga_status status = ga_enter(&visit, job->gpu, error);
    if (status == GA_OK)
        status = ga_launch_on(job->stream, &plan->launch, &plan->limits, &plan->problem,
                              job->events, error);
    return ga_leave(&visit, status, error);
}

static ga_status transfer(const job *job, const ga_plan *plan)
{
    const ga_status status = ga_gpu_wait(job->gpu, job->stream, &job->call->error);
    return status == GA_OK ? ga_transfer(job->gpu, plan, job->call) : status;
}

/* Uses the problem up. It goes at most two detours deep for each operand. */
static ga_status run(const job *job, ga_problem *problem, ga_options options)
{
    ga_plan plan;
    ga_status status = ga_plan_make(&plan, problem, job->machine, &options, &job->call->error);
    if (status != GA_OK || plan.split.pieces == 0)
        return status;
    if (!plan.detour.needed)
        return plan.route == GA_ROUTE_TRANSFER ? transfer(job, &plan) : launch(job, &plan);

    ga_allocation *buffer = NULL;
    status =
        ga_gpu_allocate(&buffer, job->gpu, ga_detour_bytes(&plan), job->stream, &job->call->error);
    if (status != GA_OK)
        return status;
    ga_problem copy;
    ga_detour_take(&plan, ga_gpu_address(buffer), &copy, problem, &options);
    if (plan.detour.which != GA_OUT)
        status = run(job, &copy, (ga_options){0});
    if (status == GA_OK)
        status = run(job, problem, options);
    if (status == GA_OK && plan.detour.which == GA_OUT)
        status = run(job, &copy, (ga_options){0});
    ga_gpu_let_go(buffer);
    return status;
}

static ga_status copy_events(const job *job, void *to, const void *from)
{
    ga_error *error = &job->call->error;
    ga_visit visit;
    ga_status status = ga_enter(&visit, job->gpu, error);
    if (status == GA_OK)
        status = GA_CUDA(error, cudaMemcpyAsync, to, from, sizeof *job->events, cudaMemcpyDefault,
                         job->stream);
    if (visit.inside)
        status = GA_CUDA_ALSO(status, error, cudaStreamSynchronize, job->stream);
    return ga_leave(&visit, status, error);
}

/* A sum that comes back to the host brings its floating-point events along. */
static ga_status run_with_events(job *job, ga_problem *problem, ga_options options)
{
    ga_kernel_events events = {0};
    ga_allocation *buffer = NULL;
    ga_status status =
        ga_gpu_allocate(&buffer, job->gpu, sizeof events, job->stream, &job->call->error);
    if (status != GA_OK)
        return status;
    job->events = (ga_kernel_events *)ga_gpu_address(buffer);
    status = copy_events(job, job->events, &events);
    if (status == GA_OK)
        status = run(job, problem, options);
    if (status == GA_OK)
        status = copy_events(job, &events, job->events);
    job->call->fp_events |= ga_fp_events_of(&events);
    ga_gpu_let_go(buffer);
    return status;
}

static bool is_first_on_its_stream(const ga_stream streams[GA_OPERANDS], int which)
{
    for (int before = 0; before < which; before++)
        if (streams[before] == streams[which])
            return false;
    return streams[which] != NULL;
}

ga_status ga_gpu_run_resident(int gpu, const ga_machine *machine, ga_problem *problem,
                              const ga_options *options, const ga_stream streams[GA_OPERANDS],
                              ga_call *call)
{
    job job = {gpu, machine, ga_lead_stream(streams), NULL, call};
    ga_status status = GA_OK;
    for (int which = 0; which < GA_OPERANDS && status == GA_OK; which++)
        if (is_first_on_its_stream(streams, which))
            status = ga_gpu_follow(gpu, job.stream, streams[which], &call->error);
    if (status != GA_OK)
        return status;

    const bool has_events = ga_problem_is_on_host(problem, GA_OUT) && !ga_problem_is_copy(problem);
    status = has_events ? run_with_events(&job, problem, *options) : run(&job, problem, *options);

    /* So that an operand's library may overwrite or free it as soon as we return. */
    for (int which = 0; which < GA_OPERANDS && status == GA_OK; which++)
        if (is_first_on_its_stream(streams, which))
            status = ga_gpu_follow(gpu, streams[which], job.stream, &call->error);
    if (status != GA_OK)
        ga_gpu_wait(gpu, job.stream, &(ga_error){0});
    return status;
}
