/* Finds the parameters that bound an access's index, so that a message can name the wrong one.
 *
 * Each register is traced back to its origins: the kernel's parameters, and what makes it vary,
 * which is an axis of the grid or a loop. A parameter is a bound if a branch that leads to the
 * access compares it with something that varies as the address does. So n bounds c[i] here, and
 * iters does not:
 *
 *     if (i < n)
 *         for (int t = 0; t < iters; t++)
 *             c[i] += 1; */
#include <stdlib.h>

#include "simulator/ptx/ptx.h"

/* The bits of `varies`: the three axes, a value from memory, and then the loops. Two loops may get
 * the same bit. */
enum { AXES = 7, LOADED = 8, FIRST_LOOP_BIT = 4, LOOP_BITS = 59 };
enum { MAX_NESTED_CONDITIONS = 12 };

typedef struct {
    uint64_t parameters, varies;
    bool is_computed; /* the value comes from arithmetic, and is not a plain copy */
    uint32_t write_count;
    const ptx_instruction *write; /* the register's write that is deepest in loops */
} origins;

typedef struct {
    const ptx_module *module;
    const ptx_function *kernel;
    const ptx_instruction *instructions;
    origins *registers;
    origins address;
    ptx_bounds bounds;
} search;

static origins origins_of(const search *s, ptx_operand operand)
{
    if (operand.kind == PTX_REGISTER)
        return s->registers[operand.index];
    const uint32_t i = operand.index, parameter = i - s->kernel->first_parameter;
    if (operand.kind == PTX_VARIABLE && parameter < s->kernel->parameter_count && parameter < 64)
        return (origins){.parameters = (uint64_t)1 << parameter};
    if (operand.kind == PTX_SPECIAL && i < PTX_NTID)
        return (origins){.varies = i < PTX_LANEID ? 1 << (i - PTX_TID) : AXES};
    if (operand.kind == PTX_SPECIAL && i >= PTX_CTAID && i < PTX_NCTAID)
        return (origins){.varies = 1 << (i - PTX_CTAID)};
    return (origins){0};
}

/* Returns the bit of the innermost loop around an instruction, or 0. */
static uint64_t loop_around(const search *s, const ptx_instruction *instruction)
{
    const ptx_instruction *at = instruction;
    while (at != s->instructions && !(at->starts_loop && at->loop_depth == instruction->loop_depth))
        at = &s->instructions[at->dominator];
    return at->starts_loop ? (uint64_t)1 << (FIRST_LOOP_BIT + at->order % LOOP_BITS) : 0;
}

/* Finds each register's writes. One that is written several times, and in a loop, varies with that
 * loop. */
static void find_writes(search *s)
{
    for (uint32_t i = 0; i < s->kernel->instruction_count; i++) {
        const ptx_instruction *instruction = &s->instructions[i];
        const ptx_operand written = instruction->destinations[0];
        if (written.kind != PTX_REGISTER)
            continue;
        origins *own = &s->registers[written.index];
        if (!own->write_count++ || instruction->loop_depth > own->write->loop_depth)
            own->write = instruction;
    }
    for (origins *own = s->registers; own < s->registers + s->kernel->registers; own++)
        if (own->write_count > 1 && own->write->loop_depth)
            own->varies = loop_around(s, own->write);
}

/* Passes the origins of an instruction's sources to its result. Returns true if that changed. */
static bool pass_origins_on(search *s, const ptx_instruction *instruction)
{
    const ptx_opcode opcode = instruction->opcode;
    if (instruction->destinations[0].kind != PTX_REGISTER)
        return false;
    origins *own = &s->registers[instruction->destinations[0].index];
    const origins before = *own;
    if (ptx_only_computes(instruction) || instruction->space == PTX_PARAM) {
        own->is_computed |= opcode != PTX_LD && opcode != PTX_MOV && opcode != PTX_CVT;
        for (int i = 0; i < instruction->source_count; i++) {
            const origins source = origins_of(s, instruction->sources[i]);
            own->parameters |= source.parameters;
            own->varies |= source.varies;
            own->is_computed |= source.is_computed;
        }
    } else {
        own->varies |= LOADED;
    }
    return own->parameters != before.parameters || own->varies != before.varies ||
           own->is_computed != before.is_computed;
}

/* Records the limit's parameters as bounds, for a comparison of an index with a limit. `outcomes`
 * are the results of the comparison that let the access run. A guard counts only if it keeps the
 * index from passing the limit. A loop's condition always counts, since it may be `i != n`. */
static void note_limit(search *s, origins index, origins limit, unsigned outcomes, bool is_loop)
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
    const ptx_instruction *write = origins_of(s, predicate).write;
    if (!write || nesting == MAX_NESTED_CONDITIONS)
        return;
    holds ^= (predicate.offset & 1) ^ (write->opcode == PTX_NOT);
    if (write->opcode == PTX_SETP) {
        const unsigned outcomes =
            (holds ? write->condition : ~write->condition) & (PTX_UNORDERED - 1);
        const origins a = origins_of(s, write->sources[0]), b = origins_of(s, write->sources[1]);
        note_limit(s, a, b, outcomes, is_loop);
        note_limit(s, b, a, mirrored(outcomes), is_loop);
    } else if (write->type.kind == 'p') {
        for (int i = 0; i < write->source_count; i++)
            note_condition(s, write->sources[i], holds, is_loop, nesting + 1);
    }
}

/* Records the bound in a clamp that the address may come from, such as min(i, n - 1) or i < n ? i :
 * n - 1. */
static void note_clamp(search *s, const ptx_instruction *clamp)
{
    for (int side = 0; side < 2; side++) {
        const origins index = origins_of(s, clamp->sources[side]),
                      limit = origins_of(s, clamp->sources[!side]);
        if (!limit.parameters || limit.parameters & ~s->address.parameters)
            continue;
        if (clamp->opcode == PTX_MIN)
            note_limit(s, index, limit, PTX_LESS | PTX_EQUAL, false);
        else
            note_condition(s, clamp->sources[2], side == 0, false, 0);
    }
}

/* Returns where a conditional branch goes, or NULL for any other instruction. */
static const ptx_instruction *target_of(const search *s, const ptx_instruction *branch)
{
    if (branch->opcode != PTX_BRA || !branch->is_guarded)
        return NULL;
    return &s->module->instructions[s->module->lists[branch->list]];
}

/* Records the bounds in the access's guards: the branches of which only one side leads to it. */
static void note_guards(search *s, const ptx_instruction *access)
{
    if (access->is_guarded)
        note_condition(s, access->guard, true, false, 0);
    for (const ptx_instruction *at = access, *before; at != s->instructions; at = before) {
        before = &s->instructions[at->dominator];
        if (target_of(s, before) && at->forward_edges == 1)
            note_condition(s, before->guard, target_of(s, before) == at, false, 0);
    }
}

/* Records the bounds in the loops and the clamps that the address depends on. Also records, in
 * `of_kernel`, every parameter that the kernel compares with a thread's index. */
static void note_other_limits(search *s)
{
    for (uint32_t i = 0; i < s->kernel->instruction_count; i++) {
        const ptx_instruction *at = &s->instructions[i], *target = target_of(s, at);
        if (target && target->loop_depth != at[1].loop_depth &&
            loop_around(s, at) & s->address.varies)
            note_condition(s, at->guard, target->loop_depth > at[1].loop_depth, true, 0);
        if (at->opcode == PTX_MIN || at->opcode == PTX_SELP)
            note_clamp(s, at);
        for (int side = 0; side < 2 && at->opcode == PTX_SETP; side++) {
            const origins limit = origins_of(s, at->sources[side]);
            if (!limit.varies && origins_of(s, at->sources[!side]).varies & AXES)
                s->bounds.of_kernel |= limit.parameters;
        }
    }
}

ptx_bounds ptx_find_bounds(const ptx_module *module, const ptx_function *kernel,
                           const ptx_instruction *access)
{
    search s = {
        .module = module,
        .kernel = kernel,
        .instructions = module->instructions + kernel->first_instruction,
        .registers = calloc(kernel->registers + 1, sizeof *s.registers),
    };
    if (!s.registers)
        return s.bounds;
    find_writes(&s);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (uint32_t i = 0; i < kernel->instruction_count; i++)
            has_changed |= pass_origins_on(&s, &s.instructions[i]);
    }
    /* The address of an access within a call may vary in any way. */
    s.address = access->opcode == PTX_CALL ? (origins){.varies = UINT64_MAX}
                                           : origins_of(&s, access->sources[0]);
    note_guards(&s, access);
    note_other_limits(&s);
    free(s.registers);
    return s.bounds;
}
