/* CuPy's arrays, for the launch cache. gpuadd/_interop/libraries.py asks the same questions in
 * Python, and switches this on when it first meets such an array. */
#include "python/interop/interop.h"

static PyObject *array_type, *own_memory_types;
static ga_name data = {.text = "data"}, mem = {.text = "mem"}, ptr = {.text = "ptr"},
               size = {.text = "size"}, device_id = {.text = "device_id"},
               shape = {.text = "shape"}, strides = {.text = "strides"}, dtype = {.text = "dtype"};

PyObject *ga_py_enable_cupy_fast_path(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    if (!PyArg_ParseTuple(arguments, "OO!", &array_type, &PyTuple_Type, &own_memory_types))
        return NULL;
    Py_INCREF(arguments); /* for good, which keeps both alive */
    return Py_NewRef(Py_None);
}

bool ga_is_cupy_array(PyObject *object)
{
    return (PyObject *)Py_TYPE(object) == array_type;
}

/* The object may be NULL, from a call that failed. */
static PyObject *get(PyObject *object, ga_name *name)
{
    return object && ga_intern(name) ? PyObject_GetAttr(object, name->interned) : NULL;
}

static bool get_integer(PyObject *object, ga_name *name, intptr_t *value)
{
    PyObject *number = get(object, name);
    *value = number ? PyLong_AsSsize_t(number) : -1;
    Py_XDECREF(number);
    return *value >= 0;
}

/* Gives how many there are, or -1. */
static int get_sizes(PyObject *array, ga_name *name, int64_t values[GA_CACHED_AXES])
{
    PyObject *tuple = get(array, name);
    const Py_ssize_t count = tuple ? PyTuple_Size(tuple) : -1;
    for (int i = 0; i < count && i < GA_CACHED_AXES; i++)
        values[i] = PyLong_AsSsize_t(PyTuple_GetItem(tuple, i));
    Py_XDECREF(tuple);
    return count <= GA_CACHED_AXES ? (int)count : -1;
}

static bool describe_memory(PyObject *array, ga_array_attributes *attributes)
{
    PyObject *pointer = get(array, &data), *memory = get(pointer, &mem);
    intptr_t address = 0, gpu = 0, start = 0, bytes = 0;
    const bool found =
        memory && PySequence_Contains(own_memory_types, (PyObject *)Py_TYPE(memory)) == 1 &&
        get_integer(pointer, &ptr, &address) && get_integer(pointer, &device_id, &gpu) &&
        get_integer(memory, &ptr, &start) && get_integer(memory, &size, &bytes);
    Py_XDECREF(pointer);
    Py_XDECREF(memory);
    attributes->data = (char *)address; /* NOLINT(performance-no-int-to-ptr) */
    attributes->gpu = (int)gpu;
    attributes->storage = start;
    attributes->storage_bytes = bytes;
    return found;
}

static bool describe(PyObject *array, ga_array_attributes *attributes)
{
    PyArray_Descr *descr = (PyArray_Descr *)get(array, &dtype);
    if (!descr)
        return false;
    attributes->dtype_code = 2 * descr->type_num + !PyArray_ISNBO(descr->byteorder);
    attributes->item_bytes = PyDataType_ELSIZE(descr);
    Py_DECREF(descr);
    attributes->ndim = get_sizes(array, &shape, attributes->shape);
    return attributes->ndim >= 0 &&
           get_sizes(array, &strides, attributes->strides) == attributes->ndim &&
           describe_memory(array, attributes);
}

static ga_stream stream_for_sum(int gpu)
{
    if (ga_pytorch_stream(gpu) || PyErr_Occurred())
        return NULL;
    ga_stream stream = ga_cupy_stream(gpu);
    if (stream || PyErr_Occurred())
        return stream;
    return ga_require_legacy_stream(gpu) == 0 ? GA_LEGACY_STREAM : NULL;
}

/* cupy.ndarray's: the shape and the dtype, and then the strides if they are not C's. */
static PyObject *arguments_of_empty(const ga_result_model *model, PyObject *result)
{
    ga_layout in_c_order = model->layout;
    ga_set_c_strides(&in_c_order, model->dtype);
    PyObject *sizes = get(result, &shape), *descr = sizes ? get(result, &dtype) : NULL;
    if (PyArray_CompareLists(in_c_order.strides, model->layout.strides, in_c_order.ndim))
        return Py_BuildValue("NN", sizes, descr);
    return Py_BuildValue("NNN", sizes, descr, descr ? get(result, &strides) : NULL);
}

static PyObject *empty(const ga_result_model *model, int gpu, char **address)
{
    if (gpu != ga_gpu_current())
        return NULL;
    PyObject *sizes = PyTuple_GetItem(model->arguments, 0),
             *descr = PyTuple_GetItem(model->arguments, 1);
    PyObject *made = NULL;
    GA_WITH_RELAXED_CAPTURE(made = PyObject_CallFunctionObjArgs(array_type, sizes, descr, NULL));
    PyObject *pointer = get(made, &data), *result = NULL;
    intptr_t start = 0;
    if (get_integer(pointer, &ptr, &start))
        result = PyTuple_Size(model->arguments) == 2
                     ? Py_NewRef(made)
                     : PyObject_CallFunctionObjArgs(array_type, sizes, descr, pointer,
                                                    PyTuple_GetItem(model->arguments, 2), NULL);
    *address = (char *)start; /* NOLINT(performance-no-int-to-ptr) */
    Py_XDECREF(made);
    Py_XDECREF(pointer);
    return result;
}

const ga_library ga_cupy_library = {describe, stream_for_sum, arguments_of_empty, empty, NULL};
