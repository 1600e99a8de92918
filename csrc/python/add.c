#include "python/add.h"

#include "python/layout.h"
#include "python/resident.h"

static int follow_operands(const ga_request *request, ga_target *target)
{
    int gpu = GA_ANY_GPU;
    if (ga_operands_find_gpu(&request->operands, &gpu) < 0)
        return -1;
    return ga_target_choose_gpu(target, request->arguments.device, gpu);
}

int ga_prepare(ga_request *request, ga_target *target, PyObject *const *values,
               Py_ssize_t positional, PyObject *keywords)
{
    request->operands = (ga_operands){0};
    const ga_settings *settings = ga_settings_get();
    if (!settings)
        return -1;
    request->settings = *settings;
    if (ga_arguments_parse(&request->arguments, values, positional, keywords) < 0 ||
        ga_target_read(target, request->arguments.device) < 0 ||
        ga_operands_read(&request->operands, &request->arguments) < 0)
        return -1;
    if (request->operands.for_numpy)
        return 0;

    /* A result for the GPU must wait until the GPU is chosen. */
    const bool resident = request->operands.resident;
    if ((!resident || request->arguments.operand[GA_OUT]) &&
        ga_settle_out(&request->operands, &request->arguments, &request->settings) < 0)
        return -1;
    if ((resident ? follow_operands(request, target) : ga_target_choose(target)) < 0)
        return -1;
    request->gpu = target->gpu;
    return 0;
}

PyObject *ga_delegate(const ga_request *request, ga_asked asked, const char *function)
{
    static const char *const devices[] = {[GA_ASKED_CPU] = "cpu", [GA_ASKED_GPU] = "cuda"};
    const ga_arguments *arguments = &request->arguments;
    if (request->operands.resident) {
        PyErr_SetString(
            PyExc_TypeError,
            "an operand is on a GPU, and another has a class or a dtype that cannot go there");
        ga_note_operands(arguments);
        return NULL;
    }
    PyObject *const *given = arguments->operand;
    PyObject *out = arguments->keep_array ? Py_Ellipsis : ga_or_none(given[GA_OUT]);
    return PyObject_CallMethod(
        ga_py.delegates, function, "zOOO{sOsOsOsOsO}", devices[asked], given[GA_A], given[GA_B],
        out, "dtype", ga_or_none(arguments->dtype), "casting", ga_or_none(arguments->casting),
        "block", ga_or_none(arguments->block), "per_thread", ga_or_none(arguments->per_thread),
        "device", ga_or_none(arguments->device));
}

static PyObject *hand_over(const ga_request *request)
{
    PyObject *const *given = request->arguments.operand;
    PyArrayObject *result = request->operands.array[GA_OUT];
    const bool as_scalar =
        PyArray_NDIM(result) == 0 && !given[GA_OUT] && !request->arguments.keep_array;
    if (request->operands.needs_wrap)
        return PyObject_CallMethod(ga_py.protocols, "wrap", "OOOOO", result,
                                   as_scalar ? Py_True : Py_False, given[GA_A], given[GA_B],
                                   ga_or_none(given[GA_OUT]));
    Py_INCREF((PyObject *)result);
    return as_scalar ? PyArray_Return(result) : (PyObject *)result;
}

PyObject *ga_add(PyObject *const *values, Py_ssize_t positional, PyObject *keywords,
                 ga_probes probes)
{
    ga_request request;
    ga_target target;
    PyObject *result = NULL;
    if (ga_prepare(&request, &target, values, positional, keywords) == 0) {
        request.arguments.options.probes = probes;
        if (request.operands.for_numpy)
            result = ga_delegate(&request, target.asked, "add");
        else if (request.operands.resident)
            result = ga_add_resident(&request);
        else if (ga_target_warn(&target) == 0 && ga_execute(&request) == 0)
            result = hand_over(&request);
    }
    ga_operands_release(&request.operands);
    return result;
}

PyObject *ga_py_add(PyObject *Py_UNUSED(module), PyObject *const *values, Py_ssize_t positional,
                    PyObject *keywords)
{
    return ga_add(values, positional, keywords, (ga_probes){0});
}
