/* Finds out whether the calling thread is capturing a CUDA graph. CUDA answers only for a given
 * stream, so PyTorch and CuPy are asked which streams they are working on. */
#include "python/interop/interop.h"

static ga_name torch = {.text = "torch"}, cupy = {.text = "cupy"}, cuda = {.text = "cuda"},
               initialized = {.text = "_initialized"}, compiled = {.text = "_C"},
               raw_stream = {.text = "_cuda_getCurrentRawStream"},
               current_stream = {.text = "get_current_stream"}, ptr = {.text = "ptr"};

/* A borrowed reference. It is NULL if the library is absent, or still being imported. */
static PyObject *member(PyObject *module, ga_name *name)
{
    const bool is_module = module && PyModule_Check(module) && ga_intern(name);
    return is_module ? PyDict_GetItem(PyModule_GetDict(module), name->interned) : NULL;
}

static PyObject *loaded(ga_name *library)
{
    return ga_intern(library) ? PyDict_GetItem(ga_py.loaded_modules, library->interned) : NULL;
}

/* Calls a library's function for its current stream. A failure is left as an exception. */
static ga_stream call(PyObject *function, int gpu, ga_name *attribute)
{
    PyObject *index = function ? PyLong_FromLong(gpu) : NULL;
    PyObject *answer = index ? PyObject_CallFunctionObjArgs(function, index, NULL) : NULL;
    PyObject *handle = answer && attribute && ga_intern(attribute)
                           ? PyObject_GetAttr(answer, attribute->interned)
                           : Py_XNewRef(answer);
    ga_stream stream = handle ? PyLong_AsVoidPtr(handle) : NULL;
    Py_XDECREF(index);
    Py_XDECREF(answer);
    Py_XDECREF(handle);
    return stream == GA_LEGACY_STREAM ? NULL : stream;
}

ga_stream ga_cupy_stream(int gpu)
{
    return call(member(member(loaded(&cupy), &cuda), &current_stream), gpu, &ptr);
}

ga_stream ga_pytorch_stream(int gpu)
{
    PyObject *module = loaded(&torch);
    const bool has_started = member(member(module, &cuda), &initialized) == Py_True;
    return has_started ? call(member(member(module, &compiled), &raw_stream), gpu, NULL) : NULL;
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

static int ask_library(ga_stream current_stream_of(int gpu), int gpu, ga_stream *capturing)
{
    ga_stream stream = *capturing ? NULL : current_stream_of(gpu);
    return PyErr_Occurred() ? -1 : stream ? ask(gpu, stream, capturing) : 0;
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
    if (ask_library(ga_pytorch_stream, gpu, capturing) < 0 ||
        ask_library(ga_cupy_stream, gpu, capturing) < 0)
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
