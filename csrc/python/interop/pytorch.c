/* A fast path for the usual call on PyTorch's tensors, which Python code would slow by half. For
 * anything unusual, errors included, it gives up and gpuadd/_interop/tensors.py takes over. That
 * file asks the same questions in Python, and switches this on when it first meets a tensor. */
#include "python/interop/interop.h"

#include <dlfcn.h>

/* An at::Tensor holds only this, so its address serves as one. */
typedef struct TensorImpl *tensor_impl;

/* How PyTorch's Python object starts. */
typedef struct {
    PyObject base;
    tensor_impl impl;
} tensor_object;

static struct {
    PyObject *tensor, *parameter, *library, *allocate, *dtypes;
    PyObject *module, *device_context;    /* torch._C, and the mode of torch.set_default_device */
    PyObject *apply;                      /* of autograd's node */
    PyObject *forward_ad, *current_level; /* a module's dict, and a key in it */
    const DLPackExchangeAPI *api;
    uint16_t autograd_key, transform_key; /* the dispatch keys of autograd and of torch.func */

    bool (*is_included)(uint16_t key), (*is_excluded)(uint16_t key); /* on this thread */
    bool (*has_function_mode)(void), (*is_grad_enabled)(void), (*is_inference_mode)(void);
    int64_t (*dispatch_modes)(void);
    void *const *(*tracing_state)(void); /* NULL in a PyTorch that has no TorchScript tracer */
    bool (*requires_grad)(tensor_impl tensor);
    bool (*is_neg)(const tensor_impl *tensor), (*is_conj)(const tensor_impl *tensor);
    bool (*is_inference)(const tensor_impl *tensor);
    void (*bump_version)(const tensor_impl *tensor);
    int32_t (*storage_bytes)(const tensor_impl *tensor, int64_t *bytes);
    int32_t (*storage_offset)(const tensor_impl *tensor, int64_t *elements);
} torch;

static bool find(void *library, void *function, const char *name)
{
    void *address = dlsym(library, name);
    *(void **)function = address;
    return address != NULL;
}

/* Asked through Python, these would add a sixth to a small sum. A C++ name spells out the
 * function's parameters, so one that PyTorch changes is not found, and the fast path then stays
 * off. */
static bool find_functions(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    return library &&
           find(library, (void *)&torch.has_function_mode,
                "_ZN2at4impl27torch_function_mode_enabledEv") &&
           find(library, (void *)&torch.dispatch_modes,
                "_ZN3c104impl20TorchDispatchModeTLS9stack_lenEv") &&
           (!PyObject_HasAttrString(torch.module, "_is_tracing") ||
            find(library, (void *)&torch.tracing_state,
                 "_ZN5torch3jit6tracer15getTracingStateEv")) &&
           find(library, (void *)&torch.is_inference_mode,
                "_ZN3c1013InferenceMode10is_enabledEv") &&
           find(library, (void *)&torch.is_included,
                "_ZN3c104impl28tls_is_dispatch_key_includedENS_11DispatchKeyE") &&
           find(library, (void *)&torch.is_excluded,
                "_ZN3c104impl28tls_is_dispatch_key_excludedENS_11DispatchKeyE") &&
           find(library, (void *)&torch.requires_grad, "_ZNK3c1010TensorImpl13requires_gradEv") &&
           find(library, (void *)&torch.is_neg, "_ZN2at6native6is_negERKNS_6TensorE") &&
           find(library, (void *)&torch.is_conj, "_ZN2at6native7is_conjERKNS_6TensorE") &&
           find(library, (void *)&torch.is_inference,
                "_ZN2at6native12is_inferenceERKNS_6TensorE") &&
           find(library, (void *)&torch.bump_version,
                "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE") &&
           find(library, (void *)&torch.is_grad_enabled, "aoti_torch_grad_mode_is_enabled") &&
           find(library, (void *)&torch.storage_bytes, "aoti_torch_get_storage_size") &&
           find(library, (void *)&torch.storage_offset, "aoti_torch_get_storage_offset");
}

PyObject *ga_py_enable_pytorch_fast_path(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *path = NULL;
    PyObject *tensor = NULL, *parameter = NULL, *api = NULL;
    if (!PyArg_ParseTuple(arguments, "sO(OO)OOOOOO(HH)OO", &path, &torch.module, &tensor,
                          &parameter, &torch.library, &api, &torch.allocate, &torch.dtypes,
                          &torch.apply, &torch.device_context, &torch.autograd_key,
                          &torch.transform_key, &torch.forward_ad, &torch.current_level))
        return NULL;
    Py_INCREF(arguments); /* for good, which keeps all of those alive */
    torch.api = ga_dlpack_api(api);
    if (torch.api && torch.api->dltensor_from_py_object_no_sync && find_functions(path)) {
        torch.tensor = tensor;
        torch.parameter = parameter;
    }
    return PyBool_FromLong(torch.tensor != NULL);
}

/* torch.set_default_device is a function mode, but it only chooses the device of new tensors. */
static bool has_only_default_device(void)
{
    PyObject *count = PyObject_CallMethod(torch.module, "_len_torch_function_stack", NULL);
    PyObject *mode = count && PyLong_AsLong(count) == 1
                         ? PyObject_CallMethod(torch.module, "_get_function_stack_at", "i", 0)
                         : NULL;
    const bool is_default_device = mode && (PyObject *)Py_TYPE(mode) == torch.device_context;
    Py_XDECREF(count);
    Py_XDECREF(mode);
    return is_default_device;
}

static bool has_no_mode(void)
{
    PyObject *level = PyDict_GetItem(torch.forward_ad, torch.current_level);
    if (torch.dispatch_modes() > 0 || (torch.tracing_state && *torch.tracing_state()) || !level ||
        PyLong_AsLong(level) >= 0)
        return false;
    return !torch.has_function_mode() || has_only_default_device();
}

/* The first tensor shows whether tensor_object is right for this PyTorch. */
static bool is_laid_out_as_expected(PyObject *tensor)
{
    static bool confirmed;
    PyObject *address = confirmed ? NULL : PyObject_GetAttrString(tensor, "_cdata");
    if (address)
        confirmed = PyLong_AsVoidPtr(address) == ((tensor_object *)tensor)->impl;
    Py_XDECREF(address);
    return confirmed;
}

/* NULL unless the tensor's values are simply those in its memory, and it needs no gradient. */
static tensor_impl if_ordinary(PyObject *tensor, bool may_be_recorded)
{
    if (!is_laid_out_as_expected(tensor))
        return NULL;
    tensor_impl impl = ((tensor_object *)tensor)->impl;
    if (torch.is_neg(&impl) || torch.is_conj(&impl))
        return NULL;
    return may_be_recorded && torch.is_grad_enabled() && torch.requires_grad(impl) ? NULL : impl;
}

static bool find_storage(tensor_impl impl, ga_array_attributes *attributes)
{
    int64_t bytes = 0, offset = 0;
    const bool found =
        torch.storage_bytes(&impl, &bytes) == 0 && torch.storage_offset(&impl, &offset) == 0;
    attributes->storage = (uintptr_t)attributes->data - offset * attributes->item_bytes;
    attributes->storage_bytes = bytes;
    return found && attributes->storage;
}

static bool lies_within_storage(tensor_impl impl, PyArrayObject *meta)
{
    ga_array_attributes attributes = {.data = PyArray_DATA(meta),
                                      .item_bytes = PyArray_ITEMSIZE(meta)};
    return find_storage(impl, &attributes) &&
           ga_meta_lies_within(meta, attributes.storage, attributes.storage_bytes);
}

bool ga_is_tensor(PyObject *object)
{
    return (PyObject *)Py_TYPE(object) == torch.tensor ||
           (PyObject *)Py_TYPE(object) == torch.parameter;
}

static bool may_write(tensor_impl impl)
{
    return !torch.is_inference(&impl) || torch.is_inference_mode();
}

bool ga_import_tensor(ga_imported *imported, PyObject *object, ga_purpose purpose, bool writing)
{
    if (!ga_is_tensor(object))
        return false;
    ga_gpu_array *array = &imported->array;
    const bool may_be_recorded = purpose != GA_TO_ADD_DIRECTLY;
    tensor_impl impl =
        !may_be_recorded || has_no_mode() ? if_ordinary(object, may_be_recorded) : NULL;
    if (impl && (!writing || may_write(impl)))
        imported->owner = ga_dlpack_exchange(torch.api, object, false, array, &imported->stream);
    if (imported->owner && lies_within_storage(impl, array->meta)) {
        PyArray_ENABLEFLAGS(array->meta, NPY_ARRAY_WRITEABLE); /* as every tensor is */
        imported->library = Py_NewRef(torch.library);
        return true;
    }
    PyErr_Clear();
    ga_imported_clear(imported);
    return false;
}

bool ga_is_from_pytorch(const ga_imported *imported)
{
    return imported->library && imported->library == torch.library;
}

static bool requires_grad(PyObject *object)
{
    return ga_is_tensor(object) && is_laid_out_as_expected(object) &&
           torch.requires_grad(((tensor_object *)object)->impl);
}

PyObject *ga_autograd_apply(PyObject *a, PyObject *b)
{
    /* Inference mode excludes autograd's key, and so does the kernel of an operator. */
    const bool is_recorded = (ga_is_tensor(a) || ga_is_tensor(b)) && torch.is_grad_enabled() &&
                             !torch.is_excluded(torch.autograd_key) &&
                             !torch.is_included(torch.transform_key) && has_no_mode() &&
                             (requires_grad(a) || requires_grad(b));
    return is_recorded ? torch.apply : NULL;
}

bool ga_read_tensor(PyObject *object, DLTensor *tensor)
{
    return ga_is_tensor(object) && if_ordinary(object, false) &&
           torch.api->dltensor_from_py_object_no_sync(object, tensor) == 0 && tensor->data &&
           (tensor->device.device_type == kDLCUDA || tensor->device.device_type == kDLCPU);
}

/* torch.allocate's: the sizes, the strides in elements and the dtype. */
static PyObject *arguments_of_empty(const ga_result_model *model, PyObject *Py_UNUSED(result))
{
    const ga_layout *layout = &model->layout;
    npy_intp strides[GA_MAX_AXES];
    for (int i = 0; i < layout->ndim; i++)
        strides[i] = layout->strides[i] / ga_item_bytes(model->dtype);
    return Py_BuildValue("NNO", PyArray_IntTupleFromIntp(layout->ndim, layout->shape),
                         PyArray_IntTupleFromIntp(layout->ndim, strides),
                         PyTuple_GetItem(torch.dtypes, model->dtype));
}

static PyObject *empty(const ga_result_model *model, int gpu, char **data)
{
    /* torch.allocate is _empty_strided_cuda, which takes no device and uses the current one. */
    PyObject *made = NULL;
    if (gpu == ga_gpu_current())
        GA_WITH_RELAXED_CAPTURE(made = PyObject_Call(torch.allocate, model->arguments, NULL));
    DLTensor tensor;
    if (made && torch.api->dltensor_from_py_object_no_sync(made, &tensor) == 0 &&
        tensor.device.device_id == gpu) {
        *data = (char *)tensor.data + tensor.byte_offset;
        return made;
    }
    Py_XDECREF(made);
    return NULL;
}

PyObject *ga_new_tensor(const ga_imported *like, ga_dtype dtype, const ga_layout *layout,
                        char **data)
{
    if (!torch.tensor || !ga_is_from_pytorch(like))
        return NULL;
    ga_result_model model = {*layout, dtype, NULL};
    model.arguments = arguments_of_empty(&model, NULL);
    PyObject *made = model.arguments ? empty(&model, like->array.gpu, data) : NULL;
    Py_XDECREF(model.arguments);
    PyErr_Clear();
    return made;
}

static bool describe(PyObject *object, ga_array_attributes *attributes)
{
    DLTensor tensor;
    tensor_impl impl = has_no_mode() ? if_ordinary(object, true) : NULL;
    if (!impl || torch.api->dltensor_from_py_object_no_sync(object, &tensor) != 0 ||
        tensor.device.device_type != kDLCUDA || tensor.ndim > GA_CACHED_AXES ||
        (tensor.ndim && !tensor.strides))
        return false;
    attributes->data = (char *)tensor.data + tensor.byte_offset;
    attributes->gpu = tensor.device.device_id;
    attributes->ndim = tensor.ndim;
    attributes->dtype_code = tensor.dtype.lanes << 16 | tensor.dtype.code << 8 | tensor.dtype.bits;
    attributes->item_bytes = tensor.dtype.bits / 8;
    for (int i = 0; i < tensor.ndim; i++) {
        attributes->shape[i] = tensor.shape[i];
        attributes->strides[i] = (int64_t)((uint64_t)tensor.strides[i] * attributes->item_bytes);
    }
    return find_storage(impl, attributes);
}

/* PyTorch's current stream is right whether that is capturing or not. */
static ga_stream stream_for_sum(int gpu)
{
    void *current = NULL;
    if (ga_cupy_stream(gpu) || PyErr_Occurred() ||
        torch.api->current_work_stream(kDLCUDA, gpu, &current) != 0)
        return NULL;
    return current ? current : GA_LEGACY_STREAM;
}

/* Autograd then sees the write. An inference tensor has no version. */
static bool note_write(PyObject *out)
{
    tensor_impl impl = ((tensor_object *)out)->impl;
    if (!torch.is_inference(&impl))
        torch.bump_version(&impl);
    return may_write(impl);
}

const ga_library ga_pytorch_library = {describe, stream_for_sum, arguments_of_empty, empty,
                                       note_write};
