/* The host's side of kernels/common/dtypes.cuh. */
#include "plan/instantiations.h"

#define SAME(ENUM, name, KIND, Part, Added, arg)                                                   \
    {#Added ", " #Added, GA_VECTOR_BYTES / GA_PARTS(KIND) / sizeof(Part)},
#define MIX(SUM, A, OTHER, B, arg) {#A ", " #B, GA_VECTOR_BYTES / sizeof(A)},
#define ANY(bytes, arg) {"Any<" #bytes ">, Any<" #bytes ">", GA_VECTOR_BYTES / (bytes)},
const ga_instantiation ga_instantiations[] = {GA_EACH_DTYPE(SAME, ) GA_EACH_MIX(MIX, )
                                                  GA_EACH_ANY(ANY, )};

#define MIXED_DTYPES(SUM, A, OTHER, B, arg) {GA_##SUM, GA_##OTHER},
static const ga_dtype mixes[][2] = {GA_EACH_MIX(MIXED_DTYPES, )};

/* A copy adds 0 to its elements as unsigned integers, which keeps every bit. */
static ga_dtype dtype_to_copy_as(int64_t bytes)
{
    return bytes == 1 ? GA_UINT8 : bytes == 2 ? GA_UINT16 : bytes == 4 ? GA_UINT32 : GA_UINT64;
}

int ga_instantiation_of(const ga_problem *problem)
{
    const ga_dtype sum = problem->dtype, b = problem->operand[GA_B].dtype;
    if (problem->operand[GA_A].dtype == sum && problem->operand[GA_OUT].dtype == sum) {
        if (!ga_problem_is_copy(problem) && b == sum)
            return (int)sum;
        if (ga_problem_is_copy(problem) && sum != GA_COMPLEX128)
            return (int)dtype_to_copy_as(ga_item_bytes(sum));
        for (int i = GA_FIRST_MIX; i < GA_FIRST_ANY; i++)
            if (mixes[i - GA_FIRST_MIX][0] == sum && mixes[i - GA_FIRST_MIX][1] == b)
                return i;
    }
    int64_t widest = ga_item_bytes(sum);
    for (int which = 0; which < GA_OPERANDS; which++)
        widest = ga_max(widest, ga_item_bytes(problem->operand[which].dtype));
    int any = GA_FIRST_ANY;
    while (ga_instantiations[any].vector_size * widest > GA_VECTOR_BYTES)
        any++;
    return any;
}
