/* Has NumPy take large results from gpuadd's cache, through a memory handler that is in force only
 * while the result is made. So the array owns its data like any other. */
#include "python/binding.h"

#include <string.h>

#include "cpu/host_memory.h"

static _Thread_local size_t refused_bytes;

static void *allocate(void *Py_UNUSED(context), size_t bytes)
{
    void *data = ga_host_allocate((int64_t)bytes);
    refused_bytes = data ? 0 : bytes;
    return data;
}

static void *allocate_zeroed(void *context, size_t count, size_t item)
{
    void *data = allocate(context, count * item);
    return data ? memset(data, 0, count * item) : NULL;
}

static void release(void *Py_UNUSED(context), void *data, size_t Py_UNUSED(bytes))
{
    if (ga_host_find((ga_span){data, 1}).pinned)
        GA_WITHOUT_GIL(ga_host_free(data)); /* unpinning may wait for the GPU */
    else
        ga_host_free(data);
}

static void *resize(void *context, void *data, size_t bytes)
{
    void *moved = allocate(context, bytes);
    const ga_host_buffer old = ga_host_find((ga_span){data, 1});
    if (moved && old.data) {
        memcpy(moved, data, Py_MIN(bytes, (size_t)old.bytes));
        ga_host_free(data);
    }
    return moved;
}

/* Gives the handler that was in force before. */
static PyObject *begin_using_cache(void)
{
    static PyDataMem_Handler functions = {
        "gpuadd", 1, {NULL, allocate, allocate_zeroed, resize, release}};
    static PyObject *handler;
    handler = handler ? handler : PyCapsule_New(&functions, "mem_handler", NULL);
    refused_bytes = 0;
    return handler ? PyDataMem_SetHandler(handler) : NULL;
}

/* Passes on the array that was made meanwhile. If there was no memory for it, the MemoryError comes
 * to name the bytes asked for and the bytes free. */
static PyObject *end_using_cache(PyObject *previous, PyObject *array)
{
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    if (ga_discard(PyDataMem_SetHandler(previous)) < 0)
        Py_CLEAR(array);
    Py_DECREF(previous);
    if (type)
        PyErr_Restore(type, value, traceback);
    if (type && refused_bytes) {
        ga_error error = {0};
        ga_fail_host_memory(&error, "host", (int64_t)refused_bytes);
        ga_raise(&error);
    }
    return array;
}

PyObject *ga_host_array(PyArray_Descr *descr, const ga_layout *layout)
{
    const int64_t bytes =
        PyArray_MultiplyList(layout->shape, layout->ndim) * PyDataType_ELSIZE(descr);
    const bool is_large = bytes >= ga_settings.tuning.cached_result_bytes;
    PyObject *previous = is_large ? begin_using_cache() : NULL;
    if (is_large && !previous) {
        Py_DECREF(descr);
        return NULL;
    }
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, descr, layout->ndim, layout->shape,
                                           layout->strides, NULL, 0, NULL);
    return is_large ? end_using_cache(previous, array) : array;
}

PyObject *ga_py_pinned_empty(PyObject *Py_UNUSED(module), PyObject *make_array)
{
    ga_device device;
    if (ga_settings_load() < 0 || ga_device_read(&device, NULL) < 0 ||
        ga_device_choose(&device) < 0 || ga_device_warn(&device) < 0)
        return NULL;
    PyObject *previous = begin_using_cache();
    PyObject *array = previous ? end_using_cache(previous, PyObject_CallNoArgs(make_array)) : NULL;
    ga_error error = {0};
    if (array && device.gpu != GA_ON_CPU)
        GA_WITHOUT_GIL(ga_gpu_pin(device.gpu, PyArray_DATA((PyArrayObject *)array), &error));
    if (ga_raise(&error) < 0)
        Py_CLEAR(array);
    return array;
}

PyObject *ga_py_memory_info(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    if (ga_settings_load() < 0)
        return NULL;
    const ga_host_usage host = ga_host_measure();
    ga_gpu_usage gpu;
    GA_WITHOUT_GIL(gpu = ga_gpu_measure());
    return Py_BuildValue("{slslslslslslsl}", "host_in_use", host.in_use, "host_cached", host.cached,
                         "host_pinned", host.pinned, "host_staging", gpu.staging, "gpu_in_use",
                         gpu.in_use, "gpu_cached", gpu.cached, "cache_limit", host.cache_limit);
}

PyObject *ga_py_release_memory(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    GA_WITHOUT_GIL(ga_host_empty_cache(); ga_gpu_empty_cache());
    return Py_NewRef(Py_None);
}
