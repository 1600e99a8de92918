/* Reads and writes registers, and runs the instructions that only move values among them. */
#include "simulator/machine/internal.h"

SIM_SIMD void sim_read_source(const sim_warp *warp, const sim_op *op, int n, uint64_t *values)
{
    sim_read_row(warp, &warp->active, &op->instruction->sources[n], values);
}

SIM_SIMD void sim_write_row(const sim_group *group, const ptx_operand *destination, sim_lanes lanes,
                            const uint64_t *values)
{
    void *row = group->registers + destination->start;
    if (destination->lane_bytes == sizeof(uint64_t)) {
        sim_copy_lanes(row, values, sizeof(uint64_t), lanes);
    } else if (destination->lane_bytes) {
        uint32_t narrow[PTX_WARP_SIZE];
        SIM_WHOLE_ROW (lane)
            narrow[lane] = values[lane];
        sim_copy_lanes(row, narrow, sizeof(uint32_t), lanes);
    } else {
        sim_lanes bits = 0;
        SIM_WHOLE_ROW (lane)
            bits |= -(sim_lanes)(values[lane] & 1) & sim_bit_of(lane);
        sim_copy_bits(row, bits, lanes);
    }
}

/* Besides copying, mov can pack, as in `mov.b64 d, {low, high}`, or unpack, as in
 * `mov.b64 {low, high}, a`. */
void sim_move(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    const ptx_instruction *move = op->instruction;
    const ptx_type source_type = {'b', move->type.bits / move->source_count, false};
    const int destination_bits = move->type.bits / move->destination_count;
    uint64_t whole[PTX_WARP_SIZE] = {0}, parts[PTX_WARP_SIZE];
    for (int n = 0; n < move->source_count && source_type.bits; n++) {
        sim_read_source(warp, op, n, parts);
        SIM_WHOLE_ROW (lane)
            whole[lane] |= ptx_extend(parts[lane], source_type) << n * source_type.bits;
    }
    for (int n = 0; n < move->destination_count; n++) {
        SIM_WHOLE_ROW (lane)
            parts[lane] = whole[lane] >> n * destination_bits;
        sim_write_result(warp, op, n, lanes, parts);
    }
}

void sim_select(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    SIM_COMPUTE(warp, op, lanes, c & 1 ? a : b);
}

void sim_active_mask(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    SIM_COMPUTE(warp, op, lanes, lanes);
}

/* Runs clock() and clock64(). A block's clock counts its fuel, so it is the same on every run. It
 * also adds the square of how often it has been read, so that a loop that waits on it soon ends. */
void sim_read_clock(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    sim_block *block = warp->block;
    if (!block->clock_readings++)
        sim_raise(warp, op, (sim_fault){.kind = SIM_FAULT_CLOCK, .lanes = lanes});
    const uint64_t now =
        block->fuel - block->fuel_at_start + block->clock_readings * block->clock_readings;
    SIM_COMPUTE(warp, op, lanes, now);
}

/* Runs cvta. Only a shared address differs from its generic form, so any other is just copied. */
void sim_convert_address(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    const ptx_module *ptx = warp->block->machine->ptx;
    if (op->instruction->space != PTX_SHARED)
        SIM_COMPUTE(warp, op, lanes, a);
    else if (op->instruction->modifiers & PTX_TO)
        SIM_COMPUTE(warp, op, lanes, ptx_generic_to_shared(ptx, a));
    else
        SIM_COMPUTE(warp, op, lanes, ptx_shared_to_generic(ptx, a));
}

static ptx_space space_of(const ptx_module *ptx, uint64_t address)
{
    const uint32_t i = ptx_variable_of(address);
    return i < ptx->variable_count ? ptx->variables[i].space : PTX_GLOBAL;
}

void sim_test_space(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    const ptx_module *ptx = warp->block->machine->ptx;
    SIM_COMPUTE(warp, op, lanes, space_of(ptx, a) == op->instruction->space);
}
