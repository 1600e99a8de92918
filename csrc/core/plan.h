/* The planner: a pure function from a problem, a machine and the user's options to a plan. */
#pragma once

#include "core/launch.h"
#include "core/problem.h"
#include "core/split.h"
#include "core/status.h"

/* What a staging slot holds of each operand. Smaller chunks cost more launches, and larger ones
 * fall out of the packing thread's cache. */
enum { GA_SLOT_BYTES = 1 << 20 };

/* The sizes at which plans change. Tests lower them, so that small arrays cross them all. */
typedef struct {
    int64_t short_row_bytes;
    int64_t cpu_piece_bytes;
    int64_t cpu_thread_bytes;
    int64_t streaming_bytes;
    int64_t min_chunk_bytes;
    int64_t max_chunk_bytes; /* never more than GA_SLOT_BYTES */
    int64_t chunks_per_thread;
    int64_t staging_threads;
    int64_t cached_staging_bytes;
    int64_t copy_bytes;
    int64_t max_grid_blocks;
    int64_t short_resident_row_bytes;
    int64_t tiled_rows, tiled_columns;
    int64_t turns, busy_blocks;
    int64_t reach_bytes; /* from one element to 2^31 */
} ga_tuning;

extern const ga_tuning ga_default_tuning;

typedef struct {
    const ga_limits *gpu; /* NULL for the CPU */
    int threads;
    ga_tuning tuning;
} ga_machine;

typedef enum { GA_NO_BLOCK, GA_BLOCK_NUMBER, GA_BLOCK_TUPLE } ga_block_form;

enum { GA_ALLOCATE, GA_COPY_IN, GA_LAUNCH, GA_COPY_BACK, GA_FREE, GA_STEPS };

/* Where a call with a block leaves measurements of itself. Each may be NULL. */
typedef struct {
    void *records;    /* as in ga_launch */
    int64_t *step_ns; /* the time that each of the five steps took */
} ga_probes;

typedef struct {
    ga_block_form form;
    int64_t block[GA_DIMS];
    int64_t per_thread;
    bool rounds_to_bfloat16; /* a float32 sum, before it is cast to out's type */
    ga_probes probes;
} ga_options;

typedef enum {
    GA_ROUTE_CPU,
    GA_ROUTE_STAGED,
    GA_ROUTE_COPIED,
    GA_ROUTE_DEVICE,
    GA_ROUTE_TRANSFER
} ga_route;

/* An operand's way through a buffer on the GPU. See core/resident.h. */
typedef struct {
    bool needed;
    int which;
    ga_dtype dtype;
    bool keeps_repeats; /* what is broadcast is stored once */
} ga_detour;

typedef struct {
    ga_route route;
    const char *reason;
    ga_problem problem;  /* with its axes as the executor walks them */
    ga_split split;      /* the pieces that host threads take; none for an empty problem */
    int64_t piece_bytes; /* the most that a piece packs of one operand */
    int threads;
    bool by_rows;      /* a piece is a matrix, and not one long row */
    bool stream_out;   /* stores to out bypass the cache */
    bool stream_slots; /* staged: and so do stores to the slots */
    ga_limits limits;  /* GPU: what a launch must stay within */
    ga_launch launch;  /* GPU: the same for every piece */
    int64_t *step_ns;  /* copied: as in ga_probes */
    ga_detour detour;  /* if one is needed, it must be taken and the rest planned again */
} ga_plan;

ga_status ga_plan_make(ga_plan *plan, const ga_problem *problem, const ga_machine *machine,
                       const ga_options *options, ga_error *error);

/* Cuts the plan's problem into the pipeline's chunks, with ga_split_runs or ga_split_tiles. */
void ga_plan_chunks(ga_plan *plan, const ga_machine *machine,
                    void (*split)(ga_split *, const ga_problem *, int64_t));

/* Chooses between the 1D and 2D kernels for a reordered problem, and merges its axes to suit. */
void ga_plan_rows(ga_plan *plan, int64_t short_row_bytes);

/* With a block: the dense arrays that the kernel sees, with an axis for each dimension of the
 * block. */
void ga_plan_device_problem(const ga_plan *plan, char *const arrays[GA_OPERANDS],
                            ga_problem *dense);
