/* The simulator: runs one launch of a PTX kernel on the CPU, and records what its threads do wrong.
 *
 * Blocks run one after another, in a shuffled order. A block's warps take turns, and a warp's
 * lanes run in step. Nothing depends on the time or the machine, so a launch can be replayed. */
#pragma once

#include "simulator/containers.h"
#include "simulator/ptx.h"

enum {
    SIM_MAX_THREADS = 100000000,
    SIM_MAX_BLOCK_THREADS = 1024,
    SIM_MAX_OUTPUT_BYTES = 1 << 23,
    SIM_MAX_PRINTFS = 1 << 22,
    SIM_MAX_STORY = 100000,
    SIM_NONE = -1,
};

/* Threads are numbered through the grid: flat block x threads in a block + flat thread. */
typedef uint32_t sim_thread;

/* The caller's memory for an array that the kernel is given. */
typedef struct {
    unsigned char *data;
    uint64_t size;
    int element_bytes; /* a power of two, or 0 if it is not known */
    /* Reads matter to a race only if the array is written too, so an input's are not recorded.
     * If one is written after all, the launch stops with SIM_RESTART, and has set this. */
    bool tracks_reads;

    /* A whole program holds its arrays' addresses, so it chooses them, in rising order. An access
     * within `margin` bytes of an array is taken to be meant for it. Otherwise both are 0. */
    uint64_t address, margin;
    bool *written; /* for each byte, or NULL if all of them are */

    /* Results for each element of an array with no address, or NULL where all would be 0. */
    uint32_t *last_writer; /* 1 + the thread */
    uint32_t *earlier_writers;
} sim_array;

typedef struct {
    const ptx_module *module;
    uint32_t kernel;
    uint32_t grid[3], block[3];
    uint64_t dynamic_shared_bytes;
    unsigned char *parameters; /* array i is at sim_address(module->variable_count + i) */
    unsigned char *variables;  /* laid out as the module's data */
    sim_array *arrays;
    uint32_t array_count;
    int64_t watched; /* the thread whose story is wanted, or SIM_NONE */
    /* Asked every few milliseconds. */
    bool (*is_interrupted)(void *context);
    void *context;
} sim_launch;

/* gpuadd/_checker/messages.py explains each of these. */
#define SIM_CAUSES(X)                                                                              \
    X(OUT_OF_BOUNDS)                                                                               \
    X(HOST_ADDRESS)                                                                                \
    X(PRINTF_ARGUMENT)                                                                             \
    X(MISALIGNED)                                                                                  \
    X(RACE)                                                                                        \
    X(SPECULATIVE_RACE)                                                                            \
    X(READ_BESIDE_ATOMICS)                                                                         \
    X(FENCED)                                                                                      \
    X(UNINITIALIZED)                                                                               \
    X(SPECULATIVE_UNINITIALIZED)                                                                   \
    X(BARRIER)                                                                                     \
    X(WARP_BARRIER)                                                                                \
    X(NOT_IN_MASK)                                                                                 \
    X(ASSERT)                                                                                      \
    X(TRAP)                                                                                        \
    X(WILD_CALL)                                                                                   \
    X(ENDLESS)                                                                                     \
    X(RECURSION)                                                                                   \
    X(PRINTF_FLOOD)                                                                                \
    X(OUTPUT_CUT)                                                                                  \
    X(UNCOALESCED)                                                                                 \
    X(BANK_CONFLICT)

#define SIM_ENUMERATOR(name) SIM_##name,
typedef enum { SIM_CAUSES(SIM_ENUMERATOR) } sim_cause;

/* Where findings and requests are counted together. */
typedef struct {
    int line;
    int allocation; /* see addresses.h; or SIM_NONE */
    bool is_write;
} sim_site;

/* What one thread did. */
typedef struct {
    sim_thread thread;
    int64_t index;           /* of the element; of the byte, or the address, if it has none */
    int bytes;               /* of the access */
    int other_line;          /* of the other access in a race, or of the other barrier */
    sim_thread other_thread; /* likewise */
} sim_offence;

typedef struct {
    sim_cause cause;
    sim_site site;
    sim_offence first; /* that of the lowest thread */
    sim_set threads, elements;
    int64_t lowest_index, highest_index;
    int ways;       /* of the worst bank conflict */
    char text[256]; /* an assert's condition */
} sim_finding;

typedef struct {
    sim_site site;
    int64_t requests, sectors, bytes;
    int64_t unavoidable_bytes; /* unused, but no other order of threads would save them */
} sim_traffic;

/* One value that the watched thread loaded or stored. */
typedef struct {
    sim_site site;
    int64_t offset;
    ptx_type type;
    uint64_t bits;
    bool is_inside;
} sim_story_entry;

typedef enum {
    SIM_FINISHED,
    SIM_STOPPED, /* early, by a finding or at the story's end */
    SIM_RESTART, /* see tracks_reads */
    SIM_UNSUPPORTED,
    SIM_INTERRUPTED,
    SIM_NO_MEMORY,
} sim_status;

typedef struct {
    sim_finding *findings;
    sim_traffic *traffic;
    sim_story_entry *story;
    char *output;
    uint32_t finding_count, traffic_count, story_count, output_bytes;
    ptx_text unsupported;
    int unsupported_line;
} sim_results;

/* The launch must be within the limits above. Whatever the status, free the results. */
sim_status sim_run(const sim_launch *launch, sim_results *results);
void sim_free_results(const sim_launch *launch, sim_results *results);
