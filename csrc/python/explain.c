#include "python/explain.h"

#include "core/schedule.h"
#include "gpu/gpu.h"
#include "python/add.h"
#include "python/layout.h"
#include "python/resident.h"

/* Each axis's extent, out's stride and the extent of a piece. */
static PyObject *describe_axes(const ga_problem *problem, const ga_split *split)
{
    PyObject *axes = PyTuple_New(problem->ndim);
    for (int i = 0; axes && i < problem->ndim; i++) {
        const ga_axis *axis = &problem->axis[i];
        PyObject *item = Py_BuildValue("lll", axis->extent, axis->stride[GA_OUT],
                                       split ? split->tile[i] : axis->extent);
        if (!item || PyTuple_SetItem(axes, i, item) < 0)
            Py_CLEAR(axes);
    }
    return axes;
}

static PyObject *describe_dims(const int64_t dims[GA_DIMS])
{
    return Py_BuildValue("lll", dims[GA_X], dims[GA_Y], dims[GA_Z]);
}

static PyObject *describe_kernel(const ga_plan *plan, int gpu)
{
    ga_kernel_facts facts;
    ga_error error;
    ga_status status = GA_OK;
    if (gpu < 0)
        return Py_NewRef(Py_None);
    GA_WITHOUT_GIL(status = ga_gpu_describe_kernel(gpu, plan, &facts, &error));
    if (ga_raise(status, &error) < 0)
        return NULL;
    return Py_BuildValue("iii", facts.registers, facts.shared_bytes, facts.resident_blocks);
}

static PyObject *describe_launches(const ga_plan *plan, int gpu)
{
    static const char *const functions[] = {
        [GA_KERNEL_1D] = "add_1d",
        [GA_KERNEL_2D] = "add_2d",
        [GA_KERNEL_OUTER] = "add_outer",
        [GA_KERNEL_GENERAL] = "add_general",
        [GA_KERNEL_TILED] = "add_tiled",
        [GA_KERNEL_TEXTBOOK_1D] = "textbook_1d",
        [GA_KERNEL_TEXTBOOK_2D] = "textbook_2d",
        [GA_KERNEL_TEXTBOOK_3D] = "textbook_3d",
    };
    if (plan->route == GA_ROUTE_CPU || plan->split.pieces == 0)
        return Py_NewRef(Py_None);
    PyObject *kernel = describe_kernel(plan, gpu);
    if (!kernel)
        return NULL;
    ga_schedule schedule;
    ga_schedule_make(&schedule, plan);
    const ga_launch *launch = &plan->launch;
    const ga_operand *out = &schedule.problem.operand[GA_OUT];
    /* clang-format off */
    return Py_BuildValue("{ss ss sN sN sl sN sN sl si si sN sk sl sl sN si si}",
        "function", functions[launch->kernel],
        "dtype", ga_dtype_name(plan->problem.dtype),
        "mixed", PyBool_FromLong(launch->mixed),
        "kernel_facts", kernel,
        "count", schedule.launches.pieces,
        "grid", describe_dims(schedule.grid),
        "block", describe_dims(launch->block),
        "per_thread", launch->per_thread,
        "y_axis", schedule.y_axis,
        "x_axis", schedule.x_axis,
        "packs_out", PyBool_FromLong(schedule.packs_out),
        "address", (unsigned long)out->data,
        "item_bytes", ga_item_bytes(schedule.packs_out ? plan->problem.dtype : out->dtype),
        "lead_bytes", schedule.lead_bytes,
        "axes", describe_axes(&schedule.problem, &schedule.launches),
        "rows_per_thread", launch->kernel == GA_KERNEL_OUTER ? GA_OUTER_ROWS : 1,
        "band_tiles", launch->kernel == GA_KERNEL_TILED ? GA_BAND_TILES : 0);
    /* clang-format on */
}

static PyObject *describe(const ga_problem *stated, const ga_plan *plan, int gpu)
{
    static const char *const routes[] = {[GA_ROUTE_CPU] = "cpu",
                                         [GA_ROUTE_STAGED] = "staged",
                                         [GA_ROUTE_COPIED] = "copied",
                                         [GA_ROUTE_DEVICE] = "device"};
    PyObject *launches = describe_launches(plan, gpu);
    if (!launches)
        return NULL;
    return Py_BuildValue("{ss ss si ss si sN sN}", "route", routes[plan->route], "reason",
                         plan->reason, "gpu", gpu, "dtype", ga_dtype_name(stated->dtype),
                         "host_threads", plan->threads, "axes", describe_axes(stated, NULL),
                         "launches", launches);
}

static PyObject *explain(ga_request *request, const ga_target *target, bool imagine_gpu)
{
    if (request->operands.for_numpy)
        return ga_delegate(request, imagine_gpu ? GA_ASKED_GPU : target->asked, "explain");
    if (imagine_gpu)
        request->gpu = GA_IMAGINED_GPU;
    ga_problem stated;
    ga_plan plan;
    const int planned = request->operands.resident
                            ? ga_plan_resident_request(request, &stated, &plan)
                            : ga_plan_request(request, &stated, &plan);
    return planned < 0 ? NULL : describe(&stated, &plan, request->gpu);
}

PyObject *ga_py_explain(PyObject *Py_UNUSED(module), PyObject *const *values, Py_ssize_t positional,
                        PyObject *keywords)
{
    if (positional == 0)
        return PyErr_Format(PyExc_TypeError, "whether to imagine a GPU comes first");
    ga_request request;
    ga_target target;
    PyObject *result = NULL;
    if (ga_prepare(&request, &target, values + 1, positional - 1, keywords) == 0)
        result = explain(&request, &target, values[0] == Py_True);
    ga_operands_release(&request.operands);
    return result;
}

PyObject *ga_py_plan(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyArrayObject *model = NULL;
    const char *name = NULL;
    PyObject *block = NULL, *per_thread = NULL;
    int gpu = 0;
    ga_options options;
    const ga_settings *settings = ga_settings_get();
    if (!settings ||
        !PyArg_ParseTuple(arguments, "O!sOOi", &PyArray_Type, &model, &name, &block, &per_thread,
                          &gpu) ||
        ga_read_launch(&options, block, per_thread) < 0)
        return NULL;
    const ga_dtype dtype = ga_dtype_named(name);
    if (dtype == GA_DTYPES)
        return PyErr_Format(PyExc_TypeError, "a GPU cannot add the dtype %s", name);

    ga_problem problem;
    ga_state_problem(&problem, (PyArrayObject *[]){model, model, model}, dtype);
    for (int which = 0; which < GA_OPERANDS; which++)
        ga_problem_set_dense(&problem, which, ga_imaginary_memory(which), GA_DEVICE);
    const ga_machine machine = ga_machine_of(gpu < 0 ? GA_IMAGINED_GPU : gpu, settings);
    ga_plan plan;
    ga_error error;
    if (ga_raise(ga_plan_make(&plan, &problem, &machine, &options, &error), &error) < 0)
        return NULL;
    return describe(&problem, &plan, gpu);
}
