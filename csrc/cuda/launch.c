/* Launches a step's kernel. C has no <<<grid, block>>>, so this calls cudaLaunchKernelExC. */
#include <stdatomic.h>

#include "cuda/internal.h"

static dim3 to_dim3(const int64_t dims[GA_DIMS])
{
    return (dim3){(unsigned)dims[GA_X], (unsigned)dims[GA_Y], (unsigned)dims[GA_Z]};
}

/* Whether the current GPU's kernels wait for the previous one. They do not if the driver compiled
 * them from an older GPU's PTX. And before CUDA 12.3, a graph cannot hold a dependent launch. */
static bool allows_dependent_launch(int gpu, ga_error *error)
{
    enum { UNKNOWN, NO, YES };
    static atomic_int answers[GA_MAX_GPUS];
    if (answers[gpu] == UNKNOWN) {
        struct cudaFuncAttributes loaded = {0};
        int driver = 0;
        if (GA_CUDA(error, cudaFuncGetAttributes, &loaded,
                    (const void *)ga_add_vectorized_1d[GA_FLOAT32]) &&
            GA_CUDA(error, cudaDriverGetVersion, &driver))
            answers[gpu] = loaded.ptxVersion >= 90 && driver >= 12030 ? YES : NO;
    }
    return answers[gpu] == YES;
}

static void set_carveout(const ga_launch *launch, const void *address, int gpu, ga_error *error)
{
    static atomic_bool done[GA_MAX_GPUS][GA_INSTANTIATIONS];
    if (launch->shared_bytes == 0)
        return;
    atomic_bool *is_done = &done[gpu][launch->instantiation];
    if (!*is_done)
        *is_done =
            GA_CUDA(error, cudaFuncSetAttribute, address,
                    cudaFuncAttributePreferredSharedMemoryCarveout, GA_SHARED_MEMORY_CARVEOUT);
}

void ga_enqueue_kernel(const ga_launch *launch, const ga_problem *problem, int gpu,
                       cudaStream_t stream, ga_fp_flags *flags, ga_error *error)
{
    const ga_kernel *kernel = launch->kernel;
    const void *address = (const void *)ga_kernel_address_of(launch, problem->dtype);
    cudaLaunchAttribute dependent = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                     .val.programmaticStreamSerializationAllowed = 1};
    cudaLaunchConfig_t config = {
        .blockDim = to_dim3(launch->block),
        .dynamicSmemBytes = launch->shared_bytes,
        .stream = stream,
        .attrs = &dependent,
        .numAttrs = kernel->waits && allows_dependent_launch(gpu, error),
    };
    set_carveout(launch, address, gpu, error);
    ga_split split;
    kernel->split(launch, problem, &split); /* usually into one piece */
    for (int64_t i = 0; i < split.pieces && ga_ok(error); i++) {
        ga_problem piece;
        int64_t grid[GA_DIMS];
        ga_kernel_args args;
        ga_split_piece(&split, problem, i, &piece);
        kernel->grid(launch, &piece, grid);
        kernel->arguments(launch, &piece, grid, flags, &args);
        config.gridDim = to_dim3(grid);
        GA_CUDA(error, cudaLaunchKernelExC, &config, address, args.pointers);
    }
}

unsigned ga_fp_flag_bits(ga_fp_flags flags)
{
    return (flags.overflow ? GA_OVERFLOW : 0) | (flags.underflow ? GA_UNDERFLOW : 0) |
           (flags.invalid ? GA_INVALID : 0);
}

/* A launch returns at once. The flags, like any fault of the kernel, show only after a wait. */
static void launch_and_wait(const ga_launch *launch, const ga_problem *problem, ga_run_state *call)
{
    ga_error *error = call->error;
    ga_fp_flags flags = {0};
    ga_allocation *allocation = ga_gpu_allocate(call->gpu, sizeof flags, call->stream, error);
    if (!allocation)
        return;
    ga_fp_flags *on_device = (ga_fp_flags *)ga_gpu_address(allocation);
    GA_CUDA(error, cudaMemsetAsync, on_device, 0, sizeof flags, call->stream);
    ga_enqueue_kernel(launch, problem, call->gpu, call->stream, on_device, error);
    GA_CUDA_ALWAYS(error, cudaStreamSynchronize, call->stream);
    GA_CUDA(error, cudaMemcpyAsync, &flags, on_device, sizeof flags, cudaMemcpyDeviceToHost,
            call->stream);
    GA_CUDA_ALWAYS(error, cudaStreamSynchronize, call->stream);
    call->fp_flags |= ga_fp_flag_bits(flags);
    ga_gpu_release(allocation);
}

void ga_run_kernel(const ga_launch *launch, const ga_problem *problem, ga_run_state *call)
{
    GA_DEVICE_GUARD (call->gpu, call->error) {
        if (call->wants_fp_flags)
            launch_and_wait(launch, problem, call);
        else
            ga_enqueue_kernel(launch, problem, call->gpu, call->stream, NULL, call->error);
    }
}

void ga_launch_again(const ga_launch *launch, const ga_problem *problem, int gpu, ga_stream stream,
                     ga_error *error)
{
    GA_QUICK_GUARD (gpu, error)
        ga_enqueue_kernel(launch, problem, gpu, stream, NULL, error);
}

ga_kernel_attributes ga_gpu_describe_kernel(int gpu, const ga_step *step, ga_error *error)
{
    const void *address = (const void *)ga_kernel_address_of(&step->launch, step->problem.dtype);
    struct cudaFuncAttributes attributes = {0};
    int blocks = 0;
    GA_DEVICE_GUARD (gpu, error) {
        set_carveout(&step->launch, address, gpu, error);
        GA_CUDA(error, cudaFuncGetAttributes, &attributes, address);
        GA_CUDA(error, cudaOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, address,
                (int)ga_block_threads(&step->launch), step->launch.shared_bytes);
    }
    return (ga_kernel_attributes){attributes.numRegs, (int)attributes.sharedSizeBytes, blocks};
}
