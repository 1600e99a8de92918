#include "gpu/pipeline.h"

typedef struct {
    int gpu;
    const ga_stages *stages;
} pipeline;

typedef struct {
    ga_chunk chunk;
    bool in_flight;
} flight;

/* Waits even after a failure, so that nothing is left writing to the arrays. */
static ga_status land(ga_worker *worker, const ga_slot *slot, flight *flight, ga_status status)
{
    if (!flight->in_flight)
        return status;
    flight->in_flight = false;
    status = GA_CUDA_ALSO(status, &worker->error, cudaStreamSynchronize, slot->stream);
    if (status == GA_OK)
        ((const pipeline *)worker->context)->stages->receive(worker, slot, &flight->chunk);
    return status;
}

static ga_status stream_chunks(ga_worker *worker, const ga_stages *stages,
                               const ga_slot slots[GA_SLOTS])
{
    flight flights[GA_SLOTS];
    for (int i = 0; i < GA_SLOTS; i++)
        flights[i].in_flight = false;

    ga_status status = GA_OK;
    int turn = 0;
    while (status == GA_OK && ga_next_piece(worker, &flights[turn].chunk.piece)) {
        flights[turn].in_flight = true;
        status = stages->send(worker, &slots[turn], &flights[turn].chunk);
        turn = (turn + 1) % GA_SLOTS;
        status = land(worker, &slots[turn], &flights[turn], status);
    }
    for (int i = 0; i < GA_SLOTS; i++, turn = (turn + 1) % GA_SLOTS)
        status = land(worker, &slots[turn], &flights[turn], status);
    return status;
}

static ga_status run_round(ga_worker *worker)
{
    const pipeline *pipeline = worker->context;
    ga_visit visit;
    ga_status status = ga_enter(&visit, pipeline->gpu, &worker->error);
    if (status != GA_OK)
        return status;

    ga_lane *lane = ga_lane_take(worker->thread);
    ga_slot slots[GA_SLOTS];
    status = ga_lane_open(lane, pipeline->gpu, slots, &worker->error);
    if (status == GA_OK)
        status = stream_chunks(worker, pipeline->stages, slots);
    else if (status == GA_NO_MEMORY)
        status = pipeline->stages->do_without_slots(worker, pipeline->gpu);
    ga_lane_give_back(lane);
    return ga_leave(&visit, status, &worker->error);
}

ga_status ga_pipeline_run(int gpu, const ga_plan *plan, const ga_stages *stages, ga_call *call)
{
    return ga_job_run(plan, run_round, &(pipeline){gpu, stages}, call);
}
