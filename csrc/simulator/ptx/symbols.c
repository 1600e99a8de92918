/* The parser's errors and its table of names. The scopes of names nest, because inline assembly
 * declares the same ones again and again. */
#include <stdio.h>

#include "simulator/ptx/addresses.h"
#include "simulator/ptx/parser.h"

bool ptx_fail(ptx_parser *parser, const char *what)
{
    ptx_module *module = parser->module;
    if (!module->error[0]) {
        const ptx_text near = parser->lexer.text;
        snprintf(module->error, sizeof module->error, "%s, at '%.*s'", what, near.length,
                 near.start);
    }
    parser->lexer = (ptx_lexer){PTX_END, {"", 0}};
    return false;
}

void *ptx_checked(ptx_parser *parser, void *allocated)
{
    if (!allocated)
        ptx_fail(parser, "there is not enough memory");
    return allocated;
}

uint64_t ptx_expect_number(ptx_parser *parser, ptx_type type)
{
    uint64_t bits;
    return ptx_read_number(&parser->lexer, type, &bits) ? bits
                                                        : ptx_fail(parser, "a number is missing");
}

uint64_t ptx_expect_integer(ptx_parser *parser)
{
    return ptx_expect_number(parser, (ptx_type){'u', 64, false});
}

/* Hashes a name and its scope with FNV-1a. Names are compared only by their hashes, since 64 bits
 * make a collision too rare to matter. */
static uint64_t key_of(ptx_text name, uint32_t scope)
{
    const uint64_t prime = 0x100000001b3;
    uint64_t hash = 0xcbf29ce484222325;
    for (int i = 0; i < name.length; i++)
        hash = (hash ^ (unsigned char)name.start[i]) * prime;
    return hash * prime + scope;
}

static ptx_symbol look_in_scope(const ptx_parser *parser, ptx_text name, int nesting)
{
    const uint64_t found =
        sim_map_get(&parser->symbol_of, key_of(name, parser->scopes[nesting].id));
    return found ? parser->symbols[found - 1] : (ptx_symbol){0};
}

ptx_symbol ptx_look_up(const ptx_parser *parser, ptx_text name)
{
    ptx_symbol symbol = {0};
    for (int nesting = parser->nesting; nesting >= 0 && !symbol.sort; nesting--)
        symbol = look_in_scope(parser, name, nesting);
    return symbol;
}

void ptx_declare(ptx_parser *parser, ptx_text name, ptx_symbol symbol)
{
    ptx_symbol *added = PTX_APPEND(parser, parser->symbols, parser->symbol_count);
    if (!added)
        return;
    *added = symbol;
    const uint64_t key = key_of(name, parser->scopes[parser->nesting].id);
    if (!sim_map_put(&parser->symbol_of, key, parser->symbol_count))
        ptx_checked(parser, NULL);
}

void ptx_open_scope(ptx_parser *parser)
{
    if (parser->nesting + 1 == PTX_MAX_NESTING)
        ptx_fail(parser, "braces nest too deeply");
    else
        parser->scopes[++parser->nesting] =
            (struct ptx_scope){++parser->scope_count, parser->jump_count};
}

void ptx_close_scope(ptx_parser *parser)
{
    const struct ptx_scope scope = parser->scopes[parser->nesting];
    uint32_t unresolved = scope.first_jump;
    for (uint32_t i = scope.first_jump; i < parser->jump_count; i++) {
        const struct ptx_jump jump = parser->jumps[i];
        const ptx_symbol label = look_in_scope(parser, jump.label, parser->nesting);
        if (label.sort == PTX_IS_LABEL)
            parser->module->lists[jump.list_item] = label.first;
        else
            parser->jumps[unresolved++] = jump;
    }
    parser->jump_count = unresolved;
    parser->nesting--;
}

void ptx_list(ptx_parser *parser, uint32_t item)
{
    uint32_t *added = PTX_APPEND(parser, parser->module->lists, parser->module->list_count);
    if (added)
        *added = item;
}

void ptx_list_label(ptx_parser *parser, ptx_text label)
{
    const uint32_t item = parser->module->list_count;
    ptx_list(parser, 0);
    if (parser->module->list_count == item)
        return;
    struct ptx_jump *jump = PTX_APPEND(parser, parser->jumps, parser->jump_count);
    if (jump)
        *jump = (struct ptx_jump){label, item};
}

uint32_t ptx_add_variable(ptx_parser *parser, ptx_variable variable)
{
    ptx_module *module = parser->module;
    if (module->variable_count == PTX_MAX_VARIABLES)
        return ptx_fail(parser, "there are too many variables");
    ptx_variable *added = PTX_APPEND(parser, module->variables, module->variable_count);
    if (!added)
        return 0;
    *added = variable;
    return module->variable_count - 1;
}
