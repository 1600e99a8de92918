/* The part of DeviceArray that holds the memory. gpuadd/_device_array.py has the rest. */
#include "python/interop/interop.h"

int ga_release_finished(void)
{
    if (PyObject_Size(ga_py.retained_queue) == 0)
        return 0;
    return ga_discard(PyObject_CallMethod(ga_py.retained, "release", NULL));
}

static ga_device_array *make(int gpu, ga_dtype dtype)
{
    ga_device_array *self = (ga_device_array *)PyType_GenericAlloc(ga_py.device_array_class, 0);
    if (self)
        self->array = (ga_gpu_array){.dtype = dtype, .gpu = gpu};
    return self;
}

PyObject *ga_device_array_new(int gpu, ga_dtype dtype, const ga_layout *layout, char **data)
{
    ga_device_array *self = ga_release_finished() < 0 ? NULL : make(gpu, dtype); /* to make room */
    if (!self)
        return NULL;
    const int64_t bytes = PyArray_MultiplyList(layout->shape, layout->ndim) * ga_item_bytes(dtype);
    ga_error error = {0};
    GA_WITHOUT_GIL(self->allocation = ga_gpu_allocate(gpu, bytes, GA_LEGACY_STREAM, &error));
    *data = self->allocation ? ga_gpu_address(self->allocation) : NULL;
    if (ga_raise(&error) < 0 || ga_make_meta(&self->array, layout, *data, true) < 0)
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void deallocate(ga_device_array *self)
{
    PyTypeObject *type = Py_TYPE(&self->base);
    Py_CLEAR(self->array.meta);
    if (self->allocation)
        GA_WITHOUT_GIL(ga_gpu_release(self->allocation));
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

static PyObject *transpose(ga_device_array *self, PyObject *Py_UNUSED(unused))
{
    return make_view(self, PyArray_Transpose(self->array.meta, NULL));
}

static PyObject *describe(ga_device_array *self, PyObject *Py_UNUSED(unused))
{
    PyArrayObject *meta = self->array.meta;
    const int ndim = PyArray_NDIM(meta);
    return Py_BuildValue("{sNsNsNsssi}", "address", PyLong_FromVoidPtr(PyArray_DATA(meta)), "shape",
                         PyArray_IntTupleFromIntp(ndim, PyArray_DIMS(meta)), "strides",
                         PyArray_IntTupleFromIntp(ndim, PyArray_STRIDES(meta)), "dtype",
                         ga_dtypes[self->array.dtype].name, "gpu", self->array.gpu);
}

static PyObject *export_to(ga_device_array *self, PyObject *stream)
{
    ga_stream consumer = PyLong_AsVoidPtr(stream);
    if (PyErr_Occurred())
        return NULL;
    ga_gpu_mark_exported(self->allocation);
    ga_error error = {0};
    GA_WITHOUT_GIL(ga_stream_wait_stream(self->array.gpu, consumer, GA_LEGACY_STREAM, &error));
    return ga_raise(&error) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *make_capsule(ga_device_array *self, PyObject *arguments)
{
    int versioned = 0, copied = 0;
    if (!PyArg_ParseTuple(arguments, "pp", &versioned, &copied))
        return NULL;
    return ga_dlpack_export(&self->array, self->allocation, versioned, copied);
}

int ga_device_array_init(PyObject *module)
{
    /* gpuadd/_core.pyi describes these. */
    static PyMethodDef methods[] = {
        {"_slice", (PyCFunction)slice, METH_O, NULL},
        {"_transpose", (PyCFunction)transpose, METH_NOARGS, NULL},
        {"_describe", (PyCFunction)describe, METH_NOARGS, NULL},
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
