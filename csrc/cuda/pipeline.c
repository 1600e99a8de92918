/* Passes host arrays through the GPU in chunks, with double buffering. Each host thread has two
 * pinned staging buffers, each with its own stream, and fills one while the GPU works on the other:
 *
 *     host thread         pack 0 | pack 1 | unpack 0, pack 2 | unpack 1, pack 3 | ...
 *     buffer A's stream          | add 0  |                  | add 2            |
 *     buffer B's stream                   | add 1            |                  | add 3
 *
 * A sum is zero-copy: its kernel reads and writes the buffer over PCIe, and uses no device memory,
 * so an array of any size fits. A transfer has a cudaMemcpyAsync in the kernel's place. */
#include <stdlib.h>

#include "cuda/internal.h"

typedef struct {
    ga_problem piece;
    ga_matrix matrix; /* for a sum: the piece as its kernel sees it */
    bool in_flight;
} chunk;

static void pack_and_launch(ga_worker *worker, const ga_staging_buffer *buffer, chunk *chunk)
{
    const ga_step *step = worker->step;
    ga_matrix_lay_out(&chunk->matrix, &chunk->piece, step->by_rows, true);
    ga_matrix_place(&chunk->matrix, buffer->data, step->piece_bytes);
    worker->fp_flags |= ga_pack_inputs(&chunk->matrix, &chunk->piece, step->non_temporal_staging);
    *buffer->flags = (ga_fp_flags){0};

    ga_problem mapped;
    ga_problem_assign(&mapped, &chunk->matrix.problem);
    for (int which = 0; which < GA_OPERANDS; which++) {
        char **data = &mapped.operand[which].data;
        *data = chunk->matrix.packed[which] ? buffer->device_data + (*data - buffer->data)
                                            : ga_pinned_device_pointer(*data, worker->error);
    }
    ga_enqueue_kernel(&step->launch, &mapped, worker->call->gpu, buffer->stream,
                      buffer->device_flags, worker->error);
}

/* A host array that is pinned and contiguous needs no buffer. */
static bool is_staged(const ga_problem *piece, int on_host)
{
    return piece->operand[on_host].space != GA_PINNED || !ga_problem_is_contiguous(piece, on_host);
}

static void pack_and_copy(ga_worker *worker, const ga_staging_buffer *buffer, chunk *chunk)
{
    ga_problem *piece = &chunk->piece;
    const bool to_device = ga_problem_is_on_host(piece, GA_A);
    const int on_host = to_device ? GA_A : GA_OUT, on_gpu = to_device ? GA_OUT : GA_A;
    char *device = piece->operand[on_gpu].data, *host = piece->operand[on_host].data;
    if (is_staged(piece, on_host)) {
        /* From here on, the piece is the copy between the host array and the buffer. */
        host = piece->operand[on_gpu].data = buffer->data;
        if (to_device)
            ga_copy(piece, worker->step->non_temporal_staging);
    }
    GA_CUDA(worker->error, cudaMemcpyAsync, to_device ? device : host, to_device ? host : device,
            ga_problem_bytes(piece), to_device ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
            buffer->stream);
}

static unsigned unpack(const ga_step *step, const ga_staging_buffer *buffer, const chunk *chunk)
{
    const ga_problem *piece = &chunk->piece;
    if (step->route == GA_ROUTE_STAGED)
        return ga_fp_flag_bits(*buffer->flags) |
               ga_unpack_output(&chunk->matrix, piece, step->non_temporal_out);
    const bool is_in_buffer = ga_problem_is_on_host(piece, GA_OUT) && is_staged(piece, GA_OUT);
    return is_in_buffer ? ga_copy(piece, step->non_temporal_out) : 0;
}

static void process_chunks(ga_worker *worker, const ga_staging_buffer buffers[2])
{
    const ga_step *step = worker->step;
    chunk chunks[2];
    chunks[0].in_flight = chunks[1].in_flight = false;
    int next = 0;
    do {
        /* Fill one buffer, and queue its work. */
        chunks[next].in_flight = ga_next_piece(worker, &chunks[next].piece);
        if (chunks[next].in_flight && step->route == GA_ROUTE_STAGED)
            pack_and_launch(worker, &buffers[next], &chunks[next]);
        else if (chunks[next].in_flight)
            pack_and_copy(worker, &buffers[next], &chunks[next]);

        /* Wait for the other, even after a failure, so that no kernel is left running. */
        next = !next;
        if (chunks[next].in_flight &&
            GA_CUDA_ALWAYS(worker->error, cudaStreamSynchronize, buffers[next].stream))
            worker->fp_flags |= unpack(step, &buffers[next], &chunks[next]);
    } while (chunks[!next].in_flight);
}

/* With no pinned memory to be had, a transfer makes do with pageable buffers. */
static void process_in_pageable_buffers(ga_worker *worker)
{
    const int64_t bytes = ga_round_up(worker->step->piece_bytes, GA_LINE_BYTES);
    char *memory = malloc(2 * bytes);
    if (memory)
        process_chunks(worker, (ga_staging_buffer[]){{cudaStreamLegacy, .data = memory},
                                                     {cudaStreamLegacy, .data = memory + bytes}});
    else
        ga_fail_host_memory(worker->error, "host", 2 * bytes);
    free(memory);
}

/* And each chunk of a sum takes the five textbook steps, in one piece. */
static void add_chunks_in_five_steps(ga_worker *worker)
{
    ga_step step = {
        .launch = {
            &ga_kernels[GA_ADD_1D], {256, 1, 1}, {INT32_MAX, 1, 1}, .per_thread = 1, .dims = 1}};
    ga_run_state call = {.gpu = worker->call->gpu, .wants_fp_flags = true, .error = worker->error};
    while (ga_next_piece(worker, &step.problem)) {
        ga_split_runs(&step.split, &step.problem, INT64_MAX);
        step.piece_bytes = ga_problem_bytes(&step.problem);
        ga_five_steps(&step, &call);
    }
    worker->fp_flags |= call.fp_flags;
}

static void work(ga_worker *worker)
{
    ga_error *error = worker->error;
    GA_DEVICE_GUARD (worker->call->gpu, error) {
        ga_staging_buffer buffers[2];
        const int pair = ga_staging_acquire(worker->thread, worker->call->gpu, buffers, error);
        if (ga_ok(error)) {
            process_chunks(worker, buffers);
        } else if (error->status == GA_NO_MEMORY) {
            error->status = GA_OK;
            worker->lacked_pinned_memory = true;
            (worker->step->route == GA_ROUTE_STAGED ? add_chunks_in_five_steps
                                                    : process_in_pageable_buffers)(worker);
        }
        ga_staging_release(pair);
    }
}

void ga_pipeline(const ga_step *step, ga_run_state *call)
{
    /* The staging buffers' streams know nothing of the work that is queued on a device array. */
    if (step->route == GA_ROUTE_TRANSFER)
        ga_stream_synchronize(call->gpu, call->stream, call->error);
    ga_run_on_threads(step, work, call);
}
