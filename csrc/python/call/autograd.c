/* A sum of tensors that only autograd must hear of. It needs no operator: PyTorch records the node
 * of gpuadd/_interop/torch_autograd.py, and calls back with gradients off for the sum itself. */
#include "python/call/call.h"

#define REQUEST "gpuadd.request"

/* Whether the sum's gradient can serve both inputs. Autograd sums it over broadcast axes and casts
 * it, but it neither moves it to another device nor takes its real part. */
static bool share_gradient(PyObject *tensor, PyObject *other)
{
    DLTensor x, y;
    if (!ga_read_tensor(tensor, &x))
        return false;
    if (PyFloat_CheckExact(other) || PyLong_CheckExact(other))
        return true;
    return ga_read_tensor(other, &y) && x.device.device_type == y.device.device_type &&
           x.device.device_id == y.device.device_id &&
           (x.dtype.code == GA_KIND_COMPLEX) == (y.dtype.code == GA_KIND_COMPLEX);
}

static bool attribute_is(PyObject *object, const char *name, PyObject *expected)
{
    PyObject *value = PyObject_GetAttrString(object, name);
    Py_XDECREF(value);
    return value == expected;
}

/* Autograd refuses a node's write to a leaf or to some views, but only once it has happened.
 * So those writes are left to the operator, which is refused before it writes. */
static bool may_record_write(PyObject *out)
{
    return ga_is_tensor(out) && attribute_is(out, "is_leaf", Py_False) &&
           attribute_is(out, "_base", Py_None);
}

static bool suits_node(const ga_arguments *arguments)
{
    PyObject *a = arguments->operand[GA_A], *b = arguments->operand[GA_B];
    PyObject *out = arguments->operand[GA_OUT];
    /* A dtype may make a real sum complex. With subok=False, a sum on the CPU is no tensor. */
    return !arguments->dtype && arguments->subok && !arguments->for_numpy &&
           (ga_is_tensor(a) ? share_gradient(a, b) : share_gradient(b, a)) &&
           (!out || ((out == a || out == b) && may_record_write(out)));
}

bool ga_add_for_autograd(ga_request *request, PyObject **result)
{
    PyObject *const *given = request->arguments.operand;
    PyObject *apply = ga_autograd_apply(given[GA_A], given[GA_B]);
    *result = NULL;
    if (!apply || !suits_node(&request->arguments))
        return ga_clear_unless_interrupted();
    /* Each argument of apply takes time, so the request is one only for keywords or an out. */
    const bool has_more = request->arguments.has_options || given[GA_OUT];
    PyObject *capsule = has_more ? PyCapsule_New(request, REQUEST, NULL) : NULL;
    if (capsule || !has_more)
        *result = PyObject_CallFunctionObjArgs(apply, given[GA_A], given[GA_B], capsule, NULL);
    Py_XDECREF(capsule);
    return true;
}

/* The node's forward(ctx, a, b[, request]). It is in C because, after a graph break at add,
 * torch.compile would trace a Python function. */
PyObject *ga_py_forward(PyObject *module, PyObject *const *values, Py_ssize_t positional,
                        PyObject *Py_UNUSED(keywords))
{
    static ga_name materialize_grads = {.text = "materialize_grads"};
    if (positional < 3)
        return PyErr_Format(PyExc_TypeError, "forward takes autograd's context, a and b");
    /* As with PyTorch's add, a gradient of None then stays None, and does not become zeros. */
    PyObject *context = values[0];
    if (!ga_intern(&materialize_grads) ||
        PyObject_SetAttr(context, materialize_grads.interned, Py_False) < 0)
        return NULL;
    if (positional == 3)
        return ga_py_add(module, values + 1, 2, NULL);
    ga_request *request = PyCapsule_GetPointer(values[3], REQUEST);
    if (!request)
        return NULL;
    PyObject *out = request->arguments.operand[GA_OUT];
    if (out && ga_discard(PyObject_CallMethod(context, "mark_dirty", "(O)", out)) < 0)
        return NULL;
    return ga_add(request, GA_TO_ADD, NULL);
}
