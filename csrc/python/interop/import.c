/* Imports an operand that is in device memory: finds its layout, its stream and its sync policy.
 * gpuadd/_interop/libraries.py knows how to ask each library.
 *
 * A kernel that met a bad address would end all CUDA work in the process. So an array must lie in
 * an allocation that its library vouches for, or else CUDA must know both its ends. */
#include "python/interop/interop.h"

/* What gpuadd/_interop/array_interface.py has checked already. */
static int read_interface(PyObject *interface, ga_gpu_array *array)
{
    PyObject *address = NULL, *shape = NULL, *strides = NULL;
    const char *dtype = NULL;
    int writeable = 0;
    ga_layout layout;
    if (!PyArg_ParseTuple(interface, "OOOsp", &address, &shape, &strides, &dtype, &writeable) ||
        ga_read_layout(&layout, shape, strides) < 0)
        return -1;
    *array = (ga_gpu_array){.dtype = ga_dtype_named(dtype), .gpu = GA_ANY_GPU};
    return ga_make_meta(array, &layout, PyLong_AsVoidPtr(address), writeable);
}

static int check_allocation(ga_gpu_array *array, PyObject *allocation)
{
    unsigned long start = 0;
    Py_ssize_t bytes = 0;
    if (!PyArg_ParseTuple(allocation, "ikn", &array->gpu, &start, &bytes))
        return -1;
    if (ga_meta_lies_within(array->meta, start, bytes))
        return 0;
    PyErr_Format(PyExc_ValueError,
                 "a device array's elements reach outside its storage, which has %zd bytes", bytes);
    return -1;
}

static int check_with_cuda(ga_imported *imported)
{
    ga_gpu_array *array = &imported->array;
    const int claimed = array->gpu;
    ga_error error = {0};
    ga_start_cuda();
    if (ga_gpu_count() == 0 || (claimed >= 0 && ga_gpu_why_not(claimed))) {
        ga_fail(&error, GA_NO_GPU, "an array is on a GPU, but %s.",
                ga_gpu_why_not(Py_MAX(claimed, 0)));
        return ga_raise(&error);
    }
    const char *first = NULL, *last = NULL;
    ga_meta_bounds(array->meta, &first, &last);
    array->gpu = ga_gpu_of_address(first, &error);
    if (array->gpu < 0 || (claimed >= 0 && array->gpu != claimed) ||
        array->gpu != ga_gpu_of_address(last, &error)) {
        if (ga_raise(&error) == 0)
            PyErr_Format(PyExc_ValueError,
                         "a device array claims the memory from %p to %p, which is not %s GPU's",
                         first, last, claimed >= 0 ? "its" : "one");
        return -1;
    }
    bool waited = false;
    GA_WITHOUT_GIL(waited = ga_wait_for_other_context(array->gpu, first, imported->stream, &error));
    if (waited) {
        imported->stream = GA_LEGACY_STREAM;
        imported->sync = GA_WAIT;
    }
    return ga_raise(&error);
}

/* The Export that a library gave: see gpuadd/_interop/protocols.py. */
static int read_export(ga_imported *imported, PyObject *object, PyObject *export, bool writing)
{
    PyObject *source = NULL, *stream = NULL, *allocation = NULL;
    int sync = 0;
    if (!PyArg_ParseTuple(export, "OOiO", &source, &stream, &sync, &allocation))
        return -1;
    imported->stream = PyLong_AsVoidPtr(stream);
    imported->sync = (ga_sync_policy)sync;
    if (PyErr_Occurred())
        return -1;
    ga_gpu_array *array = &imported->array;
    const DLPackExchangeAPI *api = ga_dlpack_api(source);
    if (api)
        imported->owner = ga_dlpack_exchange(api, object, writing, array, &imported->stream);
    else if (!PyObject_TypeCheck(source, ga_py.interface_class))
        imported->owner = ga_dlpack_import(source, array);
    else if (read_interface(source, array) == 0)
        imported->owner = Py_NewRef(object);
    if (!imported->owner)
        return -1;
    if (allocation != Py_None)
        return check_allocation(array, allocation);
    return PyArray_SIZE(array->meta) > 0 ? check_with_cuda(imported) : 0;
}

int ga_import(ga_imported *imported, PyObject *object, ga_purpose purpose, bool writing)
{
    if (Py_TYPE(object) == ga_py.device_array_class) {
        imported->array = ((ga_device_array *)object)->array;
        imported->stream = GA_LEGACY_STREAM;
        Py_INCREF((PyObject *)imported->array.meta);
        return 0;
    }
    if (PyArray_Check(object) || ga_import_tensor(imported, object, purpose, writing))
        return 0;
    imported->library = PyObject_CallFunctionObjArgs(ga_py.library_of, Py_TYPE(object), NULL);
    PyObject *export = imported->library
                           ? PyObject_CallMethod(imported->library, "export", "OiO", object,
                                                 purpose, writing ? Py_True : Py_False)
                           : NULL;
    if (!export)
        return -1;
    int result = PyUnicode_Check(export) ? GA_FOR_OPERATOR : 0;
    if (PyTuple_Check(export))
        result = read_export(imported, object, export, writing);
    Py_DECREF(export);
    return result;
}
