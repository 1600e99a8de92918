/* Fills in each kernel's arguments, for one launch. */
#include "plan/kernel_table.h"

#include <string.h>

#include "core/overlap.h"

void ga_textbook_arguments(const ga_launch *launch, const ga_problem *piece,
                           const int64_t grid[GA_DIMS], ga_fp_flags *flags, ga_kernel_args *args)
{
    (void)grid;
    const ga_operand *operand = piece->operand;
    const ga_axis x = ga_axis_along(piece, GA_X), y = ga_axis_along(piece, GA_Y),
                  z = ga_axis_along(piece, GA_Z);
    const int64_t item = ga_item_bytes(piece->dtype);
    ga_textbook_args *to = &args->textbook;
    *to = (ga_textbook_args){
        operand[GA_A].data,
        operand[GA_B].data,
        operand[GA_OUT].data,
        {x.extent, y.extent, z.extent, y.stride[GA_OUT] / item, z.stride[GA_OUT] / item},
        flags,
        launch->per_thread,
        launch->records};
    void *const pointers[] = {&to->a,     &to->b,          &to->out,    &to->shape,
                              &to->flags, &to->per_thread, &to->records};
    memcpy(args->pointers, pointers, sizeof pointers);
}

char *ga_address_or_value(const ga_operand *operand, ga_vector *scalar)
{
    if (operand->space != GA_SCALAR)
        return operand->data;
    const int64_t item = ga_item_bytes(operand->dtype);
    for (int64_t at = 0; at < GA_VECTOR_BYTES; at += item)
        memcpy((char *)scalar + at, operand->data, item);
    return NULL;
}

static bool is_aligned_like_out(const ga_vectorized_args *args, int which)
{
    const uintptr_t first_row = (uintptr_t)args->data[which] - (uintptr_t)args->data[GA_OUT];
    const int64_t drift = args->y.extent > 1 ? args->y.stride[which] - args->y.stride[GA_OUT] : 0;
    return args->x.stride[which] == 0 || (first_row | drift) % GA_VECTOR_BYTES == 0;
}

void ga_vectorized_arguments(const ga_launch *launch, const ga_problem *piece,
                             const int64_t grid[GA_DIMS], ga_fp_flags *flags, ga_kernel_args *args)
{
    (void)launch, (void)grid;
    ga_vectorized_args *to = args->pointers[0] = &args->vectorized;
    *to = (ga_vectorized_args){
        .data[GA_OUT] = piece->operand[GA_OUT].data,
        .x = ga_axis_along(piece, GA_X),
        .y = ga_axis_along(piece, GA_Y),
        .aligned = true,
        .flags = flags,
    };
    for (int which = GA_A; which <= GA_B; which++) {
        to->data[which] = ga_address_or_value(&piece->operand[which], &to->scalar[which]);
        if (!to->data[which])
            to->x.stride[which] = 0; /* a row of one element has had no stride to keep */
        to->aligned &= is_aligned_like_out(to, which);
    }
}

ga_sum_dtypes ga_dtypes_of(const ga_problem *problem)
{
    const ga_operand *operand = problem->operand;
    return (ga_sum_dtypes){problem->dtype,
                           {operand[GA_A].dtype, operand[GA_B].dtype, operand[GA_OUT].dtype},
                           .is_copy = operand[GA_A].space == GA_ABSENT};
}

static void fill_operand(ga_strided_operand *operand, const ga_problem *piece, int which)
{
    operand->data = ga_address_or_value(&piece->operand[which], &operand->scalar);
    operand->item_bytes = (int)ga_item_bytes(piece->operand[which].dtype);
    if (!operand->data)
        return;

    /* An unaligned load reads one or two aligned vectors, which must lie inside the operand. */
    const ga_span span = ga_operand_span(piece, which);
    const int64_t skipped = ga_to_boundary(span.first, GA_VECTOR_BYTES);
    const int64_t whole = (span.bytes - skipped) / GA_VECTOR_BYTES * GA_VECTOR_BYTES;
    operand->first_safe = (int32_t)(span.first + skipped - operand->data);
    operand->safe_offsets =
        (uint32_t)ga_max(whole - ga_vector_size(piece) * operand->item_bytes + 1, 0);

    operand->items_aligned = ga_problem_is_aligned(piece, which);
    operand->vectors_aligned = ga_vectors_are_aligned(piece, which);
    ga_offsets_make(&operand->offsets, piece, which);
}

void ga_strided_arguments(const ga_launch *launch, const ga_problem *piece,
                          const int64_t grid[GA_DIMS], ga_fp_flags *flags, ga_kernel_args *args)
{
    const int64_t grid_stride = grid[GA_X] * launch->block[GA_X] * launch->per_thread;
    ga_strided_args *to = args->pointers[0] = &args->strided;
    *to = (ga_strided_args){
        .size = (uint32_t)ga_problem_size(piece),
        .dtypes = ga_dtypes_of(piece),
        .b_stays = grid_stride % ga_period(piece, GA_B) == 0,
        .flags = flags,
    };
    for (int which = 0; which < GA_OPERANDS; which++)
        fill_operand(&to->operand[which], piece, which);
}
