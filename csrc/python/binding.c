/* Conversions between Python's objects and the C code's errors, integers and dtypes. */
#define GA_IMPORTS_NUMPY
#include "python/binding.h"

#include <string.h>

ga_package ga_py;

_Static_assert(GA_OVERFLOW == NPY_FPE_OVERFLOW && GA_UNDERFLOW == NPY_FPE_UNDERFLOW &&
                   GA_INVALID == NPY_FPE_INVALID,
               "NumPy is given these flags as they are");

int ga_import_numpy(void)
{
    return PyArray_ImportNumPyAPI() < 0 ? -1 : PyUFunc_ImportUFuncAPI();
}

static void raise_own(const char *class_name, const ga_error *error)
{
    PyObject *exception =
        PyObject_CallMethod(ga_py.errors, class_name, error->function ? "sss" : "s", error->message,
                            error->cuda_name, error->function);
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
}

int ga_raise(const ga_error *error)
{
    switch (error->status) {
    case GA_OK: return 0;
    case GA_BAD_LAUNCH: raise_own("LaunchError", error); break;
    case GA_NO_MEMORY: PyErr_SetString(PyExc_MemoryError, error->message); break;
    case GA_NO_GPU: raise_own("NoGPUError", error); break;
    case GA_GPU_FAILED: raise_own("GPUError", error); break;
    case GA_CAPTURING: PyErr_SetString(PyExc_ValueError, error->message); break;
    case GA_INTERRUPTED: break; /* the signal's handler has raised */
    }
    return -1;
}

int ga_raise_quoting(const char *class_name, const char *format, PyObject *object)
{
    PyObject *class = PyObject_GetAttrString(ga_py.errors, class_name);
    if (class)
        PyErr_Format(class, format, object);
    Py_XDECREF(class);
    return -1;
}

int ga_raise_wrong_type(const char *requirement, PyObject *object)
{
    PyObject *name = PyType_GetName(Py_TYPE(object));
    if (name)
        PyErr_Format(PyExc_TypeError, "%s, not %U", requirement, name);
    Py_XDECREF(name);
    return -1;
}

int ga_read_integer(PyObject *object, const char *requirement, int64_t *value)
{
    if (PyBool_Check(object) || !PyIndex_Check(object))
        return ga_raise_wrong_type(requirement, object);
    *value = PyNumber_AsSsize_t(object, NULL);
    return *value == -1 && PyErr_Occurred() ? -1 : 0;
}

int ga_discard(PyObject *result)
{
    Py_XDECREF(result);
    return result ? 0 : -1;
}

bool ga_clear_unless_interrupted(void)
{
    if (!PyErr_Occurred())
        return false;
    if (!PyErr_ExceptionMatches(PyExc_Exception))
        return true;
    PyErr_Clear();
    return false;
}

PyObject *ga_append(PyObject *list, PyObject *item)
{
    if (!list || !item || PyList_Append(list, item) < 0)
        Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

enum { NPY_BFLOAT16 = -2 }; /* NumPy has none */

ga_dtype ga_dtype_of(const PyArray_Descr *descr)
{
#define DTYPE_CASE(ENUM, ...)                                                                      \
    case NPY_##ENUM: return GA_##ENUM;
    switch (descr->type_num) {
        GA_EACH_DTYPE(DTYPE_CASE, )
    case NPY_LONGLONG: return GA_INT64; /* NumPy has two numbers for each 64-bit integer */
    case NPY_ULONGLONG: return GA_UINT64;
    default: return GA_DTYPES;
    }
}

ga_dtype ga_dtype_named(const char *name)
{
    ga_dtype dtype = GA_BOOL;
    while (dtype < GA_DTYPES && strcmp(ga_dtypes[dtype].name, name) != 0)
        dtype++;
    return dtype;
}

PyArray_Descr *ga_descr_of(ga_dtype dtype)
{
#define TYPE_NUMBER(ENUM, ...) NPY_##ENUM,
    static const int numbers[] = {GA_EACH_DTYPE(TYPE_NUMBER, )};
    return PyArray_DescrFromType(dtype == GA_BFLOAT16 ? NPY_FLOAT16 : numbers[dtype]);
}

void ga_set_c_strides(ga_layout *layout, ga_dtype dtype)
{
    size_t stride = ga_item_bytes(dtype); /* unsigned, since the shape is not checked yet */
    for (int i = layout->ndim - 1; i >= 0; i--) {
        layout->strides[i] = (npy_intp)stride;
        stride *= layout->shape[i];
    }
}
