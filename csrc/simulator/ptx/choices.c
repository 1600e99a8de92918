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

/* Returns true for a store or a call that belongs to CUDA's maths library, as in the slow path of
 * sinf. Every instruction of such an inlined function has the file, line and column of the user's
 * call, so its stores have the same `place` as its branch. */
static bool is_the_librarys(const ptx_module *module, const ptx_instruction *branch,
                            const ptx_instruction *at)
{
    static const char prefix[] = "__internal_";
    if (at->opcode == PTX_ST)
        return at->space == PTX_LOCAL && at->place == branch->place;
    if (at->opcode != PTX_CALL || at->sources[0].kind != PTX_FUNCTION)
        return false;
    const ptx_text name = module->functions[at->sources[0].index].name;
    return name.length && strncmp(name.start, prefix, sizeof prefix - 1) == 0;
}

/* Returns the number of instructions from the branch at sorted[0] to where all of its paths have
 * joined. `sorted` lists the instructions by their `order`. Returns 0 if a path loops back first,
 * or does more than compute and load. */
static uint32_t find_join(const ptx_module *module, const ptx_function *function,
                          const uint32_t *sorted)
{
    const ptx_instruction *instructions = module->instructions + function->first_instruction;
    bool is_reached[MAX_CHOICE_LENGTH] = {true};
    for (uint32_t n = 0, furthest = 0, to; is_reached[n]; n++) {
        const ptx_instruction *at = &instructions[sorted[n]];
        if (n > 0 && n == furthest)
            return n;
        const bool only_loads = at->opcode == PTX_LD && !at->is_poll;
        if (!ptx_only_computes(at) && at->opcode != PTX_BRA && !only_loads &&
            !is_the_librarys(module, &instructions[*sorted], at))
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

void ptx_mark_choices(ptx_module *module, const ptx_function *function)
{
    const uint32_t *sorted = module->lists + function->sorted_list;
    for (uint32_t n = 0; n < function->sorted_count; n++) {
        ptx_instruction *at = &module->instructions[function->first_instruction + sorted[n]];
        if (at->opcode != PTX_BRA || !at->is_guarded)
            continue;
        at->choice_list = function->sorted_list + n;
        at->choice_length = find_join(module, function, sorted + n);
    }
}
