/* The module gpuadd._core. Importing it starts no thread and makes no call to CUDA. */
#include "python/call/call.h"

PyDoc_STRVAR(
    add_doc,
    "add($module, a, b, /, out=None, *, where=True, casting='same_kind', order='K', dtype=None,\n"
    "    subok=True, signature=None, block=None, per_thread=None, device=None)\n--\n\n"
    "Add two arrays on the GPU, and give what numpy.add gives, byte for byte.\n\n"
    "Parameters\n"
    "----------\n"
    "a, b, out\n"
    "    As for numpy.add. Any of the three may be on a GPU: a DeviceArray, or an array of\n"
    "    PyTorch, CuPy, JAX or Numba. The result then stays there, in the first one's library.\n"
    "    PyTorch's gradients flow through the sum.\n"
    "casting, order, dtype, subok\n"
    "    As for numpy.add.\n"
    "where, signature\n"
    "    As for numpy.add, which is handed any call with a mask or a signature. For host\n"
    "    operands only.\n"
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

static PyObject *connect_package(PyObject *Py_UNUSED(module), PyObject *objects)
{
    if (!PyArg_ParseTuple(objects, "OOOOOOOOOO", &ga_py.errors, &ga_py.settings, &ga_py.ufunc,
                          &ga_py.dtypes, &ga_py.delegates, &ga_py.loaded_modules, &ga_py.library_of,
                          &ga_py.bfloat16, &ga_py.interface_class, &ga_py.device_array_class))
        return NULL;
    Py_INCREF(objects); /* for good, which keeps all of those alive */
    return Py_NewRef(Py_None);
}

static PyObject *dtype_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    PyObject *names = PyList_New(0);
    for (int dtype = 0; names && dtype < GA_DTYPES; dtype++)
        names = ga_append(names, PyUnicode_FromString(ga_dtypes[dtype].name));
    return names;
}

#define FASTCALL(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS

/* gpuadd/_core.pyi describes the private ones. */
static PyMethodDef methods[] = {
    {"connect", connect_package, METH_VARARGS, NULL},
    {"add", FASTCALL(ga_py_add), add_doc},
    {"add_directly", FASTCALL(ga_py_add_directly), NULL},
    {"explain", FASTCALL(ga_py_explain), NULL},
    {"plan", ga_py_plan, METH_VARARGS, NULL},
    {"add_traced", FASTCALL(ga_py_add_traced), NULL},
    {"time_steps", FASTCALL(ga_py_time_steps), NULL},
    {"time_on_gpu", ga_py_time_on_gpu, METH_VARARGS, NULL},
    {"launch_cache_info", ga_py_launch_cache_info, METH_NOARGS, NULL},
    {"empty", ga_py_empty, METH_VARARGS, NULL},
    {"assign", ga_py_assign, METH_VARARGS, NULL},
    {"upload", ga_py_upload, METH_VARARGS, NULL},
    {"copy_on_gpu", ga_py_copy_on_gpu, METH_O, NULL},
    {"to_host", ga_py_to_host, METH_O, NULL},
    {"synchronize", ga_py_synchronize, METH_O, NULL},
    {"require_no_capture", ga_py_require_no_capture, METH_O, NULL},
    {"release_retained", ga_py_release_retained, METH_O, NULL},
    {"is_exchange_api", ga_py_is_exchange_api, METH_O, NULL},
    {"enable_cupy_fast_path", ga_py_enable_cupy_fast_path, METH_VARARGS, NULL},
    {"enable_pytorch_fast_path", ga_py_enable_pytorch_fast_path, METH_VARARGS, NULL},
    {"pinned_empty", ga_py_pinned_empty, METH_O, NULL},
    {"memory_info", ga_py_memory_info, METH_NOARGS, NULL},
    {"release_memory", ga_py_release_memory, METH_NOARGS, NULL},
    {"choose_gpu", ga_py_choose_gpu, METH_O, NULL},
    {"usable_gpus", ga_py_usable_gpus, METH_NOARGS, NULL},
    {"gpu_attributes", ga_py_gpu_attributes, METH_O, NULL},
    {"cpu_attributes", ga_py_cpu_attributes, METH_NOARGS, NULL},
    {"simd_names", ga_py_simd_names, METH_NOARGS, NULL},
    {"dtype_names", dtype_names, METH_NOARGS, NULL},
    {"retune", ga_py_retune, METH_O, NULL},
    {NULL},
};

static int execute(PyObject *module)
{
    static bool executed;
    if (ga_import_numpy() < 0 || ga_device_array_init(module) < 0)
        return -1;
    /* This runs before cudart's own exit handler, which frees what a thread may still be using. */
    if (!executed)
        Py_AtExit(ga_gpu_close);
    executed = true;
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
