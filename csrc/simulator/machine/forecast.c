/* Predicts from a launch's first blocks whether it is too long for its time limit.
 *
 * The shuffled order spreads those blocks over the whole grid. They run on one core, and their work
 * is counted in fuel, so the forecast is the same on every machine. It errs on the low side: no
 * block counts for more than the median, so a few busy blocks cannot stop a grid of idle ones. */
#include "core/integers.h"
#include "simulator/machine/internal.h"

enum {
    /* The simulator's speed on one core of an ordinary machine. Most kernels get half of it. */
    FUEL_PER_SECOND = 1000000000,

    /* A forecast rests on SIM_FORECAST_BLOCKS blocks. If those would use more than this fuel, it
     * rests on fewer, but on no fewer than FEWEST_BLOCKS. */
    ENOUGH_FUEL = FUEL_PER_SECOND / 4,
    FEWEST_BLOCKS = 7,
    /* Blocks that use less fuel than this in total may all be idle, so more must be sampled. */
    IDLE_FUEL = 1 << 14,
};

static double seconds_for(const sim_machine *machine, double block_fuel)
{
    const int64_t cores =
        machine->needs_order ? 1 : ga_min(SIM_FORECAST_CORES, machine->block_count);
    return block_fuel * machine->block_count / (double)cores / FUEL_PER_SECOND;
}

static void insert_in_order(sim_forecast *forecast, uint64_t fuel)
{
    uint32_t i = forecast->blocks++;
    for (; i && forecast->fuels[i - 1] > fuel; i--)
        forecast->fuels[i] = forecast->fuels[i - 1];
    forecast->fuels[i] = fuel;
}

static double cautious_mean(const sim_forecast *forecast)
{
    const uint32_t median = (forecast->blocks - 1) / 2;
    double sum = 0;
    for (uint32_t i = 0; i < forecast->blocks; i++)
        sum += (double)forecast->fuels[ga_min(i, median)];
    return sum / forecast->blocks;
}

bool sim_needs_another_block(sim_forecast *forecast, sim_block *block)
{
    sim_machine *machine = block->machine;
    const double limit = machine->launch->most_seconds;
    insert_in_order(forecast, block->fuel - block->fuel_at_start);
    if (!limit || forecast->blocks == machine->block_count)
        return false;
    if (seconds_for(machine, (double)block->fuel / forecast->blocks) <= limit)
        return forecast->blocks < FEWEST_BLOCKS && block->fuel < IDLE_FUEL;
    const uint32_t wanted = block->fuel < ENOUGH_FUEL ? SIM_FORECAST_BLOCKS : FEWEST_BLOCKS;
    if (forecast->blocks < wanted)
        return true;
    machine->foreseen_seconds = seconds_for(machine, cautious_mean(forecast));
    if (machine->foreseen_seconds > limit)
        sim_stop(block, SIM_TOO_LONG);
    return false;
}
