/* Passes the marks of undefined values from an instruction's sources to its results; see marks.h.
 *
 * A result is usually undefined in every bit if any source is. Instructions that move bits about
 * are followed exactly, since the compiler packs a struct's members and its padding with them. */
#include "simulator/checks/marks.h"
#include "simulator/ptx/types.h"

/* One lane's sources. */
typedef struct {
    uint64_t values[PTX_SOURCES];
    sim_mark marks[PTX_SOURCES];
    sim_mark all; /* the marks together */
} sources;

static sim_origins without_stale(const sim_warp *warp, sim_origins origins)
{
    return origins & ~sim_results_of(warp->block)->stale_origins;
}

/* Instructions that move bits */

static uint64_t low_bits(uint64_t value, int count)
{
    return ptx_extend(value, (ptx_type){'b', count, false});
}

static sim_mark moved(const ptx_instruction *move, const sources *s, int n)
{
    const int source_bits = move->type.bits / move->source_count,
              result_bits = move->type.bits / move->destination_count;
    uint64_t whole = 0;
    for (int i = 0; i < move->source_count && source_bits; i++)
        whole |= low_bits(s->marks[i].bits, source_bits) << i * source_bits;
    return (sim_mark){result_bits ? low_bits(whole >> n * result_bits, result_bits) : 0,
                      s->all.origins};
}

/* Returns how many of an instruction's sources have their bits moved or masked, or 0 if it does
 * more than that. Its other sources say where the bits go. */
static int count_moved_sources(ptx_opcode opcode)
{
    switch (opcode) {
    case PTX_SHL:
    case PTX_SHR:
    case PTX_BFE:
    case PTX_BREV: return 1;
    case PTX_AND:
    case PTX_OR:
    case PTX_SHF:
    case PTX_BFI:
    case PTX_PRMT: return 2;
    default: return 0;
    }
}

/* Runs such an instruction with the undefined bits all 0, and again with them all 1. The bits in
 * which the two results differ are undefined. */
static uint64_t try_both_ways(const ptx_instruction *instruction, const sources *s)
{
    uint64_t zeros[4], ones[4];
    for (int i = 0; i < 4; i++) {
        if (s->marks[i].bits && i >= count_moved_sources(instruction->opcode))
            return UINT64_MAX;
        zeros[i] = s->values[i] & ~s->marks[i].bits;
        ones[i] = s->values[i] | s->marks[i].bits;
    }
    return ptx_extend(sim_compute_integer(instruction, zeros) ^
                          sim_compute_integer(instruction, ones),
                      instruction->type);
}

/* Arithmetic */

static bool is_defined_zero(const ptx_instruction *instruction, const sources *s, int n)
{
    return !s->marks[n].bits && !ptx_extend(s->values[n], instruction->type);
}

static uint64_t computed_bits(const ptx_instruction *instruction, const sources *s)
{
    const ptx_opcode opcode = instruction->opcode;
    const bool multiplies = opcode == PTX_MUL || opcode == PTX_MAD;
    uint64_t bits = s->all.bits;
    if (multiplies && (is_defined_zero(instruction, s, 0) || is_defined_zero(instruction, s, 1)))
        bits = s->marks[2].bits;
    if (opcode == PTX_CVT)
        bits = ptx_extend(bits, instruction->source_type);
    /* A carry only moves up, so the bits below the lowest undefined one stay defined. */
    if (opcode == PTX_ADD || opcode == PTX_SUB ||
        (multiplies && !(instruction->modifiers & PTX_HI)))
        return bits | -bits;
    if (instruction->type.is_pair && instruction->source_type.is_pair && opcode < PTX_SET)
        return (bits & 0xffff ? 0xffff : 0) | (bits & 0xffff0000 ? 0xffff0000 : 0);
    return bits ? UINT64_MAX : 0;
}

/* Returns the mark of an instruction's nth result, for a lane that has a marked source. */
static sim_mark result_of(const sim_warp *warp, const ptx_instruction *instruction, unsigned lane,
                          const sources *s, int n)
{
    const ptx_opcode opcode = instruction->opcode;
    const ptx_type type = instruction->type, source_type = instruction->source_type;
    sim_origins origins = s->all.origins;
    if (opcode == PTX_MOV)
        return moved(instruction, s, n);
    if (opcode == PTX_SELP && !s->marks[2].bits)
        return s->marks[!(s->values[2] & 1)];
    if (opcode == PTX_CVT && type.kind != 'f' && source_type.kind != 'f' && !instruction->modifiers)
        return (sim_mark){ptx_extend(ptx_extend(s->all.bits, source_type), type), origins};
    if (opcode == PTX_XOR || opcode == PTX_NOT || opcode == PTX_LOP3)
        return s->all;
    if (count_moved_sources(opcode))
        return (sim_mark){try_both_ways(instruction, s), origins};

    /* A stale value may be compared, as in: if (*best < x) atomicMax(best, x) */
    if (opcode == PTX_SETP || opcode == PTX_SET)
        origins = without_stale(warp, origins);
    const uint64_t bits = computed_bits(instruction, s);
    return (sim_mark){bits, sim_blame_unset(warp, instruction, lane, origins) | SIM_COMPUTED};
}

/* The hook for instructions */

static void use_operand(const sim_warp *warp, const ptx_instruction *instruction,
                        const sim_register_marks *registers, ptx_operand operand, sim_lanes lanes)
{
    /* A lane on a path that an undefined condition chose uses nothing there. That path only writes
     * registers, and end_choices marks those where the paths join. */
    lanes &= warp->is_watched ? ~sim_warp_marks_of(warp)->misled : SIM_ALL_LANES;
    SIM_EACH_LANE (lane, lanes & sim_marked_lanes(registers, operand)) {
        /* Two uses of a stale value are allowed: a load from a stale address, whose result is then
         * stale too; and an operand of a compare-and-swap, which checks it. */
        const sim_origins origins = sim_get_mark(registers, operand, lane).origins;
        const bool allows_stale =
            instruction->opcode == PTX_LD || instruction->operation == PTX_BY_CAS;
        sim_use_value(warp, instruction, lane,
                      allows_stale ? without_stale(warp, origins) : origins);
    }
}

static void clear_results(sim_register_marks *registers, const ptx_instruction *instruction,
                          sim_lanes lanes)
{
    for (int n = 0; n < instruction->destination_count; n++)
        if (instruction->destinations[n].kind == PTX_REGISTER) {
            registers[instruction->destinations[n].index].marked &= ~lanes;
            registers[instruction->destinations[n].index].unset &= ~lanes;
        }
}

static void propagate_marks(sim_warp *warp, const sim_op *op, sim_register_marks *registers,
                            sim_lanes lanes)
{
    const ptx_instruction *instruction = op->instruction;
    uint64_t rows[PTX_SOURCES][PTX_WARP_SIZE];
    for (int i = 0; i < instruction->source_count; i++)
        sim_read_source(warp, op, i, rows[i]);
    SIM_EACH_LANE (lane, lanes) {
        sources s = {0};
        for (int i = 0; i < instruction->source_count; i++) {
            s.values[i] = rows[i][lane];
            s.marks[i] = sim_get_mark(registers, instruction->sources[i], lane);
            s.all = (sim_mark){s.all.bits | s.marks[i].bits, s.all.origins | s.marks[i].origins};
        }
        clear_results(registers, instruction, 1U << lane);
        for (int n = 0; n < instruction->destination_count; n++)
            sim_add_mark(warp, registers, instruction->destinations[n], lane,
                         result_of(warp, instruction, lane, &s, n));
    }
}

/* Marks the results of an integer division by zero. A GPU does not fault on one, but its result is
 * undefined. */
static void mark_quotients(sim_warp *warp, const sim_op *op, sim_register_marks *registers,
                           sim_lanes lanes)
{
    const ptx_instruction *division = op->instruction;
    uint64_t divisors[PTX_WARP_SIZE];
    sim_read_source(warp, op, 1, divisors);
    SIM_EACH_LANE (lane, lanes) {
        if (ptx_extend(divisors[lane], division->type))
            continue;
        const sim_report report = {
            .cause = SIM_DIVISION_BY_ZERO,
            .site = {.location = sim_location(warp, lane, division), .allocation = SIM_NONE},
            .violation.thread = warp->first_thread + lane,
        };
        sim_add_mark(warp, registers, division->destinations[0], lane,
                     sim_wholly_undefined(sim_report_origin(warp->block, &report)));
    }
}

static void compute(sim_warp *warp, const sim_op *op, sim_register_marks *registers,
                    sim_lanes lanes)
{
    const ptx_instruction *instruction = op->instruction;
    const sim_lanes marked_divisors = sim_marked_lanes(registers, instruction->sources[1]);
    sim_lanes marked = 0;
    for (int i = 0; i < instruction->source_count; i++)
        marked |= sim_marked_lanes(registers, instruction->sources[i]) & lanes;
    if (marked)
        propagate_marks(warp, op, registers, marked);
    clear_results(registers, instruction, lanes & ~marked);
    if (instruction->opcode == PTX_DIV || instruction->opcode == PTX_REM)
        mark_quotients(warp, op, registers, lanes & ~marked_divisors);
    SIM_EACH_LANE (lane, instruction->has_folded_nan ? lanes : 0)
        sim_add_mark(warp, registers, instruction->destinations[0], lane,
                     (sim_mark){UINT64_MAX, sim_blame_unset(warp, instruction, lane, SIM_UNSET) |
                                                SIM_COMPUTED});
}

/* Handles an instruction that does more than compute. Most of them use all of their sources. */
static void consume(sim_warp *warp, const ptx_instruction *instruction,
                    sim_register_marks *registers, sim_lanes lanes)
{
    const ptx_opcode opcode = instruction->opcode;
    const bool offers = opcode == PTX_SHFL || opcode == PTX_VOTE || opcode == PTX_MATCH;
    /* undefined.c follows the values that are stored, and a prefetch may have any address. */
    const int end = opcode == PTX_ST ? 1 : opcode == PTX_PREFETCH ? 0 : instruction->source_count;
    for (int i = offers; i < end; i++)
        use_operand(warp, instruction, registers, instruction->sources[i], lanes);
    const ptx_operand address = instruction->sources[0];
    SIM_EACH_LANE (lane, opcode == PTX_LD ? lanes & sim_marked_lanes(registers, address) : 0) {
        const sim_origins origins = sim_get_mark(registers, address, lane).origins &
                                    sim_results_of(warp->block)->stale_origins;
        clear_results(registers, instruction, 1U << lane);
        lanes &= ~(1U << lane);
        for (int n = 0; n < instruction->destination_count; n++)
            sim_add_mark(warp, registers, instruction->destinations[n], lane,
                         sim_wholly_undefined(origins));
    }
    if (offers) {
        sim_watch(warp);
        SIM_EACH_LANE (lane, lanes)
            sim_warp_marks_of(warp)->offered[lane] =
                sim_get_mark(registers, instruction->sources[0], lane);
    }
    clear_results(registers, instruction, lanes);
}

/* Notes the lanes for which a branch that only chooses values has an undefined condition. */
static void start_choice(sim_warp *warp, const ptx_instruction *branch,
                         const sim_register_marks *registers)
{
    sim_warp_marks *own = sim_warp_marks_of(warp);
    SIM_EACH_LANE (lane, warp->active.lanes & sim_marked_lanes(registers, branch->guard)) {
        sim_watch(warp);
        if (!(own->misled >> lane & 1)) {
            own->misled |= 1U << lane;
            own->branches[lane] = branch;
            own->conditions[lane] = SIM_COMPUTED;
        }
        own->conditions[lane] |= sim_get_mark(registers, branch->guard, lane).origins;
    }
}

/* Marks every register that either path of such a branch writes, for the lanes that have reached
 * the instruction where the paths join. */
static void end_choices(sim_warp *warp, const sim_op *op, sim_register_marks *registers)
{
    const ptx_module *ptx = warp->block->machine->ptx;
    const ptx_instruction *instructions =
        ptx->instructions + ptx->functions[op->function].first_instruction;
    sim_warp_marks *own = sim_warp_marks_of(warp);
    SIM_EACH_LANE (lane, own->misled & warp->active.lanes) {
        const ptx_instruction *branch = own->branches[lane];
        if (op->order != branch->order + branch->choice_length)
            continue;
        own->misled &= ~(1U << lane);
        for (uint32_t i = 1; i < branch->choice_length; i++) {
            const ptx_instruction *on_path = &instructions[ptx->lists[branch->choice_list + i]];
            for (int n = 0; n < on_path->destination_count; n++)
                sim_add_mark(warp, registers, on_path->destinations[n], lane,
                             (sim_mark){UINT64_MAX, own->conditions[lane]});
        }
    }
}

void sim_propagate(sim_warp *warp, const sim_op *op)
{
    const ptx_instruction *instruction = op->instruction;
    if (!warp->is_watched && !instruction->uses_unset_register && instruction->grid_guard.axes)
        return;
    sim_register_marks *registers = sim_register_marks_of(warp, warp->active.depth, op->function);
    if (!registers)
        return;
    end_choices(warp, op, registers);
    if (instruction->choice_length) {
        start_choice(warp, instruction, registers);
        return;
    }
    const sim_lanes lanes = sim_pass_guard(warp, op, warp->active.lanes);
    if (!ptx_only_computes(instruction)) {
        use_operand(warp, instruction, registers, instruction->guard, warp->active.lanes);
        consume(warp, instruction, registers, lanes);
        return;
    }
    compute(warp, op, registers, lanes);
    SIM_EACH_LANE (lane, warp->active.lanes & sim_marked_lanes(registers, instruction->guard)) {
        const sim_origins origins = sim_get_mark(registers, instruction->guard, lane).origins;
        sim_add_mark(warp, registers, instruction->destinations[0], lane,
                     sim_wholly_undefined(origins));
    }
}

/* Shuffles, votes and matches */

static sim_mark from_missing_lane(const sim_warp *warp, const sim_group *group, unsigned lane,
                                  int source)
{
    const sim_report report = {
        .cause = SIM_MISSING_LANE,
        .site = {.location = sim_location(warp, lane, group->op->instruction),
                 .allocation = SIM_NONE},
        .violation = {.thread = warp->first_thread + lane,
                      .index = warp->member_masks[lane],
                      .other_thread = warp->first_thread + source,
                      .other_location = sim_where_it_ended(warp, source)},
    };
    return sim_wholly_undefined(sim_report_origin(warp->block, &report));
}

void sim_exchange_marks(sim_warp *warp, const sim_group *group, sim_lanes met, const int *sources)
{
    const ptx_instruction *instruction = group->op->instruction;
    sim_register_marks *registers = sim_register_marks_of(warp, group->depth, group->op->function);
    const sim_mark *offered = sim_warp_marks_of(warp)->offered;
    sim_watch(warp);
    sim_mark together = {0};
    SIM_EACH_LANE (lane, met)
        if (offered[lane].bits) {
            together.bits |= instruction->modifiers & PTX_BALLOT ? 1U << lane : UINT64_MAX;
            together.origins |= offered[lane].origins | SIM_COMPUTED;
        }
    SIM_EACH_LANE (lane, registers ? group->lanes : 0) {
        const sim_mark mark = instruction->opcode != PTX_SHFL ? together
                              : met >> sources[lane] & 1
                                  ? offered[sources[lane]]
                                  : from_missing_lane(warp, group, lane, sources[lane]);
        sim_add_mark(warp, registers, instruction->destinations[0], lane, mark);
    }
}
