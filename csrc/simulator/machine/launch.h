/* What the machine is asked to run: a module, one launch of a kernel in it, and the memory. */
#pragma once

#include "simulator/ptx/ptx.h"

enum {
    SIM_MAX_THREADS = 100000000,
    SIM_MAX_BLOCK_THREADS = 1024,
    SIM_MAX_PARAMETER_BYTES = 1 << 15,
    SIM_MAX_OUTPUT_BYTES = 1 << 23,
    SIM_MAX_PRINTFS = 1 << 22,
    SIM_NONE = -1,
};

/* Threads are numbered through the grid: flat block x threads in a block + flat thread. */
typedef uint32_t sim_thread;

/* A module whose instructions are bound to their handlers. Launches share it, and only read it. */
typedef struct {
    ptx_module ptx;
    struct sim_op *ops;       /* one for each instruction */
    unsigned char *constants; /* a row for each constant that a SIMD handler reads */
    uint32_t access_count;    /* of its loads, stores and atomics */
    uint64_t local_bytes;     /* the most that any device function takes */
} sim_module;

/* module.c. On failure the module's `ptx` has an error, and it must still be freed. */
bool sim_load_module(sim_module *module, ptx_text text, ptx_files user_files);
void sim_free_module(sim_module *module);

/* The caller's memory for one allocation in global memory, such as cudaMalloc makes. */
typedef struct {
    unsigned char *data;
    bool *written; /* whether each byte has a value, or NULL if all of them have */
    uint64_t address, size;
    uint64_t margin;   /* an access within this many bytes of the buffer was meant for it */
    int element_bytes; /* a power of two, or 0 if it is not known */
    int variable;      /* the module's variable that the address reaches instead, or SIM_NONE */
    bool is_freed;
} sim_buffer;

typedef struct {
    const sim_module *module;
    const ptx_function *kernel;
    uint32_t grid[3], block[3];
    uint64_t dynamic_shared_bytes;
    unsigned char *parameters; /* SIM_MAX_PARAMETER_BYTES of them */
    unsigned char *variables;  /* laid out as the module's data */
    const sim_buffer *buffers; /* in rising order of address */
    uint32_t buffer_count;

    uint64_t memory_bytes; /* of the live buffers; with more of them, a block may run longer */
    int64_t watched;       /* the thread whose values the observers get, or SIM_NONE */
    bool is_general;       /* turns off every fast path, so that tests can compare the two */

    /* Both are called only on the caller's own thread. The second says how many blocks the GPU
     * holds at once. That can be slow to learn, so it is asked only when a block waits for another.
     */
    bool (*is_interrupted)(void *context);
    uint32_t (*count_resident_blocks)(void *context);
    void *context;
} sim_launch;

typedef enum {
    SIM_FINISHED,
    SIM_STOPPED, /* early, by a fault or at the end of the watched thread's block */
    SIM_UNSUPPORTED,
    SIM_INTERRUPTED,
    SIM_NO_MEMORY,
    SIM_NEEDS_ORDER, /* blocks that ran side by side must be undone, and run on one core */
    SIM_RESTART,     /* an observer wants the launch undone and run again */
} sim_status;
