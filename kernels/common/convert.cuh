// Converts between stored types as NumPy does, with the types chosen at run time.
#pragma once

#include "vector.cuh"

template <typename T>
constexpr bool is_complex = std::is_same_v<T, Complex<float>> || std::is_same_v<T, Complex<double>>;

// As a type that C++ computes with. No value changes, except that a NaN may lose its payload.
template <typename T>
__device__ auto widen(T value)
{
    if constexpr (std::is_same_v<T, Bool>)
        return uint8_t{value.byte != 0};
    else if constexpr (std::is_arithmetic_v<T>)
        return value;
    else
        return static_cast<float>(value);
}

// Keeps the sign and the top of the payload. Between float32 and float64 a CPU also quiets it.
template <typename To, typename From>
__device__ To cast_nan(Float<From> nan)
{
    using Bits = typename Float<To>::Bits;
    constexpr int growth = Float<To>::fraction_bits - Float<From>::fraction_bits;
    const auto fraction = nan.bits & (2 * Float<From>::quiet - 1);
    Bits bits = nan.bits & Float<From>::sign ? Float<To>::sign : 0;
    if constexpr (growth > 0)
        bits |= static_cast<Bits>(fraction) << growth;
    else
        bits |= fraction >> -growth | (sizeof(To) == 2 && fraction >> -growth == 0);
    if (sizeof(To) > 2 && sizeof(From) > 2)
        bits |= Float<To>::quiet;
    return bit_cast<To, Bits>(bits | Float<To>::infinity);
}

// What a CPU would flag in a cast from one floating-point type to another.
template <typename To, typename From>
__device__ void note_cast(From from, To to, FpFlags *flags)
{
    const Float<From> before(from);
    const Float<To> after(to);
    if (sizeof(To) > 2 && sizeof(From) > 2 && before.is_signalling())
        flags->invalid = 1;
    if constexpr (sizeof(To) <= sizeof(From)) {
        const auto least_normal =
            widen(bit_cast<To, typename Float<To>::Bits>(2 * Float<To>::quiet));
        if (before.is_finite() && !after.is_finite())
            flags->overflow = 1;
        if (fabs(widen(from)) < least_normal && widen(to) != widen(from))
            flags->underflow = 1;
    }
}

// And in a cast to or from an integer type. A CPU converts to 32 or 64 bits and then drops the top
// ones, so it flags only what does not fit those.
template <typename From>
__device__ void note_integer_cast(From from, ga_dtype to, FpFlags *flags)
{
    if constexpr (is_complex<From>) {
        note_integer_cast(from.real, to, flags);
    } else if constexpr (is_integer<From>) {
        if (to == GA_FLOAT16 && fabsf(static_cast<float>(widen(from))) >= 65520) // rounds to inf
            flags->overflow = 1;
    } else if (to >= GA_INT8 && to <= GA_UINT64) {
        const float half_range = to == GA_INT64 || to == GA_UINT64 ? 0x1p63F : 0x1p31F;
        const float end = to == GA_UINT32 || to == GA_UINT64 ? 2 * half_range : half_range;
        const auto whole = trunc(widen(from));
        if (!(whole >= -half_range && whole < end))
            flags->invalid = 1;
    }
}

template <typename To, typename From>
__device__ To cast(From from, FpFlags *flags)
{
    if constexpr (std::is_same_v<To, From>) {
        return from;
    } else if constexpr (is_complex<To>) {
        using Real = decltype(To::real);
        if constexpr (is_complex<From>)
            return {cast<Real>(from.real, flags), cast<Real>(from.imag, flags)};
        else
            return {cast<Real>(from, flags), 0};
    } else if constexpr (is_complex<From>) {
        if constexpr (std::is_same_v<To, Bool>)
            return {from.real != 0 || from.imag != 0};
        else
            return cast<To>(from.real, flags);
    } else if constexpr (std::is_same_v<To, Bool>) {
        return {widen(from) != 0};
    } else if constexpr (is_integer<From>) {
        return static_cast<To>(
            static_cast<std::conditional_t<std::is_class_v<To>, float, To>>(widen(from)));
    } else if constexpr (is_integer<To>) {
        // The unsigned types stand for the signed ones too, so a negative number must wrap.
        const auto value = widen(from);
        return static_cast<To>(value < 0 ? static_cast<int64_t>(value)
                                         : static_cast<uint64_t>(value));
    } else {
        const Float<From> bits(from);
        const To to = bits.is_nan() ? cast_nan<To>(bits) : static_cast<To>(widen(from));
        if (flags)
            note_cast(from, to, flags);
        return to;
    }
}

// Converts the elements at the front of a vector to a wider type. The GPU's own conversion gives
// NumPy's bits for all but a NaN, so as in add_vectors there is one rare branch.
template <typename To, typename From>
__device__ Vector promote(Vector vector, FpFlags *flags)
{
    const auto from = bit_cast<Items<From>>(vector);
    Items<To> to;
    bool finite = true;
#pragma unroll
    for (int i = 0; i < vector_size<To>; i++) {
        to.at[i] = static_cast<To>(widen(from.at[i]));
        finite &= is_finite(widen(from.at[i]));
    }
    if (__builtin_expect(!finite, false)) {
#pragma unroll
        for (int i = 0; i < vector_size<To>; i++)
            to.at[i] = cast<To>(from.at[i], flags);
    }
    return bit_cast<Vector>(to);
}

// Calls `use` with a value of the dtype's C++ type. Where signs do not matter, unsigned types serve
// for both. Only types of which N fit in a vector are compiled.
template <int N, bool WithSigns, typename Use>
__device__ Vector with_type(ga_dtype dtype, Use use)
{
    const auto call = [&](auto value) {
        if constexpr (vector_size<decltype(value)> >= N)
            return use(value);
        else
            return Vector{};
    };
    // NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
    // A signed type that is not wanted falls through to the unsigned one, which comes next.
#define CASE(ENUM, name, KIND, Part, Added, arg)                                                   \
    case GA_##ENUM:                                                                                \
        if constexpr (GA_KIND_##KIND != GA_KIND_INT || WithSigns)                                  \
            return call(std::conditional_t<GA_KIND_##KIND == GA_KIND_INT, Part, Added>{});         \
        [[fallthrough]];
    // NOLINTEND(bugprone-macro-parentheses)
    switch (dtype) {
        GA_EACH_DTYPE(CASE, )
    default: __builtin_unreachable();
    }
#undef CASE
}

// Converts the first N elements. It holds code for every pair of types, so it is kept to one copy.
template <int N>
static __device__ __attribute__((noinline)) Vector convert(Vector vector, ga_dtype from,
                                                           ga_dtype to, FpFlags *flags)
{
    return with_type<N, true>(from, [&](auto source) {
        // This check costs registers, so the planner chooses N = 1 for the few sums that need it.
        if (N == 1 && flags)
            note_integer_cast(bit_cast<Items<decltype(source)>>(vector).at[0], to, flags);
        return with_type<N, false>(to, [&](auto target) {
            const auto items = bit_cast<Items<decltype(source)>>(vector);
            Items<decltype(target)> made = {};
#pragma unroll
            for (int i = 0; i < N; i++)
                made.at[i] = cast<decltype(target)>(items.at[i], flags);
            return bit_cast<Vector>(made);
        });
    });
}
