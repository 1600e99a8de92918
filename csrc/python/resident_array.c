#include "python/resident_array.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    int type_number;
} dtypes[GA_DTYPES] = {
    {"bool", NPY_BOOL},        {"int8", NPY_INT8},          {"uint8", NPY_UINT8},
    {"int16", NPY_INT16},      {"uint16", NPY_UINT16},      {"int32", NPY_INT32},
    {"uint32", NPY_UINT32},    {"int64", NPY_INT64},        {"uint64", NPY_UINT64},
    {"float16", NPY_HALF},     {"float32", NPY_FLOAT},      {"float64", NPY_DOUBLE},
    {"complex64", NPY_CFLOAT}, {"complex128", NPY_CDOUBLE}, {"bfloat16", NPY_HALF},
};

const char *ga_dtype_name(ga_dtype dtype)
{
    return dtypes[dtype].name;
}

ga_dtype ga_dtype_named(const char *name)
{
    ga_dtype dtype = GA_BOOL;
    while (dtype < GA_DTYPES && strcmp(dtypes[dtype].name, name) != 0)
        dtype++;
    return dtype;
}

PyArray_Descr *ga_descr_of(ga_dtype dtype)
{
    return PyArray_DescrFromType(dtypes[dtype].type_number);
}

void ga_set_c_strides(ga_layout *layout, ga_dtype dtype)
{
    size_t stride = ga_item_bytes(dtype); /* unsigned, since the shape is not checked yet */
    for (int i = layout->ndim - 1; i >= 0; i--) {
        layout->strides[i] = (npy_intp)stride;
        stride *= layout->shape[i];
    }
}

/* No GPU has this much memory, and offsets below it cannot overflow. */
static bool is_plausible(const ga_layout *layout)
{
    double reach = 0;
    for (int i = 0; i < layout->ndim; i++)
        reach += (double)(layout->shape[i] - 1) * fabs((double)layout->strides[i]);
    return reach < 0x1p56;
}

int ga_make_ghost(ga_resident_array *array, const ga_layout *layout, void *data, bool writeable)
{
    static char nothing; /* given NULL, NumPy would allocate */
    array->ghost = (PyArrayObject *)PyArray_NewFromDescr(
        &PyArray_Type, ga_descr_of(array->dtype), layout->ndim, layout->shape, layout->strides,
        data ? data : &nothing, writeable ? NPY_ARRAY_WRITEABLE : 0, NULL);
    if (!array->ghost)
        return -1;
    if (PyArray_SIZE(array->ghost) == 0 || (data && is_plausible(layout)))
        return 0;
    PyErr_Format(PyExc_ValueError, "a device array has %s",
                 data ? "strides that reach beyond any GPU's memory" : "elements but no address");
    Py_CLEAR(array->ghost);
    return -1;
}
