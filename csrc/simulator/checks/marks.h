/* Undefined values, which are followed as Valgrind's Memcheck follows them.
 *
 * Reading an undefined value is harmless in itself: a struct is copied with its padding, and a
 * shuffle fetches values that a condition then drops. So the read only makes a provisional finding,
 * and puts a mark on the value. The mark goes wherever the value goes, and the finding becomes an
 * error if a marked value is used: as an address, in a branch, in an atomic, in a printf, or in a
 * store to global memory.
 *
 *     float x = tile[i];      tile[i] was never written, so x is marked
 *     x = i < n ? x : 0;      the mark is dropped for i >= n
 *     c[i] = 2 * x;           for any other thread, this is a use
 *
 * marks.c stores the marks, propagation.c passes them through instructions, and undefined.c through
 * memory. Following them is slow, so a warp is not watched until it has a mark. */
#pragma once

#include "simulator/checks/internal.h"

typedef struct {
    uint64_t bits; /* the value's undefined bits; if there are none, `origins` is 0 too */
    sim_origins origins;
} sim_mark;

/* Returns the mark of a computed value that is undefined in every bit. */
static inline sim_mark sim_wholly_undefined(sim_origins origins)
{
    return (sim_mark){UINT64_MAX, origins | SIM_COMPUTED};
}

typedef struct {
    sim_lanes marked;
    sim_lanes unset; /* the lanes that have not written the register, if that may matter */
    sim_mark *marks; /* one for each lane, made when it is first needed */
} sim_register_marks;

/* The marks that a warp has outside its registers. */
typedef struct {
    sim_mark offered[PTX_WARP_SIZE]; /* of each lane's operand of a shuffle, a vote or a match */
    /* `misled` has the lanes that are on a path which an undefined condition chose. For each of
     * them, the arrays have that branch and the origins of its condition; see ptx/choices.c. */
    sim_lanes misled;
    const ptx_instruction *branches[PTX_WARP_SIZE];
    sim_origins conditions[PTX_WARP_SIZE];
} sim_warp_marks;

/* The marks of a variable's or a buffer's bytes. In both `defined` and the origins, a lane's byte i
 * has the index start + lane * lane_stride + i. */
typedef struct {
    bool *defined; /* NULL if every byte is defined */
    /* Points to the array of each undefined byte's origins, which is allocated on first use. A byte
     * that was never written has 0 there. This pointer is NULL for global memory, where every
     * undefined byte counts as never written. */
    _Atomic(void *) *origins;
    int64_t size, start, lane_stride;
} sim_byte_marks;

/* marks.c */

void sim_start_marks(sim_block *block);
void sim_mark_new_frame(sim_warp *warp, uint32_t depth, const ptx_function *function,
                        sim_lanes lanes);
void sim_free_marks(sim_machine *machine);

/* Returns the marks of a function's registers at this call depth, or NULL if out of memory. `index`
 * is the function's index in the module. */
sim_register_marks *sim_register_marks_of(const sim_warp *warp, uint32_t depth, uint32_t index);
sim_byte_marks sim_byte_marks_of(const sim_warp *warp, const sim_place *place);
sim_warp_marks *sim_warp_marks_of(const sim_warp *warp);

/* Makes the machine show the observers every instruction that this warp runs from now on. */
void sim_watch(sim_warp *warp);

static inline sim_lanes sim_marked_lanes(const sim_register_marks *registers, ptx_operand operand)
{
    return operand.kind == PTX_REGISTER
               ? registers[operand.index].marked | registers[operand.index].unset
               : 0;
}

sim_mark sim_get_mark(const sim_register_marks *registers, ptx_operand operand, unsigned lane);
/* Merges a mark into one lane's mark for a register, and starts to watch the warp. */
void sim_add_mark(sim_warp *warp, sim_register_marks *registers, ptx_operand destination,
                  unsigned lane, sim_mark mark);
/* Marks the values that a lane's load takes from these bytes of the allocation. */
void sim_mark_loaded(const sim_request *request, unsigned lane, sim_range bytes,
                     sim_origins origin);

/* Replaces SIM_UNSET among some origins with a finding at this instruction. */
sim_origins sim_blame_unset(const sim_warp *warp, const ptx_instruction *instruction, unsigned lane,
                            sim_origins origins);
/* Records that a lane uses a value with these origins. */
void sim_use_value(const sim_warp *warp, const ptx_instruction *instruction, unsigned lane,
                   sim_origins origins);

/* propagation.c: the hooks for instructions, and for the results of shuffles, votes and matches. */
void sim_propagate(sim_warp *warp, const sim_op *op);
void sim_exchange_marks(sim_warp *warp, const sim_group *group, sim_lanes met, const int *sources);
