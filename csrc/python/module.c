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
    "    PyTorch's gradients flow through the sum, which has the strides of PyTorch's a + b.\n"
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

static PyObject *ga_py_connect(PyObject *Py_UNUSED(module), PyObject *objects)
{
    if (!PyArg_ParseTuple(objects, "OOOOOOOOOO", &ga_py.errors, &ga_py.settings, &ga_py.ufunc,
                          &ga_py.dtypes, &ga_py.delegates, &ga_py.loaded_modules, &ga_py.library_of,
                          &ga_py.bfloat16, &ga_py.interface_class, &ga_py.device_array_class))
        return NULL;
    Py_INCREF(objects); /* for good, which keeps all of those alive */
    return Py_NewRef(Py_None);
}

static PyObject *ga_py_dtype_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    PyObject *names = PyList_New(0);
    for (int dtype = 0; names && dtype < GA_DTYPES; dtype++)
        names = ga_append(names, PyUnicode_FromString(ga_dtypes[dtype].name));
    return names;
}

/* gpuadd/_core.pyi describes the private ones. The function for `name` is ga_py_name. */
#define EACH_FAST_FUNCTION(X)                                                                      \
    X(add, add_doc)                                                                                \
    X(add_directly, NULL)                                                                          \
    X(forward, NULL)                                                                               \
    X(explain, NULL)                                                                               \
    X(add_traced, NULL)                                                                            \
    X(time_steps, NULL)
#define EACH_FUNCTION(X)                                                                           \
    X(connect, METH_VARARGS)                                                                       \
    X(plan, METH_VARARGS)                                                                          \
    X(time_on_gpu, METH_VARARGS)                                                                   \
    X(launch_cache_info, METH_NOARGS)                                                              \
    X(empty, METH_VARARGS)                                                                         \
    X(assign, METH_VARARGS)                                                                        \
    X(upload, METH_VARARGS)                                                                        \
    X(copy_on_gpu, METH_O)                                                                         \
    X(to_host, METH_O)                                                                             \
    X(synchronize, METH_O)                                                                         \
    X(require_no_capture, METH_O)                                                                  \
    X(release_retained, METH_O)                                                                    \
    X(is_exchange_api, METH_O)                                                                     \
    X(enable_cupy_fast_path, METH_VARARGS)                                                         \
    X(enable_pytorch_fast_path, METH_VARARGS)                                                      \
    X(pinned_empty, METH_O)                                                                        \
    X(memory_info, METH_NOARGS)                                                                    \
    X(release_memory, METH_NOARGS)                                                                 \
    X(choose_gpu, METH_O)                                                                          \
    X(usable_gpus, METH_NOARGS)                                                                    \
    X(gpu_attributes, METH_O)                                                                      \
    X(cpu_attributes, METH_NOARGS)                                                                 \
    X(simd_names, METH_NOARGS)                                                                     \
    X(dtype_names, METH_NOARGS)                                                                    \
    X(retune, METH_O)

/* The caches and settings of this folder rely on the GIL. In a free-threaded Python each call holds
 * a critical section instead, which like the GIL is released whenever the call waits. */
#ifdef Py_GIL_DISABLED
#include <pthread.h>

/* The object of that critical section. Only its mutex is ever used. */
static PyObject *lock = &(PyObject){0};

/* Gives a forked child a new mutex, since Python may have handed the old one to a thread that the
 * child lacks. The old one is left as it is, as the thread that forked may hold it. */
static void renew_lock(void)
{
    PyObject *fresh = calloc(1, sizeof *fresh);
    if (fresh)
        lock = fresh;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, renew_lock);
}

#define RETURN_LOCKED(call)                                                                        \
    PyObject *result = NULL;                                                                       \
    Py_BEGIN_CRITICAL_SECTION(lock);                                                               \
    result = (call);                                                                               \
    Py_END_CRITICAL_SECTION();                                                                     \
    return result
#else
#define RETURN_LOCKED(call) return (call)
#endif

#define LOCKED_FAST_FUNCTION(name, doc)                                                            \
    static PyObject *locked_##name(PyObject *module, PyObject *const *values,                      \
                                   Py_ssize_t positional, PyObject *keywords)                      \
    {                                                                                              \
        RETURN_LOCKED(ga_py_##name(module, values, positional, keywords));                         \
    }
#define LOCKED_FUNCTION(name, flags)                                                               \
    static PyObject *locked_##name(PyObject *module, PyObject *argument)                           \
    {                                                                                              \
        RETURN_LOCKED(ga_py_##name(module, argument));                                             \
    }
EACH_FAST_FUNCTION(LOCKED_FAST_FUNCTION)
EACH_FUNCTION(LOCKED_FUNCTION)

#define FAST_METHOD(name, doc)                                                                     \
    {#name, (PyCFunction)(void (*)(void))locked_##name, METH_FASTCALL | METH_KEYWORDS, doc},
#define METHOD(name, flags) {#name, locked_##name, flags, NULL},
static PyMethodDef methods[] = {EACH_FAST_FUNCTION(FAST_METHOD) EACH_FUNCTION(METHOD){NULL}};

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

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, (void *)execute},
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0},
};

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
