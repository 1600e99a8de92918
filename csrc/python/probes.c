#include "python/probes.h"

#include "gpu/gpu.h"
#include "python/add.h"

PyObject *ga_py_add_traced(PyObject *Py_UNUSED(module), PyObject *const *values,
                           Py_ssize_t positional, PyObject *keywords)
{
    if (positional == 0)
        return PyErr_Format(PyExc_TypeError, "the records' address comes first");
    void *records = PyLong_AsVoidPtr(values[0]);
    if (PyErr_Occurred())
        return NULL;
    return ga_add(values + 1, positional - 1, keywords, (ga_probes){.records = records});
}

PyObject *ga_py_time_steps(PyObject *Py_UNUSED(module), PyObject *const *values,
                           Py_ssize_t positional, PyObject *keywords)
{
    int64_t ns[GA_STEPS] = {0};
    PyObject *sum = ga_add(values, positional, keywords, (ga_probes){.step_ns = ns});
    if (!sum)
        return NULL;
    Py_DECREF(sum);
    return Py_BuildValue("lllll", ns[GA_ALLOCATE], ns[GA_COPY_IN], ns[GA_LAUNCH], ns[GA_COPY_BACK],
                         ns[GA_FREE]);
}

PyObject *ga_py_time_on_gpu(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int gpu = 0;
    PyObject *queue_work = NULL;
    if (!PyArg_ParseTuple(arguments, "iO", &gpu, &queue_work))
        return NULL;
    ga_mark start;
    ga_error error;
    ga_status status = GA_OK;
    float milliseconds = 0;
    GA_WITHOUT_GIL(status = ga_gpu_start_watch(&start, gpu, &error));
    PyObject *result = ga_raise(status, &error) < 0 ? NULL : PyObject_CallNoArgs(queue_work);
    if (start.event)
        GA_WITHOUT_GIL(status = ga_gpu_stop_watch(start, &milliseconds, &error));
    if (!result)
        return NULL;
    Py_DECREF(result);
    return ga_raise(status, &error) < 0 ? NULL : PyFloat_FromDouble(milliseconds / 1e3);
}
