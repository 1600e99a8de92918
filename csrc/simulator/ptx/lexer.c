/* Reads PTX's tokens: names, numbers, strings and punctuation. */
#include "simulator/ptx/lexer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "simulator/ptx/types.h"

bool ptx_is(ptx_text text, const char *word)
{
    return strlen(word) == (size_t)text.length && memcmp(text.start, word, text.length) == 0;
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

static const char *skip_space(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n");
        if (at[0] == '/' && at[1] == '/') {
            at += strcspn(at, "\n");
        } else if (at[0] == '/' && at[1] == '*') {
            for (at += 2; *at && (at[0] != '*' || at[1] != '/');)
                at++;
            at += *at ? 2 : 0;
        } else {
            return at;
        }
    }
}

ptx_text ptx_advance(ptx_lexer *lexer)
{
    const ptx_text left = lexer->text;
    const char *start = skip_space(left.start + left.length), *end = start + 1;
    if (!*start) {
        lexer->token = PTX_END;
        end = start;
    } else if (isdigit((unsigned char)*start)) {
        lexer->token = PTX_NUMBER;
        while (is_in_word(*end) || *end == '.')
            end++;
    } else if (*start == '"') {
        lexer->token = PTX_STRING;
        end += strcspn(end, "\"\n");
        end += *end == '"';
    } else if (is_in_word(*start) || *start == '%' || *start == '.') {
        lexer->token = *start == '.' ? PTX_DOTTED : PTX_NAME;
        while (is_in_word(*end) || (end[0] == ':' && end[1] == ':'))
            end += 1 + (*end == ':');
    } else {
        lexer->token = PTX_PUNCTUATION;
    }
    lexer->text = (ptx_text){start, (int)(end - start)};
    return left;
}

bool ptx_accept(ptx_lexer *lexer, const char *text)
{
    const bool is_next = ptx_is(lexer->text, text);
    if (is_next)
        ptx_advance(lexer);
    return is_next;
}

void ptx_skip_through(ptx_lexer *lexer, const char *text)
{
    while (lexer->token != PTX_END && !ptx_accept(lexer, text))
        ptx_advance(lexer);
}

bool ptx_read_number(ptx_lexer *lexer, ptx_type type, uint64_t *bits)
{
    const bool is_negative = ptx_accept(lexer, "-");
    if (lexer->token != PTX_NUMBER)
        return false;
    const ptx_text text = lexer->text;
    /* 0f3F800000 is a float's bits, and 0d3FF0000000000000 a double's. */
    const int prefix = text.start[0] == '0' ? tolower((unsigned char)text.start[1]) : 0;
    int float_bits = prefix == 'f' ? 32 : prefix == 'd' ? 64 : 0;
    char *end;
    if (float_bits) {
        *bits = strtoull(text.start + 2, &end, 16);
    } else if (memchr(text.start, '.', text.length)) {
        *bits = ptx_bits_of_double(strtod(text.start, &end));
        float_bits = 64;
    } else {
        *bits = strtoull(text.start, &end, 0);
        end += *end == 'U';
    }
    if (end < text.start + text.length)
        return false;
    lexer->text.length = (int)(end - text.start); /* an exponent's sign does not end the token */
    ptx_advance(lexer);

    if (is_negative)
        *bits = float_bits ? *bits ^ (uint64_t)1 << (float_bits - 1) : -*bits;
    if (float_bits == 64 && type.bits == 32)
        *bits = ptx_bits_of_float((float)ptx_double_of(*bits));
    if (float_bits == 32 && type.kind == 'f' && type.bits == 64)
        *bits = ptx_bits_of_double(ptx_float_of(*bits));
    return true;
}

bool ptx_read_type(ptx_lexer *lexer, ptx_type *type)
{
    static const char *const plain[] = {".b8",  ".b16", ".b32", ".b64", ".u8",
                                        ".u16", ".u32", ".u64", ".s8",  ".s16",
                                        ".s32", ".s64", ".f16", ".f32", ".f64"};
    for (size_t i = 0; i < sizeof plain / sizeof *plain; i++)
        if (ptx_accept(lexer, plain[i])) {
            *type = (ptx_type){plain[i][1], (uint8_t)strtoul(plain[i] + 2, NULL, 10), false};
            return true;
        }
    if (ptx_accept(lexer, ".f16x2"))
        *type = (ptx_type){'f', 32, true};
    else if (ptx_accept(lexer, ".pred"))
        *type = (ptx_type){'p', 1, false};
    else
        return false;
    return true;
}

bool ptx_read_space(ptx_lexer *lexer, ptx_space *space)
{
    static const char *const names[] = {
        [PTX_GLOBAL] = ".global", [PTX_CONST] = ".const", [PTX_SHARED] = ".shared",
        [PTX_LOCAL] = ".local",   [PTX_PARAM] = ".param",
    };
    for (ptx_space i = PTX_GLOBAL; i <= PTX_PARAM; i++)
        if (ptx_accept(lexer, names[i])) {
            *space = i;
            return true;
        }
    return false;
}
