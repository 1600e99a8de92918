/* The state of a launch that is running: the machine, its blocks, their warps, and the memory.
 *
 * Blocks may run on several cores. A block's state, with its warps and its shared memory, belongs
 * to the core that runs it. What blocks have in common is atomic, or is guarded by the machine's
 * lock, or changes only while one core runs. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "simulator/arena.h"
#include "simulator/containers.h"
#include "simulator/machine/lanes.h"
#include "simulator/machine/launch.h"

typedef struct sim_machine sim_machine;
typedef struct sim_block sim_block;
typedef struct sim_warp sim_warp;
typedef struct sim_op sim_op;

/* Notes are the observers' own data about a block, an allocation or a request. Each observer has
 * one pointer in this array, which starts as NULL. */
enum { SIM_MAX_OBSERVERS = 10 };
typedef _Atomic(void *) sim_notes[SIM_MAX_OBSERVERS];

/* Instructions */

/* Runs an instruction for some of the warp's active lanes: those that its guard lets through. */
typedef void sim_handler(sim_warp *warp, const sim_op *op, sim_lanes lanes);

/* Where a SIMD handler finds an operand's row: at `start` bytes into one of these areas. */
typedef enum {
    SIM_REGISTERS,
    SIM_WARP_SPECIALS,
    SIM_BLOCK_SPECIALS,
    SIM_CONSTANTS,
    SIM_AREAS
} sim_area;
typedef struct {
    sim_area area;
    uint32_t start;
} sim_row;

/* An op: an instruction that is bound to its handler. It keeps together the fields that the
 * interpreter's loop reads. */
struct sim_op {
    sim_handler *handler;         /* the fastest handler for these types and operands */
    sim_handler *general_handler; /* the handler in instructions.def, with the same results */
    const ptx_instruction *instruction;
    uint32_t order, function, location;
    uint16_t lane_fuel;
    bool leads_to_return; /* it is a branch to the kernel's return */
    bool is_watched;      /* the observers are shown it before it runs */
    uint32_t guard_start; /* the offset of the guard's predicate in the frame, or 0 if unguarded */
    sim_lanes guard_flip; /* all lanes if the guard is negated */
    uint32_t access;      /* the op's number among the module's loads, stores and atomics */
    uint32_t result_start;
    sim_row sources[3];
};

/* Memory */

/* The earlier bytes of the pages that a launch has written; see backup.c. */
typedef struct {
    unsigned char *data;
    int64_t size;
    _Atomic(void *) states, copies;
} sim_backup;

/* A variable or a buffer that the launch has reached. Each block has its own shared variables. */
typedef struct sim_allocation {
    int index; /* the module's variables count first, and then the launch's buffers */
    ptx_space space;
    unsigned char *data; /* NULL for a local variable, which is in a frame */
    bool *written;
    int64_t size;
    int element_bytes; /* 0 if it is not known */
    sim_backup data_backup, written_backup;
    sim_notes notes;
    /* The next in the machine's `allocations`, or for a shared variable, in its block's
     * `shared`. */
    struct sim_allocation *next;
} sim_allocation;

/* Warps */

/* A warp's registers and local memory at one depth of calls. Its lanes may be in different
 * functions there, so each function has its own registers, made when it is first called. */
typedef struct {
    unsigned char **registers;
    unsigned char *local;
    uint64_t local_bytes;          /* the size of one lane's local memory */
    uint32_t stack[PTX_WARP_SIZE]; /* the bytes of stack that each lane has taken on a GPU */
    uint32_t call[PTX_WARP_SIZE];  /* the instruction that each lane was called from */
} sim_frame;

/* Lanes of a warp that are at the same instruction and depth, and so run together. */
typedef struct {
    sim_lanes lanes;
    uint32_t depth;
    const sim_op *op;
    unsigned char *registers;
} sim_group;

struct sim_warp {
    _Alignas(64) uint32_t specials[PTX_NTID][PTX_WARP_SIZE];
    /* Each lane's next instruction, or the one where it waits, and its call depth. The `pc` of an
     * active lane is stale, and `active.op` holds its place. */
    uint32_t pc[PTX_WARP_SIZE], depth[PTX_WARP_SIZE];
    uint32_t last_branch[PTX_WARP_SIZE];  /* the location that sent each lane to a return, or 0 */
    uint32_t member_masks[PTX_WARP_SIZE]; /* the mask that each lane passed to its warp barrier */

    sim_block *block;
    sim_group active; /* the lanes that are running, and their next instruction */
    unsigned char *areas[SIM_AREAS];
    uint32_t index; /* the warp's index in its block */
    sim_thread first_thread;
    sim_lanes live, at_barrier, at_warp_barrier, yielded;
    sim_lanes live_at_barrier; /* the lanes that were live at the last block barrier */
    /* True if the observers are shown every instruction of this warp. An observer may set it, and
     * it stays set until the block ends. */
    bool is_watched;
    /* An observer may set this during a request, so that the block's other warps run first. */
    bool gives_way;
    uint32_t polls;
    sim_frame *frames;
    uint32_t frame_count;
};

/* Blocks */

/* A batch of a block's polls, which are volatile or atomic reads of global memory; see polls.c. */
typedef struct {
    uint64_t count, length;   /* the polls so far, and the number that completes the batch */
    uint64_t lowest, highest; /* the range of the addresses that were polled */
    bool has_changed;         /* the block has written in the previous batch's range */
} sim_polls;

/* What warps have run at one source location. */
typedef struct {
    uint64_t instructions, lanes; /* `lanes` is the sum of each instruction's active lanes */
    uint64_t barriers;
} sim_tally;

/* A block, and the fuel that it used. */
typedef struct {
    uint32_t block;
    uint64_t fuel;
} sim_effort;

/* Returns the one that used more fuel. In a tie, it returns the one with the lower number. */
static inline sim_effort sim_busier(sim_effort a, sim_effort b)
{
    return a.fuel > b.fuel || (a.fuel == b.fuel && a.block < b.block) ? a : b;
}

/* The state of a running block. When the block ends, the next one on its core reuses it. */
struct sim_block {
    _Alignas(64) uint32_t specials[PTX_SPECIAL_REGISTERS - PTX_NTID][PTX_WARP_SIZE];
    sim_machine *machine;
    uint32_t number;
    uint32_t position; /* the block's place in the order in which one core starts the blocks */
    sim_thread first_thread;
    bool is_stopped, is_on_helper; /* a helper is any host thread but the caller's */

    /* Fuel measures work. It stands in for time, which would differ from one run to the next. */
    uint64_t fuel, fuel_limit, next_check;
    uint64_t fuel_at_start, clock_readings;
    sim_effort busiest;                      /* of the blocks that have run in this state */
    int64_t stack_bytes, kernel_stack_bytes; /* the sizes of all frames, and of those at depth 0 */
    uint64_t changes; /* the number of requests that have changed global memory */
    sim_polls polls, earlier_polls;
    sim_tally *tallies; /* one for each location, summed over the blocks that reuse this state */

    sim_allocation **variables; /* each variable's record, or NULL until the block reaches it */
    sim_allocation *shared;
    struct sim_request **requests; /* the latest request of each load, store and atomic */
    sim_notes notes;
    sim_block *next; /* the next in the machine's `blocks` */
    sim_warp warps[];
};

/* The machine */

struct sim_machine {
    const sim_launch *launch;
    const ptx_module *ptx;
    const struct sim_observer *observers[SIM_MAX_OBSERVERS + 1]; /* NULL ends the list */
    void *context; /* data that all of the observers share */
    uint32_t block_count, block_threads, warp_count;

    uint32_t first_block;    /* the number of the block that runs first */
    uint64_t first_fuel;     /* the fuel that the first block used, to estimate the launch's */
    double foreseen_seconds; /* how long the launch would take, if it is SIM_TOO_LONG */

    _Atomic sim_status status;
    bool is_parallel;    /* blocks are running on several cores */
    bool needs_order;    /* blocks must run on one core, since a result depends on their order */
    bool has_overlapped; /* a block has started before another had ended */
    bool was_full;       /* a block could not start, as the GPU was full of blocks that waited */

    sim_arena arena;
    _Atomic(sim_block *) blocks;
    pthread_mutex_t lock;
    /* The records of the buffers and variables that the launch has reached, other than shared
     * variables. The lock guards this list and `allocation_at`. */
    sim_allocation *allocations;
    sim_map allocation_at; /* maps an allocation's index to its record */

    char *output;
    uint32_t output_bytes, printfs;
    ptx_text unsupported;
    uint32_t unsupported_location;
};

static inline const sim_warp *sim_end_of_warps(const sim_block *block)
{
    return block->warps + block->machine->warp_count;
}

/* grid.c: runs a launch. The machine must be zeroed, except for its launch, observers and context.
 * Whatever status it ends with, it holds the launch's output and allocations until it is freed. */
void sim_run(sim_machine *machine, int cores);
void sim_free_machine(sim_machine *machine);

/* backup.c */

enum { SIM_PAGE_BYTES = 1 << 14 };
bool sim_is_saved(const sim_backup *backup, int64_t page);
/* Copies into `to` the bytes from `start` to `end` as they were before the launch. Pages that were
 * never saved are skipped. */
void sim_restore(const sim_backup *backup, unsigned char *to, int64_t start, int64_t end);
