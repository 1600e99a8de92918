/* The stand-in's kernels: each runs on the host, called once for every thread. */
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "standin.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

typedef struct {
    standin_work work;
    const ga_kernel *kernel;
    ga_kernel_address address;
    int64_t item_bytes; /* textbook */
    dim3 grid, block;
    size_t shared_bytes;
    bool is_dependent;
    ga_kernel_args args;
} launch;

__thread uint3 threadIdx, blockIdx, blockDim, gridDim;

/* There is one shared memory, so the kernels that use it run one at a time. */
uint4 shared_memory[GA_MAX_SHARED_BYTES / sizeof(uint4)];
static pthread_mutex_t shared_memory_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool met_barrier, barrier_is_open, has_waited;

void cudaGridDependencySynchronize(void)
{
    has_waited = true;
}

/* The next kernel may take it that all before this one has ended, which holds only after the wait.
 */
void cudaTriggerProgrammaticLaunchCompletion(void)
{
    REQUIRE(has_waited);
}

bool standin_stops_at_barrier(void)
{
    met_barrier = true;
    return !barrier_is_open;
}

int64_t clock_ns(void)
{
    return ga_clock_ns(CLOCK_MONOTONIC);
}

uint32_t multiprocessor(void)
{
    return (blockIdx.y * gridDim.x + blockIdx.x) % 84;
}

uint32_t lane(void)
{
    return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32;
}

static uint64_t volume(dim3 dims)
{
    return (uint64_t)dims.x * dims.y * dims.z;
}

static uint3 position(uint64_t index, dim3 dims)
{
    return (uint3){index % dims.x, index / dims.x % dims.y, index / dims.x / dims.y};
}

static void require_reach_of(int gpu, const void *data, int64_t last, const ga_fp_flags *flags)
{
    REQUIRE(!flags || standin_reaches(gpu, (const char *)flags, sizeof *flags));
    REQUIRE(!data ||
            (standin_reaches(gpu, data, 1) && standin_reaches(gpu, (const char *)data + last, 1)));
}

static void require_reach(const launch *launch, int gpu, int which)
{
    const ga_kernel_args *args = &launch->args;
    if (launch->kernel->arguments == ga_textbook_arguments) {
        const ga_textbook_args *its = &args->textbook;
        const ga_shape e = its->shape;
        const int64_t last =
            (e.depth - 1) * e.slice_stride + (e.height - 1) * e.row_stride + e.width - 1;
        require_reach_of(gpu, (void *[]){its->a, its->b, its->out}[which],
                         last * launch->item_bytes, its->flags);
    } else if (launch->kernel->arguments == ga_vectorized_arguments) {
        const ga_vectorized_args *its = &args->vectorized;
        const int64_t last =
            (its->x.extent - 1) * its->x.stride[which] + (its->y.extent - 1) * its->y.stride[which];
        require_reach_of(gpu, its->data[which], last, its->flags);
    } else if (launch->kernel->arguments == ga_tiled_arguments) {
        const ga_tiled_input *its = &args->tiled.input[which % 2];
        if (which == GA_OUT)
            require_reach_of(gpu, args->tiled.out.data, 0, NULL);
        else
            require_reach_of(gpu, its->data, (int64_t)its->bytes - 1, NULL);
    } else {
        require_reach_of(gpu, args->strided.operand[which].data, 0, args->strided.flags);
    }
}

/* A kernel that takes fewer arguments than it is given here ignores the rest. */
static void run_thread(const launch *launch)
{
    typedef void textbook_1d(void *, void *, void *, int64_t, ga_fp_flags *);
    typedef void textbook(void *, void *, void *, ga_shape, ga_fp_flags *, int64_t, void *);
    const ga_textbook_args *its = &launch->args.textbook;
    if (launch->kernel == &ga_kernels[GA_ADD_1D])
        ((textbook_1d *)launch->address)(its->a, its->b, its->out, its->shape.width, its->flags);
    else if (launch->kernel->arguments == ga_textbook_arguments)
        ((textbook *)launch->address)(its->a, its->b, its->out, its->shape, its->flags,
                                      its->per_thread, its->records);
    else if (launch->kernel->arguments == ga_vectorized_arguments)
        ((void (*)(ga_vectorized_args))launch->address)(launch->args.vectorized);
    else if (launch->kernel->arguments == ga_tiled_arguments)
        ((void (*)(ga_tiled_args))launch->address)(launch->args.tiled);
    else
        ((void (*)(ga_strided_args))launch->address)(launch->args.strided);
}

static void run_block(const launch *launch)
{
    for (uint64_t thread = 0; thread < volume(launch->block); thread++) {
        threadIdx = position(thread, launch->block);
        has_waited = false;
        run_thread(launch);
        REQUIRE(has_waited || !launch->is_dependent);
    }
}

/* A block with a barrier runs twice: up to it, and then from the start to the end. That serves a
 * kernel with one barrier, before which it writes only shared memory. */
static void run(standin_work *work, int gpu)
{
    const launch *launch = (const void *)work;
    for (int which = 0; which < GA_OPERANDS; which++)
        require_reach(launch, gpu, which);
    fenv_t hosts; /* a GPU's arithmetic leaves the host's flags alone */
    fegetenv(&hosts);
    blockDim = (uint3){launch->block.x, launch->block.y, launch->block.z};
    gridDim = (uint3){launch->grid.x, launch->grid.y, launch->grid.z};
    const uint64_t blocks = volume(launch->grid), first = standin_luck(blocks);
    if (launch->shared_bytes) {
        pthread_mutex_lock(&shared_memory_lock);
#ifdef __SANITIZE_ADDRESS__
        ASAN_POISON_MEMORY_REGION(shared_memory, sizeof shared_memory);
        ASAN_UNPOISON_MEMORY_REGION(shared_memory, launch->shared_bytes);
#endif
    }
    for (uint64_t block = 0; block < blocks; block++) {
        blockIdx = position((first + block) % blocks, launch->grid);
        met_barrier = barrier_is_open = false;
        memset(shared_memory, (int)standin_luck(256), launch->shared_bytes);
        run_block(launch);
        barrier_is_open = true;
        if (met_barrier)
            run_block(launch);
    }
    if (launch->shared_bytes)
        pthread_mutex_unlock(&shared_memory_lock);
    fesetenv(&hosts);
}

static void record(dim3 grid, dim3 block)
{
    const int64_t values[] = {grid.x, grid.y, grid.z, block.x, block.y, block.z};
    for (int i = 0; i < 3; i++) {
        atomic_store_explicit(&standin.grid[i], values[i], memory_order_relaxed);
        atomic_store_explicit(&standin.block[i], values[3 + i], memory_order_relaxed);
    }
    atomic_store_explicit(&standin.gpu, standin_current_gpu(), memory_order_relaxed);
    atomic_fetch_add_explicit(&standin.launches, 1, memory_order_relaxed);
}

/* The row of gpuadd's table that has an address, and the address's index there. */
static const ga_kernel *find_kernel(const void *address, int *index)
{
    for (const ga_kernel *kernel = ga_kernels; kernel < ga_kernels + GA_KERNELS; kernel++) {
        const bool is_strided = kernel == &ga_kernels[GA_ADD_STRIDED];
        const int count = kernel == &ga_kernels[GA_ADD_TRACED] ? 1
                          : is_strided                         ? GA_INSTANTIATIONS
                          : kernel->by_instantiation           ? GA_FIRST_ANY
                                                               : GA_DTYPES;
        for (*index = 0; *index < count; ++*index)
            if (address == (const void *)kernel->addresses[*index] ||
                (is_strided && address == (const void *)ga_add_strided_vectors[*index]))
                return kernel;
    }
    standin_abort("the kernel is in the table");
}

/* Only the vectorized kernels are given pinned memory. */
static ga_vectorized_args with_host_addresses(ga_vectorized_args args)
{
    for (int which = 0; which < GA_OPERANDS; which++)
        args.data[which] = standin_from_device_pointer(args.data[which]);
    args.flags = standin_from_device_pointer(args.flags);
    return args;
}

static void copy_arguments(ga_kernel_args *to, const ga_kernel *kernel, void **args)
{
    if (kernel->arguments == ga_textbook_arguments)
        to->textbook = (ga_textbook_args){
            *(void **)args[0],        *(void **)args[1],   *(void **)args[2], *(ga_shape *)args[3],
            *(ga_fp_flags **)args[4], *(int64_t *)args[5], *(void **)args[6]};
    else if (kernel->arguments == ga_vectorized_arguments)
        to->vectorized = with_host_addresses(*(ga_vectorized_args *)args[0]);
    else if (kernel->arguments == ga_tiled_arguments)
        to->tiled = *(ga_tiled_args *)args[0];
    else
        to->strided = *(ga_strided_args *)args[0];
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args)
{
    RETURN_IF_FAILS(standin_call_in_context);
    const dim3 grid = config->gridDim, block = config->blockDim;
    REQUIRE(config->dynamicSmemBytes <= sizeof shared_memory);
    REQUIRE(volume(block) >= 1 && volume(block) <= 1024 && block.z <= 64);
    REQUIRE(volume(grid) >= 1 && grid.x <= INT32_MAX && (grid.y | grid.z) <= 65535);
    launch *queued = malloc(sizeof *queued);
    REQUIRE(queued != NULL);
    int index = 0;
    const ga_kernel *kernel = find_kernel(func, &index);
    const bool is_float = kernel == &ga_kernels[GA_ADD_TRACED] || kernel->by_instantiation;
    const int64_t item_bytes = ga_item_bytes(is_float ? GA_FLOAT32 : (ga_dtype)index);
    *queued = (launch){{.run = run}, kernel,       (ga_kernel_address)func,
                       item_bytes,   .grid = grid, .block = block};
    queued->shared_bytes = config->dynamicSmemBytes;
    queued->is_dependent = config->numAttrs > 0;
    REQUIRE(kernel != &ga_kernels[GA_ADD_TILED] || block.x <= GA_MAX_TILE_THREADS);
    REQUIRE(!queued->is_dependent ||
            config->attrs->id == cudaLaunchAttributeProgrammaticStreamSerialization);
    standin.is_dependent = queued->is_dependent;
    copy_arguments(&queued->args, kernel, args);
    standin.kernel = kernel->name;
    record(grid, block);
    standin_queue(config->stream, &queued->work);
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    RETURN_IF_FAILS(standin_call_in_context);
    const char *ptx = getenv("STANDIN_PTX");
    *attr = (struct cudaFuncAttributes){
        .numRegs = find_kernel(func, &(int){0})->by_instantiation ? 48 : 24,
        .ptxVersion = ptx ? (int)strtol(ptx, NULL, 10) : 90,
    };
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                          int blockSize, size_t dynamicSMemSize)
{
    RETURN_IF_FAILS(standin_call_in_context);
    REQUIRE(func && blockSize > 0 && dynamicSMemSize <= sizeof shared_memory);
    *numBlocks = 0; /* only a real runtime's answer is worth comparing with */
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value)
{
    RETURN_IF_FAILS(standin_call_in_context);
    REQUIRE(find_kernel(func, &(int){0}) == &ga_kernels[GA_ADD_TILED]);
    REQUIRE(attr == cudaFuncAttributePreferredSharedMemoryCarveout && value >= 0 && value <= 100);
    return cudaSuccess;
}
