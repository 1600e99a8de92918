#include "python/device_array.h"

#include "python/dlpack.h"
#include "python/loans.h"

static PyTypeObject *base_class, *public_class;

bool ga_is_device_array(PyObject *object)
{
    return Py_TYPE(object) == public_class;
}

static ga_device_array *make(int gpu, ga_dtype dtype)
{
    ga_device_array *self = (ga_device_array *)PyType_GenericAlloc(public_class, 0);
    if (self)
        self->array = (ga_resident_array){.dtype = dtype, .gpu = gpu};
    return self;
}

ga_device_array *ga_device_array_new(int gpu, ga_dtype dtype, const ga_layout *layout)
{
    if (ga_release_held(false) < 0) /* which may make room */
        return NULL;
    ga_device_array *self = make(gpu, dtype);
    if (!self)
        return NULL;
    const int64_t bytes = PyArray_MultiplyList(layout->shape, layout->ndim) * ga_item_bytes(dtype);
    ga_error error;
    ga_status status = GA_OK;
    GA_WITHOUT_GIL(status =
                       ga_gpu_allocate(&self->allocation, gpu, bytes, GA_LEGACY_STREAM, &error));
    if (ga_raise(status, &error) < 0 ||
        ga_make_ghost(&self->array, layout, ga_gpu_address(self->allocation), true) < 0)
        Py_CLEAR(self);
    return self;
}

static void deallocate(ga_device_array *self)
{
    PyTypeObject *type = Py_TYPE(&self->base);
    Py_CLEAR(self->array.ghost);
    if (self->allocation)
        GA_WITHOUT_GIL(ga_gpu_let_go(self->allocation));
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

/* Takes the reference to a view of the ghost, which may be NULL. */
static PyObject *make_view(ga_device_array *self, PyObject *ghost)
{
    ga_device_array *view = ghost ? make(self->array.gpu, self->array.dtype) : NULL;
    if (!view) {
        Py_XDECREF(ghost);
        return NULL;
    }
    view->array.ghost = (PyArrayObject *)ghost;
    view->allocation = self->allocation;
    ga_gpu_hold(view->allocation);
    return &view->base;
}

static PyObject *slice(ga_device_array *self, PyObject *key)
{
    return make_view(self, PyObject_GetItem((PyObject *)self->array.ghost, key));
}

static PyObject *transpose(ga_device_array *self, PyObject *Py_UNUSED(unused))
{
    return make_view(self, PyArray_Transpose(self->array.ghost, NULL));
}

static PyObject *describe(ga_device_array *self, PyObject *Py_UNUSED(unused))
{
    PyArrayObject *ghost = self->array.ghost;
    const int ndim = PyArray_NDIM(ghost);
    return Py_BuildValue("{sNsNsNsssi}", "address", PyLong_FromVoidPtr(PyArray_DATA(ghost)),
                         "shape", PyArray_IntTupleFromIntp(ndim, PyArray_DIMS(ghost)), "strides",
                         PyArray_IntTupleFromIntp(ndim, PyArray_STRIDES(ghost)), "dtype",
                         ga_dtype_name(self->array.dtype), "gpu", self->array.gpu);
}

static PyObject *share(ga_device_array *self, PyObject *stream)
{
    ga_stream consumer = PyLong_AsVoidPtr(stream);
    if (PyErr_Occurred())
        return NULL;
    ga_gpu_share(self->allocation);
    ga_error error;
    ga_status status = GA_OK;
    GA_WITHOUT_GIL(status = ga_gpu_follow(self->array.gpu, consumer, GA_LEGACY_STREAM, &error));
    return ga_raise(status, &error) < 0 ? NULL : Py_NewRef(Py_None);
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
        {"_share", (PyCFunction)share, METH_O, NULL},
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
    if (!base_class)
        base_class = (PyTypeObject *)PyType_FromSpec(&spec);
    return base_class ? PyModule_AddType(module, base_class) : -1;
}

PyObject *ga_py_set_device_array_class(PyObject *Py_UNUSED(module), PyObject *subclass)
{
    public_class = (PyTypeObject *)Py_NewRef(subclass);
    return Py_NewRef(Py_None);
}
