/* The module gpuadd._simulator; see gpuadd/_simulator.pyi. */
#include "simulator/python/binding.h"

#include "simulator/ptx/addresses.h"

static PyMethodDef methods[] = {
    {"parse", sim_py_parse, METH_VARARGS, NULL},
    {"variables", sim_py_variables, METH_O, NULL},
    {"attributes", sim_py_attributes, METH_VARARGS, NULL},
    {"new_memory", sim_py_new_memory, METH_NOARGS, NULL},
    {"put_allocation", sim_py_put_allocation, METH_VARARGS, NULL},
    {"simulate", (PyCFunction)(void (*)(void))sim_py_simulate, METH_VARARGS | METH_KEYWORDS, NULL},
    {NULL},
};

static int add_limits(PyObject *module)
{
    if (PyModule_AddIntConstant(module, "MAX_THREADS", SIM_MAX_THREADS) < 0 ||
        PyModule_AddIntConstant(module, "FORECAST_CORES", SIM_FORECAST_CORES) < 0 ||
        PyModule_AddIntConstant(module, "MAX_OUTPUT_BYTES", SIM_MAX_OUTPUT_BYTES) < 0 ||
        PyModule_AddIntConstant(module, "MAX_BYTES", PTX_MAX_BYTES) < 0 ||
        PyModule_AddIntConstant(module, "MAX_PRINTFS", SIM_MAX_PRINTFS) < 0)
        return -1;
    return PyModule_AddIntConstant(module, "MAX_TRACE", SIM_MAX_TRACE);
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
