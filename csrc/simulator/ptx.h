/* A PTX module, parsed into the form that the simulator runs. It never changes afterwards. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A stretch of the module's text. */
typedef struct {
    const char *start;
    int length;
} ptx_text;

typedef enum { PTX_GENERIC, PTX_GLOBAL, PTX_CONST, PTX_SHARED, PTX_LOCAL, PTX_PARAM } ptx_space;

/* As PTX spells it: .s32 is {'s', 32}, .f16x2 is {'f', 32, true}, and .pred is {'p', 1}. */
typedef struct {
    char kind;
    uint8_t bits;
    bool is_pair;
} ptx_type;

// clang-format off
typedef enum {
    PTX_UNSUPPORTED,
    /* Arithmetic */
    PTX_ADD, PTX_ADDC, PTX_SUB, PTX_SUBC, PTX_MUL, PTX_MUL24, PTX_MAD, PTX_MADC, PTX_MAD24, PTX_DIV,
    PTX_REM, PTX_SAD, PTX_DP4A, PTX_ABS, PTX_NEG, PTX_MIN, PTX_MAX, PTX_COPYSIGN, PTX_TESTP,
    PTX_RCP, PTX_SQRT, PTX_RSQRT, PTX_SIN, PTX_COS, PTX_LG2, PTX_EX2, PTX_TANH,
    /* Logic and bits */
    PTX_AND, PTX_OR, PTX_XOR, PTX_NOT, PTX_LOP3, PTX_SHL, PTX_SHR, PTX_SHF, PTX_POPC, PTX_CLZ,
    PTX_BFIND, PTX_FNS, PTX_BREV, PTX_BFE, PTX_BFI, PTX_PRMT,
    /* Comparing, moving and converting */
    PTX_SET, PTX_SETP, PTX_SELP, PTX_MOV, PTX_CVT, PTX_CVTA, PTX_ISSPACEP,
    /* Memory, and the operations that only atomics have */
    PTX_LD, PTX_ST, PTX_ATOM, PTX_FENCE, PTX_INC, PTX_DEC, PTX_CAS, PTX_EXCH,
    /* Synchronization */
    PTX_BAR, PTX_BAR_WARP, PTX_SHFL, PTX_VOTE, PTX_MATCH, PTX_ACTIVEMASK, PTX_NANOSLEEP,
    /* Control flow */
    PTX_BRA, PTX_BRX, PTX_CALL, PTX_RET, PTX_EXIT, PTX_TRAP,
} ptx_opcode;

/* Each bit stands for the suffix of the same name. */
enum {
    PTX_RN = 1 << 0, PTX_RZ = 1 << 1, PTX_RM = 1 << 2, PTX_RP = 1 << 3,
    PTX_INTEGRAL = 1 << 4, /* the i of .rni */
    PTX_FTZ = 1 << 5, PTX_SAT = 1 << 6, PTX_APPROX = 1 << 7,
    PTX_LO = 1 << 8, PTX_HI = 1 << 9, PTX_WIDE = 1 << 10, PTX_CC = 1 << 11,
    PTX_LEFT = 1 << 12, PTX_RIGHT = 1 << 13, PTX_WRAP = 1 << 14, PTX_CLAMP = 1 << 15,
    PTX_SHIFTAMT = 1 << 16, PTX_TO = 1 << 17,
    PTX_VOLATILE = 1 << 18, PTX_RELAXED = 1 << 19, PTX_RELEASE = 1 << 20,
    PTX_UP = 1 << 21, PTX_DOWN = 1 << 22, PTX_BFLY = 1 << 23, PTX_IDX = 1 << 24,
    PTX_ALL = 1 << 25, PTX_ANY = 1 << 26, PTX_UNI = 1 << 27, PTX_BALLOT = 1 << 28,
    PTX_SYNC = 1 << 29,
    PTX_HINT = 1 << 30, /* one that changes no result, such as a cache policy */
};

/* The outcomes for which a comparison holds: .le is PTX_LESS | PTX_EQUAL. */
enum { PTX_LESS = 1, PTX_EQUAL = 2, PTX_GREATER = 4, PTX_UNORDERED = 8 };
/* The same for testp. */
enum { PTX_NORMAL = 1, PTX_SUBNORMAL = 2, PTX_INFINITE = 4, PTX_NAN = 8 };

/* Special registers. Those before PTX_NTID differ among a block's threads. */
enum {
    PTX_TID, PTX_LANEID = PTX_TID + 3, PTX_WARPID,
    PTX_LANEMASK_EQ, PTX_LANEMASK_LT, PTX_LANEMASK_LE, PTX_LANEMASK_GT, PTX_LANEMASK_GE,
    PTX_NTID, PTX_CTAID = PTX_NTID + 3, PTX_NCTAID = PTX_CTAID + 3,
    PTX_WARP_SZ = PTX_NCTAID + 3, PTX_DYNAMIC_SMEM_SIZE, PTX_SPECIAL_REGISTERS,
};
// clang-format on

/* Every function has these two registers first. What is written to the sink is never read. */
enum { PTX_SINK, PTX_CARRY, PTX_FIRST_REGISTER };

/* Its value is what `index` names, plus `offset`. An immediate is only an offset, and a negated
 * predicate has an offset of 1, since only a predicate's lowest bit counts. */
typedef struct {
    enum { PTX_IMMEDIATE, PTX_REGISTER, PTX_SPECIAL, PTX_VARIABLE, PTX_FUNCTION } kind;
    uint32_t index;
    uint64_t offset;
} ptx_operand;

enum { PTX_DESTINATIONS = 4, PTX_SOURCES = 5 };

typedef struct {
    ptx_opcode opcode;
    ptx_opcode operation; /* the add of atom.add, or the and of setp.lt.and */
    uint32_t modifiers;
    unsigned condition;
    ptx_space space;
    ptx_type type, source_type; /* the same, unless it names two, as cvt.f32.s32 does */
    int vector_size;
    bool is_guarded;
    ptx_operand guard;
    int destination_count, source_count;
    uint32_t destinations[PTX_DESTINATIONS];
    ptx_operand sources[PTX_SOURCES]; /* an address, or a call's function, comes first */

    /* In the module's `lists`: a branch's targets, or a call's result and then its arguments. */
    uint32_t list, list_count;
    bool has_result;

    /* Of a load; see uses.c. */
    unsigned unused_values; /* a bit for each */
    bool is_speculative;

    uint32_t order; /* see flow.c */
    int line;       /* in the user's source, or 0 within a header's function */
    ptx_text name;
} ptx_instruction;

/* A device function's parameters count as local variables, so only a kernel's are PTX_PARAM. */
typedef struct {
    ptx_text name;
    ptx_space space;
    bool is_parameter, is_dynamic;
    uint64_t size;
    /* In the module's data, the kernel's parameters or the function's stack frame. A shared
     * variable has its position in `shared_variables` here instead. */
    uint64_t offset;
} ptx_variable;

typedef struct {
    ptx_text name;
    bool is_kernel, has_result;
    uint32_t first_instruction, instruction_count; /* none if it is only declared */
    uint32_t first_parameter, parameter_count;     /* variables; a result comes just before */
    uint32_t registers;
    uint64_t parameter_bytes, local_bytes;
    uint64_t max_threads; /* from __launch_bounds__, or 0 */
} ptx_function;

typedef struct {
    char *text;
    ptx_function *functions;
    ptx_variable *variables;
    ptx_instruction *instructions;
    uint32_t *lists, *shared_variables;
    uint32_t function_count, variable_count, instruction_count, list_count, shared_count;
    unsigned char *data; /* the first values of the __device__ and __constant__ variables */
    uint64_t data_bytes;
    char error[160];
} ptx_module;

/* `source_file` is the number that .file gives to the user's source. On failure the module has an
 * `error`, and must still be freed. An unsupported instruction fails only when it is run. */
bool ptx_parse(ptx_module *module, const char *text, size_t length, int source_file);
void ptx_free(ptx_module *module);

bool ptx_is(ptx_text text, const char *word);

/* These two fill in a function's instructions, and give false if there is no memory. */
bool ptx_order_instructions(ptx_module *module, const ptx_function *function);
bool ptx_mark_added_reads(ptx_module *module, const ptx_function *function);

/* The static shared memory of a kernel and all that it can call, or -1 if there is no memory. */
int64_t ptx_shared_bytes(const ptx_module *module, uint32_t kernel);
