/* Finds out whether the calling thread is capturing a CUDA graph. CUDA answers only for a given
 * stream, so PyTorch and CuPy are asked which streams they are working on. */
#include "python/interop/interop.h"

static bool is_loaded(const char *library, PyObject **name)
{
    *name = *name ? *name : PyUnicode_InternFromString(library);
    return *name && PyDict_GetItem(ga_py.loaded_modules, *name);
}

bool ga_cupy_is_loaded(void)
{
    static PyObject *name;
    return is_loaded("cupy", &name);
}

static bool pytorch_is_loaded(void)
{
    static PyObject *name;
    return is_loaded("torch", &name);
}

static int ask(int gpu, ga_stream stream, ga_stream *capturing)
{
    ga_error error;
    if (ga_stream_is_capturing(gpu, stream, ga_error_init(&error)))
        *capturing = stream;
    return ga_raise(&error);
}

int ga_require_legacy_stream(int gpu)
{
    return ask(gpu, GA_LEGACY_STREAM, &(ga_stream){NULL});
}

static int ask_libraries(int gpu, ga_stream *capturing)
{
    if (!pytorch_is_loaded() && !ga_cupy_is_loaded())
        return 0;
    PyObject *streams = PyObject_CallFunction(ga_py.current_streams, "i", gpu);
    int result = streams ? 0 : -1;
    for (Py_ssize_t i = 0; result == 0 && !*capturing && i < PyList_Size(streams); i++)
        result = ask(gpu, PyLong_AsVoidPtr(PyList_GetItem(streams, i)), capturing);
    Py_XDECREF(streams);
    return result;
}

int ga_find_capture(const ga_imported imported[GA_OPERANDS], int gpu, ga_stream *capturing)
{
    bool uses_legacy_stream = false;
    *capturing = NULL;
    for (int which = 0; which < GA_OPERANDS && !*capturing; which++) {
        ga_stream stream = imported[which].stream;
        if (stream == GA_LEGACY_STREAM)
            uses_legacy_stream = true;
        else if (stream && ask(gpu, stream, capturing) < 0)
            return -1;
    }
    if (!*capturing && ask_libraries(gpu, capturing) < 0)
        return -1;
    return !*capturing && uses_legacy_stream ? ga_require_legacy_stream(gpu) : 0;
}

int ga_refuse_capture(const char *name, const char *why)
{
    PyErr_Format(PyExc_ValueError, "a CUDA graph is being captured, and %s %s", name, why);
    return -1;
}

PyObject *ga_py_require_no_capture(PyObject *Py_UNUSED(module), PyObject *index)
{
    const ga_imported on_legacy_stream[GA_OPERANDS] = {{.stream = GA_LEGACY_STREAM}};
    ga_device device;
    ga_stream capturing = NULL;
    if (ga_device_choose_gpu(&device, index, GA_ANY_GPU) < 0 ||
        ga_find_capture(on_legacy_stream, device.gpu, &capturing) < 0 ||
        (capturing && ga_refuse_capture("an operand", "is neither a tensor nor a CuPy array") < 0))
        return NULL;
    return Py_NewRef(Py_None);
}
