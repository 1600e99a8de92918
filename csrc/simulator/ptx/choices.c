/* Finds the branches that only choose values, such as the one in:
 *
 *     if (other > best) { best = other; at = other_at; }
 *
 * The compiler may make either a branch or a selp of that, and the verdict on an undefined `other`
 * must not depend on which. So such a branch is given the instruction at which its paths join, and
 * a list of the instructions on those paths. */
#include <string.h>

#include "simulator/ptx/parser.h"

enum { MAX_CHOICE_LENGTH = 512 };

/* Returns true if an instruction names a table or a function of CUDA's maths library. */
static bool names_the_library(const ptx_module *module, const ptx_instruction *instruction)
{
    const ptx_operand named = instruction->sources[0];
    if (named.kind == PTX_VARIABLE)
        return strncmp(module->variables[named.index].name.start, "__cudart_", 9) == 0;
    return named.kind == PTX_FUNCTION &&
           strncmp(module->functions[named.index].name.start, "__internal_", 11) == 0;
}

/* Returns the distance in `sorted`, which has the instructions by their order, from a branch to
 * where all of its paths have joined. Returns 0 if a path loops back first, or does more than
 * compute and load. The slow path of a function such as sinf may also use local memory and make its
 * own calls. */
static uint32_t find_join(const ptx_module *module, const ptx_function *function,
                          const uint32_t *sorted)
{
    const ptx_instruction *instructions = module->instructions + function->first_instruction;
    bool is_reached[MAX_CHOICE_LENGTH] = {true}, is_librarys = false, stores = false;
    for (uint32_t n = 0, furthest = 0, to; is_reached[n]; n++) {
        const ptx_instruction *at = &instructions[sorted[n]];
        if (n > 0 && n == furthest)
            return is_librarys || !stores ? n : 0;
        is_librarys |= names_the_library(module, at);
        if (at->opcode == PTX_ST && at->space == PTX_LOCAL)
            stores = true;
        else if (!ptx_only_computes(at) && at->opcode != PTX_BRA &&
                 !names_the_library(module, at) && (at->opcode != PTX_LD || at->is_poll))
            return 0;
        for (uint32_t i = 0; ptx_successor(module, function, sorted[n], i, &to); i++) {
            const uint32_t distance = instructions[to].order - instructions[*sorted].order;
            if (distance == 0 || distance >= MAX_CHOICE_LENGTH)
                return 0;
            is_reached[distance] = true;
            furthest = distance > furthest ? distance : furthest;
        }
    }
    return 0;
}

bool ptx_mark_choices(ptx_module *module, const ptx_function *function)
{
    ptx_instruction *instructions = module->instructions + function->first_instruction;
    const uint32_t first = function->first_instruction, list = module->list_count;
    for (uint32_t i = 0; i < function->instruction_count; i++)
        if (!SIM_APPEND(module->lists, module->list_count))
            return false;
    uint32_t *sorted = module->lists + list;
    for (uint32_t i = 0; i < function->instruction_count; i++)
        if (instructions[i].is_reached)
            sorted[instructions[i].order - first] = i;
    for (ptx_instruction *at = instructions; at < instructions + function->instruction_count;
         at++) {
        if (at->opcode != PTX_BRA || !at->is_guarded || !at->is_reached)
            continue;
        at->choice_list = list + at->order - first;
        at->choice_length = find_join(module, function, module->lists + at->choice_list);
    }
    return true;
}
