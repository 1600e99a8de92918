#include "gpu/launcher.h"

static const ga_kernel_function *const kernels[] = {
    [GA_KERNEL_1D] = ga_add_1d,
    [GA_KERNEL_2D] = ga_add_2d,
    [GA_KERNEL_TEXTBOOK_1D] = ga_textbook_1d,
    [GA_KERNEL_TEXTBOOK_2D] = ga_textbook_2d,
    [GA_KERNEL_TEXTBOOK_3D] = ga_textbook_3d,
};

static dim3 to_dim3(const int64_t dims[GA_DIMS])
{
    return (dim3){(unsigned)dims[GA_X], (unsigned)dims[GA_Y], (unsigned)dims[GA_Z]};
}

ga_status ga_launch_on(cudaStream_t stream, const ga_launch *launch, const ga_limits *limits,
                       const ga_problem *problem, ga_kernel_events *events, ga_error *error)
{
    const void *kernel = (const void *)kernels[launch->kernel][problem->dtype];
    ga_split split;
    ga_launch_split(launch, limits, problem, &split);

    ga_status status = GA_OK;
    for (int64_t i = 0; i < split.pieces && status == GA_OK; i++) {
        ga_problem piece;
        ga_split_piece(&split, problem, i, &piece);
        int64_t grid[GA_DIMS];
        ga_launch_grid(launch, &piece, grid);
        ga_kernel_args args = {
            .data = {piece.operand[GA_A].data, piece.operand[GA_B].data,
                     piece.operand[GA_OUT].data},
            .x = ga_launch_axis(&piece, GA_X),
            .y = ga_launch_axis(&piece, GA_Y),
            .z = ga_launch_axis(&piece, GA_Z),
            .per_thread = launch->per_thread,
            .events = events,
        };
        status = GA_CUDA(error, cudaLaunchKernel, kernel, to_dim3(grid), to_dim3(launch->block),
                         (void *[]){&args}, 0, stream);
    }
    return status;
}
