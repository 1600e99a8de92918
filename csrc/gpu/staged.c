/* The staging pipeline. Each host thread packs a chunk into a pinned slot and launches a kernel
 * that reads the slot over the link and writes the sum back, then packs the next meanwhile.
 * Nothing is copied into the GPU's own memory, so an array of any size fits. */
#include "core/matrix.h"
#include "cpu/copy.h"
#include "cpu/job.h"
#include "gpu/lanes.h"
#include "gpu/launcher.h"
#include "gpu/routes.h"

typedef struct {
    ga_problem piece;
    ga_matrix matrix;
    bool in_flight;
} chunk;

static ga_status send(ga_worker *worker, const ga_slot *slot, chunk *chunk)
{
    const ga_plan *plan = worker->plan;
    ga_matrix_lay_out(&chunk->matrix, &chunk->piece, plan->by_rows, true);
    ga_matrix_place(&chunk->matrix, slot->buffer, plan->piece_bytes);
    worker->fp_events |= ga_pack_inputs(&chunk->matrix, &chunk->piece, plan->stream_slots);
    *slot->events = (ga_kernel_events){0};

    const ga_launch launch = ga_launch_tuned(&chunk->matrix.problem, plan->by_rows);
    chunk->in_flight = true;
    return ga_launch_on(slot->stream, &launch, &plan->limits, &chunk->matrix.problem, slot->events,
                        &worker->error);
}

/* Waits even after a failure, so that no kernel is left writing to the arrays. */
static ga_status receive(ga_worker *worker, const ga_slot *slot, chunk *chunk, ga_status status)
{
    if (!chunk->in_flight)
        return status;
    chunk->in_flight = false;
    status = GA_CUDA_ALSO(status, &worker->error, cudaStreamSynchronize, slot->stream);
    if (status == GA_OK) {
        worker->fp_events |= ga_fp_events_of(slot->events);
        worker->fp_events |=
            ga_unpack_output(&chunk->matrix, &chunk->piece, worker->plan->stream_out);
    }
    return status;
}

static ga_status stream_chunks(ga_worker *worker, const ga_slot slots[GA_SLOTS])
{
    chunk chunks[GA_SLOTS];
    for (int i = 0; i < GA_SLOTS; i++)
        chunks[i].in_flight = false;

    ga_status status = GA_OK;
    int turn = 0;
    while (status == GA_OK && ga_next_piece(worker, &chunks[turn].piece)) {
        status = send(worker, &slots[turn], &chunks[turn]);
        turn = (turn + 1) % GA_SLOTS;
        status = receive(worker, &slots[turn], &chunks[turn], status);
    }
    for (int i = 0; i < GA_SLOTS; i++, turn = (turn + 1) % GA_SLOTS)
        status = receive(worker, &slots[turn], &chunks[turn], status);
    return status;
}

/* With no pinned memory to be had, each chunk takes the five textbook steps. */
static ga_status copy_chunks(ga_worker *worker, int gpu)
{
    ga_machine machine = {&worker->plan->limits, 1, ga_default_tuning};
    machine.tuning.copy_bytes = INT64_MAX; /* one piece, so no look for interruptions */
    const ga_options options = {GA_BLOCK_NUMBER, {256, 1, 1}, 1};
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

static ga_status staged_round(ga_worker *worker)
{
    const int gpu = *(const int *)worker->context;
    ga_visit visit;
    ga_status status = ga_enter(&visit, gpu, &worker->error);
    if (status != GA_OK)
        return status;

    ga_lane *lane = ga_lane_take(worker->thread);
    ga_slot slots[GA_SLOTS];
    status = ga_lane_open(lane, gpu, slots, &worker->error);
    if (status == GA_OK)
        status = stream_chunks(worker, slots);
    else if (status == GA_NO_MEMORY)
        status = copy_chunks(worker, gpu);
    ga_lane_give_back(lane);
    return ga_leave(&visit, status, &worker->error);
}

ga_status ga_add_staged(int gpu, const ga_plan *plan, ga_call *call)
{
    return ga_job_run(plan, staged_round, &gpu, call);
}
