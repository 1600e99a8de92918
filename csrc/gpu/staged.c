/* The sum of host arrays, through the pipeline. A kernel reads each chunk's slot over the link and
 * writes the sum back. Nothing is copied into the GPU's own memory, so an array of any size fits.
 */
#include "cpu/copy.h"
#include "gpu/launcher.h"
#include "gpu/pipeline.h"
#include "gpu/routes.h"

static ga_status send(ga_worker *worker, const ga_slot *slot, ga_chunk *chunk)
{
    const ga_plan *plan = worker->plan;
    ga_matrix_lay_out(&chunk->matrix, &chunk->piece, plan->by_rows, true);
    ga_matrix_place(&chunk->matrix, slot->buffer, plan->piece_bytes);
    worker->fp_events |= ga_pack_inputs(&chunk->matrix, &chunk->piece, plan->stream_slots);
    *slot->events = (ga_kernel_events){0};
    return ga_launch_on(slot->stream, &plan->launch, &plan->limits, &chunk->matrix.problem,
                        slot->events, &worker->error);
}

static void receive(ga_worker *worker, const ga_slot *slot, ga_chunk *chunk)
{
    worker->fp_events |= ga_fp_events_of(slot->events);
    worker->fp_events |= ga_unpack_output(&chunk->matrix, &chunk->piece, worker->plan->stream_out);
}

/* With no pinned memory to be had, each chunk takes the five textbook steps. */
static ga_status copy_chunks(ga_worker *worker, int gpu)
{
    ga_machine machine = {&worker->plan->limits, 1, ga_default_tuning};
    machine.tuning.copy_bytes = INT64_MAX; /* one piece, so no look for interruptions */
    const ga_options options = {.form = GA_BLOCK_NUMBER, .block = {256, 1, 1}, .per_thread = 1};
    ga_call call = {0};
    ga_problem piece;
    ga_plan plan;
    ga_status status = GA_OK;
    while (status == GA_OK && ga_next_piece(worker, &piece)) {
        status = ga_plan_make(&plan, &piece, &machine, &options, &call.error);
        if (status == GA_OK)
            status = ga_add_copied(gpu, &plan, &call);
    }
    worker->fp_events |= call.fp_events;
    worker->error = call.error;
    return status;
}

ga_status ga_add_staged(int gpu, const ga_plan *plan, ga_call *call)
{
    static const ga_stages stages = {send, receive, copy_chunks};
    return ga_pipeline_run(gpu, plan, &stages, call);
}
