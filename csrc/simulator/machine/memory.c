/* Finds the allocation that an address was meant for.
 *
 * The machine makes its record of a variable or a buffer only when a thread first reaches it. So a
 * launch costs no more in a program that holds thousands of buffers. */
#include "simulator/machine/internal.h"

/* The most memory that a shared variable gets. A larger one gets a size of 0. No GPU has that much,
 * so a kernel that uses one is refused before it runs. */
enum { MAX_SHARED_BYTES = 1 << 20 };

static sim_allocation describe_variable(sim_block *block, int index)
{
    const sim_launch *launch = block->machine->launch;
    const ptx_variable *variable = &launch->module->ptx.variables[index];
    const bool is_dynamic = variable->is_dynamic && variable->space == PTX_SHARED;
    uint64_t size = is_dynamic ? launch->dynamic_shared_bytes : variable->size;
    if (variable->space == PTX_SHARED && size > MAX_SHARED_BYTES)
        size = 0;
    unsigned char *data = NULL;
    if (variable->space == PTX_GLOBAL || variable->space == PTX_CONST)
        data = launch->variables + variable->offset;
    else if (variable->space == PTX_PARAM && variable->offset + size <= SIM_MAX_PARAMETER_BYTES)
        data = launch->parameters + variable->offset;
    else if (variable->space == PTX_SHARED)
        data = sim_allocate(block, size);
    const bool has_room = data || variable->space == PTX_LOCAL;
    return (sim_allocation){
        .space = variable->space, .data = data, .size = has_room ? (int64_t)size : 0};
}

static sim_allocation describe_buffer(const sim_buffer *buffer)
{
    return (sim_allocation){
        .space = PTX_GLOBAL,
        .data = buffer->data,
        .written = buffer->written,
        .size = (int64_t)buffer->size,
        .element_bytes = buffer->element_bytes,
    };
}

/* Makes the record of an allocation at the head of a list. Returns NULL if there is no memory. */
static sim_allocation *add_allocation(sim_block *block, int index, sim_allocation **list)
{
    const sim_launch *launch = block->machine->launch;
    const int buffer = index - (int)launch->module->ptx.variable_count;
    sim_allocation *added = sim_allocate(block, sizeof *added);
    if (!added)
        return NULL;
    *added =
        buffer < 0 ? describe_variable(block, index) : describe_buffer(&launch->buffers[buffer]);
    added->index = index;
    added->data_backup = (sim_backup){.data = added->data, .size = added->size};
    added->written_backup =
        (sim_backup){.data = (unsigned char *)added->written, .size = added->size};
    added->next = *list;
    return *list = added;
}

/* Returns the record of a buffer, or of a variable that is not __shared__. All blocks use the same
 * record, and the first to reach it makes it. */
static sim_allocation *common_allocation(sim_block *block, int index)
{
    sim_machine *machine = block->machine;
    sim_lock(machine);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds it as an integer
    sim_allocation *found = (sim_allocation *)sim_map_get(&machine->allocation_at, index);
    if (!found) {
        found = add_allocation(block, index, &machine->allocations);
        if (found && !sim_map_put(&machine->allocation_at, index, (uintptr_t)found))
            found = sim_checked(block, NULL);
    }
    sim_unlock(machine);
    return found;
}

static sim_allocation *variable_of(sim_block *block, int index)
{
    if (!block->variables[index])
        block->variables[index] = block->machine->ptx->variables[index].space == PTX_SHARED
                                      ? add_allocation(block, index, &block->shared)
                                      : common_allocation(block, index);
    return block->variables[index];
}

/* Returns the record of a buffer. A buffer may be a second address for a variable, as
 * cudaGetSymbolAddress gives. If the variable is in this module, both addresses must lead to the
 * same record. */
static sim_allocation *allocation_of(sim_block *block, uint32_t number)
{
    const sim_launch *launch = block->machine->launch;
    const ptx_module *ptx = &launch->module->ptx;
    const sim_buffer *buffer = &launch->buffers[number];
    if ((uint32_t)buffer->variable < ptx->variable_count &&
        (uintptr_t)buffer->data - (uintptr_t)launch->variables ==
            ptx->variables[buffer->variable].offset)
        return variable_of(block, buffer->variable);
    return common_allocation(block, (int)(ptx->variable_count + number));
}

static sim_place nowhere(uint64_t address)
{
    return (sim_place){.range_start = address, .range_size = 1};
}

static sim_place place_in(sim_allocation *allocation, uint64_t start, uint64_t range_start,
                          uint64_t range_size)
{
    if (!allocation)
        return (sim_place){.range_start = range_start, .range_size = range_size};
    return (sim_place){allocation,       start, range_start, range_size, allocation->data,
                       allocation->size, 0};
}

/* A binary search of the launch's buffers. */
static sim_place locate_buffer(sim_block *block, uint64_t address)
{
    const sim_launch *launch = block->machine->launch;
    for (uint32_t low = 0, high = launch->buffer_count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        const sim_buffer *buffer = &launch->buffers[middle];
        const uint64_t start = buffer->address - buffer->margin,
                       size = buffer->size + 2 * buffer->margin;
        if (address < start) {
            high = middle;
        } else if (address >= start + size) {
            low = middle + 1;
        } else if (buffer->is_freed) {
            break;
        } else {
            return place_in(allocation_of(block, middle), buffer->address, start, size);
        }
    }
    return nowhere(address);
}

sim_place sim_locate(const sim_warp *warp, uint32_t depth, uint64_t address)
{
    const ptx_module *ptx = warp->block->machine->ptx;
    const uint32_t index = ptx_variable_of(address), owners_depth = address >> PTX_DEPTH_SHIFT;
    if (index >= ptx->variable_count)
        return locate_buffer(warp->block, address);
    const ptx_variable *variable = &ptx->variables[index];
    const uint64_t range = (uint64_t)1 << PTX_OFFSET_BITS;
    sim_place place = place_in(variable_of(warp->block, (int)index),
                               address - ptx_offset_of(address) + variable->misalignment,
                               address / range * range, range);
    if (variable->space != PTX_LOCAL)
        return owners_depth ? nowhere(address) : place;

    /* A pointer to a local variable is good only until its function returns. */
    if (owners_depth > depth ||
        variable->offset + variable->size > warp->frames[owners_depth].local_bytes)
        return nowhere(address);
    place.data = warp->frames[owners_depth].local + variable->offset;
    place.lane_stride = (int64_t)warp->frames[owners_depth].local_bytes;
    return place;
}
