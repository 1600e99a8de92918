/* simulate(): checks its arguments, and runs the launch without the GIL. */
#include "simulator/python/binding.h"

#include <math.h>

#include "core/integers.h"
#include "cpu/thread_pool.h"

/* Taking the GIL can be slow if other threads want it, so signals are looked for only this
 * often. */
enum { SIGNAL_CHECK_NS = 10000000 };

typedef struct {
    PyThreadState *thread;
    double deadline;
    PyObject *count_resident_blocks, *keeps_originals, *used;
    int64_t last_check_ns;
    bool has_raised;
} waiting_caller;

static bool is_interrupted(void *context)
{
    waiting_caller *caller = context;
    const int64_t now = ga_clock_ns(CLOCK_MONOTONIC);
    if (!caller->has_raised && now - caller->last_check_ns > SIGNAL_CHECK_NS) {
        caller->last_check_ns = now;
        PyEval_RestoreThread(caller->thread);
        caller->has_raised = PyErr_CheckSignals() < 0;
        PyEval_SaveThread();
    }
    return caller->has_raised || 1e-9 * (double)now > caller->deadline;
}

/* Calls Python's count_resident_blocks. If that raises, the launch stops at its next check. */
static uint32_t count_resident_blocks(void *context)
{
    waiting_caller *caller = context;
    if (caller->has_raised)
        return 1;
    PyEval_RestoreThread(caller->thread);
    PyObject *result = PyObject_CallNoArgs(caller->count_resident_blocks);
    const long count = result ? PyLong_AsLong(result) : 1;
    Py_XDECREF(result);
    caller->has_raised = PyErr_Occurred();
    PyEval_SaveThread();
    return ga_clamp(count, 1, SIM_MAX_THREADS);
}

static void release_gil(sim_launch *launch, waiting_caller *caller)
{
    launch->is_interrupted = is_interrupted;
    launch->count_resident_blocks = count_resident_blocks;
    launch->context = caller;
    caller->last_check_ns = ga_clock_ns(CLOCK_MONOTONIC);
    caller->thread = PyEval_SaveThread();
}

/* Takes the GIL back after a launch. Returns false if the launch ends in an exception. */
static bool take_gil(const waiting_caller *caller, sim_status status)
{
    PyEval_RestoreThread(caller->thread);
    if (status == SIM_NO_MEMORY && !caller->has_raised)
        PyErr_SetString(PyExc_MemoryError, "there is not enough memory to simulate this launch");
    return status != SIM_NO_MEMORY && !caller->has_raised;
}

/* Runs a sample of the blocks. `request` is simulate's `timing`. */
static PyObject *time_sample(sim_launch launch, PyObject *request, waiting_caller caller)
{
    sim_gpu gpu;
    unsigned long long fuel;
    if (!PyArg_ParseTuple(request, "IIK(ddIdd)", &launch.sample.first, &launch.sample.stride, &fuel,
                          &gpu.cache_lines[0], &gpu.cache_lines[1], &gpu.resident_blocks,
                          &gpu.dram_clocks, &gpu.double_slots))
        return NULL;
    launch.sample.fuel = fuel;
    launch.sample.stride = ga_max(launch.sample.stride, 1);
    gpu.resident_blocks = ga_max(gpu.resident_blocks, 1);
    sim_machine machine;
    release_gil(&launch, &caller);
    const sim_timing timing = sim_time(&machine, &launch, gpu);
    PyObject *outcome =
        take_gil(&caller, machine.status) ? sim_describe_timing(&machine, timing) : NULL;
    sim_free_machine(&machine);
    return outcome;
}

/* Adds the originals to `outcome` if the caller wants them. Returns false if anything raises. */
static bool offer_originals(const sim_results *results, PyObject *is_wanted, PyObject *outcome)
{
    PyObject *answer = PyObject_CallFunctionObjArgs(is_wanted, outcome, NULL);
    const bool is_done = answer && (answer != Py_True || sim_add_originals(results, outcome));
    Py_XDECREF(answer);
    return is_done;
}

static PyObject *check(sim_launch launch, sim_options options, waiting_caller caller)
{
    sim_results results;
    release_gil(&launch, &caller);
    const sim_status status = sim_check(&launch, options, &results);
    PyObject *outcome = take_gil(&caller, status) ? sim_describe_results(&results) : NULL;
    if (outcome && status != SIM_UNSUPPORTED && caller.keeps_originals &&
        !offer_originals(&results, caller.keeps_originals, outcome))
        Py_CLEAR(outcome);
    if (outcome && status != SIM_UNSUPPORTED && caller.used &&
        !sim_list_used(&results, caller.used))
        Py_CLEAR(outcome);
    if (!outcome || status == SIM_UNSUPPORTED)
        sim_undo(&results);
    sim_free_results(&results);
    return outcome;
}

/* The limit on all threads is only for a checked launch, since the checks number every thread. */
static bool has_valid_shape(const sim_launch *launch, bool is_checked)
{
    double blocks = 1, threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        blocks *= launch->grid[axis];
        threads *= launch->block[axis];
    }
    return (blocks * threads > 0 && blocks <= INT32_MAX &&
            (!is_checked || blocks * threads <= SIM_MAX_THREADS) &&
            threads <= SIM_MAX_BLOCK_THREADS) ||
           sim_reject("the launch has no threads, or too many");
}

static bool pack_parameters(sim_launch *launch, PyObject *values)
{
    const ptx_function *kernel = launch->kernel;
    if (PyTuple_Size(values) != kernel->parameter_count ||
        kernel->parameter_bytes > SIM_MAX_PARAMETER_BYTES)
        return sim_reject("the arguments do not match the kernel's parameters");
    launch->parameters = calloc(SIM_MAX_PARAMETER_BYTES, 1);
    if (!launch->parameters)
        return PyErr_NoMemory();
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const ptx_variable *parameter = &launch->module->ptx.variables[kernel->first_parameter + i];
        char *bytes;
        Py_ssize_t size;
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(values, i), &bytes, &size) < 0)
            return false;
        if ((uint64_t)size != parameter->size)
            return sim_reject("an argument does not have its parameter's size");
        memcpy(launch->parameters + parameter->offset, bytes, size);
    }
    return true;
}

/* Calls `frame_bytes` for the size of each function's stack frame. That takes a compilation, so it
 * is done only for a recursive kernel. A function that is not listed has been inlined. */
static bool find_frame_sizes(sim_launch *launch, PyObject *frame_bytes)
{
    const ptx_module *ptx = &launch->module->ptx;
    if (!launch->kernel->is_recursive || !frame_bytes)
        return true;
    launch->frame_sizes = calloc(ptx->function_count, sizeof *launch->frame_sizes);
    if (!launch->frame_sizes)
        return PyErr_NoMemory();
    PyObject *sizes = PyObject_CallNoArgs(frame_bytes);
    for (uint32_t i = 0; sizes && i < ptx->function_count && !PyErr_Occurred(); i++) {
        const ptx_text name = ptx->functions[i].name;
        PyObject *size =
            PyObject_CallMethod(sizes, "get", "s#i", name.start, (Py_ssize_t)name.length, 0);
        launch->frame_sizes[i] = size ? PyLong_AsLong(size) : 0;
        Py_XDECREF(size);
    }
    Py_XDECREF(sizes);
    return !PyErr_Occurred();
}

PyObject *sim_py_simulate(PyObject *Py_UNUSED(self), PyObject *arguments, PyObject *keywords)
{
    // clang-format off
    static char *names[] = {
        "module", "data", "memory", "kernel", "grid", "block", "shared_bytes", "arguments",
        "count_resident_blocks", "memory_bytes", "cores", "deadline", "watched", "counts_writers",
        "maps_accesses", "keeps_originals", "general", "used", "stack_bytes", "printf_bytes",
        "frame_bytes", "timing", "most_seconds", NULL,
    };
    // clang-format on
    PyObject *module, *memory, *values, *frame_bytes = NULL, *timing = NULL, *outcome = NULL;
    Py_buffer data;
    const char *name;
    sim_launch launch = {0};
    uint32_t *grid = launch.grid, *block = launch.block, shared_bytes;
    unsigned long long memory_bytes = 0, stack_bytes = UINT32_MAX, printf_bytes = UINT64_MAX;
    long long watched = SIM_NONE;
    waiting_caller caller = {.deadline = INFINITY};
    int cores = 1, counts_writers = false, maps_accesses = false, is_general = false;
    if (!PyArg_ParseTupleAndKeywords(
            arguments, keywords, "Ow*Os(III)(III)IO!O|$KidLppOpO!KKOO!d", names, &module, &data,
            &memory, &name, &grid[0], &grid[1], &grid[2], &block[0], &block[1], &block[2],
            &shared_bytes, &PyTuple_Type, &values, &caller.count_resident_blocks, &memory_bytes,
            &cores, &caller.deadline, &watched, &counts_writers, &maps_accesses,
            &caller.keeps_originals, &is_general, &PyDict_Type, &caller.used, &stack_bytes,
            &printf_bytes, &frame_bytes, &PyTuple_Type, &timing, &launch.most_seconds))
        return NULL;
    launch.dynamic_shared_bytes = shared_bytes;
    launch.variables = data.buf;
    launch.memory_bytes = memory_bytes;
    launch.stack_limit = stack_bytes;
    launch.printf_limit = printf_bytes;
    launch.watched = watched;
    launch.is_general = is_general;

    const bool is_ready =
        sim_find_kernel(module, name, &launch) && has_valid_shape(&launch, !timing) &&
        ((uint64_t)data.len == launch.module->ptx.data_bytes ||
         sim_reject("the data is not this module's")) &&
        pack_parameters(&launch, values) && find_frame_sizes(&launch, frame_bytes);
    sim_buffer_table *table = is_ready ? sim_take_table(memory) : NULL;
    if (table) {
        launch.buffers = table->buffers;
        launch.buffer_count = table->count;
        const sim_options options = {cores, counts_writers, maps_accesses};
        outcome = timing ? time_sample(launch, timing, caller) : check(launch, options, caller);
        table->is_taken = false;
    }
    free(launch.parameters);
    free(launch.frame_sizes);
    PyBuffer_Release(&data);
    return outcome;
}
