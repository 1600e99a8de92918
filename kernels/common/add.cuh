// The sum of two elements, with NumPy's bits and NumPy's floating-point flags.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cfloat>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "kernels.h"

using Shape = ga_shape;
using FpFlags = ga_fp_flags;

struct Bool {
    uint8_t byte;
};

template <typename Real>
struct alignas(2 * sizeof(Real)) Complex {
    Real real, imag;
};

#define ADDRESS(...) reinterpret_cast<ga_kernel_address>(__VA_ARGS__)
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are a type and a template
#define DTYPE_ADDRESS(ENUM, name, KIND, Part, Added, kernel) ADDRESS(kernel<Added>),
#define FOR_EACH_DTYPE(kernel) {GA_EACH_DTYPE(DTYPE_ADDRESS, kernel)}

// The GPU's own sum. add, below, makes it NumPy's.
template <typename T>
__device__ T plus(T a, T b)
{
    return a + b;
}

__device__ inline Bool plus(Bool a, Bool b)
{
    return {(a.byte | b.byte) != 0};
}

__device__ inline __nv_bfloat16 plus(__nv_bfloat16 a, __nv_bfloat16 b)
{
    return __float2bfloat16_rn(__bfloat162float(a) + __bfloat162float(b));
}

template <typename Real>
__device__ Complex<Real> plus(Complex<Real> a, Complex<Real> b)
{
    return {a.real + b.real, a.imag + b.imag};
}

// Two 16-bit floats, which one instruction can add and one can test.
template <typename Real>
struct Pair {
    uint32_t bits;
};

template <typename T>
constexpr bool is_integer = std::is_integral_v<T> || std::is_same_v<T, Bool>;

template <typename To, typename From>
__device__ To bit_cast(From from)
{
    static_assert(sizeof(To) == sizeof(From));
    To to;
    // CUDA's half types have constructors, though they are only bits.
    memcpy(static_cast<void *>(&to), static_cast<const void *>(&from), sizeof to);
    return to;
}

__device__ inline Pair<__half> plus(Pair<__half> a, Pair<__half> b)
{
    return bit_cast<Pair<__half>>(__hadd2(bit_cast<__half2>(a), bit_cast<__half2>(b)));
}

__device__ inline Pair<__nv_bfloat16> plus(Pair<__nv_bfloat16> a, Pair<__nv_bfloat16> b)
{
    const auto x = bit_cast<__nv_bfloat162>(a), y = bit_cast<__nv_bfloat162>(b);
#if __CUDA_ARCH__ >= 800
    return bit_cast<Pair<__nv_bfloat16>>(__hadd2(x, y));
#else
    return bit_cast<Pair<__nv_bfloat16>>(__nv_bfloat162{plus(x.x, y.x), plus(x.y, y.y)});
#endif
}

template <int Bytes>
using Unsigned = std::conditional_t<Bytes <= 2, std::conditional_t<Bytes == 1, uint8_t, uint16_t>,
                                    std::conditional_t<Bytes == 4, uint32_t, uint64_t>>;

// A floating-point number, seen as its bits.
template <typename Real>
struct Float {
    using Bits = Unsigned<sizeof(Real)>;
    static constexpr int fraction_bits = std::is_same_v<Real, __nv_bfloat16> ? 7
                                         : sizeof(Real) == 2                 ? 10
                                         : sizeof(Real) == 4                 ? 23
                                                                             : 52;
    static constexpr Bits sign = Bits{1} << (8 * sizeof(Real) - 1);
    static constexpr Bits quiet = Bits{1} << (fraction_bits - 1);
    static constexpr Bits infinity = sign - 2 * quiet;
#ifdef __x86_64__ // what the host's processor makes of inf - inf
    static constexpr Bits default_nan = sign | infinity | quiet;
#else
    static constexpr Bits default_nan = infinity | quiet;
#endif

    Bits bits;

    __device__ explicit Float(Real value) : bits(bit_cast<Bits>(value)) {}
    __device__ bool is_finite() const { return (bits & infinity) != infinity; }
    __device__ bool is_nan() const { return (bits & (sign - 1)) > infinity; }
    __device__ bool is_signalling() const { return is_nan() && !(bits & quiet); }
};

template <typename T>
__device__ bool is_finite(T value)
{
    if constexpr (is_integer<T>)
        return true;
    else
        return Float<T>(value).is_finite();
}

// One instruction, where the test of the bits takes two.
__device__ inline bool is_finite(float value)
{
    return fabsf(value) <= FLT_MAX;
}

template <typename Real>
__device__ bool is_finite(Complex<Real> value)
{
    return is_finite(value.real) && is_finite(value.imag);
}

// Only an exponent of all ones carries into the sign when 1 is added to it.
template <typename Real>
__device__ bool is_finite(Pair<Real> pair)
{
    constexpr uint32_t both = 0x10001;
    const uint32_t exponents = pair.bits & both * Float<Real>::infinity;
    return !((exponents + both * 2 * Float<Real>::quiet) & both * Float<Real>::sign);
}

// A GPU need not keep a NaN's payload, and has no flags. This does what a CPU does instead.
template <typename Real>
__device__ Real add_non_finite(Float<Real> a, Float<Real> b, Real sum, FpFlags *flags)
{
    using Bits = typename Float<Real>::Bits;
    if (a.is_nan() || b.is_nan()) {
        if (flags && (a.is_signalling() || b.is_signalling()))
            flags->invalid = 1;
        return bit_cast<Real, Bits>((a.is_nan() ? a : b).bits | Float<Real>::quiet);
    }
    if (Float<Real>(sum).is_nan()) {
        if (flags)
            flags->invalid = 1;
        return bit_cast<Real, Bits>(Float<Real>::default_nan);
    }
    if (flags && a.is_finite() && b.is_finite())
        flags->overflow = 1;
    return sum;
}

template <typename T>
__device__ T add(T a, T b, FpFlags *flags)
{
    const T sum = plus(a, b);
    if constexpr (is_integer<T>)
        return sum;
    else
        return is_finite(sum) ? sum : add_non_finite(Float<T>(a), Float<T>(b), sum, flags);
}

template <typename Real>
__device__ Complex<Real> add(Complex<Real> a, Complex<Real> b, FpFlags *flags)
{
    return {add(a.real, b.real, flags), add(a.imag, b.imag, flags)};
}

template <typename Real>
__device__ Pair<Real> add(Pair<Real> a, Pair<Real> b, FpFlags *flags)
{
    const auto sum = [&](int shift) -> uint32_t {
        const auto x = bit_cast<Real, uint16_t>(a.bits >> shift);
        const auto y = bit_cast<Real, uint16_t>(b.bits >> shift);
        return bit_cast<uint16_t>(add(x, y, flags));
    };
    return {sum(16) << 16 | sum(0)};
}
