#include "python/allocator.h"

#include <string.h>

#include "cpu/memory.h"
#include "gpu/gpu.h"
#include "python/loans.h"
#include "python/settings.h"
#include "python/target.h"

static PyObject *handler;
static _Thread_local size_t refused_bytes;

static void *take(void *Py_UNUSED(context), size_t bytes)
{
    void *data = ga_memory_take((int64_t)bytes);
    refused_bytes = data ? 0 : bytes;
    return data;
}

static void *take_zeroed(void *context, size_t count, size_t item)
{
    void *data = take(context, count * item);
    return data ? memset(data, 0, count * item) : NULL;
}

static void give_back(void *Py_UNUSED(context), void *data, size_t Py_UNUSED(bytes))
{
    ga_block block;
    if (ga_memory_find_at(data, &block) && block.pinned)
        GA_WITHOUT_GIL(ga_memory_give_back(data)); /* unpinning may wait for the GPU */
    else
        ga_memory_give_back(data);
}

static void *resize(void *context, void *data, size_t bytes)
{
    void *moved = take(context, bytes);
    ga_block old;
    if (moved && ga_memory_find_at(data, &old)) {
        memcpy(moved, data, Py_MIN(bytes, (size_t)old.bytes));
        ga_memory_give_back(data);
    }
    return moved;
}

int ga_allocator_init(void)
{
    static PyDataMem_Handler functions = {
        "gpuadd", 1, {NULL, take, take_zeroed, resize, give_back}};
    handler = PyCapsule_New(&functions, "mem_handler", NULL);
    return handler ? 0 : -1;
}

PyObject *ga_allocator_begin(void)
{
    refused_bytes = 0;
    return PyDataMem_SetHandler(handler);
}

int ga_allocator_end(PyObject *previous)
{
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *ours = PyDataMem_SetHandler(previous);
    Py_DECREF(previous);
    Py_XDECREF(ours);
    if (!type)
        return ours ? 0 : -1;

    PyErr_Restore(type, value, traceback);
    ga_error error;
    if (refused_bytes)
        ga_raise(ga_memory_refuse(&error, "host", (int64_t)refused_bytes), &error);
    return -1;
}

static PyObject *pin(PyObject *array, int gpu)
{
    void *data = PyArray_DATA((PyArrayObject *)array);
    ga_error error;
    ga_status status = GA_OK;
    GA_WITHOUT_GIL(status = ga_gpu_pin(gpu, data, &error));
    if (ga_raise(status, &error) < 0)
        Py_CLEAR(array);
    return array;
}

PyObject *ga_py_pinned_empty(PyObject *Py_UNUSED(module), PyObject *make_array)
{
    ga_target target;
    if (!ga_settings_get() || ga_target_read(&target, NULL) < 0 || ga_target_choose(&target) < 0 ||
        ga_target_warn(&target) < 0)
        return NULL;
    PyObject *previous = ga_allocator_begin();
    if (!previous)
        return NULL;
    PyObject *array = PyObject_CallNoArgs(make_array);
    if (ga_allocator_end(previous) < 0)
        Py_CLEAR(array);
    return array && target.gpu != GA_ON_CPU ? pin(array, target.gpu) : array;
}

PyObject *ga_py_memory_info(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    if (!ga_settings_get() || ga_release_held(false) < 0)
        return NULL;
    const ga_memory_usage host = ga_memory_measure();
    ga_gpu_usage gpu;
    GA_WITHOUT_GIL(gpu = ga_gpu_measure());
    return Py_BuildValue("{slslslslslslsl}", "host_in_use", host.in_use, "host_cached", host.cached,
                         "host_pinned", host.pinned, "host_staging", gpu.staging, "gpu_in_use",
                         gpu.in_use, "gpu_cached", gpu.cached, "cache_limit", host.cache_limit);
}

PyObject *ga_py_release_memory(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    if (ga_release_held(true) < 0)
        return NULL;
    GA_WITHOUT_GIL(ga_memory_empty_cache(); ga_gpu_release());
    return Py_NewRef(Py_None);
}
