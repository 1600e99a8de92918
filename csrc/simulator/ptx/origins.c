/* Traces registers back to their origins. It takes no account of the order of instructions: a
 * register has the origins of everything that is ever written to it. */
#include "simulator/ptx/origins.h"

#include <stdlib.h>

enum { FIRST_LOOP_BIT = 4, LOOP_BITS = 59 };

ptx_origins ptx_origins_of(const ptx_traced *traced, ptx_operand operand)
{
    if (operand.kind == PTX_REGISTER)
        return traced->registers[operand.index];
    const uint32_t i = operand.index, parameter = i - traced->function->first_parameter;
    if (operand.kind == PTX_VARIABLE && parameter < traced->function->parameter_count &&
        parameter < 64)
        return (ptx_origins){.parameters = (uint64_t)1 << parameter};
    if (operand.kind == PTX_SPECIAL && i < PTX_NTID)
        return (ptx_origins){.varies = i < PTX_LANEID ? 1 << (i - PTX_TID) : PTX_AXES,
                             .has_thread_index = true};
    if (operand.kind == PTX_SPECIAL && i >= PTX_CTAID && i < PTX_NCTAID)
        return (ptx_origins){.varies = 1 << (i - PTX_CTAID), .has_block_index = true};
    return (ptx_origins){0};
}

uint64_t ptx_loop_around(const ptx_traced *traced, const ptx_instruction *instruction)
{
    const ptx_instruction *at = instruction;
    while (at != traced->instructions &&
           !(at->starts_loop && at->loop_depth == instruction->loop_depth))
        at = &traced->instructions[at->dominator];
    return at->starts_loop ? (uint64_t)1 << (FIRST_LOOP_BIT + at->order % LOOP_BITS) : 0;
}

/* Finds each register's writes. One that is written several times, and in a loop, varies with that
 * loop. */
static void find_writes(ptx_traced *traced)
{
    for (uint32_t i = 0; i < traced->function->instruction_count; i++) {
        const ptx_instruction *instruction = &traced->instructions[i];
        const ptx_operand written = instruction->destinations[0];
        if (written.kind != PTX_REGISTER)
            continue;
        ptx_origins *own = &traced->registers[written.index];
        if (!own->write_count++ || instruction->loop_depth > own->write->loop_depth)
            own->write = instruction;
    }
    for (ptx_origins *own = traced->registers;
         own < traced->registers + traced->function->registers; own++)
        if (own->write_count > 1 && own->write->loop_depth)
            own->varies = ptx_loop_around(traced, own->write);
}

/* Passes the origins of an instruction's sources to its result. Returns true if that changed. */
static bool pass_origins_on(ptx_traced *traced, const ptx_instruction *instruction)
{
    const ptx_opcode opcode = instruction->opcode;
    if (instruction->destinations[0].kind != PTX_REGISTER)
        return false;
    ptx_origins *own = &traced->registers[instruction->destinations[0].index];
    const ptx_origins before = *own;
    if (ptx_only_computes(instruction) || instruction->space == PTX_PARAM) {
        own->is_computed |= opcode != PTX_LD && opcode != PTX_MOV && opcode != PTX_CVT;
        for (int i = 0; i < instruction->source_count; i++) {
            const ptx_origins source = ptx_origins_of(traced, instruction->sources[i]);
            own->parameters |= source.parameters;
            own->varies |= source.varies;
            own->is_computed |= source.is_computed;
            own->has_block_index |= source.has_block_index;
            own->has_thread_index |= source.has_thread_index;
        }
    } else {
        own->varies |= PTX_LOADED;
    }
    return own->parameters != before.parameters || own->varies != before.varies ||
           own->is_computed != before.is_computed ||
           own->has_block_index != before.has_block_index ||
           own->has_thread_index != before.has_thread_index;
}

const ptx_instruction *ptx_target_of(const ptx_traced *traced, const ptx_instruction *branch)
{
    if (branch->opcode != PTX_BRA || !branch->is_guarded)
        return NULL;
    return &traced->module->instructions[traced->module->lists[branch->list]];
}

ptx_traced ptx_trace(const ptx_module *module, const ptx_function *function)
{
    ptx_traced traced = {module, function, module->instructions + function->first_instruction,
                         calloc(function->registers + 1, sizeof(ptx_origins))};
    if (!traced.registers)
        return traced;
    find_writes(&traced);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (uint32_t i = 0; i < function->instruction_count; i++)
            has_changed |= pass_origins_on(&traced, &traced.instructions[i]);
    }
    return traced;
}
