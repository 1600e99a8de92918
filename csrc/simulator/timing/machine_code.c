/* Guesses what the assembler, ptxas, makes of PTX.
 *
 * Most PTX instructions become one machine instruction. Some become none, some run on a slow unit,
 * and a few become a whole routine. The assembler also removes branches, and then moves loads
 * ahead of the arithmetic, so that a warp waits for several at once. */
#include "simulator/timing/internal.h"

enum {
    MOST_PREDICATED = 8, /* the most instructions in the body of an `if` that is predicated */
    MOST_UNROLLED = 40,  /* the most instructions in the body of a loop that is unrolled */
};

/* Returns true for an instruction that becomes part of another's operand. */
static bool is_free(const ptx_instruction *instruction)
{
    const ptx_operand *source = &instruction->sources[0];
    switch (instruction->opcode) {
    case PTX_MOV: return source->kind != PTX_SPECIAL;
    case PTX_CVTA:
    case PTX_FNEG:
    case PTX_FABS: return true;
    default:
        return instruction->space == PTX_PARAM ||
               (instruction->space == PTX_CONST && source->kind == PTX_VARIABLE);
    }
}

static bool is_double(ptx_type type)
{
    return type.kind == 'f' && type.bits == 64;
}

bool sim_hides_a_branch(const ptx_instruction *instruction)
{
    const ptx_opcode opcode = instruction->opcode;
    if (opcode == PTX_DIV || opcode == PTX_REM)
        return instruction->type.bits == 64;
    return (opcode == PTX_FDIV || opcode == PTX_RCP || opcode == PTX_SQRT) &&
           !(instruction->modifiers & (PTX_APPROX | PTX_FULL));
}

sim_cost sim_cost_of(const ptx_module *ptx, const ptx_instruction *instruction, const sim_gpu *gpu)
{
    const sim_cost special_function = {5, 30, 0};
    const bool has_doubles = is_double(instruction->type) || is_double(instruction->source_type);
    const bool changes_kind =
        (instruction->type.kind == 'f') != (instruction->source_type.kind == 'f');
    if (is_free(instruction))
        return (sim_cost){0};
    switch (instruction->opcode) {
    case PTX_DIV:
    case PTX_REM:
        return (sim_cost){instruction->type.kind == 's' || instruction->type.bits == 64 ? 32 : 19,
                          2.5 * instruction->type.bits, 0};
    case PTX_FDIV:
    case PTX_RCP:
    case PTX_SQRT:
        if (!sim_hides_a_branch(instruction))
            return special_function;
        return has_doubles ? (sim_cost){12 + 8 * gpu->double_slots, 110, 0} : (sim_cost){13, 55, 0};
    case PTX_RSQRT:
    case PTX_SIN:
    case PTX_COS:
    case PTX_LG2:
    case PTX_EX2:
    case PTX_TANH: return special_function;
    case PTX_CVT:
        return has_doubles    ? (sim_cost){sim_later(8, gpu->double_slots), 18, 0}
               : changes_kind ? (sim_cost){3, 12, 0}
                              : (sim_cost){1, 4, 0};
    case PTX_SHFL: return (sim_cost){1, 24, 1};
    case PTX_SETP: return (sim_cost){1, 8, 0};
    case PTX_BAR: return (sim_cost){3, 0, 0};
    case PTX_CALL: {
        /* printf is the driver's code, and waits for a buffer in the host's memory. */
        const ptx_operand callee = instruction->sources[0];
        const bool prints =
            callee.kind == PTX_FUNCTION && ptx_is(ptx->functions[callee.index].name, "vprintf");
        return prints ? (sim_cost){1000, 44000, 0} : (sim_cost){1, 4, 0};
    }
    default:
        return has_doubles && ptx_only_computes(instruction) ? (sim_cost){gpu->double_slots, 8, 0}
                                                             : (sim_cost){1, 4, 0};
    }
}

/* Returns true if the instructions from `first` up to `end` run straight through, and at most
 * `most` of them are not free. */
static bool is_short_and_straight(const ptx_instruction *first, const ptx_instruction *end,
                                  int most)
{
    for (const ptx_instruction *each = first; each < end; each++) {
        most -= !is_free(each);
        if (most < 0 || each->opcode > PTX_ATOM || (each > first && each->forward_edges > 1))
            return false;
    }
    return true;
}

/* Returns true if a loop's condition compares a register to which its body adds a constant. The
 * assembler can then work out the number of iterations before the first. */
static bool is_counted(const ptx_instruction *first, const ptx_instruction *branch)
{
    const ptx_instruction *test = branch - 1;
    while (test > first && test->opcode != PTX_SETP)
        test--;
    for (const ptx_instruction *step = first; step < branch; step++)
        if (step->opcode == PTX_ADD && step->sources[1].kind == PTX_IMMEDIATE &&
            step->destinations[0].index == test->sources[0].index)
            return true;
    return false;
}

sim_branch_form sim_form_of_branch(const ptx_module *ptx, const ptx_instruction *branch)
{
    const ptx_instruction *target = &ptx->instructions[ptx->lists[branch->list]];
    if (target > branch)
        return is_short_and_straight(branch + 1, target, MOST_PREDICATED) ? SIM_PREDICATED
                                                                          : SIM_KEPT;
    const bool can_unroll =
        !target->is_kept_rolled && is_short_and_straight(target, branch, MOST_UNROLLED);
    return can_unroll && is_counted(target, branch) ? SIM_UNROLLED : SIM_KEPT;
}
