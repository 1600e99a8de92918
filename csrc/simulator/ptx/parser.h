/* The parser's state, and what the files that build a module offer each other. */
#pragma once

#include "simulator/containers.h"
#include "simulator/ptx/lexer.h"

enum { PTX_MAX_NESTING = 64 };

typedef struct {
    enum { PTX_UNDECLARED, PTX_IS_OPERAND, PTX_IS_LABEL, PTX_IS_TARGETS } sort;
    ptx_operand operand;
    /* For a label, `first` is the index of its instruction. For a list of branch targets, these are
     * its start and length in the module's `lists`. */
    uint32_t first, count;
} ptx_symbol;

typedef struct {
    ptx_lexer lexer;
    ptx_module *module;
    ptx_function function; /* the function that is being read */

    ptx_symbol *symbols;
    uint32_t symbol_count;
    sim_map symbol_of; /* maps the hash of a name and its scope to 1 + the symbol's index */
    struct ptx_scope {
        uint32_t id, first_jump;
    } scopes[PTX_MAX_NESTING];
    int nesting;
    uint32_t scope_count;

    /* The uses of labels that are not yet resolved, since a label may be defined after its use.
     * Each is resolved when the label's scope ends. */
    struct ptx_jump {
        ptx_text label;
        uint32_t list_item;
    } *jumps;
    uint32_t jump_count;

    /* 1 + the index of the variable that holds all of the function's local arrays, or 0. */
    uint32_t local_depot;
    /* 1 + the index of the one variable that all extern __shared__ arrays share, or 0. */
    uint32_t dynamic_shared;

    bool has_nounroll; /* that pragma stands before the next instruction */

    ptx_files user_files;
    uint32_t location;   /* the source location of the instructions being read */
    uint64_t place;      /* the key of their .loc */
    sim_map location_of; /* maps a user's file and line to its location */
    sim_map inlined_at;  /* maps a place in any file to the user's location that it stands for */
} ptx_parser;

/* Records the first error, and ends the text so that every loop ends. Always returns false. */
bool ptx_fail(ptx_parser *parser, const char *what);
#define PTX_APPEND(parser, items, count) ptx_checked(parser, SIM_APPEND(items, count))
void *ptx_checked(ptx_parser *parser, void *allocated);

/* These read a number, or fail. */
uint64_t ptx_expect_number(ptx_parser *parser, ptx_type type);
uint64_t ptx_expect_integer(ptx_parser *parser);

void ptx_open_scope(ptx_parser *parser);
void ptx_close_scope(ptx_parser *parser);
void ptx_declare(ptx_parser *parser, ptx_text name, ptx_symbol symbol);
ptx_symbol ptx_look_up(const ptx_parser *parser, ptx_text name);

/* These append a number, or the index of a label's instruction, to the module's `lists`. */
void ptx_list(ptx_parser *parser, uint32_t item);
void ptx_list_label(ptx_parser *parser, ptx_text label);

/* Returns the new variable's index. */
uint32_t ptx_add_variable(ptx_parser *parser, ptx_variable variable);

/* decoder.c: reads one instruction, through its semicolon. */
void ptx_decode(ptx_parser *parser, ptx_instruction *instruction);

/* locations.c: reads what follows .loc, and sets the parser's location. */
void ptx_read_location(ptx_parser *parser);

/* flow.c, choices.c and definitions.c: these analyse a function once it is read. The first must run
 * before the others. A result of false means that there is no memory. */
bool ptx_analyse_flow(ptx_module *module, ptx_function *function);
void ptx_mark_choices(ptx_module *module, const ptx_function *function);
bool ptx_list_unset_registers(ptx_module *module, ptx_function *function);

/* flow.c: finds the nth instruction that can follow another. Both are indexes in the function.
 * Returns false if there is none. */
bool ptx_successor(const ptx_module *module, const ptx_function *function, uint32_t from,
                   uint32_t n, uint32_t *to);

/* kernels.c: analyses a kernel once the whole module is read. Returns false if out of memory. */
bool ptx_analyse_kernel(ptx_module *module, uint32_t index);
