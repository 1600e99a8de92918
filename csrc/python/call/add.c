/* gpuadd.add, from the arguments to the result. Python calls ga_py_add. Stages 1 to 4 are in
 * ga_prepare, which explain shares, and 5 to 8 in add. */
#include "python/call/call.h"

int ga_prepare(ga_request *request, PyObject *const *values, Py_ssize_t positional,
               PyObject *keywords, ga_access to_out)
{
    ga_arguments *arguments = &request->arguments;
    ga_operands *operands = &request->operands;
    ga_device *device = &request->device;
    *operands = (ga_operands){0};

    /* 1. Read the arguments: arguments.c. */
    if (ga_settings_load() < 0 || ga_arguments_parse(arguments, values, positional, keywords) < 0 ||
        ga_device_read(device, arguments->device) < 0)
        return -1;

    /* 2. Turn the operands into arrays, and ask NumPy for the sum's dtype: operands.c. */
    if (ga_operands_read(operands, arguments, to_out) < 0)
        return -1;
    if (operands->for_numpy)
        return 0;

    /* 3. Broadcast them, and describe the sum as pointers and strides: build_problem.c. */
    if (ga_broadcast(&request->layout, operands->array, operands->dtype) < 0)
        return ga_note_operands(arguments);
    if (ga_build_problem(request) < 0)
        return -1;

    /* 4. Choose the CPU or a GPU: ../device_choice.c. */
    if (!operands->on_gpu)
        return ga_device_choose(device);
    int operands_gpu = GA_ANY_GPU;
    if (ga_operands_find_gpu(operands, &operands_gpu) < 0)
        return -1;
    return ga_device_choose_gpu(device, arguments->device, operands_gpu);
}

static PyObject *add(ga_request *request, int64_t *five_steps_ns)
{
    const ga_imported *imported = request->operands.imported;
    const int gpu = request->device.gpu;
    PyObject *out = request->arguments.operand[GA_OUT];
    if (ga_device_warn(&request->device) < 0)
        return NULL;

    /* 5. Allocate the result, unless there is an out: result.c. */
    PyObject *result = out ? Py_NewRef(out) : ga_result_new(request);
    if (!result)
        return NULL;

    /* 6. Plan the steps: ../../plan/steps.c. */
    ga_plan plan;
    if (ga_plan_for(&plan, &request->problem, &request->arguments.options, gpu) < 0)
        goto fail;

    /* 7. Run them: run.c. A sum that stays on the GPU is only queued, so it has no floating-point
     * flags for numpy.errstate. */
    unsigned *fp_flags = ga_is_on_gpu(&imported[GA_OUT]) ? NULL : &request->fp_flags;
    if (ga_run(&plan, imported, gpu, fp_flags, five_steps_ns) < 0)
        goto fail;
    if (fp_flags && *fp_flags && PyUFunc_GiveFloatingpointErrors("add", (int)*fp_flags) < 0)
        goto fail;

    /* 8. Return it in the class that the caller expects: result.c. */
    return ga_result_wrap(request, result);

fail:
    Py_DECREF(result);
    return NULL;
}

PyObject *ga_add(PyObject *const *values, Py_ssize_t positional, PyObject *keywords, void *records,
                 int64_t *five_steps_ns)
{
    ga_request request;
    PyObject *result = NULL;
    if (ga_prepare(&request, values, positional, keywords, GA_WRITE) == 0) {
        request.arguments.options.records = records;
        result = request.operands.for_numpy ? ga_delegate(&request, "add")
                                            : add(&request, five_steps_ns);
    }
    ga_operands_release(&request.operands);
    return result;
}

PyObject *ga_py_add(PyObject *Py_UNUSED(module), PyObject *const *values, Py_ssize_t positional,
                    PyObject *keywords)
{
    return ga_add(values, positional, keywords, NULL, NULL);
}

PyObject *ga_delegate(const ga_request *request, const char *function)
{
    static const char *const devices[] = {[GA_ASKED_CPU] = "cpu", [GA_ASKED_GPU] = "cuda"};
    const ga_arguments *arguments = &request->arguments;
    if (request->operands.on_gpu) {
        PyErr_SetString(
            PyExc_TypeError,
            "an operand is on a GPU, and another has a class or a dtype that cannot go there");
        ga_note_operands(arguments);
        return NULL;
    }
    PyObject *const *given = arguments->operand;
    PyObject *out = arguments->keep_array ? Py_Ellipsis : ga_or_none(given[GA_OUT]);
    return PyObject_CallMethod(
        ga_py.delegates, function, "zOOO{sOsOsOsOsO}", devices[request->device.asked], given[GA_A],
        given[GA_B], out, "dtype", ga_or_none(arguments->dtype), "casting",
        ga_or_none(arguments->casting), "block", ga_or_none(arguments->block), "per_thread",
        ga_or_none(arguments->per_thread), "device", ga_or_none(arguments->device));
}
