/* gpuadd.add, from the arguments to the result, in nine stages. Python calls ga_py_add. */
#include "python/call/call.h"

PyObject *ga_py_add(PyObject *Py_UNUSED(module), PyObject *const *values, Py_ssize_t positional,
                    PyObject *keywords)
{
    /* 1. Read the arguments: arguments.c. */
    ga_request request;
    if (ga_arguments_parse(&request.arguments, values, positional, keywords) < 0)
        return NULL;
    return ga_add(&request, GA_TO_ADD, NULL);
}

int ga_prepare(ga_request *request, ga_purpose purpose)
{
    ga_arguments *arguments = &request->arguments;
    ga_operands *operands = &request->operands;
    *operands = (ga_operands){0};
    if (ga_settings_load() < 0)
        return -1;

    /* 2. Turn the operands into arrays, and ask NumPy for the sum's dtype: operands.c. */
    if (ga_operands_read(operands, arguments, purpose) < 0)
        return -1;
    request->device = (ga_device){.asked = GA_ASKED_GPU};
    if (!operands->on_gpu && ga_device_read(&request->device, arguments->device) < 0)
        return -1;
    if (operands->for_numpy || operands->for_operator)
        return 0;

    /* 3. Broadcast them, and describe the sum as pointers and strides: build_problem.c. */
    if (ga_broadcast(&request->layout, operands->array, operands->dtype, arguments->order) < 0)
        return ga_note_operands(arguments);
    if (operands->gives_tensor && arguments->order == NPY_KEEPORDER)
        ga_set_tensor_strides(&request->layout, operands);
    return ga_build_problem(request);
}

/* 4. Choose the CPU or a GPU: ../device_choice.c. */
int ga_choose_device(ga_request *request)
{
    if (!request->operands.on_gpu)
        return ga_device_choose(&request->device);
    int operands_gpu = GA_ANY_GPU;
    if (ga_operands_find_gpu(&request->operands, &operands_gpu) < 0)
        return -1;
    return ga_device_choose_gpu(&request->device, request->arguments.device, operands_gpu);
}

static PyObject *add(ga_request *request, int64_t *five_steps_ns)
{
    const ga_imported *imported = request->operands.imported;
    const int gpu = request->device.gpu;
    PyObject *out = request->arguments.operand[GA_OUT];

    /* 5. If a CUDA graph is being captured, join it or refuse: graphs.c. */
    if (request->operands.on_gpu && ga_join_capture(request) < 0)
        return NULL;

    /* 6. Allocate the result, unless there is an out: result.c. */
    PyObject *result = out ? Py_NewRef(out) : ga_result_new(request);
    if (!result)
        return NULL;

    /* 7. Plan the steps: ../../plan/steps.c. */
    ga_plan plan;
    const char *address = request->problem.operand[GA_OUT].data;
    if (ga_plan_for(&plan, &request->problem, &request->arguments.options, gpu) < 0)
        goto fail;

    /* 8. Run them: run.c. Nothing can be refused any more, so out's library hears of the write. A
     * sum that stays on the GPU is only queued, so it has no floating-point flags to report. */
    PyObject *library = imported[GA_OUT].library;
    if (library && plan.steps > 0 &&
        ga_discard(PyObject_CallMethod(library, "note_write", "(O)", out)) < 0)
        goto fail;
    unsigned *fp_flags = ga_is_on_gpu(&imported[GA_OUT]) ? NULL : &request->fp_flags;
    if (ga_run(&plan, imported, gpu, fp_flags, five_steps_ns) < 0)
        goto fail;
    if (fp_flags && *fp_flags && PyUFunc_GiveFloatingpointErrors("add", (int)*fp_flags) < 0)
        goto fail;
    if (ga_cache_launch(request, &plan, result, address) < 0)
        goto fail;

    /* 9. Return it in the class that the caller expects: result.c. */
    return ga_result_wrap(request, result);

fail:
    Py_DECREF(result);
    return NULL;
}

static PyObject *add_through_pytorch(ga_request *request)
{
    /* For a process's first tensor, reading it has only now switched on the fast path that
     * autograd.c needs. So that is asked again. */
    PyObject *result = NULL;
    ga_operands_release(&request->operands);
    return ga_add_for_autograd(request, &result) ? result : ga_delegate(request, "add_by_operator");
}

PyObject *ga_add(ga_request *request, ga_purpose purpose, int64_t *five_steps_ns)
{
    /* A sum of device arrays that was made before skips most stages: launch_cache.c. One that
     * autograd records comes back here with gradients off: autograd.c. */
    PyObject *result = NULL;
    request->key.library = NULL;
    if (purpose == GA_TO_ADD &&
        (ga_add_from_cache(request, &result) || ga_add_for_autograd(request, &result)))
        return result;
    if (ga_prepare(request, purpose) == 0) {
        if (request->operands.for_operator)
            result = add_through_pytorch(request);
        else if (request->operands.for_numpy)
            result = ga_delegate(request, "add");
        else if (ga_choose_device(request) == 0 && ga_device_warn(&request->device) == 0)
            result = add(request, five_steps_ns);
    }
    ga_operands_release(&request->operands);
    return result;
}

PyObject *ga_py_add_directly(PyObject *Py_UNUSED(module), PyObject *const *values,
                             Py_ssize_t positional, PyObject *keywords)
{
    ga_request request;
    if (ga_arguments_parse(&request.arguments, values, positional, keywords) < 0)
        return NULL;
    return ga_add(&request, GA_TO_ADD_DIRECTLY, NULL);
}

PyObject *ga_delegate(const ga_request *request, const char *function)
{
    static const char *const devices[] = {[GA_ASKED_CPU] = "cpu", [GA_ASKED_GPU] = "cuda"};
    const ga_arguments *arguments = &request->arguments;
    const ga_operands *operands = &request->operands;
    if (operands->for_numpy && operands->on_gpu) {
        PyErr_Format(PyExc_TypeError, "an array is on a GPU, and %s",
                     arguments->for_numpy ? "only NumPy can add with a where= mask or a signature="
                                          : "another has a class or a dtype that cannot go there");
        ga_note_operands(arguments);
        return NULL;
    }
    PyObject *const *given = arguments->operand;
    return PyObject_CallMethod(ga_py.delegates, function, "zOON", devices[request->device.asked],
                               given[GA_A], given[GA_B], ga_arguments_keywords(arguments));
}
