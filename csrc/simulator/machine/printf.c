/* A kernel's printf and assert. The compiler packs printf's arguments into a local array, each
 * aligned to its size, with floats as doubles and small integers as ints. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "simulator/machine/internal.h"

/* A GPU's printf takes at most 32 arguments, and uses 256 bytes of its buffer for each call. */
enum { MAX_ARGUMENTS = 32, RECORD_BYTES = 256 };
enum { MAX_WIDTH = 4096, PRINTF_FUEL = 64, BYTE_FUEL = 8 };

/* An allocation's bytes as one lane sees them, and an offset into them. */
typedef struct {
    const unsigned char *start;
    int64_t offset;
    sim_place place;
} bytes;

typedef struct {
    const sim_warp *warp;
    const sim_op *call;
    unsigned lane;
    sim_machine *machine;
    bytes arguments; /* the packed arguments; the offset advances as each is read */
    int argument_count;
} printer;

static void raise_fault(const printer *p, sim_fault fault)
{
    fault.lanes = 1U << p->lane;
    sim_raise(p->warp, p->call, fault);
}

static bytes bytes_at(const printer *p, uint64_t address)
{
    const sim_place place = sim_locate(p->warp, p->warp->active.depth, address);
    const unsigned char *start = place.data ? place.data + p->lane * place.lane_stride : NULL;
    return (bytes){start, (int64_t)(address - place.start), place};
}

/* Returns the string at an address, up to its NUL or to the end of its allocation. */
static ptx_text read_string(const printer *p, uint64_t address)
{
    const bytes string = bytes_at(p, address);
    if (!address)
        return (ptx_text){"(null)", 6};
    if (!string.start || string.offset < 0 || string.offset >= string.place.size) {
        raise_fault(p, (sim_fault){.kind = SIM_FAULT_PRINTF_ARGUMENT});
        return (ptx_text){"", 0};
    }
    const char *start = (const char *)string.start + string.offset;
    const size_t length =
        strnlen(start, ga_min(string.place.size - string.offset, SIM_MAX_OUTPUT_BYTES));
    sim_use_fuel(p->warp->block, length);
    SIM_NOTIFY(p->machine, print, p->warp, p->call, p->lane, &string.place,
               (sim_range){string.offset, string.offset + (int64_t)length});
    return (ptx_text){start, (int)length};
}

static uint64_t take_argument(printer *p, int size)
{
    bytes *arguments = &p->arguments;
    if (++p->argument_count == MAX_ARGUMENTS + 1)
        raise_fault(p, (sim_fault){.kind = SIM_FAULT_PRINTF_COUNT});
    if (!arguments->start || arguments->offset < 0 || arguments->offset > arguments->place.size ||
        ga_round_up(arguments->offset, size) + size > arguments->place.size) {
        raise_fault(p, (sim_fault){.kind = SIM_FAULT_PRINTF_ARGUMENT});
        return 0;
    }
    arguments->offset = ga_round_up(arguments->offset, size) + size;
    SIM_NOTIFY(p->machine, print, p->warp, p->call, p->lane, &arguments->place,
               (sim_range){arguments->offset - size, arguments->offset});
    return ptx_load_bits(arguments->start + arguments->offset - size, size);
}

#define PRINT(p, ...)                                                                              \
    advance(p, snprintf((p)->machine->output + (p)->machine->output_bytes,                         \
                        SIM_MAX_OUTPUT_BYTES + 1 - (p)->machine->output_bytes, __VA_ARGS__))

static void advance(const printer *p, int printed)
{
    uint32_t *length = &p->machine->output_bytes;
    *length = ga_min(*length + ga_max(printed, 0), SIM_MAX_OUTPUT_BYTES);
    sim_use_fuel(p->warp->block, BYTE_FUEL * ga_max(printed, 0));
}

static bool accept(ptx_text *format, const char *any_of)
{
    if (!format->length || !strchr(any_of, *format->start))
        return false;
    format->start++;
    format->length--;
    return true;
}

/* Reads a width or a precision. */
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
    const char *length = format->start;
    int bits = 32;
    while (accept(format, "hlzjt"))
        bits = format->start[-1] != 'h' ? 64 : (int)ga_max(bits / 2, 8);
    if (bits == 8 || (bits == 64 && *length != 'l'))
        raise_fault(p, (sim_fault){.kind = SIM_FAULT_PRINTF_LENGTH,
                                   .text = {length, (int)(format->start - length)}});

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
        const uint64_t value = ptx_extend(take_argument(p, bits == 64 ? 8 : 4), type);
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
        PRINT(p, safe, width, precision, ptx_double_of(take_argument(p, 8)));
    }
}

int sim_printf(const sim_warp *warp, const sim_op *call, unsigned lane, uint64_t format,
               uint64_t arguments)
{
    sim_block *block = warp->block;
    sim_machine *machine = block->machine;
    if (block->is_stopped || !sim_require_order(block))
        return 0;
    printer p = {.warp = warp, .call = call, .lane = lane, .machine = machine};
    p.arguments = bytes_at(&p, arguments);
    sim_use_fuel(block, PRINTF_FUEL);
    if (++machine->printfs > SIM_MAX_PRINTFS) {
        raise_fault(&p, (sim_fault){.kind = SIM_FAULT_PRINTF_FLOOD});
        sim_stop(block, SIM_STOPPED);
    }
    if (machine->printfs == machine->launch->printf_limit / RECORD_BYTES + 1)
        raise_fault(&p,
                    (sim_fault){.kind = SIM_FAULT_PRINTF_BUFFER, .number = machine->printfs - 1});
    if (!machine->output)
        machine->output = sim_checked(block, malloc(SIM_MAX_OUTPUT_BYTES + 1));
    if (!machine->output)
        return 0;

    ptx_text rest = read_string(&p, format);
    while (rest.length && machine->output_bytes < SIM_MAX_OUTPUT_BYTES) {
        if (accept(&rest, "%")) {
            print_conversion(&p, &rest);
        } else {
            machine->output[machine->output_bytes++] = *rest.start++;
            rest.length--;
        }
    }
    if (machine->output_bytes == SIM_MAX_OUTPUT_BYTES)
        raise_fault(&p, (sim_fault){.kind = SIM_FAULT_OUTPUT_CUT});
    return p.argument_count;
}

void sim_fail_assert(const sim_warp *warp, const sim_op *call, unsigned lane, uint64_t condition)
{
    const printer p = {.warp = warp, .call = call, .lane = lane, .machine = warp->block->machine};
    raise_fault(&p, (sim_fault){.kind = SIM_FAULT_ASSERT, .text = read_string(&p, condition)});
}
