/* A kernel's printf and assert. The compiler packs printf's arguments into a local array, each
 * aligned to its size, with floats as doubles and small integers as ints. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "simulator/arithmetic.h"
#include "simulator/state.h"

enum { MAX_WIDTH = 4096, PRINTF_STEPS = 64, BYTE_STEPS = 8 };

typedef struct {
    sim_state *sim;
    const sim_warp *warp;
    unsigned lane;
    int line;
    sim_place arguments; /* its offset moves on as they are taken */
    int argument_count;
} printer;

static void report(const printer *p, sim_cause cause)
{
    sim_report_lanes(p->sim, cause, sim_on_line(p->line), p->warp, 1U << p->lane, (sim_offence){0});
}

/* Up to its NUL, or the end of its array. */
static ptx_text read_string(const printer *p, uint64_t address)
{
    const sim_place place = sim_locate(p->sim, p->warp, p->lane, address);
    if (!address)
        return (ptx_text){"(null)", 6};
    if (place.offset < 0 || place.offset >= place.size) {
        report(p, SIM_PRINTF_ARGUMENT);
        return (ptx_text){"", 0};
    }
    const char *start = (const char *)place.data + place.offset;
    const size_t length = strnlen(start, ga_min(place.size - place.offset, SIM_MAX_OUTPUT_BYTES));
    p->sim->steps += length;
    return (ptx_text){start, (int)length};
}

static uint64_t take_argument(printer *p, int bytes)
{
    sim_place *arguments = &p->arguments;
    uint64_t value = 0;
    p->argument_count++;
    if (arguments->offset < 0 || arguments->offset > arguments->size ||
        ga_round_up(arguments->offset, bytes) + bytes > arguments->size) {
        report(p, SIM_PRINTF_ARGUMENT);
        return 0;
    }
    arguments->offset = ga_round_up(arguments->offset, bytes) + bytes;
    memcpy(&value, arguments->data + arguments->offset - bytes, bytes);
    return value;
}

#define PRINT(p, ...)                                                                              \
    advance(p, snprintf((p)->sim->results->output + (p)->sim->results->output_bytes,               \
                        SIM_MAX_OUTPUT_BYTES + 1 - (p)->sim->results->output_bytes, __VA_ARGS__))

static void advance(const printer *p, int printed)
{
    uint32_t *bytes = &p->sim->results->output_bytes;
    *bytes = ga_min(*bytes + ga_max(printed, 0), SIM_MAX_OUTPUT_BYTES);
    p->sim->steps += BYTE_STEPS * ga_max(printed, 0);
}

static bool accept(ptx_text *format, const char *any_of)
{
    if (!format->length || !strchr(any_of, *format->start))
        return false;
    format->start++;
    format->length--;
    return true;
}

/* A width or a precision. */
static int read_count(printer *p, ptx_text *format)
{
    if (accept(format, "*"))
        return (int)ga_clamp((int32_t)take_argument(p, 4), -MAX_WIDTH, MAX_WIDTH);
    int count = 0;
    while (accept(format, "0123456789"))
        count = (int)ga_min(10 * count + format->start[-1] - '0', MAX_WIDTH);
    return count;
}

/* Prints what follows a %. The host's snprintf is given a format that is made here, so that it
 * never sees one that the kernel wrote. */
static void print_conversion(printer *p, ptx_text *format)
{
    const char *start = format->start;
    while (accept(format, "-+ #0"))
        continue;
    const int flag_count = (int)ga_min(format->start - start, 8), width = read_count(p, format);
    const int precision = accept(format, ".") ? read_count(p, format) : -1;
    int bits = 32;
    while (accept(format, "hlzjt"))
        bits = format->start[-1] != 'h' ? 64 : (int)ga_max(bits / 2, 8);

    const bool is_integer = accept(format, "diouxX");
    if (!is_integer && !accept(format, "fFeEgGaAcsp")) {
        if (accept(format, "%"))
            PRINT(p, "%%");
        else
            PRINT(p, "%%%.*s", (int)(format->start - start), start);
        return;
    }
    const char conversion = format->start[-1];
    char safe[24];
    snprintf(safe, sizeof safe, "%%%.*s*.*%s%c", flag_count, start, is_integer ? "ll" : "",
             conversion);
    if (is_integer) {
        const ptx_type type = {conversion == 'd' || conversion == 'i' ? 's' : 'u', bits, false};
        const uint64_t value = sim_extend(take_argument(p, bits == 64 ? 8 : 4), type);
        PRINT(p, safe, width, precision, (unsigned long long)value);
    } else if (conversion == 'c') {
        PRINT(p, safe, width, -1, (int)take_argument(p, 4));
    } else if (conversion == 's') {
        const ptx_text text = read_string(p, take_argument(p, 8));
        const int length = precision < 0 ? text.length : (int)ga_min(precision, text.length);
        PRINT(p, safe, width, length, text.start);
    } else if (conversion == 'p') {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it is only printed
        PRINT(p, safe, width, -1, (void *)take_argument(p, 8));
    } else {
        PRINT(p, safe, width, precision, sim_double_of(take_argument(p, 8)));
    }
}

int sim_printf(sim_state *sim, const sim_warp *warp, unsigned lane, int line, uint64_t format,
               uint64_t arguments)
{
    printer p = {sim, warp, lane, line, sim_locate(sim, warp, lane, arguments), 0};
    sim_results *results = sim->results;
    sim->steps += PRINTF_STEPS;
    if (++sim->printfs > SIM_MAX_PRINTFS && sim->status == SIM_FINISHED) {
        report(&p, SIM_PRINTF_FLOOD);
        sim_stop(sim, SIM_STOPPED);
    }
    if (!results->output)
        results->output = sim_checked(sim, malloc(SIM_MAX_OUTPUT_BYTES + 1));
    if (!results->output)
        return 0;

    ptx_text rest = read_string(&p, format);
    while (rest.length && results->output_bytes < SIM_MAX_OUTPUT_BYTES) {
        if (accept(&rest, "%")) {
            print_conversion(&p, &rest);
        } else {
            results->output[results->output_bytes++] = *rest.start++;
            rest.length--;
        }
    }
    if (results->output_bytes == SIM_MAX_OUTPUT_BYTES)
        report(&p, SIM_OUTPUT_CUT);
    return p.argument_count;
}

void sim_fail_assert(sim_state *sim, const sim_warp *warp, unsigned lane, int line,
                     uint64_t condition)
{
    const printer p = {.sim = sim, .warp = warp, .lane = lane, .line = line};
    const ptx_text text = read_string(&p, condition);
    const sim_offence offence = {.thread = warp->first_thread + lane};
    sim_finding *finding = sim_report(sim, SIM_ASSERT, sim_on_line(line), offence);
    if (finding && finding->first.thread == offence.thread)
        snprintf(finding->text, sizeof finding->text, "%.*s", text.length, text.start);
}
