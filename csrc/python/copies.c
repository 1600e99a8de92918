#include "python/copies.h"

#include "python/device_array.h"
#include "python/execute.h"
#include "python/layout.h"
#include "python/target.h"

/* Both sides have that dtype, whatever they pose as. A side on the host has an empty loan. */
static int copy(int gpu, const ga_settings *settings, ga_dtype dtype, PyArrayObject *from,
                PyArrayObject *to, const ga_loan loans[GA_OPERANDS])
{
    ga_problem problem;
    ga_state_copy(&problem, from, to);
    ga_state_loans(&problem, loans);
    problem.dtype = dtype;
    for (int which = 0; which < GA_OPERANDS; which++)
        problem.operand[which].dtype = dtype;
    return ga_execute_resident(gpu, settings, &problem, &(ga_options){0}, loans, &(unsigned){0});
}

/* loans[GA_A] is the source's. */
static PyObject *copy_to_new(int gpu, ga_dtype dtype, PyArrayObject *from,
                             ga_loan loans[GA_OPERANDS])
{
    const ga_settings *settings = ga_settings_get();
    ga_layout layout;
    if (!settings || ga_lay_out_like(&layout, &from, 1, dtype) < 0)
        return NULL;
    ga_device_array *made = ga_device_array_new(gpu, dtype, &layout);
    if (made && (ga_borrow(&loans[GA_OUT], &made->base, true) < 0 ||
                 copy(gpu, settings, dtype, from, made->array.ghost, loans) < 0))
        Py_CLEAR(made);
    ga_loan_end(&loans[GA_OUT]);
    return (PyObject *)made;
}

PyObject *ga_py_upload(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyArrayObject *array = NULL;
    const char *name = NULL;
    PyObject *device = NULL;
    if (!PyArg_ParseTuple(arguments, "O!sO", &PyArray_Type, &array, &name, &device))
        return NULL;
    const ga_dtype dtype = ga_dtype_named(name);
    if (dtype == GA_DTYPES || ga_item_bytes(dtype) != PyArray_ITEMSIZE(array))
        return PyErr_Format(PyExc_ValueError, "an array of %S is not one of %s",
                            PyArray_DESCR(array), name);
    ga_target target;
    if (ga_target_choose_gpu(&target, device == Py_None ? NULL : device, GA_ANY_GPU) < 0)
        return NULL;
    return copy_to_new(target.gpu, dtype, array, (ga_loan[GA_OPERANDS]){0});
}

PyObject *ga_py_copy_on_gpu(PyObject *Py_UNUSED(module), PyObject *source)
{
    ga_loan loans[GA_OPERANDS] = {0};
    const ga_resident_array *resident = &loans[GA_A].array;
    ga_target target;
    PyObject *result = NULL;
    if (ga_borrow(&loans[GA_A], source, false) == 0) {
        if (!resident->ghost)
            result = Py_NewRef(Py_None);
        else if (ga_target_choose_gpu(&target, NULL, resident->gpu) == 0)
            result = copy_to_new(target.gpu, resident->dtype, resident->ghost, loans);
    }
    ga_loan_end(&loans[GA_A]);
    return result;
}

PyObject *ga_py_to_host(PyObject *Py_UNUSED(module), PyObject *array)
{
    ga_loan loans[GA_OPERANDS] = {0};
    const ga_resident_array *resident = &loans[GA_A].array;
    const ga_settings *settings = ga_settings_get();
    ga_target target;
    PyArrayObject *result = NULL;
    if (settings && ga_borrow(&loans[GA_A], array, false) == 0 && resident->ghost &&
        ga_target_choose_gpu(&target, NULL, resident->gpu) == 0)
        result = ga_make_like(resident->ghost, settings);
    if (result &&
        (copy(target.gpu, settings, resident->dtype, resident->ghost, result, loans) < 0 ||
         ga_release_held(false) < 0))
        Py_CLEAR(result);
    ga_loan_end(&loans[GA_A]);
    return (PyObject *)result;
}
