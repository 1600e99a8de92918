#include "python/add.h"

#include "python/execute.h"
#include "python/layout.h"
#include "python/resident.h"
#include "python/target.h"

static int follow_operands(const ga_request *request, ga_target *target)
{
    int gpu = GA_ANY_GPU;
    if (ga_operands_find_gpu(&request->operands, &gpu) < 0)
        return -1;
    return ga_target_choose_gpu(target, request->arguments.device, gpu);
}

/* Settles everything but the sum. The operands must be released, whatever this returns. */
static int prepare(ga_request *request, ga_target *target, PyObject *const *values,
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

static PyObject *add_with_numpy(const ga_request *request, ga_asked asked)
{
    static const char *const devices[] = {[GA_ASKED_CPU] = "cpu", [GA_ASKED_GPU] = "cuda"};
    const ga_arguments *arguments = &request->arguments;
    if (request->operands.resident) {
        PyErr_SetString(PyExc_TypeError,
                        "an operand is on a GPU, but only NumPy can add these types");
        ga_note_operands(arguments);
        return NULL;
    }
    PyObject *const *given = arguments->operand;
    PyObject *out = arguments->keep_array ? Py_Ellipsis : ga_or_none(given[GA_OUT]);
    return PyObject_CallMethod(ga_py.protocols, "add_with_numpy", "zOOOOO", devices[asked],
                               given[GA_A], given[GA_B], out, ga_or_none(arguments->dtype),
                               ga_or_none(arguments->casting));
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

PyObject *ga_py_add(PyObject *Py_UNUSED(module), PyObject *const *values, Py_ssize_t positional,
                    PyObject *keywords)
{
    ga_request request;
    ga_target target;
    PyObject *result = NULL;
    if (prepare(&request, &target, values, positional, keywords) == 0) {
        if (request.operands.for_numpy)
            result = add_with_numpy(&request, target.asked);
        else if (request.operands.resident)
            result = ga_add_resident(&request);
        else if (ga_target_warn(&target) == 0 && ga_execute(&request) == 0)
            result = hand_over(&request);
    }
    ga_operands_release(&request.operands);
    return result;
}

static PyObject *describe(const ga_plan *plan)
{
    static const char *const routes[] = {"cpu", "staged", "copied", "device"};
    static const char *const kernels[] = {"1d",    "2d", "outer", "general",
                                          "tiled", "1d", "2d",    "3d"};
    if (plan->route == GA_ROUTE_CPU || plan->split.pieces == 0)
        return Py_BuildValue("{ssssslsi}", "route", routes[plan->route], "reason", plan->reason,
                             "pieces", plan->split.pieces, "threads", plan->threads);
    int64_t grid[GA_DIMS];
    const ga_launch launch = ga_plan_first_launch(plan, grid);
    return Py_BuildValue("{ssssslsisss(lll)s(lll)sl}", "route", routes[plan->route], "reason",
                         plan->reason, "pieces", plan->split.pieces, "threads", plan->threads,
                         "kernel", kernels[launch.kernel], "grid", grid[GA_X], grid[GA_Y],
                         grid[GA_Z], "block", launch.block[GA_X], launch.block[GA_Y],
                         launch.block[GA_Z], "per_thread", launch.per_thread);
}

PyObject *ga_py_explain(PyObject *Py_UNUSED(module), PyObject *const *values, Py_ssize_t positional,
                        PyObject *keywords)
{
    ga_request request;
    ga_target target;
    ga_plan plan;
    PyObject *result = NULL;
    if (prepare(&request, &target, values, positional, keywords) == 0) {
        if (request.operands.for_numpy)
            result = Py_BuildValue("{ss}", "route", "numpy");
        else if ((request.operands.resident ? ga_plan_resident_request(&request, &plan)
                                            : ga_plan_request(&request, &plan)) == 0)
            result = describe(&plan);
    }
    ga_operands_release(&request.operands);
    return result;
}
