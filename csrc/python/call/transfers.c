/* to_device, to_host and assignment: copies, which are planned and run as a sum is. */
#include "python/call/call.h"

/* Into a new array. Both sides have that dtype, whatever they pose as. */
static PyObject *copy(PyArrayObject *from, ga_imported imported[GA_OPERANDS], ga_dtype dtype,
                      int gpu, bool to_host)
{
    PyArrayObject *const arrays[GA_OPERANDS] = {from};
    ga_layout layout;
    ga_problem problem;
    ga_plan plan;
    if (ga_settings_load() < 0 || ga_broadcast(&layout, arrays, dtype, NPY_KEEPORDER) < 0 ||
        ga_require_legacy_stream(gpu) < 0)
        return NULL;
    imported[GA_OUT].stream = to_host ? NULL : GA_LEGACY_STREAM;
    ga_problem_of(&problem, &layout, arrays, imported, dtype);
    problem.operand[GA_A].dtype = dtype;

    char **data = &problem.operand[GA_OUT].data;
    PyObject *made = to_host ? ga_host_array(ga_descr_of(dtype), &layout)
                             : ga_device_array_new(gpu, dtype, &layout, data);
    if (made && to_host)
        *data = PyArray_BYTES((PyArrayObject *)made);
    if (made && (ga_plan_for(&plan, &problem, &(ga_options){.out_is_new = true}, gpu) < 0 ||
                 ga_run(&plan, imported, gpu, NULL, NULL) < 0))
        Py_CLEAR(made);
    if (made && to_host)
        ga_release_finished();
    return made;
}

PyObject *ga_py_upload(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyArrayObject *array = NULL;
    const char *name = NULL;
    PyObject *wanted = NULL;
    ga_device device;
    if (!PyArg_ParseTuple(arguments, "O!sO", &PyArray_Type, &array, &name, &wanted))
        return NULL;
    const ga_dtype dtype = ga_dtype_named(name);
    if (dtype == GA_DTYPES || ga_item_bytes(dtype) != PyArray_ITEMSIZE(array))
        return PyErr_Format(PyExc_ValueError, "an array of %S is not one of %s",
                            PyArray_DESCR(array), name);
    if (ga_device_choose_gpu(&device, wanted, GA_ANY_GPU) < 0)
        return NULL;
    return copy(array, (ga_imported[GA_OPERANDS]){0}, dtype, device.gpu, false);
}

/* Gives None if the source is on the host. */
static PyObject *copy_from_gpu(PyObject *source, bool to_host)
{
    ga_imported imported[GA_OPERANDS] = {0};
    const ga_gpu_array *array = &imported[GA_A].array;
    ga_device device;
    PyObject *result = NULL;
    if (ga_import(&imported[GA_A], source, GA_TO_COPY, false) == 0) {
        if (!array->meta)
            result = Py_NewRef(Py_None);
        else if (ga_device_choose_gpu(&device, NULL, array->gpu) == 0 &&
                 (to_host || ga_refuse_captured_copy(imported, device.gpu) == 0))
            result = copy(array->meta, imported, array->dtype, device.gpu, to_host);
    }
    ga_imported_clear(&imported[GA_A]);
    return result;
}

PyObject *ga_py_copy_on_gpu(PyObject *Py_UNUSED(module), PyObject *source)
{
    return copy_from_gpu(source, false);
}

PyObject *ga_py_to_host(PyObject *Py_UNUSED(module), PyObject *array)
{
    return copy_from_gpu(array, true);
}

PyObject *ga_py_assign(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    ga_request request = {.arguments = {.order = NPY_KEEPORDER}};
    PyObject **given = request.arguments.operand;
    if (!PyArg_ParseTuple(arguments, "O!O", ga_py.device_array_class, &given[GA_OUT], &given[GA_A]))
        return NULL;
    return ga_add(&request, GA_TO_COPY, NULL);
}
