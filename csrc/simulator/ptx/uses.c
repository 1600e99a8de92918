/* Finds the reads that the compiler may have added, so that they are not blamed on the source.
 *
 *     p[i].x + p[i].y + p[i].z     becomes one load of four values, and nothing uses the last
 *     use ? bias : 0               loads bias in any case, and then selects
 *
 * The same analysis marks the polls: the reads that a thread may repeat to wait for another. */
#include <stdlib.h>

#include "simulator/ptx/parser.h"

typedef enum { UNUSED, ONLY_SELECTED, USED } use;

static use use_of(const use *uses, ptx_operand destination)
{
    return destination.kind == PTX_REGISTER ? uses[destination.index] : UNUSED;
}

static use use_of_results(const ptx_instruction *instruction, const use *uses)
{
    if (!ptx_only_computes(instruction) || instruction->modifiers & PTX_CC)
        return USED;
    use most = UNUSED;
    for (int i = 0; i < instruction->destination_count; i++)
        if (use_of(uses, instruction->destinations[i]) > most)
            most = use_of(uses, instruction->destinations[i]);
    return most;
}

static bool raise_use(use *uses, ptx_operand operand, use at_least)
{
    if (operand.kind != PTX_REGISTER || uses[operand.index] >= at_least)
        return false;
    uses[operand.index] = at_least;
    return true;
}

/* Marks an instruction's sources as used as much as its results are. Returns true if any register's
 * use changed. */
static bool pass_use_back(const ptx_instruction *instruction, use *uses)
{
    const use of_results = use_of_results(instruction, uses);
    bool has_changed = raise_use(uses, instruction->guard, USED);
    for (int i = 0; i < instruction->source_count; i++) {
        const bool is_choice = instruction->opcode == PTX_SELP && i < 2 && of_results == USED;
        has_changed |=
            raise_use(uses, instruction->sources[i], is_choice ? ONLY_SELECTED : of_results);
    }
    return has_changed;
}

static void mark_load(ptx_instruction *load, const use *uses)
{
    /* The compiler loads ahead of a condition only from an address that it knows to be valid. */
    load->is_speculative = load->sources[0].kind == PTX_VARIABLE;
    for (int i = 0; i < load->destination_count; i++) {
        const use of_value = use_of(uses, load->destinations[i]);
        load->unused_values |= (of_value == UNUSED && load->vector_size > 1) << i;
        load->is_speculative &= of_value != USED;
    }
}

bool ptx_mark_added_reads(ptx_module *module, const ptx_function *function)
{
    use *uses = calloc(function->registers + 1, sizeof *uses);
    if (!uses)
        return false;
    ptx_instruction *instructions = module->instructions + function->first_instruction;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (uint32_t i = function->instruction_count; i--;)
            has_changed |= pass_use_back(&instructions[i], uses);
    }
    for (ptx_instruction *each = instructions; each < instructions + function->instruction_count;
         each++) {
        if (each->opcode == PTX_LD && !(each->modifiers & PTX_VOLATILE))
            mark_load(each, uses);
        each->is_poll = each->opcode == PTX_LD ? each->modifiers & (PTX_VOLATILE | PTX_RELAXED)
                                               : each->opcode == PTX_ATOM &&
                                                     use_of(uses, each->destinations[0]) != UNUSED;
    }
    free(uses);
    return true;
}
