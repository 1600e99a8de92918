/* Reads a PTX module's variables and functions. decoder.c reads their instructions. */
#include "simulator/ptx/parser.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "simulator/ptx/addresses.h"
#include "simulator/ptx/origins.h"

enum { MAX_TEXT_BYTES = 1 << 26, MAX_DATA_BYTES = 1 << 29, MAX_REGISTERS = 1 << 20 };

static bool accept(ptx_parser *parser, const char *text)
{
    return ptx_accept(&parser->lexer, text);
}

static void expect(ptx_parser *parser, const char *text)
{
    char what[32];
    if (!accept(parser, text)) {
        snprintf(what, sizeof what, "'%s' is missing", text);
        ptx_fail(parser, what);
    }
}

static ptx_text read_name(ptx_parser *parser)
{
    if (parser->lexer.token != PTX_NAME)
        ptx_fail(parser, "a name is missing");
    return ptx_advance(&parser->lexer);
}

static void skip_line(ptx_parser *parser)
{
    parser->lexer.text.length = (int)strcspn(parser->lexer.text.start, "\n");
    ptx_advance(&parser->lexer);
}

static void declare_operand(ptx_parser *parser, ptx_text name, ptx_operand operand)
{
    ptx_declare(parser, name, (ptx_symbol){.sort = PTX_IS_OPERAND, .operand = operand});
}

/* Variables */

/* Returns the offset of `size` more bytes, aligned for any access. */
static uint64_t reserve(uint64_t *used, uint64_t size)
{
    const uint64_t offset = (*used + 15) / 16 * 16;
    *used = offset + size;
    return offset;
}

static uint64_t reserve_data(ptx_parser *parser, uint64_t size)
{
    ptx_module *module = parser->module;
    uint64_t bytes = module->data_bytes;
    const uint64_t offset = reserve(&bytes, size);
    if (bytes > MAX_DATA_BYTES)
        return ptx_fail(parser, "its __device__ variables take more than 512 MiB");
    unsigned char *data = ptx_checked(parser, realloc(module->data, bytes + 1));
    if (!data)
        return 0;
    memset(data + module->data_bytes, 0, bytes - module->data_bytes);
    module->data = data;
    module->data_bytes = bytes;
    return offset;
}

/* Reads a number, or an address such as generic(table)+4. */
static uint64_t read_initial_value(ptx_parser *parser, ptx_type type)
{
    if (parser->lexer.token != PTX_NAME)
        return ptx_expect_number(parser, type);
    const bool is_generic = accept(parser, "generic") && accept(parser, "(");
    const ptx_operand named = ptx_look_up(parser, read_name(parser)).operand;
    if (is_generic)
        expect(parser, ")");
    if (named.kind == PTX_FUNCTION)
        return PTX_FIRST_FUNCTION + named.index;
    if (named.kind != PTX_VARIABLE)
        return ptx_fail(parser, "an initial value names nothing");
    return ptx_address(named.index) + (accept(parser, "+") ? ptx_expect_integer(parser) : 0);
}

static void read_initializer(ptx_parser *parser, const ptx_variable *variable, ptx_type type)
{
    const bool is_list = accept(parser, "{");
    uint64_t filled = 0;
    do {
        const uint64_t value = read_initial_value(parser, type);
        if (filled + type.bits / 8 > variable->size)
            ptx_fail(parser, "there are too many initial values");
        if (parser->module->error[0])
            return;
        memcpy(parser->module->data + variable->offset + filled, &value, type.bits / 8);
        filled += type.bits / 8;
    } while (is_list && accept(parser, ","));
    if (is_list)
        expect(parser, "}");
}

static uint32_t add_shared_variable(ptx_parser *parser, ptx_variable variable)
{
    ptx_module *module = parser->module;
    if (variable.is_dynamic && parser->dynamic_shared)
        return parser->dynamic_shared - 1;
    variable.offset = module->shared_count;
    const uint32_t index = ptx_add_variable(parser, variable);
    uint32_t *listed = PTX_APPEND(parser, module->shared_variables, module->shared_count);
    if (listed)
        *listed = index;
    if (variable.is_dynamic)
        parser->dynamic_shared = index + 1;
    return index;
}

/* Reads what follows the state space, as in: .shared .align 4 .b8 tile[4096] */
static void read_variable(ptx_parser *parser, ptx_space space)
{
    ptx_type type = {0};
    uint32_t alignment = 1;
    while (parser->lexer.token == PTX_DOTTED) {
        if (accept(parser, ".align"))
            alignment = ptx_expect_integer(parser);
        else if (accept(parser, ".attribute"))
            ptx_skip_through(&parser->lexer, ")");
        else if (!ptx_read_type(&parser->lexer, &type) && !accept(parser, ".ptr") &&
                 !accept(parser, ".global"))
            ptx_fail(parser, "a variable's type is not supported");
    }
    ptx_variable variable = {.name = read_name(parser), .space = space, .size = type.bits / 8};
    variable.alignment = ga_max(alignment, ga_max(type.bits / 8, 1));
    while (accept(parser, "[")) {
        variable.is_dynamic = ptx_is(parser->lexer.text, "]");
        const uint64_t extent = variable.is_dynamic ? 0 : ptx_expect_integer(parser);
        if (__builtin_mul_overflow(variable.size, extent, &variable.size) ||
            variable.size >= PTX_MAX_BYTES)
            ptx_fail(parser, "an array is too large");
        expect(parser, "]");
    }

    ptx_function *function = &parser->function;
    variable.is_parameter = space == PTX_PARAM;
    const bool is_in_data = space == PTX_GLOBAL || space == PTX_CONST;
    if (is_in_data) {
        variable.offset = reserve_data(parser, variable.size);
    } else if (space == PTX_PARAM && function->is_kernel && parser->nesting == 1) {
        variable.offset = reserve(&function->parameter_bytes, variable.size);
    } else if (space != PTX_SHARED) {
        variable.space = PTX_LOCAL;
        variable.offset = reserve(&function->local_bytes, variable.size);
    }
    const uint32_t index = space == PTX_SHARED ? add_shared_variable(parser, variable)
                                               : ptx_add_variable(parser, variable);
    if (space == PTX_LOCAL && !parser->local_depot)
        parser->local_depot = index + 1;
    declare_operand(parser, variable.name, (ptx_operand){.kind = PTX_VARIABLE, .index = index});
    if (is_in_data && accept(parser, "="))
        read_initializer(parser, &variable, type);
}

/* Functions */

static void declare_register(ptx_parser *parser, ptx_text name, ptx_type type)
{
    ptx_function *function = &parser->function;
    if (function->registers == MAX_REGISTERS) {
        ptx_fail(parser, "there are too many registers");
        return;
    }
    const uint32_t lane_bytes = type.kind == 'p' ? 0 : type.bits <= 32 ? 4 : 8;
    const uint32_t bytes = lane_bytes ? lane_bytes * PTX_WARP_SIZE : 4;
    const uint32_t start = ga_round_up(function->frame_bytes, ga_min(bytes, PTX_ROW_ALIGNMENT));
    function->frame_bytes = start + bytes;
    declare_operand(parser, name,
                    (ptx_operand){PTX_REGISTER, function->registers++, start, lane_bytes, 0});
}

/* .reg .b32 %r<3> declares %r0, %r1 and %r2. A type that is not supported gets 64 bits. */
static void read_registers(ptx_parser *parser)
{
    ptx_type type = {'u', 64, false};
    while (parser->lexer.token == PTX_DOTTED)
        if (!ptx_read_type(&parser->lexer, &type))
            ptx_advance(&parser->lexer);
    do {
        const ptx_text name = read_name(parser);
        if (!accept(parser, "<")) {
            declare_register(parser, name, type);
            continue;
        }
        const uint64_t count = ptx_expect_integer(parser);
        for (unsigned i = 0; i < count && parser->lexer.token != PTX_END; i++) {
            char numbered[64];
            snprintf(numbered, sizeof numbered, "%.*s%u", name.length, name.start, i);
            declare_register(parser, (ptx_text){numbered, (int)strlen(numbered)}, type);
        }
        expect(parser, ">");
    } while (accept(parser, ","));
    expect(parser, ";");
}

static bool is_at_label(const ptx_parser *parser)
{
    ptx_lexer ahead = parser->lexer;
    ptx_advance(&ahead);
    return parser->lexer.token == PTX_NAME && ptx_is(ahead.text, ":");
}

static void read_label(ptx_parser *parser)
{
    const ptx_text name = read_name(parser);
    ptx_symbol symbol = {.sort = PTX_IS_LABEL, .first = parser->module->instruction_count};
    expect(parser, ":");
    if (accept(parser, ".callprototype") || accept(parser, ".calltargets")) {
        ptx_skip_through(&parser->lexer, ";");
    } else if (accept(parser, ".branchtargets")) {
        symbol = (ptx_symbol){.sort = PTX_IS_TARGETS, .first = parser->module->list_count};
        do {
            ptx_list_label(parser, read_name(parser));
            symbol.count++;
        } while (accept(parser, ","));
        expect(parser, ";");
    }
    ptx_declare(parser, name, symbol);
}

static ptx_instruction *add_instruction(ptx_parser *parser)
{
    ptx_module *module = parser->module;
    ptx_instruction *added = PTX_APPEND(parser, module->instructions, module->instruction_count);
    if (added) {
        added->location = parser->location;
        added->place = parser->place;
        added->is_kept_rolled = parser->has_nounroll;
    }
    parser->has_nounroll = false;
    return added;
}

static void read_statement(ptx_parser *parser)
{
    ptx_space space;
    if (accept(parser, "{")) {
        ptx_open_scope(parser);
    } else if (accept(parser, "}")) {
        ptx_close_scope(parser);
    } else if (accept(parser, ".loc")) {
        ptx_read_location(parser);
    } else if (accept(parser, ".reg")) {
        read_registers(parser);
    } else if (accept(parser, ".pragma")) {
        parser->has_nounroll |= accept(parser, "\"nounroll\"");
        ptx_skip_through(&parser->lexer, ";");
    } else if (ptx_read_space(&parser->lexer, &space)) {
        read_variable(parser, space);
        expect(parser, ";");
    } else if (is_at_label(parser)) {
        read_label(parser);
    } else if (!accept(parser, ";")) {
        ptx_instruction *instruction = add_instruction(parser);
        if (instruction)
            ptx_decode(parser, instruction);
    }
}

/* Sets the size of each array in the local depot. decoder.c has found where they start, and each
 * ends where the next one starts. */
static void size_local_arrays(ptx_parser *parser)
{
    ptx_variable *variables = parser->module->variables;
    const uint32_t count = parser->module->variable_count;
    for (uint32_t i = parser->local_depot; i && i < count; i++)
        for (uint32_t j = parser->local_depot; !variables[i].name.length && j < count; j++) {
            const uint64_t distance = variables[j].offset - variables[i].offset;
            if (!variables[j].name.length && distance > 0 && distance < variables[i].size)
                variables[i].size = distance;
        }
}

/* Analyses a function's control flow, accesses, guards, branches and unset registers. Returns false
 * if out of memory. */
static bool analyse(ptx_module *module, ptx_function *function)
{
    if (!ptx_analyse_flow(module, function))
        return false;
    const ptx_traced traced = ptx_trace(module, function);
    const bool has_memory = traced.registers && ptx_mark_accesses(&traced);
    if (has_memory && function->is_kernel)
        ptx_mark_grid_guards(&traced);
    free(traced.registers);
    ptx_mark_choices(module, function); /* after ptx_mark_accesses, which finds the polls */
    return has_memory && ptx_list_unset_registers(module, function);
}

static void read_body(ptx_parser *parser)
{
    ptx_module *module = parser->module;
    ptx_function *function = &parser->function;
    function->first_instruction = module->instruction_count;
    ptx_open_scope(parser);
    while (parser->nesting > 1 && parser->lexer.token != PTX_END)
        read_statement(parser);
    if (parser->nesting > 1 || parser->jump_count)
        ptx_fail(parser, "a brace or a label is missing");
    ptx_instruction *last = add_instruction(parser);
    if (module->error[0])
        return;
    last->opcode = PTX_RET; /* so that no thread runs off the end */
    function->instruction_count = module->instruction_count - function->first_instruction;
    size_local_arrays(parser);
    if (!analyse(module, function))
        ptx_checked(parser, NULL);
}

/* Reads a list of parameters, if there is one, and returns their count. */
static uint32_t read_parameters(ptx_parser *parser)
{
    const uint32_t first = parser->module->variable_count;
    if (!accept(parser, "(") || accept(parser, ")"))
        return 0;
    do {
        expect(parser, ".param");
        read_variable(parser, PTX_PARAM);
    } while (accept(parser, ","));
    expect(parser, ")");
    return parser->module->variable_count - first;
}

static void read_directives(ptx_parser *parser)
{
    while (parser->lexer.token == PTX_DOTTED) {
        const bool is_bound = ptx_is(ptx_advance(&parser->lexer), ".maxntid");
        uint64_t product = 1;
        while (parser->lexer.token == PTX_NUMBER) {
            product *= ptx_expect_integer(parser);
            accept(parser, ",");
        }
        if (is_bound)
            parser->function.max_threads = product;
    }
}

/* Returns the function's index. One that was declared before keeps the index that it had. */
static uint32_t declare_function(ptx_parser *parser, ptx_text name)
{
    ptx_module *module = parser->module;
    const int nesting = parser->nesting;
    /* The name belongs to the module's scope, though the function's own scope is already open. */
    parser->nesting = 0;
    ptx_operand operand = ptx_look_up(parser, name).operand;
    if (operand.kind != PTX_FUNCTION) {
        operand = (ptx_operand){.kind = PTX_FUNCTION, .index = module->function_count};
        PTX_APPEND(parser, module->functions, module->function_count);
        declare_operand(parser, name, operand);
    }
    parser->nesting = nesting;
    return operand.index;
}

static void read_function(ptx_parser *parser, bool is_kernel)
{
    ptx_function *function = &parser->function;
    *function = (ptx_function){.is_kernel = is_kernel, .frame_bytes = PTX_FIRST_START};
    parser->local_depot = parser->location = 0;
    ptx_open_scope(parser);
    function->has_result = !is_kernel && read_parameters(parser);
    function->name = read_name(parser);
    const uint32_t index = declare_function(parser, function->name);
    function->first_parameter = parser->module->variable_count;
    function->parameter_count = read_parameters(parser);
    read_directives(parser);
    if (accept(parser, "{"))
        read_body(parser);
    else
        expect(parser, ";");
    if (parser->module->error[0])
        return;
    ptx_close_scope(parser);
    parser->module->functions[index] = *function;
}

/* The module */

static void read_declaration(ptx_parser *parser)
{
    ptx_space space;
    if (accept(parser, ".visible") || accept(parser, ".extern") || accept(parser, ".weak"))
        return;
    const ptx_text word = parser->lexer.text;
    if (ptx_is(word, ".version") || ptx_is(word, ".target") || ptx_is(word, ".address_size") ||
        ptx_is(word, ".file")) {
        skip_line(parser);
    } else if (accept(parser, ".section")) {
        ptx_skip_through(&parser->lexer, "}");
    } else if (accept(parser, ".entry") || accept(parser, ".func")) {
        read_function(parser, ptx_is(word, ".entry"));
    } else if (ptx_read_space(&parser->lexer, &space) && space <= PTX_SHARED) {
        read_variable(parser, space);
        expect(parser, ";");
    } else {
        ptx_fail(parser, "a directive is not supported");
    }
}

/* Adds the address of a variable or a function to an operand that names it. This waits for the
 * module's end, since shared addresses depend on the number of shared variables. */
static void add_address(const ptx_module *module, ptx_operand *operand)
{
    if (operand->kind == PTX_FUNCTION)
        operand->offset += PTX_FIRST_FUNCTION + operand->index;
    if (operand->kind != PTX_VARIABLE)
        return;
    const uint64_t address = ptx_address(operand->index);
    const bool is_shared = module->variables[operand->index].space == PTX_SHARED;
    operand->offset += is_shared ? ptx_generic_to_shared(module, address) +
                                       module->variables[operand->index].misalignment
                                 : address;
}

bool ptx_parse(ptx_module *module, ptx_text text, ptx_files user_files)
{
    *module = (ptx_module){0};
    ptx_parser parser = {.module = module, .lexer.text = {"", 0}, .user_files = user_files};
    if (text.length > MAX_TEXT_BYTES)
        return ptx_fail(&parser, "it is longer than 64 MiB");
    module->text = ptx_checked(&parser, strndup(text.start, text.length));
    if (!module->text || !PTX_APPEND(&parser, module->locations, module->location_count))
        return false;
    parser.lexer.text.start = module->text;
    for (ptx_advance(&parser.lexer); parser.lexer.token != PTX_END;)
        read_declaration(&parser);
    for (uint32_t i = 0; i < module->function_count && !module->error[0]; i++)
        if (module->functions[i].is_kernel && !ptx_analyse_kernel(module, i))
            ptx_checked(&parser, NULL);
    for (uint32_t i = 0; i < module->instruction_count && !module->error[0]; i++)
        for (int j = 0; j < PTX_SOURCES; j++)
            add_address(module, &module->instructions[i].sources[j]);

    free(parser.symbols);
    free(parser.jumps);
    sim_map_clear(&parser.symbol_of);
    sim_map_clear(&parser.location_of);
    sim_map_clear(&parser.inlined_at);
    return !module->error[0];
}

void ptx_free(ptx_module *module)
{
    free(module->text);
    free(module->functions);
    free(module->variables);
    free(module->instructions);
    free(module->locations);
    free(module->unset_registers);
    free(module->lists);
    free(module->shared_variables);
    free(module->data);
}
