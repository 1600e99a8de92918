/* Works out what each kernel needs, with all of the functions that it can call: how its shared
 * variables are laid out, and whether it recurses. */
#include <stdlib.h>

#include "core/integers.h"
#include "simulator/ptx/parser.h"

typedef struct {
    ptx_module *module;
    uint32_t *functions, function_count; /* those that the kernel reaches, starting with itself */
    uint32_t *callers; /* for each function, how many of their instructions name it */
    bool *is_used;     /* for each variable, whether any of their instructions names it */
} reach;

/* Returns the operand of a function's ith instruction that may name a function or a variable. */
static ptx_operand named_by(const ptx_module *module, uint32_t function, uint32_t i)
{
    return module->instructions[module->functions[function].first_instruction + i].sources[0];
}

static void find_reach(reach *r)
{
    for (uint32_t n = 0; n < r->function_count; n++)
        for (uint32_t i = 0; i < r->module->functions[r->functions[n]].instruction_count; i++) {
            const ptx_operand named = named_by(r->module, r->functions[n], i);
            if (named.kind == PTX_VARIABLE)
                r->is_used[named.index] = true;
            if (named.kind == PTX_FUNCTION && !r->module->functions[named.index].is_kernel &&
                !r->callers[named.index]++)
                r->functions[r->function_count++] = named.index;
        }
}

/* Returns true if the kernel reaches a function that can call itself. It removes each function that
 * has no caller left, so any that remain are in a cycle or are called from one. */
static bool is_recursive(reach *r)
{
    uint32_t taken = 1;
    for (uint32_t n = 0; n < taken; n++)
        for (uint32_t i = 0; i < r->module->functions[r->functions[n]].instruction_count; i++) {
            const ptx_operand named = named_by(r->module, r->functions[n], i);
            if (named.kind != PTX_FUNCTION || !r->callers[named.index])
                continue;
            if (--r->callers[named.index] == 0)
                r->functions[taken++] = named.index;
        }
    return taken < r->function_count;
}

/* Lays the shared variables out as NVIDIA's assembler does: the kernel's own in the order of their
 * declarations, and then the others, each with no more alignment than it asks for. A variable that
 * two kernels place differently is taken to be aligned. */
static uint64_t lay_out_shared(const reach *r, const ptx_function *kernel)
{
    uint64_t bytes = 0;
    for (int is_own = 1; is_own >= 0; is_own--)
        for (uint32_t n = 0; n < r->module->shared_count; n++) {
            const uint32_t index = r->module->shared_variables[n];
            ptx_variable *variable = &r->module->variables[index];
            if (!r->is_used[index] || variable->is_dynamic ||
                (index >= kernel->first_parameter) != is_own)
                continue;
            const uint64_t start = ga_round_up((int64_t)bytes, variable->alignment);
            const uint8_t misalignment = start % PTX_MAX_ACCESS_BYTES;
            variable->misalignment =
                !variable->is_placed || variable->misalignment == misalignment ? misalignment : 0;
            variable->is_placed = true;
            bytes = start + variable->size;
        }
    return bytes;
}

bool ptx_analyse_kernel(ptx_module *module, uint32_t index)
{
    reach r = {
        .module = module,
        .functions = calloc(module->function_count, sizeof *r.functions),
        .function_count = 1,
        .callers = calloc(module->function_count, sizeof *r.callers),
        .is_used = calloc(module->variable_count + 1, sizeof *r.is_used),
    };
    const bool has_memory = r.functions && r.callers && r.is_used;
    if (has_memory) {
        r.functions[0] = index;
        find_reach(&r);
        module->functions[index].shared_bytes = lay_out_shared(&r, &module->functions[index]);
        module->functions[index].is_recursive = is_recursive(&r);
    }
    free(r.functions);
    free(r.callers);
    free(r.is_used);
    return has_memory;
}
