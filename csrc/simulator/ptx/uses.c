/* Works out from how a function uses its values what each load and store stands for in the source.
 *
 * Some reads were added by the compiler, and must not be blamed on the source:
 *
 *     p[i].x + p[i].y + p[i].z     becomes one load of four values, and nothing uses the last
 *     use ? bias : 0               loads bias in any case, and then selects
 *
 * Others are polls, which a thread repeats to wait for another: while (!*flag); */
#include <stdlib.h>

#include "simulator/ptx/origins.h"

/* The ways in which a register's value is used, as bits. A register that has none is unused. */
enum { USED = 1, ENDS_A_LOOP = 2, AS_DATA = 4, TESTED_EQUAL = 8, EXPECTED = 16 };

/* How many instructions apart the stores of one struct may be. */
enum { STRUCT_REACH = 32 };

static unsigned uses_of(const uint8_t *uses, ptx_operand destination)
{
    return destination.kind == PTX_REGISTER ? uses[destination.index] : 0;
}

static unsigned uses_of_results(const ptx_instruction *instruction, const uint8_t *uses)
{
    unsigned all = 0;
    for (int i = 0; i < instruction->destination_count; i++)
        all |= uses_of(uses, instruction->destinations[i]);
    if (ptx_only_computes(instruction))
        return instruction->modifiers & PTX_CC ? all | USED : all;
    return instruction->opcode == PTX_LD || instruction->opcode == PTX_ATOM ? USED : all | USED;
}

static bool add_uses(uint8_t *uses, ptx_operand operand, unsigned added)
{
    if (operand.kind != PTX_REGISTER || !(added & ~uses[operand.index]))
        return false;
    uses[operand.index] |= added;
    return true;
}

static bool can_end_a_loop(const ptx_traced *traced, const ptx_instruction *branch)
{
    const ptx_instruction *target = ptx_target_of(traced, branch);
    return target && (target->order <= branch->order || target->loop_depth < branch->loop_depth ||
                      branch[1].loop_depth < branch->loop_depth);
}

/* Returns how an instruction itself uses its nth source, beyond what becomes of its results. */
static unsigned own_use(const ptx_instruction *instruction, int n, const uint8_t *uses)
{
    const ptx_opcode opcode = instruction->opcode;
    if ((n == 0 && (opcode == PTX_LD || opcode == PTX_ST || opcode == PTX_ATOM)) ||
        (opcode == PTX_ST && instruction->space == PTX_GLOBAL))
        return AS_DATA;
    if (n == 1 && instruction->operation == PTX_BY_CAS &&
        uses_of(uses, instruction->destinations[0]))
        return EXPECTED;
    return opcode == PTX_SETP && !ptx_is_inequality(instruction) ? TESTED_EQUAL : 0;
}

/* Marks an instruction's sources as used in the ways that its results are. Returns true if any
 * register's uses changed. */
static bool pass_uses_back(const ptx_traced *traced, const ptx_instruction *instruction,
                           uint8_t *uses)
{
    const unsigned of_results = uses_of_results(instruction, uses);
    bool has_changed = add_uses(uses, instruction->guard,
                                can_end_a_loop(traced, instruction) ? USED | ENDS_A_LOOP : USED);
    for (int i = 0; i < instruction->source_count; i++)
        has_changed |=
            add_uses(uses, instruction->sources[i], of_results | own_use(instruction, i, uses));
    return has_changed;
}

static void mark_read(const ptx_traced *traced, ptx_instruction *read, const uint8_t *uses)
{
    const bool is_plain = ptx_is_plain(read);
    unsigned all = 0;
    for (int i = 0; i < read->destination_count; i++) {
        const unsigned of_value = uses_of(uses, read->destinations[i]);
        read->unused_values |= (is_plain && !of_value && read->vector_size > 1) << i;
        all |= of_value;
    }
    /* The compiler loads ahead of a condition only from an address that it knows to be valid. */
    read->is_speculative = is_plain && read->sources[0].kind == PTX_VARIABLE;
    read->is_only_data = all & AS_DATA && !(all & TESTED_EQUAL);
    read->is_checked_by_cas = all & EXPECTED;
    read->is_poll = !is_plain && (all || read->opcode == PTX_LD);
    const uint64_t loop = read->is_poll && all & ENDS_A_LOOP ? ptx_loop_around(traced, read) : 0;
    const ptx_origins address = ptx_origins_of(traced, read->sources[0]);
    read->is_waited_on = loop & ~address.varies;
    read->has_uniform_address = !address.has_thread_index && !(address.varies & PTX_LOADED);
}

/* Sets `is_waited_on` for the other polls on this poll's source line, since the compiler may copy a
 * loop's first test out of the loop. */
static void mark_copies(const ptx_traced *traced, const ptx_instruction *poll)
{
    for (uint32_t i = 0; i < traced->function->instruction_count; i++) {
        ptx_instruction *other = &traced->instructions[i];
        other->is_waited_on |=
            other->is_poll && other->location == poll->location && other->opcode == poll->opcode;
    }
}

static bool is_constant(const ptx_traced *traced, ptx_operand operand)
{
    const ptx_origins origins = ptx_origins_of(traced, operand);
    if (origins.write_count == 1 && origins.write->opcode == PTX_MOV &&
        origins.write->source_count == 1)
        operand = origins.write->sources[0];
    return operand.kind == PTX_IMMEDIATE;
}

static void mark_store(const ptx_traced *traced, ptx_instruction *store)
{
    store->stores_constant = true;
    for (int i = 1; i < store->source_count; i++)
        store->stores_constant &= is_constant(traced, store->sources[i]);
    const ptx_operand address = store->sources[0];
    for (ptx_instruction *other = store;
         other > traced->instructions && store - other < STRUCT_REACH;) {
        other--;
        if (other->opcode == PTX_ST && other->location == store->location &&
            other->sources[0].kind == address.kind && other->sources[0].index == address.index &&
            other->sources[0].offset != address.offset)
            other->stores_member = store->stores_member = true;
    }
}

bool ptx_mark_accesses(const ptx_traced *traced)
{
    uint8_t *uses = calloc(traced->function->registers + 1, sizeof *uses);
    if (!uses)
        return false;
    ptx_instruction *first = traced->instructions,
                    *end = first + traced->function->instruction_count;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (const ptx_instruction *each = end; each > first;)
            has_changed |= pass_uses_back(traced, --each, uses);
    }
    for (ptx_instruction *each = first; each < end; each++)
        if (each->opcode == PTX_ST)
            mark_store(traced, each);
        else if (each->opcode == PTX_LD || each->opcode == PTX_ATOM)
            mark_read(traced, each, uses);
    for (const ptx_instruction *each = first; each < end; each++)
        if (each->is_waited_on)
            mark_copies(traced, each);
    free(uses);
    return true;
}
