/* The module gpuadd._core. Importing it starts no thread and makes no call to CUDA. */
#define GA_IMPORTS_NUMPY
#include "python/binding.h"

#include "gpu/gpu.h"
#include "python/add.h"
#include "python/allocator.h"
#include "python/arguments.h"
#include "python/copies.h"
#include "python/device_array.h"
#include "python/dlpack.h"
#include "python/explain.h"
#include "python/probes.h"
#include "python/query.h"
#include "python/settings.h"
#include "python/tensors.h"

ga_python ga_py;

PyDoc_STRVAR(
    add_doc,
    "add($module, a, b, /, out=None, *, dtype=None, casting='same_kind', block=None,\n"
    "    per_thread=None, device=None)\n--\n\n"
    "Add two arrays on the GPU, and give what numpy.add gives, byte for byte.\n\n"
    "Parameters\n"
    "----------\n"
    "a, b, out, dtype, casting\n"
    "    As for numpy.add. Any of the three may be on a GPU: a DeviceArray, or an array of\n"
    "    PyTorch, CuPy, JAX or Numba. The result then stays there, in the first one's library.\n"
    "block : int or tuple of int, optional\n"
    "    Take the five textbook steps with exactly this block: 256 is 1D, (16, 16) is 2D\n"
    "    and (8, 8, 4) is 3D, with x along the last axis. Left out, the fastest launch runs.\n"
    "per_thread : int, optional\n"
    "    How many adjacent elements along x each thread adds. Needs `block`.\n"
    "device : str or int, optional\n"
    "    'cuda', 'cuda:1', 1 or 'cpu'. Left out, it is the GPU that holds an operand, else\n"
    "    GPUADD_DEVICE, else the current GPU, else the CPU with a CPUFallbackWarning.\n\n"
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
    {"plan", ga_py_plan, METH_VARARGS, NULL},
    {"add_traced", FASTCALL(ga_py_add_traced), NULL},
    {"time_steps", FASTCALL(ga_py_time_steps), NULL},
    {"time_on_gpu", ga_py_time_on_gpu, METH_VARARGS, NULL},
    {"upload", ga_py_upload, METH_VARARGS, NULL},
    {"copy_on_gpu", ga_py_copy_on_gpu, METH_O, NULL},
    {"to_host", ga_py_to_host, METH_O, NULL},
    {"set_device_array_class", ga_py_set_device_array_class, METH_O, NULL},
    {"is_usable_table", ga_py_is_usable_table, METH_O, NULL},
    {"open_tensor_shortcut", ga_py_open_tensor_shortcut, METH_VARARGS, NULL},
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

/* All now: an import inside a call would hang a child forked in the middle of it. */
static int look_up_python(void)
{
    static const struct {
        PyObject **object;
        const char *module, *name;
    } wanted[] = {
        {&ga_py.errors, "gpuadd._errors", NULL},
        {&ga_py.protocols, "gpuadd._protocols", NULL},
        {&ga_py.delegates, "gpuadd._delegates", NULL},
        {&ga_py.settings, "gpuadd._settings", NULL},
        {&ga_py.holds, "gpuadd._holds", NULL},
        {&ga_py.held, "gpuadd._holds", "held"},
        {&ga_py.library_of, "gpuadd._libraries", "library_of"},
        {&ga_py.interface_class, "gpuadd._array_interface", "Interface"},
    };
    for (size_t i = 0; i < Py_ARRAY_LENGTH(wanted); i++) {
        PyObject *module = PyImport_ImportModule(wanted[i].module);
        *wanted[i].object = module && wanted[i].name
                                ? PyObject_GetAttrString(module, wanted[i].name)
                                : Py_XNewRef(module);
        Py_XDECREF(module);
        if (!*wanted[i].object)
            return -1;
    }
    ga_py.resolved = PyDict_New();
    return ga_py.resolved ? 0 : -1;
}

static int execute(PyObject *module)
{
    if (ga_device_array_init(module) < 0)
        return -1;
    if (ga_py.resolved)
        return 0;
    if (PyArray_ImportNumPyAPI() < 0 || PyUFunc_ImportUFuncAPI() < 0 || ga_arguments_init() < 0 ||
        ga_allocator_init() < 0 || look_up_python() < 0)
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
