/* Imports an operand that is in device memory: finds its layout, its stream and its sync policy.
 * gpuadd/_interop/libraries.py knows how to ask each library. */
#include "python/interop/interop.h"

static int read_numbers(PyObject *tuple, npy_intp *numbers)
{
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++)
        numbers[i] = PyLong_AsSsize_t(PyTuple_GetItem(tuple, i));
    return PyErr_Occurred() ? -1 : 0;
}

/* What gpuadd/_interop/array_interface.py has checked already. */
static int read_interface(PyObject *interface, ga_gpu_array *array)
{
    PyObject *address = NULL, *shape = NULL, *strides = NULL;
    const char *dtype = NULL;
    int writeable = 0;
    ga_layout layout;
    if (!PyArg_ParseTuple(interface, "OOOsp", &address, &shape, &strides, &dtype, &writeable) ||
        read_numbers(shape, layout.shape) < 0 || read_numbers(strides, layout.strides) < 0)
        return -1;
    layout.ndim = (int)PyTuple_Size(shape);
    *array = (ga_gpu_array){.dtype = ga_dtype_named(dtype), .gpu = GA_ANY_GPU};
    return ga_make_meta(array, &layout, PyLong_AsVoidPtr(address), writeable);
}

/* A kernel that met a bad address would end all CUDA work here, so both ends are checked. */
static int find_gpu(ga_gpu_array *array)
{
    PyArrayObject *meta = array->meta;
    const char *first = PyArray_BYTES(meta), *last = first + PyArray_ITEMSIZE(meta) - 1;
    for (int i = 0; i < PyArray_NDIM(meta); i++)
        *(PyArray_STRIDE(meta, i) < 0 ? &first : &last) +=
            (PyArray_DIM(meta, i) - 1) * PyArray_STRIDE(meta, i);
    ga_error error = {0};
    ga_start_cuda();
    if (ga_gpu_count() == 0) {
        ga_fail(&error, GA_NO_GPU, "an array is on a GPU, but %s.", ga_gpu_why_not(0));
    } else {
        array->gpu = ga_gpu_of_address(first, &error);
        if (array->gpu >= 0 && array->gpu == ga_gpu_of_address(last, &error))
            return 0;
    }
    if (ga_raise(&error) == 0)
        PyErr_Format(PyExc_ValueError,
                     "a device array claims the memory from %p to %p, which is not one GPU's",
                     first, last);
    return -1;
}

/* What a library's `export` gave: the array in one of three forms, the stream and the policy. */
static int read_export(ga_imported *imported, PyObject *object, PyObject *export, bool writing)
{
    PyObject *source = PyTuple_GetItem(export, 0);
    imported->stream = PyLong_AsVoidPtr(PyTuple_GetItem(export, 1));
    imported->sync = (ga_sync_policy)PyLong_AsLong(PyTuple_GetItem(export, 2));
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
    return array->gpu == GA_ANY_GPU && PyArray_SIZE(array->meta) > 0 ? find_gpu(array) : 0;
}

int ga_import(ga_imported *imported, PyObject *object, ga_access access)
{
    if (Py_TYPE(object) == ga_py.device_array_class) {
        imported->array = ((ga_device_array *)object)->array;
        imported->stream = GA_LEGACY_STREAM;
        Py_INCREF((PyObject *)imported->array.meta);
        return 0;
    }
    if (PyArray_Check(object) || (access == GA_READ && ga_import_tensor(imported, object)))
        return 0;
    imported->library = PyObject_CallFunctionObjArgs(ga_py.library_of, Py_TYPE(object), NULL);
    PyObject *export = imported->library
                           ? PyObject_CallMethod(imported->library, "export", "Oi", object, access)
                           : NULL;
    if (!export)
        return -1;
    const int result =
        export == Py_None ? 0 : read_export(imported, object, export, access != GA_READ);
    Py_DECREF(export);
    return result;
}

int ga_follow_sync_policy(const ga_imported imported[GA_OPERANDS], int gpu, ga_stream stream)
{
    ga_sync_policy strictest = GA_STREAM_ORDERED;
    PyObject *owners[GA_OPERANDS];
    for (int which = 0; which < GA_OPERANDS; which++) {
        strictest = Py_MAX(strictest, imported[which].sync);
        owners[which] = imported[which].sync == GA_RETAIN ? imported[which].owner : Py_None;
    }
    if (strictest == GA_STREAM_ORDERED)
        return 0;
    ga_error error = {0};
    ga_event event = NULL;
    if (strictest == GA_RETAIN)
        GA_WITHOUT_GIL(event = ga_event_record(gpu, stream, false, &error));
    if (event && ga_ok(&error))
        return ga_discard(PyObject_CallMethod(ga_py.retained, "retain", "iN(OOO)", gpu,
                                              PyLong_FromVoidPtr(event), owners[GA_A], owners[GA_B],
                                              owners[GA_OUT]));
    GA_WITHOUT_GIL(ga_stream_synchronize(gpu, stream, &error); ga_event_finish(gpu, event, true));
    return ga_raise(&error);
}

PyObject *ga_py_finish_event(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int gpu = 0, waiting = 0;
    PyObject *handle = NULL;
    if (!PyArg_ParseTuple(arguments, "iOp", &gpu, &handle, &waiting))
        return NULL;
    ga_event event = PyLong_AsVoidPtr(handle);
    bool done = false;
    GA_WITHOUT_GIL(done = ga_event_finish(gpu, event, waiting));
    return PyBool_FromLong(done);
}
