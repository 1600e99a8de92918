/* What the CPU does: add, copy and cast host arrays, and share a step's pieces among threads. */
#pragma once

#include <fenv.h>

#include "core/matrix.h"
#include "cpu/simd/simd.h"
#include "cpu/thread_pool.h"
#include "plan/plan.h"

/* What the steps of one call share while they run. */
typedef struct ga_run_state {
    const ga_simd *simd;
    int64_t cached_result_bytes; /* as in plan/tuning.def */
    int gpu;
    struct CUstream_st *stream; /* where work on device memory is queued */
    bool wants_fp_flags;        /* a sum that stays on the GPU has none, as it is not waited for */
    int64_t *five_steps_ns;     /* for profile: where each step's time goes; or NULL */
    /* Called now and then, with no lock held and no work in flight. Ctrl-C sets the error. */
    void (*check_signals)(struct ga_run_state *call);
    unsigned fp_flags;
    bool lacked_pinned_memory; /* so the pipeline took a slower way */
    ga_error *error;
} ga_run_state;

/* add_rows.c: runs a step of GA_ROUTE_CPU. */
void ga_cpu_run(const ga_step *step, ga_run_state *call);

/* strided_rows.c: the second adds a piece of such a problem, and gives the floating-point flags. */
bool ga_suits_strided_loop(const ga_problem *problem);
unsigned ga_add_strided_rows(const ga_problem *piece);

/* copy.c: each returns the floating-point flags that its casts raised. */
/* From operand GA_A to GA_OUT, with non-temporal stores if asked and if both are contiguous. */
unsigned ga_copy(const ga_problem *copy, bool non_temporal);
/* Between a piece's packed operands and their buffers. */
unsigned ga_pack_inputs(const ga_matrix *matrix, const ga_problem *piece, bool non_temporal);
unsigned ga_unpack_output(const ga_matrix *matrix, const ga_problem *piece, bool non_temporal);

/* transpose.c: from columns that are each contiguous, to rows that are. False, with nothing done,
 * if the matrix is too narrow. */
#ifdef __SSE2__
bool ga_transpose(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t rows,
                  int64_t columns, int64_t item);
#else
#define ga_transpose(...) false
#endif

/* cast.c, for contiguous elements at any alignment. The cast is NumPy's, and returns its flags. */
unsigned ga_cast(char *to, ga_dtype to_dtype, const char *from, ga_dtype from_dtype, int64_t count);
void ga_swap_bytes(char *data, ga_dtype dtype, int64_t count);

/* This thread's flags since the last call. Reading them is cheap, and clearing them is not. */
static inline unsigned ga_take_fp_flags(void)
{
    const int raised = fetestexcept(FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID);
    if (!raised)
        return 0;
    feclearexcept(raised);
    return (raised & FE_OVERFLOW ? GA_OVERFLOW : 0) | (raised & FE_UNDERFLOW ? GA_UNDERFLOW : 0) |
           (raised & FE_INVALID ? GA_INVALID : 0);
}

/* work_stealing.c */
typedef struct {
    const ga_step *step;
    const ga_run_state *call;
    int thread;
    unsigned fp_flags;
    bool lacked_pinned_memory;
    ga_error *error;

    struct ga_job *job; /* from here on, for ga_next_piece alone */
    int ranges_done;
    bool began;
} ga_worker;

/* Has the step's threads each call `work`, which must finish every piece that ga_next_piece gives
 * it. This stops at the first failure or signal, with every thread out of the arrays. */
void ga_run_on_threads(const ga_step *step, void (*work)(ga_worker *worker), ga_run_state *call);
bool ga_next_piece(ga_worker *worker, ga_problem *piece);
