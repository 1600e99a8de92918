/* Which instantiation of add_strided or add_tiled serves a problem's dtypes. */
#pragma once

#include "common/kernels.h"

#define GA_COUNT_ROW(...) +1 /* NOLINT(bugprone-macro-parentheses): it is a term of a sum */
enum {
    GA_FIRST_MIX = GA_DTYPES,
    GA_FIRST_ANY = GA_FIRST_MIX GA_EACH_MIX(GA_COUNT_ROW, ),
    GA_INSTANTIATIONS = GA_FIRST_ANY GA_EACH_ANY(GA_COUNT_ROW, ),
};

typedef struct {
    const char *template_arguments;
    int vector_size; /* the elements that a thread takes at a time */
} ga_instantiation;

/* In the order of the kernels' addresses. */
extern const ga_instantiation ga_instantiations[GA_INSTANTIATIONS];

/* Gives the index of the fastest one that serves, with the inputs in the order that they have. */
int ga_instantiation_of(const ga_problem *problem);

static inline int64_t ga_vector_size(const ga_problem *problem)
{
    return ga_instantiations[ga_instantiation_of(problem)].vector_size;
}
