/* Copies between host arrays of any strides, types and byte orders. */
#pragma once

#include "core/matrix.h"
#include "core/problem.h"

/* Copies operand GA_A to operand GA_OUT. All these return the conversions' events. */
unsigned ga_copy(const ga_problem *copy);

/* The same, but past the cache if it is told to and the copy is one plain run of bytes. */
unsigned ga_copy_maybe_streaming(const ga_problem *copy, bool streaming);

/* Fills the buffers of a piece's packed inputs; if streaming, past the cache where it can. */
unsigned ga_pack_inputs(const ga_matrix *matrix, const ga_problem *piece, bool streaming);

/* Moves the sum from its buffer to out, if it was packed. */
unsigned ga_unpack_output(const ga_matrix *matrix, const ga_problem *piece, bool streaming);
