/* explain and plan: they go add's way as far as the plan, and describe that instead of running it.
 * No result is allocated. gpuadd/_inspect/plans.py turns the description into a Plan. */
#include "python/call/call.h"

/* Each axis's extent, out's stride and the extent of a piece. */
static PyObject *describe_axes(const ga_problem *problem, const ga_split *split)
{
    PyObject *axes = PyList_New(0);
    for (int i = 0; axes && i < problem->ndim; i++) {
        const ga_axis *axis = &problem->axis[i];
        axes = ga_append(axes, Py_BuildValue("lll", axis->extent, axis->stride[GA_OUT],
                                             split ? split->shape[i] : axis->extent));
    }
    return axes;
}

static PyObject *describe_kernel(const ga_step *step, int gpu)
{
    ga_kernel_attributes found;
    ga_error error = {0};
    if (gpu < 0)
        return Py_NewRef(Py_None);
    GA_WITHOUT_GIL(found = ga_gpu_describe_kernel(gpu, step, &error));
    return ga_raise(&error) < 0
               ? NULL
               : Py_BuildValue("iii", found.registers, found.shared_bytes, found.blocks_per_sm);
}

/* The fields of gpuadd/_inspect/tile_geometry.py. */
static PyObject *describe_tile(const ga_tile *tile, int ndim)
{
    PyObject *axes = PyList_New(0);
    for (int dim = 0; axes && dim < ndim; dim++)
        axes =
            ga_append(axes, Py_BuildValue("iiii", tile->axis[dim].vector, tile->axis[dim].threads,
                                          tile->axis[dim].extent, tile->axis[dim].band));
    return Py_BuildValue("NiNi", axes, tile->loop_axis, PyBool_FromLong(tile->interleaves),
                         tile->misalignment);
}

/* The fields of gpuadd/_inspect/loop_geometry.py. */
static PyObject *describe_loop(const ga_launch *launch, const ga_problem *piece)
{
    ga_thread_axis axes[GA_OFFSET_AXES];
    const int count = ga_thread_axes(launch, piece, axes), last = piece->ndim - 1;
    PyObject *list = PyList_New(0);
    for (int i = count - 1; list && i >= 0; i--)
        list = ga_append(list,
                         Py_BuildValue("ill", last - axes[i].dim, axes[i].threads, axes[i].step));
    return Py_BuildValue("Ni", list, last - launch->loop.axis);
}

/* The kernel's name with its template arguments, as a debugger or a profiler shows it. */
static PyObject *name_function(const ga_launch *launch, ga_dtype dtype)
{
    const ga_kernel *kernel = launch->kernel;
    const char *types = kernel->by_instantiation
                            ? ga_instantiations[launch->instantiation].template_arguments
                            : ga_dtypes[dtype].kernel_type;
    if (kernel != &ga_kernels[GA_ADD_STRIDED])
        return PyUnicode_FromFormat("%s<%s>", kernel->name, types);
    return PyUnicode_FromFormat("%s<%s, %s>", kernel->name, types,
                                launch->loop.is_vectorized ? "true" : "false");
}

/* The add's launches, each a piece of the problem, and the grid of the first. The keys from "grid"
 * on are the fields of gpuadd/_inspect/geometry.py. */
static PyObject *describe_launches(ga_step *step, int gpu)
{
    const ga_launch *launch = &step->launch;
    const ga_kernel *kernel = launch->kernel;
    ga_problem *problem = &step->problem, first;
    ga_matrix chunk = {0};
    if (step->route == GA_ROUTE_COPIED)
        ga_textbook_problem(problem, launch->dims, NULL, NULL, NULL);
    if (step->route != GA_ROUTE_STAGED)
        kernel->split(launch, problem, &step->split);
    ga_split_piece(&step->split, problem, 0, &first);
    const bool is_flat = kernel->by_instantiation || kernel == &ga_kernels[GA_ADD_PERIODIC];
    int x_axis = is_flat ? 0 : problem->ndim - 1;
    if (step->route == GA_ROUTE_STAGED) {
        ga_matrix_lay_out(&chunk, &first, step->by_rows, true);
        first = chunk.problem;
        x_axis = chunk.row_axes;
    }
    int64_t grid[GA_DIMS];
    kernel->grid(launch, &first, grid);
    const int64_t item_bytes = ga_item_bytes(first.operand[GA_OUT].dtype);
    const bool is_tiled = kernel == &ga_kernels[GA_ADD_TILED];

    const bool is_strided = kernel == &ga_kernels[GA_ADD_STRIDED];
    /* clang-format off */
    return Py_BuildValue("{sN sz sN sl si sl s(lll) s(lll) sl sN si si sN sk sl sl sN sN sN}",
        "function", name_function(launch, problem->dtype),
        "kernel", kernel->short_name,
        "attributes", describe_kernel(step, gpu),
        "shared_bytes", launch->shared_bytes,
        "carveout", is_tiled ? GA_SHARED_MEMORY_CARVEOUT : 100,
        "count", step->split.pieces,
        "grid", grid[GA_X], grid[GA_Y], grid[GA_Z],
        "block", launch->block[GA_X], launch->block[GA_Y], launch->block[GA_Z],
        "per_thread", launch->per_thread,
        "axes", describe_axes(problem, &step->split),
        "y_axis", launch->dims == 3,
        "x_axis", x_axis,
        "packs_out", PyBool_FromLong(chunk.packed[GA_OUT]),
        "address", (unsigned long)problem->operand[GA_OUT].data,
        "item_bytes", item_bytes,
        "row_alignment", is_tiled ? launch->tile.row_alignment * item_bytes : kernel->row_alignment,
        "loop", is_strided ? describe_loop(launch, &first) : Py_NewRef(Py_None),
        "tile", is_tiled ? describe_tile(&launch->tile, problem->ndim) : Py_NewRef(Py_None),
        "reordered", PyBool_FromLong(launch->dims == 0));
    /* clang-format on */
}

static PyObject *describe(ga_problem *problem, const ga_options *options, int gpu)
{
    static const char *const routes[] = {[GA_ROUTE_CPU] = "cpu",
                                         [GA_ROUTE_STAGED] = "staged",
                                         [GA_ROUTE_COPIED] = "copied",
                                         [GA_ROUTE_DEVICE] = "device"};
    const ga_problem given = *problem;
    ga_plan plan;
    if (ga_plan_for(&plan, problem, options, gpu) < 0)
        return NULL;
    PyObject *steps = PyList_New(0);
    for (int i = 0; steps && i < plan.steps; i++)
        steps = ga_append(steps, Py_BuildValue("ssi", plan.step[i].name, plan.step[i].reason,
                                               plan.step[i].host_threads));
    const bool launches = steps && plan.steps > 0 && plan.route != GA_ROUTE_CPU;
    return Py_BuildValue("{ss si ss sN si sN sN}", "route", routes[plan.route], "gpu", gpu, "dtype",
                         ga_dtypes[given.dtype].name, "steps", steps, "add_step", plan.add_step,
                         "axes", describe_axes(&given, NULL), "launches",
                         launches ? describe_launches(&plan.step[plan.add_step], gpu)
                                  : Py_NewRef(Py_None));
}

PyObject *ga_py_explain(PyObject *Py_UNUSED(module), PyObject *const *values, Py_ssize_t positional,
                        PyObject *keywords)
{
    if (positional == 0)
        return PyErr_Format(PyExc_TypeError, "whether the GPU is of the catalogue comes first");
    ga_request request;
    if (ga_arguments_parse(&request.arguments, values + 1, positional - 1, keywords) < 0)
        return NULL;
    const bool for_catalogue = values[0] == Py_True;
    PyObject *result = NULL;
    if (ga_prepare(&request, GA_TO_ADD_DIRECTLY) == 0) {
        if (for_catalogue)
            request.device = (ga_device){.asked = GA_ASKED_GPU, .gpu = GA_ANY_GPU};
        if (request.operands.for_numpy)
            result = ga_delegate(&request, "explain");
        else if (for_catalogue || ga_choose_device(&request) == 0)
            result = describe(&request.problem, &request.arguments.options, request.device.gpu);
    }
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
    if (!PyArg_ParseTuple(arguments, "O!sOOi", &PyArray_Type, &model, &name, &block, &per_thread,
                          &gpu) ||
        ga_settings_load() < 0 ||
        ga_read_launch(&options, ga_unless_none(block), ga_unless_none(per_thread)) < 0)
        return NULL;
    ga_problem problem = {.dtype = ga_dtype_named(name), .ndim = PyArray_NDIM(model)};
    if (problem.dtype == GA_DTYPES)
        return PyErr_Format(PyExc_TypeError, "a GPU cannot add the dtype %s", name);
    for (int i = 0; i < problem.ndim; i++)
        problem.axis[i].extent = PyArray_DIM(model, i);
    for (int which = 0; which < GA_OPERANDS; which++)
        ga_problem_set_contiguous(&problem, which, ga_placeholder(which), GA_DEVICE);
    return describe(&problem, &options, gpu < 0 ? GA_ANY_GPU : gpu);
}
