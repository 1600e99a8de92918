/* A PTX module, decoded into the form that the simulator runs. It never changes afterwards. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PTX_WARP_SIZE = 32,
    PTX_MAX_ACCESS_BYTES = 32, /* the most that one lane accesses: four 64-bit values */
};

/* A substring of the module's text. It does not end with a NUL. */
typedef struct {
    const char *start;
    int length;
} ptx_text;

typedef enum { PTX_GENERIC, PTX_GLOBAL, PTX_CONST, PTX_SHARED, PTX_LOCAL, PTX_PARAM } ptx_space;

/* A type, as PTX spells it: .s32 is {'s', 32}, .f16x2 is {'f', 32, true}, and .pred is {'p', 1}. */
typedef struct {
    char kind;
    uint8_t bits;
    bool is_pair;
} ptx_type;

typedef enum {
    PTX_UNSUPPORTED,
#define ROW(opcode, ...) PTX_##opcode,
#include "simulator/ptx/instructions.def"
} ptx_opcode;

// clang-format off
/* The second operation of an instruction: the add of atom.add, or the and of setp.lt.and. */
typedef enum {
    PTX_BY_NOTHING, PTX_BY_AND, PTX_BY_OR, PTX_BY_XOR, PTX_BY_ADD, PTX_BY_MIN, PTX_BY_MAX,
    PTX_BY_INC, PTX_BY_DEC, PTX_BY_CAS, PTX_BY_EXCH, PTX_BY_POPC,
} ptx_operation;

/* An instruction's modifiers. Each bit stands for the suffix of the same name. */
enum {
    PTX_RN = 1 << 0, PTX_RZ = 1 << 1, PTX_RM = 1 << 2, PTX_RP = 1 << 3,
    PTX_INTEGRAL = 1 << 4, /* the i of .rni */
    PTX_FTZ = 1 << 5, PTX_SAT = 1 << 6, PTX_APPROX = 1 << 7,
    PTX_LO = 1 << 8, PTX_HI = 1 << 9, PTX_WIDE = 1 << 10, PTX_CC = 1 << 11,
    PTX_LEFT = 1 << 12, PTX_RIGHT = 1 << 13, PTX_WRAP = 1 << 14, PTX_CLAMP = 1 << 15,
    PTX_SHIFTAMT = 1 << 16, PTX_TO = 1 << 17,
    PTX_FULL = 1 << 18,
    PTX_UP = 1 << 19, PTX_DOWN = 1 << 20, PTX_BFLY = 1 << 21, PTX_IDX = 1 << 22,
    PTX_ALL = 1 << 23, PTX_ANY = 1 << 24, PTX_UNI = 1 << 25, PTX_BALLOT = 1 << 26,
    PTX_SYNC = 1 << 27,
    PTX_ORDERING = 1 << 28, /* any of the suffixes below */
    PTX_HINT = 1 << 29,     /* any suffix that changes no result, such as a cache policy */
};

/* The suffixes that say how an access or a fence is ordered. PTX_RELAXED is set for anything that
 * is relaxed or stronger, PTX_CTA limits the scope to the block, and PTX_NC is a read-only load. */
enum {
    PTX_VOLATILE = 1, PTX_RELAXED = 2, PTX_ACQUIRE = 4, PTX_RELEASE = 8, PTX_CTA = 16, PTX_NC = 32,
};

/* The outcomes for which a comparison holds: .le is PTX_LESS | PTX_EQUAL. */
enum { PTX_LESS = 1, PTX_EQUAL = 2, PTX_GREATER = 4, PTX_UNORDERED = 8 };
/* The classes of number for which testp holds. */
enum { PTX_NORMAL = 1, PTX_SUBNORMAL = 2, PTX_INFINITE = 4, PTX_NAN = 8 };

/* Special registers. Those before PTX_NTID differ among a block's threads. */
enum {
    PTX_TID, PTX_LANEID = PTX_TID + 3, PTX_WARPID,
    PTX_LANEMASK_EQ, PTX_LANEMASK_LT, PTX_LANEMASK_LE, PTX_LANEMASK_GT, PTX_LANEMASK_GE,
    PTX_NTID, PTX_CTAID = PTX_NTID + 3, PTX_NCTAID = PTX_CTAID + 3,
    PTX_WARP_SZ = PTX_NCTAID + 3, PTX_DYNAMIC_SMEM_SIZE, PTX_SPECIAL_REGISTERS,
};
// clang-format on

/* A warp keeps a function's registers in a frame. There a register is a row with a value of 4 or 8
 * bytes for each lane, and a predicate is one word with a bit for each lane.
 *
 * Every frame starts with two predicates. The first receives discarded results, so it is harmless
 * to write to a destination operand that was left zeroed. The second is the carry flag of
 * add.cc. */
enum { PTX_CARRY_START = 4, PTX_FIRST_START = 8 };
enum { PTX_ROW_ALIGNMENT = 64 }; /* the host's cache line */

/* An operand. Its value is `offset` plus the value of the register, variable or function that
 * `index` names. An immediate has only an offset. A negated predicate has an offset of 1, which
 * flips its lowest bit, the only one that counts. */
typedef struct {
    enum { PTX_IMMEDIATE, PTX_REGISTER, PTX_SPECIAL, PTX_VARIABLE, PTX_FUNCTION } kind;
    uint32_t index;
    /* A register's byte offset in its frame, and its bytes per lane, which are 0 for a
     * predicate. */
    uint32_t start, lane_bytes;
    uint64_t offset;
} ptx_operand;

/* A line of one of the user's files. Instructions hold an index into the module's table of these,
 * where entry 0 stands for an unknown place. */
typedef struct {
    int file, line;
} ptx_location;

/* A comparison or a min of a thread's index in the grid with a limit that all threads share, as in
 * i < n. */
typedef struct {
    uint8_t axes; /* a bit for each axis that the index varies along; 0 for any other instruction */
    uint8_t index_source;
    bool is_inclusive; /* the index may equal the limit */
} ptx_grid_guard;

enum { PTX_DESTINATIONS = 4, PTX_SOURCES = 5 };

typedef struct {
    ptx_opcode opcode;
    ptx_operation operation;
    uint32_t modifiers, ordering;
    unsigned condition;
    ptx_space space;
    /* The types of the result and of the sources. They differ only if the instruction names two, as
     * cvt.f32.s32 does. */
    ptx_type type, source_type;
    int vector_size;
    bool is_guarded;
    ptx_operand guard;
    int destination_count, source_count;
    ptx_operand destinations[PTX_DESTINATIONS];
    ptx_operand sources[PTX_SOURCES]; /* an address, or a call's function, comes first */

    /* The start and length of a list in the module's `lists`. It holds a branch's targets, or a
     * call's result and then its arguments. */
    uint32_t list, list_count;
    bool has_result;

    /* The parts of a load that the compiler may have added; see uses.c. */
    unsigned unused_values; /* a bit for each value of a vector that nothing uses */
    bool is_speculative;
    /* True for a poll: a volatile or atomic load, or an atomic whose result is used. A thread may
     * repeat one to wait for another thread. */
    bool is_poll;
    bool is_waited_on; /* a poll that a loop repeats, at one address, until its value changes */
    /* A read whose value is used in an address or is stored to global memory, and is never tested
     * for equality. */
    bool is_only_data;
    bool is_checked_by_cas;   /* a read whose value is the `compare` operand of an atomicCAS */
    bool stores_constant;     /* a store of numbers that are written in the source */
    bool stores_member;       /* a store that may be one of several that copy a struct */
    bool has_uniform_address; /* the compiler can see that all lanes have the same address */

    /* For a branch that only chooses values, a list in the module's `lists`. It has the branch and
     * the instructions up to where its paths join, as indexes in the function; see choices.c. */
    uint32_t choice_list, choice_length;
    ptx_grid_guard grid_guard; /* see guards.c */
    /* True if it reads or writes a register that may be unset; see definitions.c. */
    bool uses_unset_register;
    /* True if a source is the NaN that the compiler puts in place of an unset float. */
    bool has_folded_nan;

    /* The instruction's place in the control flow; see flow.c. All zeros if it is unreachable. */
    uint32_t order;
    /* The nearest instruction that every path to this one passes, as an index in the function. */
    uint32_t dominator;
    uint32_t forward_edges; /* the number of edges that lead here, not counting back edges */
    uint32_t loop_depth;
    bool starts_loop;
    bool is_kept_rolled; /* it starts a loop that a pragma tells the assembler not to unroll */

    /* An index into the module's `locations`. It is 0 in a function that is not in one of the
     * user's files, such as one from a CUDA header. */
    uint32_t location;
    uint64_t place; /* a key for the file, line and column of its .loc, even in a CUDA header */
    ptx_text name;
} ptx_instruction;

/* Returns true if the instruction does nothing but compute its results from its sources. */
static inline bool ptx_only_computes(const ptx_instruction *instruction)
{
    return instruction->opcode > PTX_UNSUPPORTED && instruction->opcode < PTX_LD;
}

/* Returns true for a comparison that tells less from greater, as < does and != does not. */
static inline bool ptx_is_inequality(const ptx_instruction *comparison)
{
    return !(comparison->condition & PTX_LESS) != !(comparison->condition & PTX_GREATER);
}

/* Returns true for an atom or a red, and for a load or a store that is relaxed or stronger. */
static inline bool ptx_is_atomic(const ptx_instruction *access)
{
    return access->opcode == PTX_ATOM || access->ordering & PTX_RELAXED;
}

/* Returns true for an access that is neither atomic nor volatile. */
static inline bool ptx_is_plain(const ptx_instruction *access)
{
    return !ptx_is_atomic(access) && !(access->ordering & PTX_VOLATILE);
}

/* A device function's parameters count as local variables, so only a kernel's are PTX_PARAM. */
typedef struct {
    ptx_text name;
    ptx_space space;
    bool is_parameter, is_dynamic;
    /* For a shared variable: the alignment that it asks for, whether a kernel has placed it, and
     * how far past a multiple of PTX_MAX_ACCESS_BYTES it then starts; see kernels.c. */
    uint32_t alignment;
    bool is_placed;
    uint8_t misalignment;
    uint64_t size;
    /* Where it starts in the module's data, the kernel's parameters or the function's local memory.
     * A shared variable has its position in `shared_variables` here instead. */
    uint64_t offset;
} ptx_variable;

typedef struct {
    ptx_text name;
    bool is_kernel, has_result;
    bool is_recursive; /* for a kernel: a function that it reaches can call itself */
    uint32_t first_instruction, instruction_count; /* the count is 0 for a mere declaration */
    /* A list in the module's `lists`: the indexes in the function of its reachable instructions,
     * sorted by their `order`; see flow.c. */
    uint32_t sorted_list, sorted_count;
    /* The parameters, as a range of the module's variables. A result comes just before them. */
    uint32_t first_parameter, parameter_count;
    uint32_t registers, frame_bytes;
    /* The registers that may be read before they are written, as a range of the module's
     * `unset_registers`; see definitions.c. */
    uint32_t first_unset, unset_count;
    uint64_t parameter_bytes, local_bytes;
    uint64_t shared_bytes; /* for a kernel: the static shared memory of all that it reaches */
    uint64_t max_threads;  /* from __launch_bounds__, or 0 */
} ptx_function;

typedef struct {
    char *text;
    ptx_function *functions;
    ptx_variable *variables;
    ptx_instruction *instructions;
    ptx_location *locations;
    ptx_operand *unset_registers;
    uint32_t *lists, *shared_variables;
    uint32_t function_count, variable_count, instruction_count, location_count, list_count,
        unset_count, shared_count;
    unsigned char *data; /* the initial values of the __device__ and __constant__ variables */
    uint64_t data_bytes;
    char error[160];
} ptx_module;

/* The numbers that .file gives to the user's own files. A location's `file` is an index here. */
typedef struct {
    const long *numbers;
    int count;
} ptx_files;

/* parser.c: parses PTX into a module. On failure the module has an `error`, and must still be
 * freed. An unsupported instruction is not a failure, since it matters only if a thread reaches
 * it. */
bool ptx_parse(ptx_module *module, ptx_text text, ptx_files user_files);
void ptx_free(ptx_module *module);

/* lexer.c */
bool ptx_is(ptx_text text, const char *word);

/* The kernel's parameters that bound an index, as n does in `if (i < n)`. Each member is a set of
 * parameters, in which bit i stands for parameter i. */
typedef struct {
    uint64_t of_access;      /* the bounds of this access's index */
    uint64_t inclusive;      /* the bounds in `of_access` that the index may equal, as in i <= n */
    uint64_t of_loops;       /* the bounds in `of_access` that end a loop */
    uint64_t of_kernel;      /* the bounds of any thread's index, anywhere in the kernel */
    bool is_indexed_by_data; /* the address depends on a number that was loaded */
} ptx_bounds;

/* guards.c: finds the bounds of an access's index. `access` is a load, a store, an atomic or a
 * call, in the kernel's own body. */
ptx_bounds ptx_find_bounds(const ptx_module *module, const ptx_function *kernel,
                           const ptx_instruction *access);
