/* The CPU route: threads pack what needs packing, and add row by row with the SIMD loops. */
#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "cpu/host_memory.h"

static const char *repeat(char pattern[GA_SIMD_MAX_BYTES], const char *value, int64_t item)
{
    char widest[GA_MAX_ITEM_BYTES];
    for (int64_t i = 0; i < GA_MAX_ITEM_BYTES; i++)
        widest[i] = value[i & (item - 1)];
    for (int64_t i = 0; i < GA_SIMD_MAX_BYTES; i += GA_MAX_ITEM_BYTES)
        memcpy(pattern + i, widest, GA_MAX_ITEM_BYTES);
    return pattern;
}

static bool is_just_behind(const char *out, const char *input)
{
    return (uintptr_t)input - (uintptr_t)out < 64 * GA_KIB;
}

static unsigned add_rows(const ga_problem *matrix, const ga_simd *simd, bool non_temporal)
{
    ga_loop loop = ga_simd_loop(simd, matrix->dtype);
    const ga_axis rows = matrix->axis[GA_ROWS], columns = matrix->axis[GA_COLUMNS];
    const int64_t item = ga_item_bytes(matrix->dtype);
    char patterns[2][GA_SIMD_MAX_BYTES];
    ga_row row = {
        .a_repeats = columns.stride[GA_A] == 0,
        .b_repeats = columns.stride[GA_B] == 0,
        .bytes = columns.extent * item,
    };
    ga_take_fp_flags();
    for (int64_t y = 0; y < rows.extent; y++) {
        const char *a = matrix->operand[GA_A].data + y * rows.stride[GA_A];
        const char *b = matrix->operand[GA_B].data + y * rows.stride[GA_B];
        row.a = row.a_repeats ? repeat(patterns[GA_A], a, item) : a;
        row.b = row.b_repeats ? repeat(patterns[GA_B], b, item) : b;
        row.out = matrix->operand[GA_OUT].data + y * rows.stride[GA_OUT];
        /* Aligned stores pay in a long row, and non-temporal ones also in one of whole cache lines.
         * In place, or nearly, out is in the cache already. */
        row.aligns = row.bytes > 4 * GA_KIB && ((uintptr_t)row.out & (item - 1)) == 0;
        const bool has_whole_lines = ((intptr_t)row.out | row.bytes) % GA_SIMD_MAX_BYTES == 0;
        if (non_temporal && (row.aligns || has_whole_lines) && !is_just_behind(row.out, a) &&
            !is_just_behind(row.out, b))
            ga_loop_non_temporally(loop, row);
        else
            loop(&row);
    }
    return ga_take_fp_flags();
}

static void add_pieces(ga_worker *worker)
{
    const ga_step *step = worker->step;
    const int64_t buffer_bytes = ga_matrix_buffer_bytes(step->piece_bytes);
    char *buffer = NULL;
    ga_problem piece;
    ga_matrix matrix;

    while (ga_next_piece(worker, &piece)) {
        ga_matrix_lay_out(&matrix, &piece, step->by_rows, false);
        if (ga_matrix_packs_any(&matrix)) {
            buffer = buffer ? buffer : aligned_alloc(GA_LINE_BYTES, buffer_bytes);
            if (!buffer) {
                ga_fail_host_memory(worker->error, "host", buffer_bytes);
                break;
            }
            ga_matrix_place(&matrix, buffer, step->piece_bytes);
            worker->fp_flags |= ga_pack_inputs(&matrix, &piece, false);
        }
        const bool non_temporal = step->non_temporal_out && !matrix.packed[GA_OUT];
        worker->fp_flags |= add_rows(&matrix.problem, worker->call->simd, non_temporal);
        worker->fp_flags |= ga_unpack_output(&matrix, &piece, false);
    }
    if (step->non_temporal_out)
        worker->call->simd->store_fence();
    free(buffer);
}

static void add_strided_pieces(ga_worker *worker)
{
    ga_problem piece;
    while (ga_next_piece(worker, &piece))
        worker->fp_flags |= ga_add_strided_rows(&piece);
}

static void copy_pieces(ga_worker *worker)
{
    ga_problem piece;
    while (ga_next_piece(worker, &piece))
        worker->fp_flags |= ga_copy(&piece, worker->step->non_temporal_out);
}

void ga_cpu_run(const ga_step *step, ga_run_state *call)
{
    if (ga_problem_is_copy(&step->problem))
        ga_run_on_threads(step, copy_pieces, call);
    else
        ga_run_on_threads(
            step, ga_suits_strided_loop(&step->problem) ? add_strided_pieces : add_pieces, call);
}
