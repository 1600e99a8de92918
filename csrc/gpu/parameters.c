#include "gpu/parameters.h"

#include <string.h>

#include "core/integers.h"
#include "core/overlap.h"
#include "core/strided.h"

/* Gives the operand's address; or NULL, with a scalar's value repeated across the vector. */
static char *pass(const ga_operand *operand, ga_vector *scalar)
{
    if (operand->space != GA_SCALAR)
        return operand->data;
    const int64_t item = ga_item_bytes(operand->dtype);
    for (int64_t at = 0; at < GA_VECTOR_BYTES; at += item)
        memcpy((char *)scalar + at, operand->data, item);
    return NULL;
}

static bool lines_up_with_out(const ga_kernel_args *args, int which)
{
    const uintptr_t first_row = (uintptr_t)args->data[which] - (uintptr_t)args->data[GA_OUT];
    const int64_t drift = args->y.extent > 1 ? args->y.stride[which] - args->y.stride[GA_OUT] : 0;
    return args->x.stride[which] == 0 || (first_row | drift) % GA_VECTOR_BYTES == 0;
}

void ga_fill_kernel_args(ga_kernel_args *args, const ga_launch *launch, const ga_problem *piece,
                         ga_kernel_events *events)
{
    *args = (ga_kernel_args){
        .data[GA_OUT] = piece->operand[GA_OUT].data,
        .x = ga_launch_axis(piece, GA_X),
        .y = ga_launch_axis(piece, GA_Y),
        .z = ga_launch_axis(piece, GA_Z),
        .per_thread = launch->per_thread,
        .lined_up = true,
        .events = events,
        .records = launch->records,
    };
    for (int which = GA_A; which <= GA_B; which++) {
        args->data[which] = pass(&piece->operand[which], &args->scalar[which]);
        if (!args->data[which])
            args->x.stride[which] = 0; /* a row of one element has had no stride to keep */
        args->lined_up &= lines_up_with_out(args, which);
    }
}

/* A window is one or two aligned vectors, and must not reach outside the operand. */
static void find_windows(ga_strided_operand *operand, ga_span span, int64_t packet_elements)
{
    const int64_t head = (int64_t)(-(uintptr_t)span.first % GA_VECTOR_BYTES);
    const int64_t whole = (span.bytes - head) / GA_VECTOR_BYTES * GA_VECTOR_BYTES;
    operand->first_window = (int32_t)(span.first + head - operand->data);
    operand->windows = (uint32_t)ga_max(whole - packet_elements * operand->item_bytes + 1, 0);
}

static void fill_operand(ga_strided_args *args, int row_axes, const ga_problem *piece, int which)
{
    ga_strided_operand *operand = &args->operand[which];
    operand->data = pass(&piece->operand[which], &operand->scalar);
    operand->dtype = piece->operand[which].dtype;
    operand->item_bytes = (int)ga_item_bytes(operand->dtype);
    if (!operand->data)
        return;

    find_windows(operand, ga_operand_span(piece, which), ga_packet_elements(piece));
    operand->aligned = ga_problem_is_aligned(piece, which);
    operand->crosswise =
        row_axes > 0 && (which == GA_B || ga_lies_crosswise(piece, which, row_axes - 1));
    operand->lined_up =
        operand->crosswise
            ? ga_packets_line_up(piece, which, 0, row_axes)
            : !args->ragged && ga_packets_line_up(piece, which, row_axes, piece->ndim);
    ga_walk_make(&operand->y, piece, which, 0, row_axes);
    ga_walk_make(&operand->x, piece, which, row_axes, piece->ndim);
}

void ga_fill_strided_args(ga_strided_args *args, const ga_launch *launch, const ga_problem *piece,
                          const int64_t grid[GA_DIMS], ga_kernel_events *events)
{
    const int64_t leap = grid[GA_X] * launch->block[GA_X] * launch->per_thread;
    *args = (ga_strided_args){
        .columns = (uint32_t)ga_problem_extent(piece, launch->row_axes, piece->ndim),
        .rows = (uint32_t)ga_problem_extent(piece, 0, launch->row_axes),
        .dtype = piece->dtype,
        .copies = piece->operand[GA_A].space == GA_ABSENT,
        .b_stays = leap % ga_pattern_elements(piece, GA_B) == 0,
        .ragged = launch->kernel == GA_KERNEL_TILED && ga_out_is_ragged(piece, launch->row_axes),
        .events = events,
    };
    for (int which = 0; which < GA_OPERANDS; which++)
        fill_operand(args, launch->row_axes, piece, which);
}
