/* The fast handlers. Each serves one type, reads its operands' rows in place, and computes all 32
 * lanes with no branch, so that the compiler makes it a few SIMD instructions. */
#include <math.h>
#include <stdio.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "simulator/machine/internal.h"

typedef sim_u32 u32;
typedef sim_u64 u64;
typedef int32_t __attribute__((may_alias)) s32;
typedef int64_t __attribute__((may_alias)) s64;
typedef float __attribute__((may_alias)) f32;
typedef double __attribute__((may_alias)) f64;

SIM_INLINE const void *source(const sim_warp *warp, const sim_op *op, int n)
{
    return warp->areas[op->sources[n].area] + op->sources[n].start;
}

SIM_INLINE void *result(const sim_warp *warp, const sim_op *op)
{
    return warp->active.registers + op->result_start;
}

SIM_INLINE bool same_bits(float a, float b)
{
    return ptx_bits_of_float(a) == ptx_bits_of_float(b);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types

/* The handlers of simd.def */

#define HANDLER(name, Result, A, B, C, expression, is_rare)                                        \
    SIM_SIMD static void name(sim_warp *warp, const sim_op *op, sim_lanes lanes)                   \
    {                                                                                              \
        const A *a_row = source(warp, op, 0);                                                      \
        const B *b_row = source(warp, op, 1);                                                      \
        const C *c_row = source(warp, op, 2);                                                      \
        Result results[PTX_WARP_SIZE];                                                             \
        sim_lanes rare_lanes = 0;                                                                  \
        SIM_WHOLE_ROW (lane) {                                                                     \
            const A a = a_row[lane];                                                               \
            __attribute__((unused)) const B b = b_row[lane];                                       \
            __attribute__((unused)) const C c = c_row[lane];                                       \
            results[lane] = (expression);                                                          \
        }                                                                                          \
        SIM_WHOLE_ROW (lane)                                                                       \
            rare_lanes |= -(is_rare) & sim_bit_of(lane);                                           \
        if (rare_lanes & lanes)                                                                    \
            op->general_handler(warp, op, lanes);                                                  \
        else                                                                                       \
            sim_copy_lanes(result(warp, op), results, sizeof(Result), lanes);                      \
    }
#define INTEGER(name, spellings, ...) HANDLER(name, __VA_ARGS__, false)
#define FLOATING(name, spellings, ...) HANDLER(name, __VA_ARGS__, isnan(results[lane]))
#include "simulator/machine/simd.def"

/* The handlers for fma, written with intrinsics, since GCC does not vectorise fmaf under
 * -frounding-math. They take the place of simd.def's on a processor that has AVX2 and FMA. */
#ifdef __x86_64__
#define FUSED(name, Type, suffix)                                                                  \
    __attribute__((target("avx2,fma"))) static void name(sim_warp *warp, const sim_op *op,         \
                                                         sim_lanes lanes)                          \
    {                                                                                              \
        const Type *a = source(warp, op, 0), *b = source(warp, op, 1), *c = source(warp, op, 2);   \
        Type results[PTX_WARP_SIZE];                                                               \
        sim_lanes nan_lanes = 0;                                                                   \
        for (size_t i = 0; i < PTX_WARP_SIZE; i += sizeof(__m256) / sizeof(Type))                  \
            _mm256_storeu_##suffix(results + i,                                                    \
                                   _mm256_fmadd_##suffix(_mm256_loadu_##suffix(a + i),             \
                                                         _mm256_loadu_##suffix(b + i),             \
                                                         _mm256_loadu_##suffix(c + i)));           \
        SIM_WHOLE_ROW (lane)                                                                       \
            nan_lanes |= -isnan(results[lane]) & sim_bit_of(lane);                                 \
        if (nan_lanes & lanes)                                                                     \
            op->general_handler(warp, op, lanes);                                                  \
        else                                                                                       \
            sim_copy_lanes(result(warp, op), results, sizeof(Type), lanes);                        \
    }
FUSED(fused_f32, f32, ps)
FUSED(fused_f64, f64, pd)
#endif

/* The handlers that read or write a predicate */

/* The lanes for which setp's condition holds, from those where a < b, a == b and a > b. */
SIM_INLINE sim_lanes holding(unsigned condition, sim_lanes less, sim_lanes equal, sim_lanes greater)
{
    return (condition & PTX_LESS ? less : 0) | (condition & PTX_EQUAL ? equal : 0) |
           (condition & PTX_GREATER ? greater : 0) |
           (condition & PTX_UNORDERED ? ~(less | equal | greater) : 0);
}

#define COMPARE(name, Type)                                                                        \
    SIM_SIMD static void name(sim_warp *warp, const sim_op *op, sim_lanes lanes)                   \
    {                                                                                              \
        const Type *a = source(warp, op, 0), *b = source(warp, op, 1);                             \
        sim_lanes less = 0, equal = 0, greater = 0;                                                \
        SIM_WHOLE_ROW (lane) {                                                                     \
            less |= -(a[lane] < b[lane]) & sim_bit_of(lane);                                       \
            equal |= -(a[lane] == b[lane]) & sim_bit_of(lane);                                     \
            greater |= -(a[lane] > b[lane]) & sim_bit_of(lane);                                    \
        }                                                                                          \
        const sim_lanes holds = holding(op->instruction->condition, less, equal, greater);         \
        sim_copy_bits(result(warp, op), holds, lanes);                                             \
    }
COMPARE(compare_s32, s32)
COMPARE(compare_u32, u32)
COMPARE(compare_f32, f32)
COMPARE(compare_s64, s64)
COMPARE(compare_u64, u64)
COMPARE(compare_f64, f64)

#define SELECT(name, Type)                                                                         \
    SIM_SIMD static void name(sim_warp *warp, const sim_op *op, sim_lanes lanes)                   \
    {                                                                                              \
        const Type *a = source(warp, op, 0), *b = source(warp, op, 1);                             \
        const sim_lanes takes_a = *(const u32 *)source(warp, op, 2);                               \
        Type results[PTX_WARP_SIZE];                                                               \
        SIM_WHOLE_ROW (lane)                                                                       \
            results[lane] = b[lane] ^ ((a[lane] ^ b[lane]) & sim_mask_of(takes_a, lane));          \
        sim_copy_lanes(result(warp, op), results, sizeof(Type), lanes);                            \
    }
SELECT(select_32, u32)
SELECT(select_64, u64)

// NOLINTEND(bugprone-macro-parentheses)

static void combine_predicates(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    const sim_lanes a = *(const u32 *)source(warp, op, 0), b = *(const u32 *)source(warp, op, 1);
    const ptx_opcode opcode = op->instruction->opcode;
    /* mov and not have no second source, so b is 0 and a ^ b is a. */
    const sim_lanes bits = opcode == PTX_AND ? a & b : opcode == PTX_OR ? a | b : a ^ b;
    sim_copy_bits(result(warp, op), opcode == PTX_NOT ? ~bits : bits, lanes);
}

SIM_SIMD void sim_load_parameter(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    const ptx_instruction *load = op->instruction;
    const unsigned char *parameter =
        warp->block->machine->launch->parameters + op->sources[0].start;
    const uint64_t value = ptx_extend(ptx_load_bits(parameter, load->type.bits / 8), load->type);
    u64 *row = result(warp, op);
    if (load->destinations[0].lane_bytes == sizeof(u32))
        sim_fill_lanes(result(warp, op), lanes, value);
    else
        SIM_WHOLE_ROW (lane)
            row[lane] ^= (row[lane] ^ value) & sim_mask_of(lanes, lane);
}

/* Choosing a handler */

static const struct {
    const char *spellings;
    sim_simd_form form;
} forms[] = {
#define INTEGER(name, spellings, Result, A, B, C, ...)                                             \
    {spellings, {name, sizeof(Result), {sizeof(A), sizeof(B), sizeof(C)}}},
#define FLOATING INTEGER
#include "simulator/machine/simd.def"
    {"setp.s32", {compare_s32, 0, {4, 4, 4}}},
    {"setp.u32 setp.b32", {compare_u32, 0, {4, 4, 4}}},
    {"setp.f32", {compare_f32, 0, {4, 4, 4}}},
    {"setp.s64", {compare_s64, 0, {8, 8, 8}}},
    {"setp.u64 setp.b64", {compare_u64, 0, {8, 8, 8}}},
    {"setp.f64", {compare_f64, 0, {8, 8, 8}}},
    {"selp.b16 selp.u16 selp.b32 selp.u32 selp.s32 selp.f32", {select_32, 4, {4, 4, 0}}},
    {"selp.b64 selp.u64 selp.s64 selp.f64", {select_64, 8, {8, 8, 0}}},
    {"mov.pred not.pred and.pred or.pred xor.pred", {combine_predicates, 0, {0, 0, 0}}},
    {0},
};

static bool has_word(const char *words, ptx_text word)
{
    for (; *words; words += strspn(words, " ")) {
        const size_t length = strcspn(words, " ");
        if (length == (size_t)word.length && memcmp(words, word.start, length) == 0)
            return true;
        words += length;
    }
    return false;
}

const sim_simd_form *sim_find_simd_form(const ptx_instruction *instruction)
{
    const bool packs = instruction->opcode == PTX_MOV && instruction->source_count > 1;
    if (!ptx_only_computes(instruction) || packs)
        return NULL;
#ifdef __x86_64__
    static const sim_simd_form fused[] = {{fused_f32, 4, {4, 4, 4}}, {fused_f64, 8, {8, 8, 8}}};
    if (has_word("fma.rn.f32 fma.rn.f64", instruction->name) && __builtin_cpu_supports("avx2") &&
        __builtin_cpu_supports("fma"))
        return &fused[instruction->type.bits == 64];
#endif
    /* One handler serves all of setp's conditions, so its spelling here has only the type. */
    char plain[16];
    ptx_text name = instruction->name;
    const ptx_type type = instruction->type;
    if (instruction->opcode == PTX_SETP && !instruction->modifiers && !instruction->operation)
        name = (ptx_text){plain, snprintf(plain, sizeof plain, "setp.%c%d", type.kind, type.bits)};
    for (int i = 0; forms[i].spellings && !type.is_pair; i++)
        if (has_word(forms[i].spellings, name))
            return &forms[i].form;
    return NULL;
}
