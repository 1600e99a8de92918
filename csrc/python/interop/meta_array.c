/* Describes an array in device memory as a NumPy array that is never read. */
#include "python/interop/interop.h"

#include <math.h>

/* No GPU has this much memory, and offsets below it cannot overflow. */
static bool is_plausible(const ga_layout *layout)
{
    double reach = 0;
    for (int i = 0; i < layout->ndim; i++)
        reach += (double)(layout->shape[i] - 1) * fabs((double)layout->strides[i]);
    return reach < 0x1p56;
}

int ga_make_meta(ga_gpu_array *array, const ga_layout *layout, void *data, bool writeable)
{
    static char nothing; /* given NULL, NumPy would allocate */
    array->meta = (PyArrayObject *)PyArray_NewFromDescr(
        &PyArray_Type, ga_descr_of(array->dtype), layout->ndim, layout->shape, layout->strides,
        data ? data : &nothing, writeable ? NPY_ARRAY_WRITEABLE : 0, NULL);
    if (!array->meta)
        return -1;
    if (PyArray_SIZE(array->meta) == 0 || (data && is_plausible(layout)))
        return 0;
    PyErr_Format(PyExc_ValueError, "a device array has %s",
                 data ? "strides that reach beyond any GPU's memory" : "elements but no address");
    Py_CLEAR(array->meta);
    return -1;
}
