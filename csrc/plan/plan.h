/* The planner: a pure function from a problem, a machine and the user's options to a list of steps.
 * add runs the steps, and explain prints them.
 *
 * Most plans have one step, the add. An operand that cannot be used where it lies is first copied
 * to a temporary, or for out, copied from one afterwards. With x on the GPU and y on the host,
 * add(x[:-1], y, out=x[1:]) has three: copy y to a temporary, add into another, copy back. */
#pragma once

#include "core/error.h"
#include "plan/kernel_table.h"

/* What a staging buffer holds of each operand. Smaller chunks cost more launches, and larger ones
 * fall out of the packing thread's cache. */
enum { GA_STAGING_BYTES = 1 << 20 };

typedef struct {
#define THRESHOLD(name, value) int64_t name;
#include "plan/tuning.def"
#undef THRESHOLD
} ga_tuning;

typedef struct {
    int64_t threads_per_block, block[GA_DIMS], grid[GA_DIMS];
} ga_limits;

/* What every GPU that CUDA 12 supports allows. The CPU checks a block against these. */
static const ga_limits ga_common_limits = {1024, {1024, 1024, 64}, {INT32_MAX, 65535, 65535}};

typedef struct {
    const ga_limits *gpu; /* NULL for the CPU */
    int host_threads;
    const ga_tuning *tuning;
} ga_machine;

typedef enum { GA_NO_BLOCK, GA_BLOCK_NUMBER, GA_BLOCK_TUPLE } ga_block_form;

typedef struct {
    ga_block_form form;
    int64_t block[GA_DIMS];
    int64_t per_thread;      /* from 1 to INT32_MAX */
    bool out_is_new;         /* so it overlaps nothing */
    bool rounds_to_bfloat16; /* a float32 sum, before it is cast to out's dtype */
    void *records;           /* for trace: where on the GPU the threads write */
} ga_options;

/* Who runs a step. */
typedef enum {
    GA_ROUTE_CPU,      /* host arrays, added or copied by the CPU's threads */
    GA_ROUTE_STAGED,   /* host arrays, added by the GPU through the pipeline */
    GA_ROUTE_COPIED,   /* host arrays, added by the GPU in the five textbook steps */
    GA_ROUTE_DEVICE,   /* device arrays, added or copied by a kernel */
    GA_ROUTE_TRANSFER, /* a copy between host and device, through the pipeline */
} ga_route;

typedef struct {
    ga_route route;
    const char *name;   /* such as "add" */
    const char *reason; /* why it is there; or for the add, why it runs as it does */
    ga_problem problem; /* with its axes in the order of the loops */
    ga_split split;     /* the pieces that host threads take */
    int host_threads;
    int64_t piece_bytes;       /* the most that a piece packs of one operand */
    bool keeps_ranges;         /* no thread takes pieces from another that has started */
    bool by_rows;              /* a piece is a matrix, and not one long row */
    bool non_temporal_out;     /* the CPU's stores to out bypass its cache */
    bool non_temporal_staging; /* and so do its stores to staging buffers */
    ga_launch launch;          /* the same for every piece */
} ga_step;

/* The most is two copies for each input, the add, and three copies on the way to out. */
enum { GA_MAX_STEPS = 8 };

typedef struct {
    /* The add's. Temporaries are on the GPU for GA_ROUTE_DEVICE, and else on the host. */
    ga_route route;
    int steps;           /* none if the arrays are empty */
    bool out_is_on_host; /* so the call reports floating-point flags */
    int add_step;        /* which step is the add */
    int temporaries;
    int64_t temporary_bytes[GA_MAX_STEPS];
    ga_step step[GA_MAX_STEPS];
} ga_plan;

/* The problem is a sum or a copy, and is used up. A block that cannot run is an error. */
void ga_plan_make(ga_plan *plan, ga_problem *problem, const ga_machine *machine,
                  const ga_options *options, ga_error *error);

/* Stands for memory that is not allocated yet: aligned, and far from all that is real. Indexes 0 to
 * 2 are for the operands, and the planner's temporaries have those that follow. */
static inline char *ga_placeholder(int index)
{
    return (char *)((uintptr_t)(8 + index) << 57); /* NOLINT(performance-no-int-to-ptr) */
}

/* Gives a temporary its real address, in every step. */
void ga_plan_place_temporary(ga_plan *plan, int temporary, char *data);

/* host_steps.c and device_steps.c: each fills in a step that has its problem. */
void ga_plan_cpu(ga_step *step, const ga_machine *machine);
void ga_plan_staged(ga_step *step, const ga_machine *machine);
void ga_plan_copied(ga_step *step, const ga_machine *machine);
void ga_plan_transfer(ga_step *step, const ga_machine *machine);
void ga_plan_device(ga_step *step, const ga_machine *machine, bool wants_fp_flags);

/* tile_launch.c, for a step whose axes are merged. After false, its launch is still to be made. */
bool ga_try_tiles(ga_step *step, const ga_tuning *tuning);

/* strided_launch.c, for a step whose axes are merged. `one_by_one` asks for the slowest
 * instantiation, which alone takes elements that are not aligned, and sets fp flags in casts
 * to or from integers. */
void ga_plan_strided(ga_step *step, bool one_by_one, const ga_tuning *tuning);

/* vectorized_launch.c. After false, the step's launch is still to be made. The second is for a step
 * whose axes are merged. */
bool ga_try_vectorized(ga_step *step, const ga_tuning *tuning);
bool ga_try_periodic(ga_step *step, const ga_tuning *tuning);

/* Chooses between a 1D and a 2D grid, and merges the step's axes to suit. */
void ga_plan_rows(ga_step *step, int64_t short_row_bytes);

/* The fastest launch of a vectorized kernel. */
ga_launch ga_vectorized_launch(int kernel, ga_dtype dtype, int64_t rows);

/* textbook_launch.c: the launch that block= asks for, or an error that names one that works. */
ga_launch ga_textbook_launch(const ga_problem *problem, const ga_limits *limits,
                             const ga_options *options, ga_error *error);

/* The sum as that kernel sees it: three contiguous arrays, with an axis for each of the grid's. */
void ga_textbook_problem(ga_problem *problem, int dims, char *a, char *b, char *out);
