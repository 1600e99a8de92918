/* The grid and the arguments of add_strided, for one launch. */
#include "plan/kernel_table.h"

#include "core/overlap.h"

/* The indexes of the loop's axis that the grid covers in one iteration. */
int64_t ga_grid_stride(const ga_loop_shape *loop, const ga_problem *piece)
{
    const int64_t extent = ga_axis_along(piece, loop->axis).extent;
    const int64_t rounded = ga_round_up(ga_ceil_div(extent, loop->iterations), loop->multiple);
    return loop->strip_axis ? rounded : ga_min(rounded, extent);
}

int ga_thread_axes(const ga_launch *launch, const ga_problem *piece,
                   ga_thread_axis axes[GA_OFFSET_AXES])
{
    const ga_loop_shape *loop = &launch->loop;
    const int64_t grid_stride = ga_grid_stride(loop, piece);
    int count = 0;
    for (int dim = 0; dim < piece->ndim; dim++) {
        const int64_t step = dim == GA_X && loop->is_vectorized ? launch->per_thread : 1;
        const int64_t extent = dim == loop->axis ? grid_stride : ga_axis_along(piece, dim).extent;
        if (loop->strip_axis && dim == loop->axis) {
            const int64_t length = ga_axis_along(piece, loop->strip_axis).extent;
            axes[count++] = (ga_thread_axis){dim, loop->multiple / step, step};
            axes[count++] = (ga_thread_axis){loop->strip_axis, length, 1};
            axes[count++] = (ga_thread_axis){dim, extent / loop->multiple, loop->multiple};
        } else if (extent > step && (!loop->strip_axis || dim != loop->strip_axis)) {
            axes[count++] = (ga_thread_axis){dim, extent / step, step};
        }
    }
    return count;
}

static int64_t count_threads(const ga_thread_axis *axes, int count)
{
    int64_t threads = 1;
    for (int i = 0; i < count; i++)
        threads *= axes[i].threads;
    return threads;
}

void ga_strided_grid(const ga_launch *launch, const ga_problem *piece, int64_t grid[GA_DIMS])
{
    ga_thread_axis axes[GA_OFFSET_AXES];
    const int count = ga_thread_axes(launch, piece, axes);
    grid[GA_X] = ga_ceil_div(count_threads(axes, count), launch->block[GA_X]);
    grid[GA_Y] = grid[GA_Z] = 1;
}

/* An operand's offsets count elements. In the instantiations for any dtype, they count bytes. */
static int64_t to_offset(const ga_launch *launch, const ga_problem *piece, int which, int64_t bytes)
{
    const int shift = __builtin_ctzll(ga_item_bytes(piece->operand[which].dtype));
    return launch->instantiation < GA_FIRST_ANY ? bytes >> shift : bytes;
}

static void fill_operand(ga_strided_args *args, const ga_launch *launch, const ga_problem *piece,
                         int which, int64_t grid_stride)
{
    ga_strided_operand *operand = &args->operand[which];
    operand->data = ga_address_or_value(&piece->operand[which], &operand->scalar);
    operand->item_bytes = (int)ga_item_bytes(piece->operand[which].dtype);
    if (!operand->data)
        return;
    /* Offsets count from the operand's lowest address, so that none is negative. */
    const int64_t start = operand->data - ga_operand_span(piece, which).first;
    const int64_t stride =
        launch->loop.is_vectorized
            ? ga_axis_along(piece, GA_X).stride[which]
            : ga_axis_along(piece, launch->loop.axis).stride[which] * grid_stride;
    operand->data -= start;
    args->offsets.start[which] = (uint32_t)to_offset(launch, piece, which, start);
    operand->stride = (uint32_t)to_offset(launch, piece, which, stride);
    operand->is_aligned = ga_vectors_are_aligned(piece, which, launch->per_thread);
}

void ga_strided_arguments(const ga_launch *launch, const ga_problem *piece,
                          const int64_t grid[GA_DIMS], ga_fp_flags *flags, ga_kernel_args *args)
{
    (void)grid;
    ga_thread_axis axes[GA_OFFSET_AXES];
    const int count = ga_thread_axes(launch, piece, axes);
    const int64_t extent = ga_axis_along(piece, launch->loop.axis).extent;
    const int64_t grid_stride = ga_grid_stride(&launch->loop, piece);
    const ga_operand *operand = piece->operand;
    ga_strided_args *to = args->pointers[0] = &args->strided;
    *to = (ga_strided_args){
        .threads = (uint32_t)count_threads(axes, count),
        .whole_iterations = (int)(extent / grid_stride),
        .remainder = (uint32_t)(extent % grid_stride),
        .dtypes = {piece->dtype,
                   {operand[GA_A].dtype, operand[GA_B].dtype, operand[GA_OUT].dtype},
                   ga_problem_is_copy(piece)},
        .flags = flags,
    };
    for (int which = 0; which < GA_OPERANDS; which++)
        fill_operand(to, launch, piece, which, grid_stride);

    ga_offset_axis offset_axes[GA_OFFSET_AXES];
    for (int i = 0; i < count; i++) {
        const ga_axis along = ga_axis_along(piece, axes[i].dim);
        offset_axes[i].extent = axes[i].threads;
        offset_axes[i].stride[GA_LOOP_INDEX] = axes[i].dim == launch->loop.axis ? axes[i].step : 0;
        for (int which = 0; which < GA_OPERANDS; which++)
            offset_axes[i].stride[which] =
                to_offset(launch, piece, which, along.stride[which] * axes[i].step);
    }
    ga_offsets_make(&to->offsets, offset_axes, count);
}
