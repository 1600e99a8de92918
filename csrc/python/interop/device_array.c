/* The part of DeviceArray that holds the memory. gpuadd/_device_array.py has the rest. */
#include "python/interop/interop.h"

static ga_device_array *make(int gpu, ga_dtype dtype)
{
    ga_device_array *self = (ga_device_array *)PyType_GenericAlloc(ga_py.device_array_class, 0);
    if (self)
        self->array = (ga_gpu_array){.dtype = dtype, .gpu = gpu};
    return self;
}

PyObject *ga_device_array_new(int gpu, ga_dtype dtype, const ga_layout *layout, char **data)
{
    ga_release_finished(); /* to make room */
    ga_device_array *self = make(gpu, dtype);
    if (!self)
        return NULL;
    const int64_t bytes = PyArray_MultiplyList(layout->shape, layout->ndim) * ga_item_bytes(dtype);
    ga_error error;
    ga_error_init(&error);
    self->allocation = ga_gpu_take_cached(gpu, bytes);
    if (!self->allocation)
        GA_WITHOUT_GIL(self->allocation = ga_gpu_allocate(gpu, bytes, GA_LEGACY_STREAM, &error));
    *data = self->allocation ? ga_gpu_address(self->allocation) : NULL;
    if (ga_raise(&error) < 0 || ga_make_meta(&self->array, layout, *data, true) < 0)
        Py_CLEAR(self);
    return (PyObject *)self;
}

PyObject *ga_py_empty(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyArrayObject *model = NULL;
    const char *name = NULL;
    PyObject *wanted = NULL;
    ga_device device;
    if (!PyArg_ParseTuple(arguments, "O!sO", &PyArray_Type, &model, &name, &wanted))
        return NULL;
    const ga_dtype dtype = ga_dtype_named(name);
    if (dtype == GA_DTYPES)
        return PyErr_Format(PyExc_TypeError, "a GPU cannot hold the dtype %s", name);
    if (ga_settings_load() < 0 || ga_device_choose_gpu(&device, wanted, GA_ANY_GPU) < 0 ||
        ga_require_legacy_stream(device.gpu) < 0)
        return NULL;
    ga_layout layout = {.ndim = PyArray_NDIM(model)};
    for (int i = 0; i < layout.ndim; i++)
        layout.shape[i] = PyArray_DIM(model, i);
    ga_set_c_strides(&layout, dtype);
    return ga_device_array_new(device.gpu, dtype, &layout, &(char *){NULL});
}

static void deallocate(ga_device_array *self)
{
    PyTypeObject *type = Py_TYPE(&self->base);
    Py_CLEAR(self->array.meta);
    ga_allocation *unwanted = self->allocation ? ga_gpu_release_to_cache(self->allocation) : NULL;
    if (unwanted)
        GA_WITHOUT_GIL(ga_gpu_free(unwanted));
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

/* Takes the reference to a view of the meta, which may be NULL. */
static PyObject *make_view(ga_device_array *self, PyObject *meta)
{
    ga_device_array *view = meta ? make(self->array.gpu, self->array.dtype) : NULL;
    if (!view) {
        Py_XDECREF(meta);
        return NULL;
    }
    view->array.meta = (PyArrayObject *)meta;
    view->allocation = self->allocation;
    ga_gpu_retain(view->allocation);
    return &view->base;
}

static PyObject *slice(ga_device_array *self, PyObject *key)
{
    return make_view(self, PyObject_GetItem((PyObject *)self->array.meta, key));
}

static PyObject *transpose(ga_device_array *self, PyObject *axes)
{
    return make_view(self,
                     PyObject_CallMethod((PyObject *)self->array.meta, "transpose", "O", axes));
}

static PyObject *as_strided(ga_device_array *self, PyObject *arguments)
{
    PyObject *shape = NULL, *strides = NULL;
    ga_layout layout;
    ga_gpu_array view = self->array;
    if (!PyArg_ParseTuple(arguments, "OO", &shape, &strides) ||
        ga_read_layout(&layout, shape, strides) < 0 ||
        ga_make_meta(&view, &layout, PyArray_DATA(self->array.meta), true) < 0)
        return NULL;
    return make_view(self, (PyObject *)view.meta);
}

static PyObject *as_dict(ga_device_array *self, PyObject *Py_UNUSED(unused))
{
    PyArrayObject *meta = self->array.meta;
    const int ndim = PyArray_NDIM(meta);
    return Py_BuildValue("{sNsNsNsssi}", "address", PyLong_FromVoidPtr(PyArray_DATA(meta)), "shape",
                         PyArray_IntTupleFromIntp(ndim, PyArray_DIMS(meta)), "strides",
                         PyArray_IntTupleFromIntp(ndim, PyArray_STRIDES(meta)), "dtype",
                         ga_dtypes[self->array.dtype].name, "gpu", self->array.gpu);
}

/* A stream that is being captured can wait for nothing outside its graph, so the host waits. */
static void order_before(int gpu, ga_stream consumer, ga_error *error)
{
    if (consumer == GA_LEGACY_STREAM || ga_stream_is_capturing(gpu, GA_LEGACY_STREAM, error))
        return;
    if (ga_stream_is_capturing(gpu, consumer, error))
        ga_stream_synchronize(gpu, GA_LEGACY_STREAM, error);
    else
        ga_stream_wait_stream(gpu, consumer, GA_LEGACY_STREAM, error);
}

static PyObject *export_to(ga_device_array *self, PyObject *stream)
{
    ga_stream consumer = PyLong_AsVoidPtr(stream);
    if (PyErr_Occurred())
        return NULL;
    ga_gpu_mark_exported(self->allocation);
    ga_error error = {0};
    GA_WITHOUT_GIL(order_before(self->array.gpu, consumer, &error));
    return ga_raise(&error) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *make_capsule(ga_device_array *self, PyObject *arguments)
{
    int versioned = 0, copied = 0;
    PyArrayObject *on_host = NULL;
    if (!PyArg_ParseTuple(arguments, "pp|O!", &versioned, &copied, &PyArray_Type, &on_host))
        return NULL;
    if (on_host)
        return ga_dlpack_export(&(ga_gpu_array){on_host, self->array.dtype, 0}, NULL, versioned,
                                copied);
    return ga_dlpack_export(&self->array, self->allocation, versioned, copied);
}

PyObject *ga_py_synchronize(PyObject *Py_UNUSED(module), PyObject *wanted)
{
    ga_device device;
    if (ga_device_read(&device, wanted) < 0 || ga_device_choose(&device) < 0)
        return NULL;
    if (device.gpu == GA_ON_CPU)
        return Py_NewRef(Py_None);
    ga_error error = {0};
    /* Most of the wait is on the one stream, since a wait for them all holds up other threads. */
    GA_WITHOUT_GIL({
        ga_stream_synchronize_if_safe(device.gpu, GA_LEGACY_STREAM, &error);
        ga_gpu_synchronize(device.gpu, &error);
    });
    ga_release_finished();
    return ga_raise(&error) < 0 ? NULL : Py_NewRef(Py_None);
}

static bool describe(PyObject *object, ga_array_attributes *attributes)
{
    const ga_gpu_array *array = &((ga_device_array *)object)->array;
    attributes->data = PyArray_DATA(array->meta);
    attributes->gpu = array->gpu;
    attributes->ndim = PyArray_NDIM(array->meta);
    attributes->dtype_code = array->dtype;
    attributes->item_bytes = ga_item_bytes(array->dtype);
    attributes->storage = 0; /* no view of ours reaches outside its allocation */
    attributes->storage_bytes = UINTPTR_MAX;
    for (int i = 0; i < attributes->ndim && i < GA_CACHED_AXES; i++) {
        attributes->shape[i] = PyArray_DIM(array->meta, i);
        attributes->strides[i] = PyArray_STRIDE(array->meta, i);
    }
    return attributes->ndim <= GA_CACHED_AXES;
}

static ga_stream stream_for_sum(int gpu)
{
    if (ga_pytorch_stream(gpu) || PyErr_Occurred() || ga_cupy_stream(gpu) || PyErr_Occurred())
        return NULL;
    return ga_require_legacy_stream(gpu) == 0 ? GA_LEGACY_STREAM : NULL;
}

static PyObject *empty(const ga_result_model *model, int gpu, char **data)
{
    return ga_device_array_new(gpu, model->dtype, &model->layout, data);
}

const ga_library ga_device_array_library = {describe, stream_for_sum, NULL, empty, NULL};

int ga_device_array_init(PyObject *module)
{
    /* gpuadd/_core.pyi describes these. */
    static PyMethodDef methods[] = {
        {"_slice", (PyCFunction)slice, METH_O, NULL},
        {"_transpose", (PyCFunction)transpose, METH_VARARGS, NULL},
        {"_as_strided", (PyCFunction)as_strided, METH_VARARGS, NULL},
        {"_describe", (PyCFunction)as_dict, METH_NOARGS, NULL},
        {"_export_to", (PyCFunction)export_to, METH_O, NULL},
        {"_capsule", (PyCFunction)make_capsule, METH_VARARGS, NULL},
        {NULL},
    };
    static PyType_Slot slots[] = {
        {Py_tp_dealloc, (void *)deallocate}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {
        .name = "gpuadd._core.DeviceMemory",
        .basicsize = sizeof(ga_device_array),
        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
        .slots = slots,
    };
    static PyTypeObject *base_class;
    if (!base_class)
        base_class = (PyTypeObject *)PyType_FromSpec(&spec);
    return base_class ? PyModule_AddType(module, base_class) : -1;
}
