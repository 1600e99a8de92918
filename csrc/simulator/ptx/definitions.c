/* Lists the registers that a thread may read before it has written them.
 *
 * Blocks reuse frames, so such a register would hold what an earlier block left there, and a result
 * would depend on the number of cores. The machine fills these registers when a block starts.
 * Filling all of them would take as long as a short kernel does. */
#include <stdlib.h>

#include "simulator/ptx/parser.h"

/* An instruction's place in the tree of dominators. The tree is numbered depth first, so the
 * instructions that one dominates have the `size` numbers from its own on. */
typedef struct {
    uint32_t number, size, next_child;
} subtree;

typedef struct {
    bool is_listed;
    subtree first_write; /* its size is 0 until a write is found */
} register_state;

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

static bool append(ptx_module *module, uint32_t item)
{
    uint32_t *added = SIM_APPEND(module->lists, module->list_count);
    if (added)
        *added = item;
    return added;
}

/* Lists the operand if it is a register whose first write does not dominate this read. */
static bool check_read(ptx_module *module, register_state *registers, ptx_operand operand,
                       subtree read)
{
    if (operand.kind != PTX_REGISTER)
        return true;
    register_state *state = &registers[operand.index];
    if (state->is_listed || read.number - state->first_write.number < state->first_write.size)
        return true;
    state->is_listed = true;
    return append(module, operand.start) &&
           append(module, operand.lane_bytes ? operand.lane_bytes * PTX_WARP_SIZE : 4);
}

static bool check_instruction(ptx_module *module, register_state *registers,
                              const ptx_instruction *instruction, subtree place)
{
    bool has_memory = check_read(module, registers, instruction->guard, place);
    for (int i = 0; i < instruction->source_count; i++)
        has_memory &= check_read(module, registers, instruction->sources[i], place);
    for (int i = 0; i < instruction->destination_count && !instruction->is_guarded; i++) {
        const ptx_operand written = instruction->destinations[i];
        if (written.kind == PTX_REGISTER && !registers[written.index].first_write.size)
            registers[written.index].first_write = place;
    }
    return has_memory;
}

bool ptx_list_undefined_registers(ptx_module *module, ptx_function *function)
{
    const ptx_instruction *instructions = module->instructions + function->first_instruction;
    uint32_t *sorted = calloc(function->instruction_count, sizeof *sorted), count = 1;
    subtree *tree = calloc(function->instruction_count, sizeof *tree);
    register_state *registers = calloc(function->registers + 1, sizeof *registers);
    function->undefined_list = module->list_count;
    bool has_memory =
        sorted && tree && registers && append(module, PTX_CARRY_START) && append(module, 4);
    if (has_memory) {
        for (uint32_t i = 1; i < function->instruction_count; i++)
            if (instructions[i].is_reached) {
                sorted[instructions[i].order - function->first_instruction] = i;
                count++;
            }
        number_tree(instructions, sorted, count, tree);
        for (uint32_t n = 0; n < count && has_memory; n++)
            has_memory =
                check_instruction(module, registers, &instructions[sorted[n]], tree[sorted[n]]);
    }
    function->undefined_count = (module->list_count - function->undefined_list) / 2;
    free(sorted);
    free(tree);
    free(registers);
    return has_memory;
}
