/* An array in a GPU's memory, whoever owns it. */
#pragma once

#include "python/binding.h"

#include "gpu/gpu.h"

enum { GA_ANY_GPU = -1 };

typedef struct {
    /* A NumPy array at the GPU's address, so that NumPy can broadcast and slice it. To read its
     * elements would crash, so it never reaches Python code. bfloat16 poses as float16. */
    PyArrayObject *ghost;
    ga_dtype dtype;
    int gpu; /* GA_ANY_GPU for an empty array that does not say */
} ga_resident_array;

typedef struct {
    int ndim;
    npy_intp shape[GA_MAX_AXES], strides[GA_MAX_AXES];
} ga_layout;

/* Sets the ghost of an array whose dtype is set. */
int ga_make_ghost(ga_resident_array *array, const ga_layout *layout, void *data, bool writeable);

void ga_set_c_strides(ga_layout *layout, ga_dtype dtype);

/* As NumPy spells it, or "bfloat16". */
const char *ga_dtype_name(ga_dtype dtype);

/* GA_DTYPES if there is none of that name. */
ga_dtype ga_dtype_named(const char *name);

/* A new reference. */
PyArray_Descr *ga_descr_of(ga_dtype dtype);
