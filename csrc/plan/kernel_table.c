/* The table of kernels. To add one, give it a row here and have a planner choose it. */
#include "plan/kernel_table.h"

#include <stddef.h>

#define TEXTBOOK                                                                                   \
    .split = ga_split_at_grid_limit, .grid = ga_grid_of_rows, .arguments = ga_textbook_arguments,  \
    .row_alignment = 1
#define VECTORIZED                                                                                 \
    .split = ga_split_at_grid_limit, .grid = ga_grid_of_rows,                                      \
    .arguments = ga_vectorized_arguments, .row_alignment = GA_LINE_BYTES, .waits = true
#define STRIDED                                                                                    \
    .split = ga_split_at_32_bits, .waits = true, .row_alignment = 1, .by_instantiation = true

const ga_kernel ga_kernels[GA_KERNELS] = {
    [GA_ADD_1D] = {"add_1d", NULL, ga_add_1d, TEXTBOOK},
    [GA_ADD_2D] = {"add_2d", NULL, ga_add_2d, TEXTBOOK},
    [GA_ADD_3D] = {"add_3d", NULL, ga_add_3d, TEXTBOOK},
    [GA_ADD_PER_THREAD] = {"add_per_thread", NULL, ga_add_per_thread, TEXTBOOK},
    [GA_ADD_TRACED] = {"add_traced", NULL, ga_add_traced, TEXTBOOK},
    [GA_ADD_VECTORIZED_1D] = {"add_vectorized_1d", "1d", ga_add_vectorized_1d, VECTORIZED},
    [GA_ADD_VECTORIZED_2D] = {"add_vectorized_2d", "2d", ga_add_vectorized_2d, VECTORIZED},
    [GA_ADD_PERIODIC] = {"add_periodic", "periodic", ga_add_periodic, .split = ga_split_never,
                         .grid = ga_grid_of_periods, .arguments = ga_vectorized_arguments,
                         .row_alignment = 1, .waits = true},
    [GA_ADD_STRIDED] = {"add_strided", "general", ga_add_strided, STRIDED, .grid = ga_strided_grid,
                        .arguments = ga_strided_arguments},
    [GA_ADD_TILED] = {"add_tiled", "tiled", ga_add_tiled, STRIDED, .grid = ga_grid_of_tiles,
                      .arguments = ga_tiled_arguments},
};

ga_kernel_address ga_kernel_address_of(const ga_launch *launch, ga_dtype dtype)
{
    const ga_kernel *kernel = launch->kernel;
    if (launch->loop.is_vectorized)
        return ga_add_strided_vectors[launch->instantiation];
    if (kernel->by_instantiation)
        return kernel->addresses[launch->instantiation];
    return kernel->addresses[launch->records ? 0 : dtype]; /* a trace is always of float32 */
}
