/* Uploads and downloads, through the pipeline. The side on the GPU is dense. */
#include <stdlib.h>

#include "cpu/copy.h"
#include "cpu/memory.h"
#include "gpu/pipeline.h"
#include "gpu/routes.h"

static bool is_upload(const ga_problem *piece)
{
    return piece->operand[GA_OUT].space == GA_DEVICE;
}

static bool needs_slot(const ga_problem *piece, int on_host)
{
    return piece->operand[on_host].space != GA_PINNED || !ga_problem_is_dense(piece, on_host);
}

static ga_status send(ga_worker *worker, const ga_slot *slot, ga_chunk *chunk)
{
    ga_problem *piece = &chunk->piece;
    const bool up = is_upload(piece);
    const int on_host = up ? GA_A : GA_OUT, on_gpu = up ? GA_OUT : GA_A;
    char *device = piece->operand[on_gpu].data, *host = piece->operand[on_host].data;
    if (needs_slot(piece, on_host)) {
        /* From here on, the piece is the host's half of the journey. */
        host = piece->operand[on_gpu].data = slot->buffer;
        if (up)
            ga_copy_maybe_streaming(piece, worker->plan->stream_slots);
    }
    return GA_CUDA(&worker->error, cudaMemcpyAsync, up ? device : host, up ? host : device,
                   ga_problem_bytes(piece), up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
                   slot->stream);
}

static void receive(ga_worker *worker, const ga_slot *slot, ga_chunk *chunk)
{
    (void)slot;
    if (!is_upload(&chunk->piece) && needs_slot(&chunk->piece, GA_OUT))
        worker->fp_events |= ga_copy_maybe_streaming(&chunk->piece, worker->plan->stream_out);
}

static ga_status use_pageable_slot(ga_worker *worker, int gpu)
{
    (void)gpu;
    const int64_t bytes = worker->plan->piece_bytes;
    const ga_slot slot = {.buffer = malloc(bytes), .stream = cudaStreamLegacy};
    ga_status status = slot.buffer ? GA_OK : ga_memory_refuse(&worker->error, "host", bytes);
    ga_chunk chunk;
    while (status == GA_OK && ga_next_piece(worker, &chunk.piece)) {
        status = send(worker, &slot, &chunk);
        status = GA_CUDA_ALSO(status, &worker->error, cudaStreamSynchronize, slot.stream);
        if (status == GA_OK)
            receive(worker, &slot, &chunk);
    }
    free(slot.buffer);
    return status;
}

ga_status ga_transfer(int gpu, const ga_plan *plan, ga_call *call)
{
    static const ga_stages stages = {send, receive, use_pageable_slot};
    return ga_pipeline_run(gpu, plan, &stages, call);
}
