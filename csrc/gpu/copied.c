/* The five textbook steps: allocate, copy in, launch, copy back, free. */
#include <stdatomic.h>
#include <stdlib.h>

#include "core/integers.h"
#include "cpu/clock.h"
#include "cpu/copy.h"
#include "cpu/memory.h"
#include "gpu/launcher.h"
#include "gpu/pools.h"
#include "gpu/routes.h"

typedef struct {
    const ga_plan *plan;
    ga_call *call;
    ga_visit visit;
    char *arrays[GA_OPERANDS]; /* on the GPU, in one allocation with the events */
    ga_kernel_events *events;
    int64_t bytes;
    char *buffer; /* on the host, for pieces that are not dense */
    int64_t step_start_ns;
} steps;

static _Atomic int64_t held_bytes;

int64_t ga_copied_bytes(void)
{
    return held_bytes;
}

/* Notes the time that a step took, if the caller wants it. */
static void finish(steps *steps, int step)
{
    const int64_t now = ga_clock_ns(CLOCK_MONOTONIC);
    if (steps->plan->step_ns)
        steps->plan->step_ns[step] = now - steps->step_start_ns;
    steps->step_start_ns = now;
}

static ga_status allocate(steps *steps)
{
    ga_error *error = &steps->call->error;
    const int64_t array_bytes = ga_round_up(ga_problem_bytes(&steps->plan->problem), GA_LINE_BYTES);
    const size_t bytes = GA_OPERANDS * array_bytes + sizeof *steps->events;
    char *memory = NULL;
    const ga_status status = GA_CUDA(error, cudaMalloc, (void **)&memory, bytes);
    if (status == GA_NO_MEMORY)
        return ga_refuse_gpu_memory(steps->visit.gpu, (int64_t)bytes, error);
    if (status != GA_OK)
        return status;

    for (int which = 0; which < GA_OPERANDS; which++)
        steps->arrays[which] = memory + which * array_bytes;
    steps->events = (ga_kernel_events *)(memory + GA_OPERANDS * array_bytes);
    steps->bytes = (int64_t)bytes;
    held_bytes += steps->bytes;
    return GA_CUDA(error, cudaMemset, steps->events, 0, sizeof *steps->events);
}

static ga_status copy_piece(steps *steps, ga_problem *piece, int which, char *device)
{
    ga_call *call = steps->call;
    const int64_t bytes = ga_problem_bytes(piece), buffer_bytes = steps->plan->piece_bytes;
    const bool packed = !ga_problem_is_dense(piece, which);
    if (packed && !steps->buffer)
        steps->buffer = malloc(buffer_bytes);
    char *host = packed ? steps->buffer : piece->operand[which].data;
    if (!host)
        return ga_memory_refuse(&call->error, "host", buffer_bytes);
    ga_problem_make_copy(piece, which, host, GA_PAGEABLE);

    if (which != GA_OUT) {
        call->fp_events |= packed ? ga_copy(piece) : 0;
        return GA_CUDA(&call->error, cudaMemcpy, device, host, bytes, cudaMemcpyHostToDevice);
    }
    const ga_status status =
        GA_CUDA(&call->error, cudaMemcpy, host, device, bytes, cudaMemcpyDeviceToHost);
    call->fp_events |= packed && status == GA_OK ? ga_copy(piece) : 0;
    return status;
}

/* Signal handlers run outside CUDA: they may use it themselves, or never return. */
static ga_status look_for_interruption(steps *steps)
{
    ga_call *call = steps->call;
    ga_status status = ga_leave(&steps->visit, GA_OK, &call->error);
    if (status == GA_OK && call->interrupted(call))
        status = GA_INTERRUPTED;
    const ga_status entered = ga_enter(&steps->visit, steps->visit.gpu, &call->error);
    return status == GA_OK ? entered : status;
}

/* Copies an input in, or the sum back. */
static ga_status copy_array(steps *steps, int which)
{
    const ga_plan *plan = steps->plan;
    char *device = steps->arrays[which];
    ga_status status = GA_OK;
    for (int64_t i = 0; i < plan->split.pieces && status == GA_OK; i++) {
        ga_problem piece;
        ga_split_piece(&plan->split, &plan->problem, i, &piece);
        status = copy_piece(steps, &piece, which, device);
        device += ga_problem_bytes(&piece);
        if (status == GA_OK && i + 1 < plan->split.pieces)
            status = look_for_interruption(steps);
    }
    return status;
}

static ga_status launch(steps *steps)
{
    const ga_plan *plan = steps->plan;
    ga_error *error = &steps->call->error;
    ga_problem dense;
    ga_plan_device_problem(plan, steps->arrays, &dense);
    ga_status status =
        ga_launch_on(cudaStreamLegacy, &plan->launch, &plan->limits, &dense, steps->events, error);
    /* A launch returns at once, and a kernel's fault shows only in the wait for it. */
    status = GA_CUDA_ALSO(status, error, cudaStreamSynchronize, cudaStreamLegacy);

    ga_kernel_events events = {0};
    if (status == GA_OK)
        status = GA_CUDA(error, cudaMemcpy, &events, steps->events, sizeof events,
                         cudaMemcpyDeviceToHost);
    steps->call->fp_events |= ga_fp_events_of(&events);
    return status;
}

static ga_status release(steps *steps, ga_status status)
{
    free(steps->buffer);
    held_bytes -= steps->bytes;
    if (steps->bytes > 0 && steps->visit.inside)
        status = GA_CUDA_ALSO(status, &steps->call->error, cudaFree, steps->arrays[GA_A]);
    return ga_leave(&steps->visit, status, &steps->call->error);
}

ga_status ga_add_copied(int gpu, const ga_plan *plan, ga_call *call)
{
    steps steps = {.plan = plan, .call = call, .step_start_ns = ga_clock_ns(CLOCK_MONOTONIC)};
    ga_status status = ga_enter(&steps.visit, gpu, &call->error);
    if (status == GA_OK)
        status = allocate(&steps);
    finish(&steps, GA_ALLOCATE);

    if (status == GA_OK)
        status = copy_array(&steps, GA_A);
    if (status == GA_OK)
        status = copy_array(&steps, GA_B);
    finish(&steps, GA_COPY_IN);

    if (status == GA_OK)
        status = launch(&steps);
    finish(&steps, GA_LAUNCH);

    if (status == GA_OK)
        status = copy_array(&steps, GA_OUT);
    finish(&steps, GA_COPY_BACK);

    status = release(&steps, status);
    finish(&steps, GA_FREE);
    return status;
}
