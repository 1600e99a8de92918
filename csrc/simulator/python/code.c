/* A loaded module as a Python object, and what can be asked about it. */
#include "simulator/python/binding.h"

static const char CAPSULE[] = "gpuadd._simulator.Module";

static void free_module(PyObject *capsule)
{
    sim_module *module = PyCapsule_GetPointer(capsule, CAPSULE);
    sim_free_module(module);
    free(module);
}

static PyObject *load(ptx_text text, ptx_files user_files)
{
    sim_module *module = calloc(1, sizeof *module);
    if (!module)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(module, CAPSULE, free_module);
    if (!capsule) {
        free(module);
    } else if (!sim_load_module(module, text, user_files)) {
        PyErr_Format(PyExc_NotImplementedError, "the simulator cannot read this kernel's PTX: %s",
                     module->ptx.error);
        Py_CLEAR(capsule);
    }
    return capsule;
}

PyObject *sim_py_parse(PyObject *Py_UNUSED(self), PyObject *arguments)
{
    const char *text;
    Py_ssize_t length;
    PyObject *files;
    if (!PyArg_ParseTuple(arguments, "y#O!", &text, &length, &PyTuple_Type, &files))
        return NULL;
    const int count = (int)PyTuple_Size(files);
    long *numbers = calloc(count + 1, sizeof *numbers);
    if (!numbers)
        return PyErr_NoMemory();
    for (int i = 0; i < count && !PyErr_Occurred(); i++)
        numbers[i] = PyLong_AsLong(PyTuple_GetItem(files, i));
    const ptx_text ptx = {text, length < INT_MAX ? (int)length : INT_MAX};
    PyObject *capsule = PyErr_Occurred() ? NULL : load(ptx, (ptx_files){numbers, count});
    free(numbers);
    return capsule;
}

bool sim_find_kernel(PyObject *capsule, const char *name, sim_launch *launch)
{
    launch->module = PyCapsule_GetPointer(capsule, CAPSULE);
    if (!launch->module)
        return false;
    const ptx_module *ptx = &launch->module->ptx;
    for (uint32_t i = 0; i < ptx->function_count; i++) {
        const ptx_function *function = launch->kernel = &ptx->functions[i];
        if (function->is_kernel && function->instruction_count && ptx_is(function->name, name))
            return true;
    }
    PyErr_Format(PyExc_ValueError, "the PTX has no kernel %s", name);
    return false;
}

static PyObject *describe_variable(const ptx_variable *variable)
{
    static const char *const spaces[] = {
        [PTX_GLOBAL] = "global", [PTX_CONST] = "constant",  [PTX_SHARED] = "shared",
        [PTX_LOCAL] = "local",   [PTX_PARAM] = "parameter",
    };
    return Py_BuildValue("NsKNK", sim_string_of(variable->name), spaces[variable->space],
                         (unsigned long long)variable->size, PyBool_FromLong(variable->is_dynamic),
                         (unsigned long long)variable->offset);
}

PyObject *sim_py_variables(PyObject *Py_UNUSED(self), PyObject *capsule)
{
    const sim_module *module = PyCapsule_GetPointer(capsule, CAPSULE);
    if (!module)
        return NULL;
    const ptx_module *ptx = &module->ptx;
    SIM_LIST(described, ptx->variable_count, describe_variable(&ptx->variables[i]))
    return Py_BuildValue(
        "NN", described,
        PyByteArray_FromStringAndSize((const char *)ptx->data, (Py_ssize_t)ptx->data_bytes));
}

PyObject *sim_py_attributes(PyObject *Py_UNUSED(self), PyObject *arguments)
{
    PyObject *capsule;
    const char *name;
    sim_launch launch;
    if (!PyArg_ParseTuple(arguments, "Os", &capsule, &name) ||
        !sim_find_kernel(capsule, name, &launch))
        return NULL;
    return Py_BuildValue("KKK", (unsigned long long)launch.kernel->shared_bytes,
                         (unsigned long long)launch.kernel->local_bytes,
                         (unsigned long long)launch.kernel->max_threads);
}
