#include "gpu/launcher.h"

#include "gpu/parameters.h"

static const void *find_kernel(const ga_launch *launch, ga_dtype dtype)
{
    const int packet_size = __builtin_ctzll(launch->per_thread);
    if (launch->records)
        return (const void *)ga_add_traced;
    switch (launch->kernel) {
    case GA_KERNEL_1D: return (const void *)ga_add_1d[dtype];
    case GA_KERNEL_2D: return (const void *)ga_add_2d[dtype];
    case GA_KERNEL_OUTER: return (const void *)ga_add_outer[dtype];
    case GA_KERNEL_GENERAL: return (const void *)ga_add_general[launch->mixed][packet_size];
    case GA_KERNEL_TILED: return (const void *)ga_add_tiled[launch->mixed][packet_size];
    case GA_KERNEL_TEXTBOOK_1D: return (const void *)ga_textbook_1d[dtype];
    case GA_KERNEL_TEXTBOOK_2D: return (const void *)ga_textbook_2d[dtype];
    default: return (const void *)ga_textbook_3d[dtype];
    }
}

static dim3 to_dim3(const int64_t dims[GA_DIMS])
{
    return (dim3){(unsigned)dims[GA_X], (unsigned)dims[GA_Y], (unsigned)dims[GA_Z]};
}

ga_status ga_launch_on(cudaStream_t stream, const ga_launch *launch, const ga_limits *limits,
                       const ga_problem *problem, ga_kernel_events *events, ga_error *error)
{
    const void *kernel = find_kernel(launch, problem->dtype);
    ga_split split;
    ga_launch_split(launch, limits, problem, &split);

    ga_status status = GA_OK;
    for (int64_t i = 0; i < split.pieces && status == GA_OK; i++) {
        ga_problem piece;
        ga_split_piece(&split, problem, i, &piece);
        int64_t grid[GA_DIMS];
        ga_launch_grid(launch, &piece, grid);
        union {
            ga_kernel_args plain;
            ga_strided_args strided;
        } args;
        if (ga_kernel_is_strided(launch->kernel))
            ga_fill_strided_args(&args.strided, launch, &piece, grid, events);
        else
            ga_fill_kernel_args(&args.plain, launch, &piece, events);
        status = GA_CUDA(error, cudaLaunchKernel, kernel, to_dim3(grid), to_dim3(launch->block),
                         (void *[]){&args}, 0, stream);
    }
    return status;
}

ga_status ga_gpu_describe_kernel(int gpu, const ga_plan *plan, ga_kernel_facts *facts,
                                 ga_error *error)
{
    const int64_t *block = plan->launch.block;
    const void *kernel = find_kernel(&plan->launch, plan->problem.dtype);
    struct cudaFuncAttributes attributes = {0};
    ga_visit visit;
    ga_status status = ga_enter(&visit, gpu, error);
    if (status == GA_OK)
        status = GA_CUDA(error, cudaFuncGetAttributes, &attributes, kernel);
    *facts = (ga_kernel_facts){attributes.numRegs, (int)attributes.sharedSizeBytes, 0};
    if (status == GA_OK)
        status =
            GA_CUDA(error, cudaOccupancyMaxActiveBlocksPerMultiprocessor, &facts->resident_blocks,
                    kernel, (int)(block[GA_X] * block[GA_Y] * block[GA_Z]), 0);
    return ga_leave(&visit, status, error);
}
