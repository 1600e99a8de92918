/* The module gpuadd._simulator; see gpuadd/_simulator.pyi. Only this file knows Python. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "simulator/addresses.h"
#include "simulator/simulator.h"

static const char CAPSULE[] = "gpuadd._simulator.Module";

/* Makes a list of `count` items, of which `item` makes the one at index i. */
#define LIST(list, count, item)                                                                    \
    PyObject *list = PyList_New(count);                                                            \
    for (uint32_t i = 0; (list) && i < (count); i++) {                                             \
        PyObject *made = PyErr_Occurred() ? NULL : (item);                                         \
        if (!made || PyList_SetItem(list, i, made) < 0)                                            \
            Py_CLEAR(list);                                                                        \
    }

static PyObject *string_of(ptx_text text)
{
    return PyUnicode_DecodeUTF8(text.start, text.length, "replace");
}

/* Modules */

static void free_module(PyObject *capsule)
{
    ptx_module *module = PyCapsule_GetPointer(capsule, CAPSULE);
    ptx_free(module);
    free(module);
}

static PyObject *parse(PyObject *Py_UNUSED(self), PyObject *arguments)
{
    const char *text;
    Py_ssize_t length;
    int source_file;
    if (!PyArg_ParseTuple(arguments, "y#i", &text, &length, &source_file))
        return NULL;
    ptx_module *module = calloc(1, sizeof *module);
    if (!module)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(module, CAPSULE, free_module);
    if (!capsule) {
        free(module);
    } else if (!ptx_parse(module, text, length, source_file)) {
        PyErr_Format(PyExc_NotImplementedError, "the simulator cannot read this kernel's PTX: %s",
                     module->error);
        Py_CLEAR(capsule);
    }
    return capsule;
}

/* Sets the launch's module and kernel. */
static const ptx_function *find_kernel(PyObject *capsule, const char *name, sim_launch *launch)
{
    const ptx_module *module = launch->module = PyCapsule_GetPointer(capsule, CAPSULE);
    if (!module)
        return NULL;
    for (launch->kernel = 0; launch->kernel < module->function_count; launch->kernel++) {
        const ptx_function *function = &module->functions[launch->kernel];
        if (function->is_kernel && function->instruction_count && ptx_is(function->name, name))
            return function;
    }
    PyErr_Format(PyExc_ValueError, "the PTX has no kernel %s", name);
    return NULL;
}

static PyObject *describe_variable(const ptx_variable *variable)
{
    static const char *const spaces[] = {
        [PTX_GLOBAL] = "global", [PTX_CONST] = "constant",  [PTX_SHARED] = "shared",
        [PTX_LOCAL] = "local",   [PTX_PARAM] = "parameter",
    };
    return Py_BuildValue("NsKNK", string_of(variable->name), spaces[variable->space],
                         (unsigned long long)variable->size, PyBool_FromLong(variable->is_dynamic),
                         (unsigned long long)variable->offset);
}

static PyObject *describe_variables(PyObject *Py_UNUSED(self), PyObject *capsule)
{
    const ptx_module *module = PyCapsule_GetPointer(capsule, CAPSULE);
    if (!module)
        return NULL;
    LIST(described, module->variable_count, describe_variable(&module->variables[i]))
    return Py_BuildValue(
        "NN", described,
        PyByteArray_FromStringAndSize((const char *)module->data, (Py_ssize_t)module->data_bytes));
}

static PyObject *needs(PyObject *Py_UNUSED(self), PyObject *arguments)
{
    PyObject *capsule;
    const char *name;
    sim_launch launch;
    if (!PyArg_ParseTuple(arguments, "Os", &capsule, &name))
        return NULL;
    const ptx_function *kernel = find_kernel(capsule, name, &launch);
    if (!kernel)
        return NULL;
    const long long shared_bytes = ptx_shared_bytes(launch.module, launch.kernel);
    if (shared_bytes < 0)
        return PyErr_NoMemory();
    return Py_BuildValue("LKK", shared_bytes, (unsigned long long)kernel->local_bytes,
                         (unsigned long long)kernel->max_threads);
}

/* Results */

static PyObject *site_of(sim_site site)
{
    return Py_BuildValue("iiN", site.line, site.allocation, PyBool_FromLong(site.is_write));
}

static PyObject *finding_of(const sim_finding *finding)
{
#define NAME(cause) #cause,
    static const char *const causes[] = {SIM_CAUSES(NAME)};
    const sim_offence first = finding->first;
    return Py_BuildValue("sNILiiILLLLiN", causes[finding->cause], site_of(finding->site),
                         first.thread, (long long)first.index, first.bytes, first.other_line,
                         first.other_thread, (long long)finding->threads.count,
                         (long long)finding->elements.count, (long long)finding->lowest_index,
                         (long long)finding->highest_index, finding->ways,
                         string_of((ptx_text){finding->text, (int)strlen(finding->text)}));
}

static PyObject *traffic_of(const sim_traffic *traffic)
{
    return Py_BuildValue("NLLLL", site_of(traffic->site), (long long)traffic->requests,
                         (long long)traffic->sectors, (long long)traffic->bytes,
                         (long long)traffic->unavoidable_bytes);
}

static PyObject *story_entry_of(const sim_story_entry *entry)
{
    return Py_BuildValue("NLCy#N", site_of(entry->site), (long long)entry->offset, entry->type.kind,
                         (const char *)&entry->bits, (Py_ssize_t)entry->type.bits / 8,
                         PyBool_FromLong(entry->is_inside));
}

static PyObject *writers_of(const sim_array *array)
{
    const uint64_t elements = array->last_writer ? array->size / array->element_bytes : 0;
    const Py_ssize_t bytes = (Py_ssize_t)(elements * sizeof(uint32_t));
    return Py_BuildValue("y#y#", array->last_writer, bytes, array->earlier_writers, bytes);
}

static PyObject *results_of(const sim_launch *launch, const sim_results *results, bool has_finished)
{
    LIST(findings, results->finding_count, finding_of(&results->findings[i]))
    LIST(traffic, results->traffic_count, traffic_of(&results->traffic[i]))
    LIST(story, results->story_count, story_entry_of(&results->story[i]))
    LIST(writers, launch->array_count, writers_of(&launch->arrays[i]))
    return Py_BuildValue(
        "{sNsNsNsNsNsN}", "findings", findings, "traffic", traffic, "story", story, "writers",
        writers, "finished", PyBool_FromLong(has_finished), "output",
        string_of((ptx_text){results->output ? results->output : "", (int)results->output_bytes}));
}

/* Launches */

typedef struct {
    PyThreadState *thread;
    double deadline;
} waiting_caller;

/* The launch runs without the GIL, and takes it back only to let signal handlers run. */
static bool is_interrupted(void *context)
{
    const waiting_caller *caller = context;
    PyEval_RestoreThread(caller->thread);
    const bool has_raised = PyErr_CheckSignals() < 0;
    PyEval_SaveThread();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return has_raised || (double)now.tv_sec + 1e-9 * (double)now.tv_nsec > caller->deadline;
}

static PyObject *run(sim_launch launch, double deadline)
{
    sim_results results;
    waiting_caller caller = {PyEval_SaveThread(), deadline};
    launch.is_interrupted = is_interrupted;
    launch.context = &caller;
    const sim_status status = sim_run(&launch, &results);
    PyEval_RestoreThread(caller.thread);

    PyObject *outcome = NULL;
    if (PyErr_Occurred()) {
        /* A signal handler has raised. */
    } else if (status == SIM_NO_MEMORY) {
        PyErr_SetString(PyExc_MemoryError, "there is not enough memory to simulate this launch");
    } else if (status == SIM_UNSUPPORTED) {
        outcome = Py_BuildValue("{s(Ni)}", "unsupported", string_of(results.unsupported),
                                results.unsupported_line);
    } else if (status == SIM_RESTART) {
        LIST(tracked, launch.array_count, PyBool_FromLong(launch.arrays[i].tracks_reads))
        outcome = Py_BuildValue("{sN}", "restart", tracked);
    } else {
        outcome = results_of(&launch, &results, status == SIM_FINISHED);
    }
    sim_free_results(&launch, &results);
    return outcome;
}

static bool refuse(const char *why)
{
    PyErr_SetString(PyExc_ValueError, why);
    return false;
}

static bool has_valid_shape(const sim_launch *launch)
{
    double blocks = 1, threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        blocks *= launch->grid[axis];
        threads *= launch->block[axis];
    }
    return (blocks * threads > 0 && blocks * threads <= SIM_MAX_THREADS &&
            threads <= SIM_MAX_BLOCK_THREADS) ||
           refuse("the launch has no threads, or too many");
}

/* Each argument is its bytes, or the index of an array. */
static bool pack_parameters(sim_launch *launch, const ptx_function *kernel, PyObject *values)
{
    const ptx_module *module = launch->module;
    if (PyTuple_Size(values) != kernel->parameter_count || kernel->parameter_bytes > INT16_MAX)
        return refuse("the arguments do not match the kernel's parameters");
    launch->parameters = calloc(kernel->parameter_bytes + 1, 1);
    if (!launch->parameters)
        return PyErr_NoMemory();
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const ptx_variable *parameter = &module->variables[kernel->first_parameter + i];
        PyObject *value = PyTuple_GetItem(values, i);
        uint64_t address;
        char *bytes = (char *)&address;
        Py_ssize_t size = sizeof address;
        if (PyLong_Check(value))
            address = sim_address(module->variable_count + PyLong_AsLong(value));
        else
            PyBytes_AsStringAndSize(value, &bytes, &size);
        if (PyErr_Occurred())
            return false;
        if ((uint64_t)size != parameter->size)
            return refuse("an argument does not have its parameter's size");
        memcpy(launch->parameters + parameter->offset, bytes, size);
    }
    return true;
}

typedef struct {
    Py_buffer data, written;
} array_buffers;

static bool is_valid_array(const sim_array *array, uint64_t written_bytes)
{
    const bool has_elements = __builtin_popcount(array->element_bytes) == 1;
    if (array->size >= SIM_MAX_BYTES || (written_bytes && written_bytes != array->size))
        return false;
    return array->address ? has_elements || !array->element_bytes
                          : has_elements && array->size % array->element_bytes == 0;
}

/* Counts each array whose buffers it has taken in the launch's array_count. */
static bool take_arrays(sim_launch *launch, PyObject *arrays, array_buffers *buffers)
{
    for (Py_ssize_t i = 0; i < PyTuple_Size(arrays); i++) {
        Py_buffer *data = &buffers[i].data, *written = &buffers[i].written;
        int element_bytes, tracks_reads;
        unsigned long long address = 0, margin = 0;
        if (!PyArg_ParseTuple(PyTuple_GetItem(arrays, i), "w*ip|KKw*", data, &element_bytes,
                              &tracks_reads, &address, &margin, written))
            return false;
        launch->arrays[launch->array_count++] = (sim_array){
            .data = data->buf,
            .size = data->len,
            .element_bytes = element_bytes,
            .tracks_reads = tracks_reads,
            .address = address,
            .margin = margin,
            .written = written->len ? written->buf : NULL,
        };
        if (!is_valid_array(&launch->arrays[i], written->len))
            return refuse("the simulator cannot hold an array of that size");
    }
    return true;
}

static PyObject *simulate(PyObject *Py_UNUSED(self), PyObject *arguments)
{
    PyObject *capsule, *values, *arrays, *outcome = NULL;
    const char *name;
    sim_launch launch = {0};
    uint32_t *grid = launch.grid, *block = launch.block, shared_bytes;
    long long watched;
    double deadline = INFINITY;
    Py_buffer variables;
    if (!PyArg_ParseTuple(arguments, "Os(III)(III)IO!O!w*L|d", &capsule, &name, &grid[0], &grid[1],
                          &grid[2], &block[0], &block[1], &block[2], &shared_bytes, &PyTuple_Type,
                          &values, &PyTuple_Type, &arrays, &variables, &watched, &deadline))
        return NULL;
    launch.dynamic_shared_bytes = shared_bytes;
    launch.variables = variables.buf;
    launch.watched = watched;
    launch.arrays = calloc(PyTuple_Size(arrays) + 1, sizeof *launch.arrays);
    array_buffers *buffers = calloc(PyTuple_Size(arrays) + 1, sizeof *buffers);

    const ptx_function *kernel = find_kernel(capsule, name, &launch);
    if (!launch.arrays || !buffers)
        PyErr_NoMemory();
    else if (kernel && (uint64_t)variables.len != launch.module->data_bytes)
        refuse("the variables are not this module's");
    else if (kernel && has_valid_shape(&launch) && pack_parameters(&launch, kernel, values) &&
             take_arrays(&launch, arrays, buffers))
        outcome = run(launch, deadline);

    for (uint32_t i = 0; i < launch.array_count; i++) {
        PyBuffer_Release(&buffers[i].data);
        PyBuffer_Release(&buffers[i].written);
    }
    PyBuffer_Release(&variables);
    free(buffers);
    free(launch.arrays);
    free(launch.parameters);
    return outcome;
}

static PyMethodDef methods[] = {
    {"parse", parse, METH_VARARGS, NULL},
    {"variables", describe_variables, METH_O, NULL},
    {"needs", needs, METH_VARARGS, NULL},
    {"simulate", simulate, METH_VARARGS, NULL},
    {NULL},
};

static int add_limits(PyObject *module)
{
    if (PyModule_AddIntConstant(module, "MAX_THREADS", SIM_MAX_THREADS) < 0 ||
        PyModule_AddIntConstant(module, "MAX_OUTPUT_BYTES", SIM_MAX_OUTPUT_BYTES) < 0 ||
        PyModule_AddIntConstant(module, "MAX_BYTES", SIM_MAX_BYTES) < 0 ||
        PyModule_AddIntConstant(module, "MAX_PRINTFS", SIM_MAX_PRINTFS) < 0)
        return -1;
    return PyModule_AddIntConstant(module, "MAX_STORY", SIM_MAX_STORY);
}

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, (void *)add_limits},
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "gpuadd._simulator",
    .m_methods = methods,
    .m_slots = slots,
};

PyMODINIT_FUNC PyInit__simulator(void)
{
    return PyModuleDef_Init(&definition);
}
