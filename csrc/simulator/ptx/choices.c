/* Finds the branches that only choose values, such as the one in:
 *
 *     if (other > best) { best = other; at = other_at; }
 *
 * The compiler may make either a branch or a selp of that, and the verdict on an undefined `other`
 * must not depend on which. So such a branch is given the instruction at which its paths join, and
 * a list of the instructions on those paths. */
#include "simulator/ptx/parser.h"

enum { MAX_CHOICE_LENGTH = 64 };

/* Returns the `order` at which all paths from a branch have joined. Returns 0 if any of them loops
 * back first, or does more than compute. `sorted` has the instructions by their order. */
static uint32_t find_join(const ptx_module *module, const ptx_function *function,
                          const uint32_t *sorted, uint32_t start)
{
    const ptx_instruction *instructions = module->instructions + function->first_instruction;
    uint64_t ahead = 1; /* the instructions that the paths have come to, from `start` on */
    for (uint32_t n = 0, to; ahead >> n & 1; n++) {
        const ptx_instruction *at = &instructions[sorted[start + n]];
        if (n > 0 && ahead >> n == 1)
            return start + n;
        if (!ptx_only_computes(at) && at->opcode != PTX_BRA &&
            (at->opcode != PTX_LD || at->is_poll))
            return 0;
        for (uint32_t i = 0; ptx_successor(module, function, sorted[start + n], i, &to); i++) {
            const uint32_t distance = instructions[to].order - function->first_instruction - start;
            if (distance <= n || distance >= MAX_CHOICE_LENGTH)
                return 0;
            ahead |= (uint64_t)1 << distance;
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
        const uint32_t start = at->order - first, join = find_join(module, function, sorted, start);
        at->choice_list = list + start;
        at->choice_length = join ? join - start : 0;
    }
    return true;
}
