/* Finds a kernel's guards: the comparisons that keep an index below a limit.
 *
 * A parameter is an access's bound if a branch that leads to the access compares it with something
 * that varies as the address does. So n bounds c[i] here, and iters does not:
 *
 *     if (i < n)
 *         for (int t = 0; t < iters; t++)
 *             c[i] += 1; */
#include <stdlib.h>

#include "simulator/ptx/origins.h"

enum { MAX_NESTED_CONDITIONS = 12 };

/* The bounds of one access, so that a message can name the one that is wrong */

typedef struct {
    ptx_traced kernel;
    ptx_origins address;
    ptx_bounds bounds;
} search;

/* Records the limit's parameters as bounds, for a comparison of an index with a limit. `outcomes`
 * are the results of the comparison that let the access run. A guard counts only if it keeps the
 * index from passing the limit. A loop's condition always counts, since it may be `i != n`. */
static void note_limit(search *s, ptx_origins index, ptx_origins limit, unsigned outcomes,
                       bool is_loop)
{
    if (limit.varies || !(index.varies & s->address.varies) || (outcomes & PTX_GREATER && !is_loop))
        return;
    /* The compiler may count a loop down from its bound, and compare that with a constant. */
    const uint64_t parameters = is_loop && !limit.parameters ? index.parameters : limit.parameters;
    s->bounds.of_access |= parameters;
    s->bounds.of_loops |= is_loop ? parameters : 0;
    if (outcomes == (PTX_LESS | PTX_EQUAL) && !limit.is_computed)
        s->bounds.inclusive |= limit.parameters;
}

static unsigned mirrored(unsigned outcomes)
{
    return (outcomes & PTX_EQUAL) | (outcomes & PTX_LESS ? PTX_GREATER : 0) |
           (outcomes & PTX_GREATER ? PTX_LESS : 0);
}

/* Records the bounds in the comparisons that compute a predicate. The access runs only if the
 * predicate's value is `holds`. */
static void note_condition(search *s, ptx_operand predicate, bool holds, bool is_loop, int nesting)
{
    const ptx_instruction *write = ptx_origins_of(&s->kernel, predicate).write;
    if (!write || nesting == MAX_NESTED_CONDITIONS)
        return;
    holds ^= (predicate.offset & 1) ^ (write->opcode == PTX_NOT);
    if (write->opcode == PTX_SETP) {
        const unsigned outcomes =
            (holds ? write->condition : ~write->condition) & (PTX_UNORDERED - 1);
        const ptx_origins a = ptx_origins_of(&s->kernel, write->sources[0]),
                          b = ptx_origins_of(&s->kernel, write->sources[1]);
        note_limit(s, a, b, outcomes, is_loop);
        note_limit(s, b, a, mirrored(outcomes), is_loop);
    } else if (write->type.kind == 'p') {
        for (int i = 0; i < write->source_count; i++)
            note_condition(s, write->sources[i], holds, is_loop, nesting + 1);
    }
}

/* Records the bound in a clamp that the address may come from, such as `min(i, n - 1)` or
 * `i < n ? i : n - 1`. */
static void note_clamp(search *s, const ptx_instruction *clamp)
{
    for (int side = 0; side < 2; side++) {
        const ptx_origins index = ptx_origins_of(&s->kernel, clamp->sources[side]),
                          limit = ptx_origins_of(&s->kernel, clamp->sources[!side]);
        if (!limit.parameters || limit.parameters & ~s->address.parameters)
            continue;
        if (clamp->opcode == PTX_MIN)
            note_limit(s, index, limit, PTX_LESS | PTX_EQUAL, false);
        else
            note_condition(s, clamp->sources[2], side == 0, false, 0);
    }
}

/* Records the bounds in the access's guards: the branches of which only one side leads to it. */
static void note_guards(search *s, const ptx_instruction *access)
{
    if (access->is_guarded)
        note_condition(s, access->guard, true, false, 0);
    for (const ptx_instruction *at = access, *before; at != s->kernel.instructions; at = before) {
        before = &s->kernel.instructions[at->dominator];
        if (ptx_target_of(&s->kernel, before) && at->forward_edges == 1)
            note_condition(s, before->guard, ptx_target_of(&s->kernel, before) == at, false, 0);
    }
}

/* Records the bounds in the loops and the clamps that the address depends on. Also records, in
 * `of_kernel`, every parameter that the kernel compares with a thread's index. */
static void note_other_limits(search *s)
{
    for (uint32_t i = 0; i < s->kernel.function->instruction_count; i++) {
        const ptx_instruction *at = &s->kernel.instructions[i],
                              *target = ptx_target_of(&s->kernel, at);
        if (target && target->loop_depth != at[1].loop_depth &&
            ptx_loop_around(&s->kernel, at) & s->address.varies)
            note_condition(s, at->guard, target->loop_depth > at[1].loop_depth, true, 0);
        if (at->opcode == PTX_MIN || at->opcode == PTX_SELP)
            note_clamp(s, at);
        for (int side = 0; side < 2 && at->opcode == PTX_SETP; side++) {
            const ptx_origins limit = ptx_origins_of(&s->kernel, at->sources[side]);
            if (!limit.varies && ptx_origins_of(&s->kernel, at->sources[!side]).varies & PTX_AXES)
                s->bounds.of_kernel |= limit.parameters;
        }
    }
}

ptx_bounds ptx_find_bounds(const ptx_module *module, const ptx_function *kernel,
                           const ptx_instruction *access)
{
    search s = {.kernel = ptx_trace(module, kernel)};
    if (!s.kernel.registers)
        return s.bounds;
    /* The address of an access within a call may vary in any way. */
    s.address = access->opcode == PTX_CALL ? (ptx_origins){.varies = UINT64_MAX}
                                           : ptx_origins_of(&s.kernel, access->sources[0]);
    s.bounds.is_indexed_by_data = access->opcode != PTX_CALL && s.address.varies & PTX_LOADED;
    note_guards(&s, access);
    note_other_limits(&s);
    free(s.kernel.registers);
    return s.bounds;
}

/* The limits that the grid must reach */

/* Returns true if some loop advances an index with the origins of `index` towards a limit with
 * those of `limit`, as a grid-stride loop does. That loop reaches the limit with any grid. */
static bool is_reached_by_a_loop(const ptx_traced *kernel, ptx_origins index, ptx_origins limit)
{
    for (uint32_t i = 0; i < kernel->function->instruction_count; i++) {
        const ptx_instruction *at = &kernel->instructions[i];
        for (int side = 0; side < 2 && at->opcode == PTX_SETP && at->loop_depth; side++) {
            const ptx_origins moving = ptx_origins_of(kernel, at->sources[side]),
                              fixed = ptx_origins_of(kernel, at->sources[!side]);
            if (moving.varies > (PTX_AXES | PTX_LOADED) && moving.varies & index.varies &&
                moving.has_block_index == index.has_block_index && !fixed.varies &&
                fixed.parameters == limit.parameters)
                return true;
        }
    }
    return false;
}

void ptx_mark_grid_guards(const ptx_traced *kernel)
{
    for (uint32_t i = 0; i < kernel->function->instruction_count; i++) {
        ptx_instruction *at = &kernel->instructions[i];
        const bool clamps = at->opcode == PTX_MIN;
        if (!clamps && (at->opcode != PTX_SETP || at->type.kind == 'f' || !ptx_is_inequality(at)))
            continue;
        for (int side = 0; side < 2; side++) {
            const ptx_origins index = ptx_origins_of(kernel, at->sources[side]),
                              limit = ptx_origins_of(kernel, at->sources[!side]);
            if (!index.varies || index.varies > PTX_AXES || limit.varies ||
                is_reached_by_a_loop(kernel, index, limit))
                continue;
            const unsigned outcomes = side ? mirrored(at->condition) : at->condition;
            at->grid_guard = (ptx_grid_guard){
                .axes = index.varies,
                .index_source = side,
                .is_inclusive =
                    clamps || outcomes == PTX_GREATER || outcomes == (PTX_LESS | PTX_EQUAL),
            };
        }
    }
}
