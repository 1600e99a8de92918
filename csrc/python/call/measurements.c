/* The measurements behind trace, profile and sweep. */
#include "python/call/call.h"

PyObject *ga_py_add_traced(PyObject *Py_UNUSED(module), PyObject *const *values,
                           Py_ssize_t positional, PyObject *keywords)
{
    if (positional == 0)
        return PyErr_Format(PyExc_TypeError, "the records' address comes first");
    void *records = PyLong_AsVoidPtr(values[0]);
    ga_request request;
    if (PyErr_Occurred() ||
        ga_arguments_parse(&request.arguments, values + 1, positional - 1, keywords) < 0)
        return NULL;
    request.arguments.options.records = records;
    return ga_add(&request, GA_TO_ADD, NULL);
}

PyObject *ga_py_time_steps(PyObject *Py_UNUSED(module), PyObject *const *values,
                           Py_ssize_t positional, PyObject *keywords)
{
    int64_t ns[5] = {0};
    ga_request request;
    if (ga_arguments_parse(&request.arguments, values, positional, keywords) < 0 ||
        ga_discard(ga_add(&request, GA_TO_ADD, ns)) < 0)
        return NULL;
    return Py_BuildValue("lllll", ns[0], ns[1], ns[2], ns[3], ns[4]);
}

PyObject *ga_py_time_on_gpu(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int gpu = 0;
    PyObject *queue_work = NULL;
    if (!PyArg_ParseTuple(arguments, "iO", &gpu, &queue_work))
        return NULL;
    ga_event start = NULL, stop = NULL;
    ga_error error = {0};
    float milliseconds = 0;
    GA_WITHOUT_GIL(start = ga_event_record(gpu, GA_LEGACY_STREAM, true, &error));
    const int queued = ga_ok(&error) ? ga_discard(PyObject_CallNoArgs(queue_work)) : 0;
    GA_WITHOUT_GIL({
        stop = ga_event_record(gpu, GA_LEGACY_STREAM, true, &error);
        milliseconds = ga_event_elapsed_ms(gpu, start, stop, &error);
        ga_event_finish(gpu, start, true);
        ga_event_finish(gpu, stop, true);
    });
    return queued < 0 || ga_raise(&error) < 0 ? NULL : PyFloat_FromDouble(milliseconds / 1e3);
}
