/* Lists the registers that a thread may read before it has written them, such as the register of a
 * `float sum;` that is never set to 0.
 *
 * The machine fills these with a fixed pattern when a block starts, and shows the observers each
 * instruction that uses one. Doing that for all registers would take as long as the kernel does.
 *
 * Nearly every register's first write dominates all of its reads, and one pass rules those out. For
 * each of the rest, a search looks for a path from the function's start to a read. */
#include <stdlib.h>

#include "simulator/ptx/parser.h"

/* An instruction's place in the tree of dominators. The tree is numbered depth first, so the
 * instructions that one dominates have the `size` numbers from its own on. */
typedef struct {
    uint32_t number, size, next_child;
} subtree;

typedef struct {
    bool is_searched, is_unset;
    subtree first_write; /* its size is 0 until a write is found */
} register_state;

typedef struct {
    ptx_module *module;
    const ptx_function *function;
    ptx_instruction *instructions;
    register_state *registers;
    uint32_t *stack;
    uint32_t *visitor; /* for each instruction, 1 + the register whose search last reached it */
} search;

/* Numbers the tree of dominators. `sorted` has the reachable instructions by their `order`, so each
 * comes after its dominator. */
static void number_tree(const ptx_instruction *instructions, const uint32_t *sorted, uint32_t count,
                        subtree *tree)
{
    for (uint32_t n = count; --n;)
        tree[instructions[sorted[n]].dominator].size += ++tree[sorted[n]].size;
    tree[0] = (subtree){0, count, 1};
    for (uint32_t n = 1; n < count; n++) {
        subtree *own = &tree[sorted[n]], *parent = &tree[instructions[sorted[n]].dominator];
        own->number = parent->next_child;
        own->next_child = own->number + 1;
        parent->next_child += own->size;
    }
}

static bool is_among(ptx_operand wanted, const ptx_operand *operands, int count)
{
    for (int i = 0; i < count; i++)
        if (operands[i].kind == PTX_REGISTER && operands[i].index == wanted.index)
            return true;
    return false;
}

static bool has_path_to_a_read(const search *s, ptx_operand wanted)
{
    s->stack[0] = 0;
    s->visitor[0] = wanted.index + 1;
    for (uint32_t height = 1, to; height;) {
        const uint32_t from = s->stack[--height];
        const ptx_instruction *at = &s->instructions[from];
        if (is_among(wanted, &at->guard, 1) || is_among(wanted, at->sources, at->source_count))
            return true;
        if (!at->is_guarded && is_among(wanted, at->destinations, at->destination_count))
            continue;
        for (uint32_t n = 0; ptx_successor(s->module, s->function, from, n, &to); n++)
            if (s->visitor[to] != wanted.index + 1) {
                s->visitor[to] = wanted.index + 1;
                s->stack[height++] = to;
            }
    }
    return false;
}

/* Lists the operand if it is a register that may be unset at this read, or at any other. Returns
 * false if out of memory. */
static bool check_read(const search *s, ptx_operand operand, subtree read)
{
    if (operand.kind != PTX_REGISTER)
        return true;
    register_state *state = &s->registers[operand.index];
    if (state->is_searched || read.number - state->first_write.number < state->first_write.size)
        return true;
    state->is_searched = true;
    state->is_unset = has_path_to_a_read(s, operand);
    if (!state->is_unset)
        return true;
    ptx_operand *listed = SIM_APPEND(s->module->unset_registers, s->module->unset_count);
    if (listed)
        *listed = operand;
    return listed;
}

static bool check_instruction(const search *s, const ptx_instruction *instruction, subtree place)
{
    bool has_memory = check_read(s, instruction->guard, place);
    for (int i = 0; i < instruction->source_count; i++)
        has_memory &= check_read(s, instruction->sources[i], place);
    for (int i = 0; i < instruction->destination_count && !instruction->is_guarded; i++) {
        const ptx_operand written = instruction->destinations[i];
        if (written.kind == PTX_REGISTER && !s->registers[written.index].first_write.size)
            s->registers[written.index].first_write = place;
    }
    return has_memory;
}

static bool has_unset(const search *s, const ptx_operand *operands, int count)
{
    for (int i = 0; i < count; i++)
        if (operands[i].kind == PTX_REGISTER && s->registers[operands[i].index].is_unset)
            return true;
    return false;
}

/* Returns true for arithmetic with a constant NaN, which source code seldom asks for. When the
 * compiler unrolls `float sum; for (...) sum += x;`, it replaces the unset sum with such a NaN. */
static bool has_folded_nan(const ptx_instruction *instruction)
{
    const uint64_t nan = instruction->type.bits == 64 ? 0x7ff8000000000000 : 0x7fc00000;
    const bool is_arithmetic = instruction->opcode >= PTX_FADD && instruction->opcode <= PTX_FDIV;
    for (int i = 0; is_arithmetic && i < instruction->source_count; i++)
        if (instruction->sources[i].kind == PTX_IMMEDIATE && instruction->sources[i].offset == nan)
            return true;
    return false;
}

bool ptx_list_unset_registers(ptx_module *module, ptx_function *function)
{
    const uint32_t total = function->instruction_count;
    const search s = {
        .module = module,
        .function = function,
        .instructions = module->instructions + function->first_instruction,
        .registers = calloc(function->registers + 1, sizeof *s.registers),
        .stack = calloc(total, sizeof *s.stack),
        .visitor = calloc(total, sizeof *s.visitor),
    };
    const uint32_t *sorted = module->lists + function->sorted_list, count = function->sorted_count;
    subtree *tree = calloc(total, sizeof *tree);
    bool has_memory = s.registers && s.stack && s.visitor && tree;
    function->first_unset = module->unset_count;
    if (has_memory) {
        number_tree(s.instructions, sorted, count, tree);
        for (uint32_t n = 0; n < count && has_memory; n++)
            has_memory = check_instruction(&s, &s.instructions[sorted[n]], tree[sorted[n]]);
        for (ptx_instruction *at = s.instructions; at < s.instructions + total; at++) {
            at->has_folded_nan = has_folded_nan(at);
            at->uses_unset_register = at->has_folded_nan || has_unset(&s, &at->guard, 1) ||
                                      has_unset(&s, at->sources, at->source_count) ||
                                      has_unset(&s, at->destinations, at->destination_count);
        }
    }
    function->unset_count = module->unset_count - function->first_unset;
    free(s.registers);
    free(s.stack);
    free(s.visitor);
    free(tree);
    return has_memory;
}
