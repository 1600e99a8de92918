/* Reads one instruction, such as: @!%p1 ld.global.v2.f32 {%f1, %f2}, [%rd4+8];
 *
 * The tables here are all that the simulator supports. An instruction with any other name, suffix,
 * type or operand becomes PTX_UNSUPPORTED, which refuses the launch if a thread reaches it. */
#include <string.h>

#include "simulator/parser.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    ROUNDING = PTX_RN | PTX_RZ | PTX_RM | PTX_RP,
    ROUNDED = ROUNDING | PTX_FTZ | PTX_SAT,
    APPROXIMATE = PTX_APPROX | PTX_FTZ,
    PRODUCT = PTX_LO | PTX_HI | PTX_WIDE,
    ORDERED = PTX_VOLATILE | PTX_RELAXED | PTX_RELEASE | PTX_HINT,
};

/* `kinds` are those of the types that it takes, as in ptx_type, and "-" is for none. Each letter of
 * `operands` is a destination, a source, an address or a label. A capital may be a vector in
 * braces, and those after a "?" may be left out. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): this order reads best
static const struct form {
    const char *name;
    ptx_opcode opcode;
    const char *kinds, *operands;
    uint32_t modifiers;
} forms[] = {
    {"add", PTX_ADD, "usf", "dss", ROUNDED | PTX_CC},
    {"addc", PTX_ADDC, "us", "dss", PTX_CC},
    {"sub", PTX_SUB, "usf", "dss", ROUNDED | PTX_CC},
    {"subc", PTX_SUBC, "us", "dss", PTX_CC},
    {"mul", PTX_MUL, "usf", "dss", ROUNDED | PRODUCT},
    {"mul24", PTX_MUL24, "us", "dss", PTX_LO | PTX_HI},
    {"mad", PTX_MAD, "usf", "dsss", ROUNDING | PTX_FTZ | PRODUCT | PTX_CC},
    {"madc", PTX_MADC, "us", "dsss", PTX_LO | PTX_HI | PTX_CC},
    {"mad24", PTX_MAD24, "us", "dsss", PTX_LO | PTX_HI},
    {"fma", PTX_MAD, "f", "dsss", ROUNDED},
    {"div", PTX_DIV, "usf", "dss", ROUNDING | APPROXIMATE},
    {"rem", PTX_REM, "us", "dss", 0},
    {"sad", PTX_SAD, "us", "dsss", 0},
    {"dp4a", PTX_DP4A, "us", "dsss", 0},
    {"abs", PTX_ABS, "sf", "ds", PTX_FTZ},
    {"neg", PTX_NEG, "sf", "ds", PTX_FTZ},
    {"min", PTX_MIN, "usf", "dss", PTX_FTZ},
    {"max", PTX_MAX, "usf", "dss", PTX_FTZ},
    {"copysign", PTX_COPYSIGN, "f", "dss", 0},
    {"testp", PTX_TESTP, "f", "ds", 0},
    {"rcp", PTX_RCP, "f", "ds", ROUNDING | APPROXIMATE},
    {"sqrt", PTX_SQRT, "f", "ds", ROUNDING | APPROXIMATE},
    {"rsqrt", PTX_RSQRT, "f", "ds", APPROXIMATE},
    {"sin", PTX_SIN, "f", "ds", APPROXIMATE},
    {"cos", PTX_COS, "f", "ds", APPROXIMATE},
    {"lg2", PTX_LG2, "f", "ds", APPROXIMATE},
    {"ex2", PTX_EX2, "f", "ds", APPROXIMATE},
    {"tanh", PTX_TANH, "f", "ds", PTX_APPROX},
    {"and", PTX_AND, "bp", "dss", 0},
    {"or", PTX_OR, "bp", "dss", 0},
    {"xor", PTX_XOR, "bp", "dss", 0},
    {"not", PTX_NOT, "bp", "ds", 0},
    {"lop3", PTX_LOP3, "b", "dssss", 0},
    {"shl", PTX_SHL, "b", "dss", 0},
    {"shr", PTX_SHR, "bus", "dss", 0},
    {"shf", PTX_SHF, "b", "dsss", PTX_LEFT | PTX_RIGHT | PTX_WRAP | PTX_CLAMP},
    {"popc", PTX_POPC, "b", "ds", 0},
    {"clz", PTX_CLZ, "b", "ds", 0},
    {"bfind", PTX_BFIND, "us", "ds", PTX_SHIFTAMT},
    {"fns", PTX_FNS, "b", "dsss", 0},
    {"brev", PTX_BREV, "b", "ds", 0},
    {"bfe", PTX_BFE, "us", "dsss", 0},
    {"bfi", PTX_BFI, "b", "dssss", 0},
    {"prmt", PTX_PRMT, "b", "dsss", 0},
    {"set", PTX_SET, "usf", "dss?s", PTX_FTZ},
    {"setp", PTX_SETP, "busf", "dss?s", PTX_FTZ},
    {"selp", PTX_SELP, "busf", "dsss", 0},
    {"mov", PTX_MOV, "busfp", "DS", 0},
    {"cvt", PTX_CVT, "usf", "ds", ROUNDED | PTX_INTEGRAL},
    {"cvta", PTX_CVTA, "u", "ds", PTX_TO},
    {"isspacep", PTX_ISSPACEP, "-", "ds", 0},
    {"ld", PTX_LD, "busf", "Da", ORDERED},
    {"ldu", PTX_LD, "busf", "Da", 0},
    {"st", PTX_ST, "busf", "aS", ORDERED},
    {"atom", PTX_ATOM, "busf", "das?s", ORDERED},
    {"red", PTX_ATOM, "busf", "as", ORDERED},
    {"membar", PTX_FENCE, "-", "", PTX_HINT},
    {"fence", PTX_FENCE, "-", "", ORDERED},
    {"bar.warp", PTX_BAR_WARP, "-", "s", PTX_SYNC},
    {"bar.red", PTX_BAR, "up", "dss", 0},
    {"bar", PTX_BAR, "-", "s", PTX_SYNC},
    {"barrier.red", PTX_BAR, "up", "dss", PTX_HINT},
    {"barrier", PTX_BAR, "-", "s", PTX_SYNC | PTX_HINT},
    {"shfl", PTX_SHFL, "b", "dssss", PTX_SYNC | PTX_UP | PTX_DOWN | PTX_BFLY | PTX_IDX},
    {"vote", PTX_VOTE, "bp", "dss", PTX_SYNC | PTX_ALL | PTX_ANY | PTX_UNI | PTX_BALLOT},
    {"match", PTX_MATCH, "b", "dss", PTX_SYNC | PTX_ALL | PTX_ANY},
    {"activemask", PTX_ACTIVEMASK, "b", "d", 0},
    {"nanosleep", PTX_NANOSLEEP, "u", "s", 0},
    {"bra", PTX_BRA, "-", "l", PTX_UNI},
    {"brx", PTX_BRX, "-", "sl", PTX_IDX | PTX_UNI},
    {"call", PTX_CALL, "-", "", PTX_UNI},
    {"ret", PTX_RET, "-", "", PTX_UNI},
    {"exit", PTX_EXIT, "-", "", 0},
    {"trap", PTX_TRAP, "-", "", 0},
};

/* A table of these ends with an empty one. */
typedef struct {
    const char *text;
    uint32_t value;
} word;

// clang-format off
static const word modifiers[] = {
    {".rn", PTX_RN}, {".rz", PTX_RZ}, {".rm", PTX_RM}, {".rp", PTX_RP},
    {".rni", PTX_RN | PTX_INTEGRAL}, {".rzi", PTX_RZ | PTX_INTEGRAL},
    {".rmi", PTX_RM | PTX_INTEGRAL}, {".rpi", PTX_RP | PTX_INTEGRAL},
    {".ftz", PTX_FTZ}, {".sat", PTX_SAT}, {".approx", PTX_APPROX}, {".full", PTX_APPROX},
    {".lo", PTX_LO}, {".hi", PTX_HI}, {".wide", PTX_WIDE}, {".cc", PTX_CC},
    {".l", PTX_LEFT}, {".r", PTX_RIGHT}, {".wrap", PTX_WRAP}, {".clamp", PTX_CLAMP},
    {".shiftamt", PTX_SHIFTAMT}, {".to", PTX_TO}, {".volatile", PTX_VOLATILE},
    {".relaxed", PTX_RELAXED}, {".acquire", PTX_RELAXED},
    {".release", PTX_RELAXED | PTX_RELEASE}, {".acq_rel", PTX_RELAXED | PTX_RELEASE},
    {".up", PTX_UP}, {".down", PTX_DOWN}, {".bfly", PTX_BFLY}, {".idx", PTX_IDX},
    {".all", PTX_ALL}, {".any", PTX_ANY}, {".uni", PTX_UNI}, {".ballot", PTX_BALLOT},
    {".sync", PTX_SYNC}, {".aligned", PTX_HINT}, {".noftz", PTX_HINT}, {".weak", PTX_HINT},
    {".cta", PTX_HINT}, {".gl", PTX_HINT}, {".gpu", PTX_HINT}, {".sys", PTX_HINT},
    {".sc", PTX_HINT}, {".nc", PTX_HINT}, {".ca", PTX_HINT}, {".cg", PTX_HINT}, {".cs", PTX_HINT},
    {".lu", PTX_HINT}, {".cv", PTX_HINT}, {".wb", PTX_HINT}, {".wt", PTX_HINT}, {0},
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
    {".and", PTX_AND}, {".or", PTX_OR}, {".xor", PTX_XOR}, {".add", PTX_ADD}, {".min", PTX_MIN},
    {".max", PTX_MAX}, {".inc", PTX_INC}, {".dec", PTX_DEC}, {".cas", PTX_CAS},
    {".exch", PTX_EXCH}, {".popc", PTX_POPC}, {0},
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

static const struct form *read_form(ptx_lexer *lexer)
{
    const ptx_text name = ptx_advance(lexer);
    for (const struct form *form = forms; form < forms + COUNT(forms); form++) {
        if (strncmp(form->name, name.start, name.length) != 0)
            continue;
        const char *rest = form->name + name.length;
        if (!*rest || (*rest == '.' && ptx_accept(lexer, rest)))
            return form;
    }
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
    } else {
        instruction->name = lexer->text; /* %clock64 says more than mov.u64 does */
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
    ptx_operand operand = {.kind = PTX_REGISTER, .index = PTX_SINK};
    if (!ptx_accept(&parser->lexer, "_"))
        operand = ptx_look_up(parser, ptx_advance(&parser->lexer)).operand;
    if (operand.kind != PTX_REGISTER || instruction->destination_count == PTX_DESTINATIONS)
        return false;
    instruction->destinations[instruction->destination_count++] = operand.index;
    return true;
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

/* Lists the .param variables up to a closing parenthesis. */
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

/* call (result), function, (arguments), prototype; where only the function is required. */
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

static bool has_whole_vector(const ptx_instruction *instruction)
{
    switch (instruction->opcode) {
    case PTX_LD: return instruction->destination_count == instruction->vector_size;
    case PTX_ST: return instruction->source_count == 1 + instruction->vector_size;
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
    if (instruction->modifiers & ~form->modifiers ||
        !strchr(form->kinds, instruction->type.kind ? instruction->type.kind : '-'))
        return false;
    if (form->opcode == PTX_CALL)
        return add_call_operands(parser, instruction);
    return add_operands(parser, instruction, form->operands) && has_whole_vector(instruction);
}

void ptx_decode(ptx_parser *parser, ptx_instruction *instruction)
{
    ptx_lexer *lexer = &parser->lexer;
    instruction->is_guarded = ptx_accept(lexer, "@");
    if (instruction->is_guarded && !read_source(parser, instruction, &instruction->guard))
        ptx_fail(parser, "a guard is not a predicate");
    if (!read_instruction(parser, instruction) || !ptx_is(lexer->text, ";"))
        instruction->opcode = PTX_UNSUPPORTED;
    if (instruction->opcode == PTX_ADD)
        split_local_depot(parser, instruction);
    while (lexer->token != PTX_END && !ptx_accept(lexer, ";"))
        ptx_advance(lexer);
}
