/* Loads a module. Each instruction's handler is chosen once, here, and not each time that it
 * runs. */
#include <stdio.h>
#include <stdlib.h>

#include "simulator/machine/internal.h"

/* The fuel that an instruction uses for each lane, in rough proportion to the time that it
 * takes. */
enum { PLAIN_FUEL = 1, MEMORY_FUEL = 2, FLOAT_FUEL = 3, ATOMIC_FUEL = 8 };

enum { MAX_ROW_BYTES = PTX_WARP_SIZE * sizeof(uint64_t) };

static sim_handler *const general_handlers[] = {
    [PTX_UNSUPPORTED] = sim_refuse_instruction,
#define INTEGER(opcode, ...) [PTX_##opcode] = sim_compute_integers,
#define FLOATING(opcode, ...) [PTX_##opcode] = sim_compute_floats,
#define OTHER(opcode, name, kinds, operands, modifiers, handler) [PTX_##opcode] = (handler),
#include "simulator/ptx/instructions.def"
};

typedef struct {
    sim_module *module;
    uint32_t constant_count;
    /* Two maps, for 4-byte and 8-byte constants, from a value to 1 + the number of its row. */
    sim_map constant_at[2];
    bool is_out_of_memory;
} loader;

/* Returns a row in which every lane has this value. */
static sim_row constant_row(loader *loader, uint64_t value, uint32_t lane_bytes)
{
    sim_map *map = &loader->constant_at[lane_bytes == sizeof(uint64_t)];
    if (!sim_map_get(map, value)) {
        unsigned char *row =
            sim_append(&loader->module->constants, &loader->constant_count, MAX_ROW_BYTES);
        loader->is_out_of_memory |= !row || !sim_map_put(map, value, loader->constant_count);
        for (size_t lane = 0; row && lane < PTX_WARP_SIZE; lane++)
            memcpy(row + lane * lane_bytes, &value, lane_bytes);
    }
    return (sim_row){SIM_CONSTANTS, (sim_map_get(map, value) - 1) * MAX_ROW_BYTES};
}

/* Finds the row that holds a source. Returns false if there is none of this width. */
static bool bind_source(loader *loader, ptx_operand source, uint32_t lane_bytes, sim_row *row)
{
    const uint32_t special_bytes = PTX_WARP_SIZE * sizeof(uint32_t);
    if (source.kind == PTX_REGISTER) {
        *row = (sim_row){SIM_REGISTERS, source.start};
        return source.lane_bytes == lane_bytes && !source.offset;
    }
    if (source.kind == PTX_SPECIAL) {
        *row = source.index < PTX_NTID
                   ? (sim_row){SIM_WARP_SPECIALS, source.index * special_bytes}
                   : (sim_row){SIM_BLOCK_SPECIALS, (source.index - PTX_NTID) * special_bytes};
        return lane_bytes == sizeof(uint32_t) && !source.offset;
    }
    /* A predicate has one bit for each lane, so a constant one is a word of all zeros or all
     * ones. */
    *row = lane_bytes ? constant_row(loader, source.offset, lane_bytes)
                      : constant_row(loader, -(source.offset & 1), sizeof(uint32_t));
    /* A local variable's address is not a constant, since it depends on the call depth. */
    return source.kind != PTX_VARIABLE ||
           loader->module->ptx.variables[source.index].space != PTX_LOCAL;
}

static bool bind_simd_handler(loader *loader, sim_op *op)
{
    const ptx_instruction *instruction = op->instruction;
    const sim_simd_form *form = sim_find_simd_form(instruction);
    if (!form || instruction->destination_count != 1 ||
        instruction->destinations[0].lane_bytes != form->result_bytes)
        return false;
    for (int n = 0; n < 3; n++)
        if (!bind_source(loader, instruction->sources[n], form->source_bytes[n], &op->sources[n]))
            return false;
    op->handler = form->handler;
    return true;
}

/* Binds a load of a kernel's parameter to a fast handler, since every kernel starts with these. The
 * load's bounds and alignment are checked here, so the observers need not see it. */
static bool bind_parameter_load(const ptx_module *ptx, sim_op *op)
{
    const ptx_instruction *load = op->instruction;
    const ptx_operand address = load->sources[0];
    if (load->opcode != PTX_LD || load->space != PTX_PARAM || load->vector_size > 1 ||
        load->modifiers || !load->destinations[0].lane_bytes || address.kind != PTX_VARIABLE)
        return false;
    const ptx_variable *parameter = &ptx->variables[address.index];
    const uint64_t offset = address.offset - ptx_address(address.index),
                   bytes = load->type.bits / 8;
    if (offset >= parameter->size || offset + bytes > parameter->size || offset % bytes ||
        parameter->offset + offset + bytes > SIM_MAX_PARAMETER_BYTES)
        return false;
    op->sources[0].start = parameter->offset + offset;
    op->handler = sim_load_parameter;
    return true;
}

/* Returns true for the few instructions that the observers are always shown. */
static bool is_watched(const ptx_instruction *instruction)
{
    const bool divides = instruction->opcode == PTX_DIV || instruction->opcode == PTX_REM;
    return divides || instruction->uses_unset_register || instruction->grid_guard.axes;
}

static uint16_t lane_fuel(const ptx_instruction *instruction)
{
    switch (instruction->opcode) {
    case PTX_BRA: return 0;
    case PTX_LD:
    case PTX_ST: return MEMORY_FUEL * instruction->vector_size;
    case PTX_ATOM: return ATOMIC_FUEL;
    default: return instruction->source_type.kind == 'f' ? FLOAT_FUEL : PLAIN_FUEL;
    }
}

static void bind(loader *loader, uint32_t pc, uint32_t function)
{
    sim_module *module = loader->module;
    const ptx_instruction *instruction = &module->ptx.instructions[pc];
    sim_op *op = &module->ops[pc];
    *op = (sim_op){
        .handler = general_handlers[instruction->opcode],
        .general_handler = general_handlers[instruction->opcode],
        .instruction = instruction,
        .order = instruction->order,
        .function = function,
        .location = instruction->location,
        .is_watched = is_watched(instruction),
        .guard_start = instruction->guard.start,
        .guard_flip = -(instruction->guard.offset & 1),
        .result_start = instruction->destinations[0].start,
    };
    op->leads_to_return =
        instruction->opcode == PTX_BRA && module->ptx.functions[function].is_kernel &&
        module->ptx.instructions[module->ptx.lists[instruction->list]].opcode == PTX_RET;
    if (op->handler == sim_access_memory)
        op->access = module->access_count++;
    if (!bind_simd_handler(loader, op) && !bind_parameter_load(&module->ptx, op))
        op->lane_fuel = lane_fuel(instruction);
}

bool sim_load_module(sim_module *module, ptx_text text, ptx_files user_files)
{
    *module = (sim_module){0};
    ptx_module *ptx = &module->ptx;
    if (!ptx_parse(ptx, text, user_files))
        return false;
    module->ops = calloc(ptx->instruction_count + 1, sizeof *module->ops);
    loader loader = {.module = module, .is_out_of_memory = !module->ops};
    for (uint32_t i = 0; i < ptx->function_count && module->ops; i++) {
        const ptx_function *function = &ptx->functions[i];
        if (!function->is_kernel && function->local_bytes > module->local_bytes)
            module->local_bytes = function->local_bytes;
        for (uint32_t n = 0; n < function->instruction_count; n++)
            bind(&loader, function->first_instruction + n, i);
    }
    sim_map_clear(&loader.constant_at[0]);
    sim_map_clear(&loader.constant_at[1]);
    if (loader.is_out_of_memory)
        snprintf(ptx->error, sizeof ptx->error, "there is not enough memory");
    return !loader.is_out_of_memory;
}

void sim_free_module(sim_module *module)
{
    ptx_free(&module->ptx);
    free(module->ops);
    free(module->constants);
}
