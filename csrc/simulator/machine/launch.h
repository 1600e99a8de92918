/* What the machine is asked to run: a module, one launch of a kernel in it, and the memory. */
#pragma once

#include "simulator/ptx/ptx.h"

enum {
    SIM_MAX_THREADS = (1 << 27) - 1,
    SIM_MAX_BLOCK_THREADS = 1024,
    SIM_MAX_PARAMETER_BYTES = 1 << 15,
    SIM_MAX_OUTPUT_BYTES = 1 << 23,
    SIM_MAX_PRINTFS = 1 << 22,
    SIM_FORECAST_CORES = 8, /* the cores of the machine that forecast.c assumes */
    SIM_NONE = -1,
};

/* A thread's number in the grid: flat block index * threads per block + flat thread index. */
typedef uint32_t sim_thread;

/* A module whose instructions are bound to their handlers. Launches share it, and only read it. */
typedef struct {
    ptx_module ptx;
    struct sim_op *ops;       /* one for each instruction */
    unsigned char *constants; /* a row for each constant that a SIMD handler reads */
    uint32_t access_count;    /* the number of loads, stores and atomics */
    uint64_t local_bytes;     /* the most local memory that any device function needs */
} sim_module;

/* module.c: parses PTX, and binds its instructions to handlers. On failure the module's `ptx` has
 * an error, and the module must still be freed. */
bool sim_load_module(sim_module *module, ptx_text text, ptx_files user_files);
void sim_free_module(sim_module *module);

/* The caller's memory for one allocation in global memory, such as cudaMalloc makes. */
typedef struct {
    unsigned char *data;
    bool *written; /* whether each byte has been written, or NULL if all have been */
    uint64_t address, size;
    uint64_t margin;   /* an access within this many bytes of the buffer was meant for it */
    int element_bytes; /* a power of two, or 0 if it is not known */
    /* The index of the variable that this buffer is a second address for, or SIM_NONE. */
    int variable;
    bool is_freed;
} sim_buffer;

/* A sample is the part of a grid that is run for an estimate: the `first` block, and each
 * `stride`th after it, wrapping around at the grid's end. The blocks run on one core, until all
 * have run or `fuel` is used up. A sample is never undone, so what it overwrites is not saved. */
typedef struct {
    uint32_t first, stride; /* the stride is 0 for a launch that is not a sample */
    uint64_t fuel;
} sim_sample;

typedef struct {
    const sim_module *module;
    const ptx_function *kernel;
    uint32_t grid[3], block[3];
    uint64_t dynamic_shared_bytes;
    unsigned char *parameters; /* the arguments, in SIM_MAX_PARAMETER_BYTES bytes */
    /* The __device__ and __constant__ variables, laid out as `ptx.data`. */
    unsigned char *variables;
    const sim_buffer *buffers; /* in rising order of address */
    uint32_t buffer_count;

    /* The total size of the live buffers, which raises a block's fuel limit. */
    uint64_t memory_bytes;
    /* A GPU's limits, as cudaDeviceSetLimit sets them: each thread's stack, and printf's buffer. */
    uint64_t stack_limit, printf_limit;
    /* The bytes of stack that each function takes on a GPU. It is NULL if the kernel does not
     * recurse, since a GPU then gives the kernel all the stack that it needs. */
    uint32_t *frame_sizes;
    int64_t watched; /* the thread whose loads and stores are traced, or SIM_NONE */
    bool is_general; /* turns off every fast path, so that tests can compare the two */
    sim_sample sample;
    double most_seconds; /* the time limit for forecast.c, or 0 for none */

    /* Callbacks, which run only on the caller's own thread. `count_resident_blocks` returns how
     * many blocks the GPU holds at once. That can be slow to learn, so it is called only when a
     * block waits for another. */
    bool (*is_interrupted)(void *context);
    uint32_t (*count_resident_blocks)(void *context);
    void *context;
} sim_launch;

typedef enum {
    SIM_FINISHED,
    SIM_STOPPED, /* the launch ended early: at a fault, or once the watched thread was traced */
    SIM_UNSUPPORTED,
    SIM_INTERRUPTED,
    SIM_TOO_LONG, /* the first blocks show that the launch would pass its time limit */
    SIM_NO_MEMORY,
    SIM_NEEDS_ORDER, /* blocks that ran side by side must be undone, and run on one core */
    SIM_WAITS,       /* a block of a sample waits for another, so it cannot run by itself */
    SIM_RESTART,     /* an observer wants the launch undone and run again */
} sim_status;
