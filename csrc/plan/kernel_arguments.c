/* Fills in each kernel's arguments, for one launch. */
#include "plan/kernel_table.h"

#include <string.h>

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
