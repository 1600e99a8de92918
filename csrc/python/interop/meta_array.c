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

int ga_read_layout(ga_layout *layout, PyObject *shape, PyObject *strides)
{
    layout->ndim = (int)PyTuple_Size(shape);
    for (int i = 0; i < layout->ndim && !PyErr_Occurred(); i++) {
        layout->shape[i] = PyLong_AsSsize_t(PyTuple_GetItem(shape, i));
        layout->strides[i] = PyLong_AsSsize_t(PyTuple_GetItem(strides, i));
    }
    return PyErr_Occurred() ? -1 : 0;
}

void ga_meta_bounds(PyArrayObject *meta, const char **first, const char **last)
{
    *first = PyArray_BYTES(meta);
    *last = *first + PyArray_ITEMSIZE(meta) - 1;
    for (int i = 0; i < PyArray_NDIM(meta); i++)
        *(PyArray_STRIDE(meta, i) < 0 ? first : last) +=
            (PyArray_DIM(meta, i) - 1) * PyArray_STRIDE(meta, i);
}

bool ga_meta_lies_within(PyArrayObject *meta, uintptr_t start, size_t bytes)
{
    if (PyArray_SIZE(meta) == 0)
        return true;
    const char *first = NULL, *last = NULL;
    ga_meta_bounds(meta, &first, &last);
    return start && (uintptr_t)first >= start && (uintptr_t)last - start < bytes;
}
