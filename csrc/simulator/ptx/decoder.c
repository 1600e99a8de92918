/* Reads one instruction, such as: @!%p1 ld.global.v2.f32 {%f1, %f2}, [%rd4+8];
 *
 * An instruction whose name, suffix, type or operand is not in instructions.def or in the tables
 * here becomes PTX_UNSUPPORTED, which refuses the launch if a thread reaches it. */
#include <string.h>

#include "simulator/ptx/parser.h"

/* The groups of modifiers that instructions.def names. */
enum {
    ROUNDING = PTX_RN | PTX_RZ | PTX_RM | PTX_RP,
    ROUNDED = ROUNDING | PTX_FTZ | PTX_SAT,
    APPROXIMATE = PTX_APPROX | PTX_FTZ,
    DIVISION = ROUNDING | APPROXIMATE | PTX_FULL,
    PRODUCT = PTX_LO | PTX_HI | PTX_WIDE,
    BOUNDED = PTX_WRAP | PTX_CLAMP,
    FUNNEL = PTX_LEFT | PTX_RIGHT | BOUNDED,
    SHUFFLES = PTX_UP | PTX_DOWN | PTX_BFLY | PTX_IDX,
    VOTES = PTX_ALL | PTX_ANY | PTX_UNI | PTX_BALLOT,
    ORDERED = PTX_ORDERING | PTX_HINT,
};

static const struct form {
    const char *name, *kinds, *operands;
    ptx_opcode opcode;
    uint32_t modifiers;
} forms[] = {
#define ROW(opcode, name, kinds, operands, modifiers)                                              \
    {name, kinds, operands, PTX_##opcode, modifiers},
#define ALIAS ROW
#include "simulator/ptx/instructions.def"
    {0},
};

/* A suffix or a name, and the value that it stands for. Each table ends with an empty entry. */
typedef struct {
    const char *text;
    uint32_t value;
} word;

// clang-format off
static const word modifiers[] = {
    {".rn", PTX_RN}, {".rz", PTX_RZ}, {".rm", PTX_RM}, {".rp", PTX_RP},
    {".rni", PTX_RN | PTX_INTEGRAL}, {".rzi", PTX_RZ | PTX_INTEGRAL},
    {".rmi", PTX_RM | PTX_INTEGRAL}, {".rpi", PTX_RP | PTX_INTEGRAL},
    {".ftz", PTX_FTZ}, {".sat", PTX_SAT}, {".approx", PTX_APPROX}, {".full", PTX_FULL},
    {".lo", PTX_LO}, {".hi", PTX_HI}, {".wide", PTX_WIDE}, {".cc", PTX_CC},
    {".l", PTX_LEFT}, {".r", PTX_RIGHT}, {".wrap", PTX_WRAP}, {".clamp", PTX_CLAMP},
    {".shiftamt", PTX_SHIFTAMT}, {".to", PTX_TO},
    {".up", PTX_UP}, {".down", PTX_DOWN}, {".bfly", PTX_BFLY}, {".idx", PTX_IDX},
    {".all", PTX_ALL}, {".any", PTX_ANY}, {".uni", PTX_UNI}, {".ballot", PTX_BALLOT},
    {".sync", PTX_SYNC}, {".aligned", PTX_HINT}, {".noftz", PTX_HINT}, {".weak", PTX_HINT},
    {".gl", PTX_HINT}, {".gpu", PTX_HINT}, {".sys", PTX_HINT},
    {".sc", PTX_HINT}, {".ca", PTX_HINT}, {".cg", PTX_HINT}, {".cs", PTX_HINT},
    {".lu", PTX_HINT}, {".cv", PTX_HINT}, {".wb", PTX_HINT}, {".wt", PTX_HINT},
    {".L1", PTX_HINT}, {".L2", PTX_HINT}, {0},
};

static const word orderings[] = {
    {".volatile", PTX_VOLATILE}, {".relaxed", PTX_RELAXED}, {".cta", PTX_CTA}, {".nc", PTX_NC},
    {".acquire", PTX_RELAXED | PTX_ACQUIRE}, {".release", PTX_RELAXED | PTX_RELEASE},
    {".acq_rel", PTX_RELAXED | PTX_ACQUIRE | PTX_RELEASE}, {0},
};

static const word comparisons[] = {
    {".eq", PTX_EQUAL}, {".ne", PTX_LESS | PTX_GREATER},
    {".lt", PTX_LESS}, {".le", PTX_LESS | PTX_EQUAL},
    {".lo", PTX_LESS}, {".ls", PTX_LESS | PTX_EQUAL},
    {".gt", PTX_GREATER}, {".ge", PTX_GREATER | PTX_EQUAL},
    {".hi", PTX_GREATER}, {".hs", PTX_GREATER | PTX_EQUAL},
    {".equ", PTX_UNORDERED | PTX_EQUAL}, {".neu", PTX_UNORDERED | PTX_LESS | PTX_GREATER},
    {".ltu", PTX_UNORDERED | PTX_LESS}, {".leu", PTX_UNORDERED | PTX_LESS | PTX_EQUAL},
    {".gtu", PTX_UNORDERED | PTX_GREATER}, {".geu", PTX_UNORDERED | PTX_GREATER | PTX_EQUAL},
    {".nan", PTX_UNORDERED}, {".num", PTX_LESS | PTX_EQUAL | PTX_GREATER}, {0},
};

static const word classes[] = {
    {".normal", PTX_NORMAL}, {".subnormal", PTX_SUBNORMAL}, {".infinite", PTX_INFINITE},
    {".notanumber", PTX_NAN}, {".finite", PTX_NORMAL | PTX_SUBNORMAL},
    {".number", PTX_NORMAL | PTX_SUBNORMAL | PTX_INFINITE}, {0},
};

static const word operations[] = {
    {".and", PTX_BY_AND}, {".or", PTX_BY_OR}, {".xor", PTX_BY_XOR}, {".add", PTX_BY_ADD},
    {".min", PTX_BY_MIN}, {".max", PTX_BY_MAX}, {".inc", PTX_BY_INC}, {".dec", PTX_BY_DEC},
    {".cas", PTX_BY_CAS}, {".exch", PTX_BY_EXCH}, {".popc", PTX_BY_POPC}, {0},
};

static const word vector_sizes[] = {{".v2", 2}, {".v4", 4}, {0}};

static const word special_registers[] = {
    {"%tid", PTX_TID}, {"%ntid", PTX_NTID}, {"%ctaid", PTX_CTAID}, {"%nctaid", PTX_NCTAID},
    {"%laneid", PTX_LANEID}, {"%warpid", PTX_WARPID}, {"%lanemask_eq", PTX_LANEMASK_EQ},
    {"%lanemask_lt", PTX_LANEMASK_LT}, {"%lanemask_le", PTX_LANEMASK_LE},
    {"%lanemask_gt", PTX_LANEMASK_GT}, {"%lanemask_ge", PTX_LANEMASK_GE},
    {"WARP_SZ", PTX_WARP_SZ}, {"%dynamic_smem_size", PTX_DYNAMIC_SMEM_SIZE}, {0},
};

static const word axes[] = {{".x", 0}, {".y", 1}, {".z", 2}, {0}};
// clang-format on

static bool read_word(ptx_lexer *lexer, const word *table, uint32_t *value)
{
    for (; table->text; table++)
        if (ptx_accept(lexer, table->text)) {
            *value = table->value;
            return true;
        }
    return false;
}

/* The name and suffixes */

/* Reads an instruction's name, and returns the first form that has it. */
static const struct form *read_form(ptx_lexer *lexer)
{
    const ptx_text name = ptx_advance(lexer);
    for (const struct form *form = forms; form->name; form++) {
        if (strncmp(form->name, name.start, name.length) != 0)
            continue;
        const char *rest = form->name + name.length;
        if (!*rest || (*rest == '.' && ptx_accept(lexer, rest)))
            return form;
    }
    return NULL;
}

/* Returns the form of the same name that takes this type, as add has one for integers and one for
 * floats; or NULL. */
static const struct form *form_for(const struct form *named, ptx_type type)
{
    for (const struct form *form = named; form->name; form++)
        if (strcmp(form->name, named->name) == 0 &&
            strchr(form->kinds, type.kind ? type.kind : '-'))
            return form;
    return NULL;
}

static bool read_suffix(ptx_lexer *lexer, ptx_instruction *instruction)
{
    const ptx_opcode opcode = instruction->opcode;
    const bool compares = opcode == PTX_SET || opcode == PTX_SETP;
    uint32_t value;
    if (ptx_read_type(lexer, &instruction->source_type)) {
        if (!instruction->type.kind)
            instruction->type = instruction->source_type;
    } else if ((compares && read_word(lexer, comparisons, &value)) ||
               (opcode == PTX_TESTP && read_word(lexer, classes, &value))) {
        instruction->condition = value;
    } else if ((compares || opcode == PTX_ATOM || opcode == PTX_BAR) &&
               read_word(lexer, operations, &value)) {
        instruction->operation = value;
    } else if ((opcode == PTX_LD || opcode == PTX_ST) && read_word(lexer, vector_sizes, &value)) {
        instruction->vector_size = (int)value;
    } else if (read_word(lexer, modifiers, &value)) {
        instruction->modifiers |= value;
    } else if (read_word(lexer, orderings, &value)) {
        instruction->modifiers |= PTX_ORDERING;
        instruction->ordering |= value;
    } else {
        return ptx_read_space(lexer, &instruction->space);
    }
    return true;
}

/* Operands */

static bool read_source(ptx_parser *parser, ptx_instruction *instruction, ptx_operand *operand)
{
    ptx_lexer *lexer = &parser->lexer;
    const bool is_negated = ptx_accept(lexer, "!");
    uint32_t index, axis = 0;
    if (lexer->token != PTX_NAME)
        return ptx_read_number(lexer, instruction->source_type, &operand->offset);

    const ptx_symbol symbol = ptx_look_up(parser, lexer->text);
    if (symbol.sort == PTX_IS_OPERAND) {
        *operand = symbol.operand;
        ptx_advance(lexer);
    } else if (read_word(lexer, special_registers, &index)) {
        if (index == PTX_TID || (index >= PTX_NTID && index <= PTX_NCTAID))
            read_word(lexer, axes, &axis);
        *operand = (ptx_operand){.kind = PTX_SPECIAL, .index = index + axis};
    } else if (instruction->opcode == PTX_MOV &&
               (ptx_accept(lexer, "%clock") || ptx_accept(lexer, "%clock64"))) {
        instruction->opcode = PTX_CLOCK;
    } else {
        /* The error names the register, since "%smid" says more than "mov.u32". */
        instruction->name = lexer->text;
        return false;
    }
    operand->offset = is_negated;
    return !ptx_accept(lexer, "+") || ptx_read_number(lexer, (ptx_type){0}, &operand->offset);
}

static bool add_source(ptx_parser *parser, ptx_instruction *instruction)
{
    if (instruction->source_count == PTX_SOURCES)
        return false;
    return read_source(parser, instruction, &instruction->sources[instruction->source_count++]);
}

static bool add_destination(ptx_parser *parser, ptx_instruction *instruction)
{
    if (instruction->destination_count == PTX_DESTINATIONS)
        return false;
    ptx_operand *operand = &instruction->destinations[instruction->destination_count++];
    if (ptx_accept(&parser->lexer, "_"))
        return true;
    *operand = ptx_look_up(parser, ptx_advance(&parser->lexer)).operand;
    return operand->kind == PTX_REGISTER;
}

static bool add_address(ptx_parser *parser, ptx_instruction *instruction)
{
    if (!ptx_accept(&parser->lexer, "[") || !add_source(parser, instruction))
        return false;
    const ptx_operand base = instruction->sources[0];
    if (base.kind == PTX_VARIABLE)
        instruction->space = parser->module->variables[base.index].space;
    return ptx_accept(&parser->lexer, "]");
}

static bool add_targets(ptx_parser *parser, ptx_instruction *instruction)
{
    const ptx_text name = ptx_advance(&parser->lexer);
    if (instruction->opcode == PTX_BRA) {
        instruction->list = parser->module->list_count;
        instruction->list_count = 1;
        ptx_list_label(parser, name);
        return true;
    }
    const ptx_symbol targets = ptx_look_up(parser, name);
    instruction->list = targets.first;
    instruction->list_count = targets.count;
    return targets.sort == PTX_IS_TARGETS;
}

static bool add_operand(ptx_parser *parser, ptx_instruction *instruction, char letter)
{
    ptx_lexer *lexer = &parser->lexer;
    if (letter == 'a')
        return add_address(parser, instruction);
    if (letter == 'l')
        return add_targets(parser, instruction);
    const bool is_destination = letter == 'd' || letter == 'D';
    const bool is_vector = (letter == 'D' || letter == 'S') && ptx_accept(lexer, "{");
    do {
        if (!(is_destination ? add_destination : add_source)(parser, instruction))
            return false;
    } while (is_vector ? ptx_accept(lexer, ",") : is_destination && ptx_accept(lexer, "|"));
    return !is_vector || ptx_accept(lexer, "}");
}

static bool add_operands(ptx_parser *parser, ptx_instruction *instruction, const char *letters)
{
    for (const char *letter = letters; *letter; letter++) {
        const bool is_optional = *letter == '?';
        if (letter > letters && !ptx_accept(&parser->lexer, ","))
            return is_optional;
        letter += is_optional;
        if (!add_operand(parser, instruction, *letter))
            return false;
    }
    return true;
}

/* Appends a call's .param variables to the module's `lists`, up to a closing parenthesis. */
static bool add_parameters(ptx_parser *parser, ptx_instruction *call)
{
    while (!ptx_accept(&parser->lexer, ")")) {
        const ptx_operand operand = ptx_look_up(parser, ptx_advance(&parser->lexer)).operand;
        if (operand.kind != PTX_VARIABLE ||
            parser->module->variables[operand.index].space != PTX_LOCAL)
            return false;
        ptx_list(parser, operand.index);
        call->list_count++;
        ptx_accept(&parser->lexer, ",");
    }
    return true;
}

/* Reads `(result), function, (arguments), prototype`, of which only the function is required. */
static bool add_call_operands(ptx_parser *parser, ptx_instruction *call)
{
    ptx_lexer *lexer = &parser->lexer;
    call->list = parser->module->list_count;
    call->has_result = ptx_accept(lexer, "(");
    if (call->has_result &&
        !(add_parameters(parser, call) && call->list_count == 1 && ptx_accept(lexer, ",")))
        return false;
    if (!add_source(parser, call))
        return false;
    while (ptx_accept(lexer, ",")) {
        if (!ptx_accept(lexer, "("))
            ptx_advance(lexer);
        else if (!add_parameters(parser, call))
            return false;
    }
    return true;
}

static bool is_register_named(const ptx_parser *parser, ptx_operand operand, const char *name)
{
    const ptx_operand named = ptx_look_up(parser, (ptx_text){name, (int)strlen(name)}).operand;
    return operand.kind == PTX_REGISTER && named.kind == PTX_REGISTER &&
           operand.index == named.index;
}

/* The compiler packs a function's local arrays into one variable, the local depot, and takes each
 * one's address as in: add.u64 %rd1, %SPL, 56. Making a nameless variable of each array lets an
 * overrun from one into the next be caught. */
static void split_local_depot(ptx_parser *parser, ptx_instruction *add)
{
    const ptx_module *module = parser->module;
    const ptx_operand base = add->sources[0], start = add->sources[1];
    if (!parser->local_depot || module->error[0] || start.kind != PTX_IMMEDIATE ||
        !(is_register_named(parser, base, "%SP") || is_register_named(parser, base, "%SPL")))
        return;
    const ptx_variable depot = module->variables[parser->local_depot - 1];
    if (start.offset >= depot.size)
        return;
    const ptx_variable array = {.name = {"", 0},
                                .space = PTX_LOCAL,
                                .size = depot.size - start.offset,
                                .offset = depot.offset + start.offset};
    uint32_t index = parser->local_depot;
    while (index < module->variable_count && (module->variables[index].name.length ||
                                              module->variables[index].offset != array.offset))
        index++;
    if (index == module->variable_count)
        index = ptx_add_variable(parser, array);
    add->sources[0] = (ptx_operand){.kind = PTX_VARIABLE, .index = index};
    add->sources[1].offset = 0;
}

/* Checks the rules that instructions.def cannot express, such as a vector's count of operands. */
static bool is_complete(const ptx_instruction *instruction)
{
    const ptx_operation by = instruction->operation;
    switch (instruction->opcode) {
    case PTX_LD: return instruction->destination_count == instruction->vector_size;
    case PTX_ST: return instruction->source_count == 1 + instruction->vector_size;
    case PTX_ATOM:
        return instruction->type.kind == 'f' ? by == PTX_BY_ADD : by && by != PTX_BY_POPC;
    case PTX_SET:
    case PTX_SETP: return by <= PTX_BY_XOR;
    case PTX_BAR: return by <= PTX_BY_OR || by == PTX_BY_POPC;
    default: return true;
    }
}

static bool read_instruction(ptx_parser *parser, ptx_instruction *instruction)
{
    ptx_lexer *lexer = &parser->lexer;
    instruction->name = (ptx_text){lexer->text.start, (int)strcspn(lexer->text.start, " \t\r\n;")};
    const struct form *form = read_form(lexer);
    if (!form)
        return false;
    instruction->opcode = form->opcode;
    instruction->vector_size = 1;
    while (lexer->token == PTX_DOTTED)
        if (!read_suffix(lexer, instruction))
            return false;
    form = form_for(form, instruction->type);
    if (!form || instruction->modifiers & ~form->modifiers)
        return false;
    instruction->opcode = form->opcode;
    if (form->opcode == PTX_CALL)
        return add_call_operands(parser, instruction);
    return add_operands(parser, instruction, form->operands) && is_complete(instruction);
}

void ptx_decode(ptx_parser *parser, ptx_instruction *instruction)
{
    ptx_lexer *lexer = &parser->lexer;
    instruction->is_guarded = ptx_accept(lexer, "@");
    ptx_operand *guard = &instruction->guard;
    if (instruction->is_guarded && (!read_source(parser, instruction, guard) ||
                                    guard->kind != PTX_REGISTER || guard->lane_bytes))
        ptx_fail(parser, "a guard is not a predicate");
    if (!read_instruction(parser, instruction) || !ptx_is(lexer->text, ";"))
        instruction->opcode = PTX_UNSUPPORTED;
    if (instruction->opcode == PTX_ADD)
        split_local_depot(parser, instruction);
    ptx_skip_through(lexer, ";");
}
