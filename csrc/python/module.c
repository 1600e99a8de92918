/* The module gpuadd._core. Importing it starts no thread and makes no call to CUDA. */
#define GA_IMPORTS_NUMPY
#include "python/binding.h"

#include "gpu/gpu.h"
#include "python/add.h"
#include "python/allocator.h"
#include "python/arguments.h"
#include "python/query.h"
#include "python/settings.h"

ga_python ga_py;

PyDoc_STRVAR(
    add_doc,
    "add($module, a, b, /, out=None, *, dtype=None, casting='same_kind', block=None,\n"
    "    per_thread=None, device=None)\n--\n\n"
    "Add two arrays on the GPU, and give what numpy.add gives, byte for byte.\n\n"
    "Parameters\n"
    "----------\n"
    "a, b, out, dtype, casting\n"
    "    As for numpy.add.\n"
    "block : int or tuple of int, optional\n"
    "    Take the five textbook steps with exactly this block: 256 is 1D, (16, 16) is 2D\n"
    "    and (8, 8, 4) is 3D, with x along the last axis. Left out, the fastest launch runs.\n"
    "per_thread : int, optional\n"
    "    How many adjacent elements along x each thread adds. Needs `block`.\n"
    "device : str or int, optional\n"
    "    'cuda', 'cuda:1', 1 or 'cpu'. Left out, it is GPUADD_DEVICE, else the current GPU,\n"
    "    else the CPU with a CPUFallbackWarning.\n\n"
    "Raises\n"
    "------\n"
    "LaunchError\n"
    "    If the GPU cannot run the block.\n"
    "NoGPUError\n"
    "    If a GPU was asked for and cannot be had.\n"
    "GPUError\n"
    "    If a CUDA call fails.");

#define FASTCALL(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS

/* gpuadd/_core.pyi describes the private ones. */
static PyMethodDef methods[] = {
    {"add", FASTCALL(ga_py_add), add_doc},
    {"explain", FASTCALL(ga_py_explain), NULL},
    {"pinned_empty", ga_py_pinned_empty, METH_O, NULL},
    {"memory_info", ga_py_memory_info, METH_NOARGS, NULL},
    {"release_memory", ga_py_release_memory, METH_NOARGS, NULL},
    {"choose_gpu", ga_py_choose_gpu, METH_O, NULL},
    {"usable_gpus", ga_py_usable_gpus, METH_NOARGS, NULL},
    {"gpu_facts", ga_py_gpu_facts, METH_O, NULL},
    {"cpu_facts", ga_py_cpu_facts, METH_NOARGS, NULL},
    {"simd_names", ga_py_simd_names, METH_NOARGS, NULL},
    {"retune", ga_py_retune, METH_O, NULL},
    {NULL},
};

static int execute(PyObject *Py_UNUSED(module))
{
    if (ga_py.resolved)
        return 0;
    if (PyArray_ImportNumPyAPI() < 0 || PyUFunc_ImportUFuncAPI() < 0 || ga_arguments_init() < 0 ||
        ga_allocator_init() < 0)
        return -1;
    /* All now: an import inside a call would hang a child forked in the middle of it. */
    ga_py.errors = PyImport_ImportModule("gpuadd._errors");
    ga_py.protocols = ga_py.errors ? PyImport_ImportModule("gpuadd._protocols") : NULL;
    ga_py.settings = ga_py.protocols ? PyImport_ImportModule("gpuadd._settings") : NULL;
    ga_py.resolved = ga_py.settings ? PyDict_New() : NULL;
    if (!ga_py.resolved)
        return -1;
    /* This runs before cudart's own exit handler, which frees what a thread may still be using. */
    Py_AtExit(ga_gpu_close);
    return 0;
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)execute}, {0}};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "gpuadd._core",
    .m_methods = methods,
    .m_slots = slots,
};

PyMODINIT_FUNC PyInit__core(void)
{
    return PyModuleDef_Init(&definition);
}
