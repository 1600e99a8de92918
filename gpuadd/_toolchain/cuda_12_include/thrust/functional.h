/* CUDA 13's thrust/functional.h, with the two base classes of functors that CUDA 12's had. */
#pragma once

#include_next <thrust/functional.h>

THRUST_NAMESPACE_BEGIN

template <typename Argument, typename Result>
struct unary_function {
    using argument_type = Argument;
    using result_type = Result;
};

template <typename First, typename Second, typename Result>
struct binary_function {
    using first_argument_type = First;
    using second_argument_type = Second;
    using result_type = Result;
};

THRUST_NAMESPACE_END
