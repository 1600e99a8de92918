/* Cuts PTX into tokens, one at a time. */
#pragma once

#include "simulator/ptx/ptx.h"

/* The kinds of token. ld.global.f32 is three tokens: one PTX_NAME and two PTX_DOTTED. */
typedef enum { PTX_END, PTX_NAME, PTX_DOTTED, PTX_NUMBER, PTX_STRING, PTX_PUNCTUATION } ptx_token;

typedef struct {
    ptx_token token;
    ptx_text text;
} ptx_lexer;

/* Moves to the next token, and returns the text of the one that it leaves. */
ptx_text ptx_advance(ptx_lexer *lexer);

/* Advances and returns true if the current token is `text`. */
bool ptx_accept(ptx_lexer *lexer, const char *text);

/* Advances past the next token that is `text`, or to the end of the PTX. */
void ptx_skip_through(ptx_lexer *lexer, const char *text);

/* Reads a number that may be negative, as the bits of that type. Returns false if there is none. */
bool ptx_read_number(ptx_lexer *lexer, ptx_type type, uint64_t *bits);

/* These read a type, such as .f32, or a state space, such as .global. They return false, and do not
 * advance, if the current token is something else. */
bool ptx_read_type(ptx_lexer *lexer, ptx_type *type);
bool ptx_read_space(ptx_lexer *lexer, ptx_space *space);
