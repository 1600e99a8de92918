#include "cpu/backend.h"

#include <stdlib.h>
#include <string.h>

#include "core/matrix.h"
#include "cpu/copy.h"
#include "cpu/fp_events.h"
#include "cpu/job.h"
#include "cpu/memory.h"

static const char *repeat(char pattern[GA_SIMD_MAX_BYTES], const char *value, int64_t item)
{
    char widest[GA_MAX_ITEM_BYTES];
    for (int64_t i = 0; i < GA_MAX_ITEM_BYTES; i++)
        widest[i] = value[i & (item - 1)];
    for (int64_t i = 0; i < GA_SIMD_MAX_BYTES; i += GA_MAX_ITEM_BYTES)
        memcpy(pattern + i, widest, GA_MAX_ITEM_BYTES);
    return pattern;
}

static unsigned add_rows(const ga_problem *matrix, const ga_simd *simd, bool streaming)
{
    const ga_axis rows = matrix->axis[GA_ROWS], columns = matrix->axis[GA_COLUMNS];
    const int64_t item = ga_item_bytes(matrix->dtype);
    char patterns[2][GA_SIMD_MAX_BYTES];
    ga_row row = {
        .a_repeats = columns.stride[GA_A] == 0,
        .b_repeats = columns.stride[GA_B] == 0,
        .bytes = columns.extent * item,
    };
    ga_take_fp_events();
    for (int64_t y = 0; y < rows.extent; y++) {
        const char *a = matrix->operand[GA_A].data + y * rows.stride[GA_A];
        const char *b = matrix->operand[GA_B].data + y * rows.stride[GA_B];
        row.a = row.a_repeats ? repeat(patterns[GA_A], a, item) : a;
        row.b = row.b_repeats ? repeat(patterns[GA_B], b, item) : b;
        row.out = matrix->operand[GA_OUT].data + y * rows.stride[GA_OUT];
        /* In place, out is in the cache already. */
        row.streaming =
            streaming && row.out != a && row.out != b && ((uintptr_t)row.out & (item - 1)) == 0;
        simd->add[matrix->dtype](&row);
    }
    return ga_take_fp_events();
}

static ga_status add_round(ga_worker *worker)
{
    const ga_plan *plan = worker->plan;
    const ga_simd *simd = worker->context;
    const int64_t buffer_bytes = ga_matrix_buffer_bytes(plan->piece_bytes);
    char *buffer = NULL;
    ga_problem piece;
    ga_matrix matrix;

    while (ga_next_piece(worker, &piece)) {
        ga_matrix_lay_out(&matrix, &piece, plan->by_rows, false);
        if (ga_matrix_packs_any(&matrix)) {
            if (!buffer)
                buffer = aligned_alloc(GA_LINE_BYTES, buffer_bytes);
            if (!buffer)
                return ga_memory_refuse(&worker->error, "host", buffer_bytes);
            ga_matrix_place(&matrix, buffer, plan->piece_bytes);
            worker->fp_events |= ga_pack_inputs(&matrix, &piece, false);
        }
        const bool streaming = plan->stream_out && !matrix.packed[GA_OUT];
        worker->fp_events |= add_rows(&matrix.problem, simd, streaming);
        worker->fp_events |= ga_unpack_output(&matrix, &piece, false);
    }
    if (plan->stream_out)
        simd->finish_streaming();
    free(buffer);
    return GA_OK;
}

ga_status ga_cpu_add(const ga_plan *plan, const ga_simd *simd, ga_call *call)
{
    return ga_job_run(plan, add_round, simd, call);
}

static ga_status copy_round(ga_worker *worker)
{
    ga_problem piece;
    while (ga_next_piece(worker, &piece))
        worker->fp_events |= ga_copy(&piece);
    return GA_OK;
}

ga_status ga_cpu_copy(const ga_plan *plan, ga_call *call)
{
    return ga_job_run(plan, copy_round, NULL, call);
}
