/* Turns the caller's objects into arrays, and finds the dtype of their sum. */
#include "python/call/call.h"

/* These take the type of the array beside them. Their subclasses, and bool, do not. */
static bool is_weak_scalar(PyObject *object)
{
    return PyLong_CheckExact(object) || PyFloat_CheckExact(object) || PyComplex_CheckExact(object);
}

static bool is_plain(PyObject *object)
{
    return !object || PyArray_CheckExact(object) || is_weak_scalar(object) ||
           PyBool_Check(object) || PyArray_CheckAnyScalarExact(object);
}

static int import_device_arrays(ga_operands *operands, PyObject *const given[GA_OPERANDS],
                                ga_purpose purpose)
{
    for (int which = GA_OUT; which >= 0; which--) {
        ga_imported *imported = &operands->imported[which];
        const int answer = is_plain(given[which])
                               ? 0
                               : ga_import(imported, given[which], purpose, which == GA_OUT);
        if (answer < 0)
            return -1;
        operands->for_operator |= answer == GA_FOR_OPERATOR;
        if (imported->array.meta) {
            operands->array[which] = (PyArrayObject *)Py_NewRef((PyObject *)imported->array.meta);
            operands->on_gpu = true;
            operands->first_on_gpu = which;
        }
    }
    return 0;
}

static int look_for_protocols(ga_operands *operands, PyObject *const given[GA_OPERANDS])
{
    for (int which = 0; which < GA_OPERANDS && !operands->for_numpy; which++) {
        if (is_plain(given[which]) || operands->array[which])
            continue;
        PyObject *overrides = PyObject_CallMethod(
            ga_py.ufunc, operands->on_gpu ? "cannot_join_gpu" : "overrides_ufuncs", "(O)",
            given[which]);
        if (!overrides)
            return -1;
        operands->needs_wrap = true;
        operands->for_numpy = overrides == Py_True;
        Py_DECREF(overrides);
    }
    return 0;
}

/* Unlike tensor.numpy(), this leaves the storage resizable. The caller keeps the tensor alive. */
static int view_cpu_tensor(ga_operands *operands, int which, const DLTensor *tensor)
{
    ga_gpu_array view;
    if (ga_dlpack_describe(tensor, false, &view) < 0)
        return -1;
    operands->array[which] = view.meta;
    if (view.dtype == GA_BFLOAT16)
        operands->imported[which].array.dtype = GA_BFLOAT16;
    return 0;
}

static int read_host_array(ga_operands *operands, int which, PyObject *object)
{
    const bool is_tensor = ga_is_from_pytorch(&operands->imported[which]);
    DLTensor tensor;
    if (is_tensor && ga_read_tensor(object, &tensor) && tensor.device.device_type == kDLCPU)
        return view_cpu_tensor(operands, which, &tensor);
    if (is_tensor && ga_clear_unless_interrupted())
        return -1;
    const bool is_array = PyArray_Check(object);
    const bool has_own_dtype =
        is_array ? ga_dtype_of(PyArray_DESCR((PyArrayObject *)object)) != GA_DTYPES
                 : is_plain(object);
    if (has_own_dtype || !(operands->on_gpu || is_tensor)) {
        operands->array[which] =
            (PyArrayObject *)(is_array ? Py_NewRef(object) : PyArray_FROM_O(object));
        return operands->array[which] ? 0 : -1;
    }
    PyObject *pair = PyObject_CallMethod(ga_py.dtypes, "as_host_array", "(O)", object);
    if (!pair)
        return -1;
    operands->array[which] = (PyArrayObject *)Py_NewRef(PyTuple_GetItem(pair, 0));
    if (PyTuple_GetItem(pair, 1) == Py_True)
        operands->imported[which].array.dtype = GA_BFLOAT16;
    Py_DECREF(pair);
    return 0;
}

static int read_out(ga_operands *operands, PyObject *out)
{
    if (PyArray_Check(out) && read_host_array(operands, GA_OUT, out) < 0)
        return -1;
    if (!operands->array[GA_OUT])
        return ga_raise_wrong_type("out must be a NumPy array or an array on a GPU", out);
    return PyArray_FailUnlessWriteable(operands->array[GA_OUT], "output array");
}

/* A sum that stays on the GPU gives no floating-point warning. So its scalar keeps its full width
 * here, where NumPy would warn of narrowing it, and is cast later. */
static PyArray_Descr *storage_for(PyArray_Descr *dtype, const ga_operands *operands)
{
    const bool stays_on_gpu =
        operands->on_gpu && (!operands->array[GA_OUT] || ga_is_on_gpu(&operands->imported[GA_OUT]));
    if ((stays_on_gpu || operands->dtype == GA_BFLOAT16) && !PyDataType_ISINTEGER(dtype) &&
        !PyDataType_ISBOOL(dtype))
        return ga_descr_of(PyDataType_ISCOMPLEX(dtype) ? GA_COMPLEX128 : GA_FLOAT64);
    return (PyArray_Descr *)Py_NewRef((PyObject *)dtype);
}

static int store_weak_scalars(ga_operands *operands, PyObject *const *given, PyObject *dtypes)
{
    for (int which = GA_A; which <= GA_B; which++) {
        if (operands->array[which])
            continue;
        PyArray_Descr *dtype =
            storage_for((PyArray_Descr *)PyTuple_GetItem(dtypes, which), operands);
        PyArrayObject *array = (PyArrayObject *)PyArray_Empty(0, NULL, dtype, 0);
        operands->array[which] = array;
        if (!array || PyArray_Pack(dtype, PyArray_DATA(array), given[which]) < 0)
            return -1;
    }
    return 0;
}

static int warn_if_imaginary_is_lost(const ga_operands *operands)
{
    for (int which = 0; which < GA_OPERANDS; which++) {
        if (!operands->array[which])
            continue;
        const int stored = PyArray_TYPE(operands->array[which]), sum = operands->descr->type_num;
        const int from = which == GA_OUT ? sum : stored, to = which == GA_OUT ? stored : sum;
        if (PyTypeNum_ISCOMPLEX(from) && !PyTypeNum_ISCOMPLEX(to) && to != NPY_BOOL &&
            ga_discard(PyObject_CallMethod(ga_py.ufunc, "warn_of_lost_imaginary", NULL)) < 0)
            return -1;
    }
    return 0;
}

static int promote(ga_operands *operands, const ga_arguments *arguments, PyObject *dtype)
{
    PyObject *types[GA_OPERANDS] = {NULL};
    for (int which = 0; which < GA_OPERANDS; which++) {
        PyArrayObject *array = operands->array[which];
        if (operands->imported[which].array.dtype == GA_BFLOAT16) {
            types[which] = ga_py.bfloat16;
        } else if (array) {
            types[which] = (PyObject *)PyArray_DESCR(array);
            operands->for_numpy |= ga_dtype_of(PyArray_DESCR(array)) == GA_DTYPES;
        } else if (which != GA_OUT) {
            types[which] = arguments->operand[which];
        }
    }
    PyObject *dtypes = ga_resolve_dtypes(types, dtype, arguments->casting);
    if (!dtypes)
        return ga_note_operands(arguments);
    PyObject *total = PyTuple_GetItem(dtypes, GA_OUT);
    const bool is_bfloat16 = total == ga_py.bfloat16;
    operands->descr = is_bfloat16 ? ga_descr_of(GA_BFLOAT16) : (PyArray_Descr *)Py_NewRef(total);
    operands->dtype = is_bfloat16 ? GA_BFLOAT16 : ga_dtype_of(operands->descr);
    operands->for_numpy |= operands->dtype == GA_DTYPES;
    const int result =
        operands->for_numpy ? 0 : store_weak_scalars(operands, arguments->operand, dtypes);
    Py_DECREF(dtypes);
    return result;
}

static int find_sum_type(ga_operands *operands, const ga_arguments *arguments)
{
    if (ga_is_assignment(arguments)) {
        operands->dtype = operands->imported[GA_OUT].array.dtype;
        operands->descr = ga_descr_of(operands->dtype);
        operands->for_numpy = ga_dtype_of(PyArray_DESCR(operands->array[GA_A])) == GA_DTYPES;
        return 0;
    }
    if (!arguments->dtype || !(operands->on_gpu || operands->needs_wrap))
        return promote(operands, arguments, arguments->dtype);
    PyObject *dtype = PyObject_CallMethod(ga_py.dtypes, "read", "Oi", arguments->dtype,
                                          operands->on_gpu || operands->gives_tensor);
    const int result = dtype ? promote(operands, arguments, dtype) : -1;
    Py_XDECREF(dtype);
    return result;
}

/* The CPU's loops have no bfloat16. Only a sum of tensors gets here with it, and the operator adds
 * that in float32. */
static bool has_bfloat16_on_cpu(const ga_operands *operands)
{
    const ga_imported *imported = operands->imported;
    return !operands->on_gpu &&
           (operands->dtype == GA_BFLOAT16 || imported[GA_A].array.dtype == GA_BFLOAT16 ||
            imported[GA_B].array.dtype == GA_BFLOAT16);
}

static int leave_to_operator(ga_operands *operands, ga_purpose purpose)
{
    operands->for_operator = true;
    if (purpose == GA_TO_ADD)
        return 0;
    PyErr_SetString(PyExc_TypeError, "on the CPU, bfloat16 is added as float32: pass x.float()");
    return -1;
}

static bool gives_tensor(const ga_operands *operands, const ga_arguments *arguments)
{
    const ga_imported *imported = operands->imported;
    if (arguments->operand[GA_OUT])
        return false;
    if (operands->on_gpu)
        return ga_is_from_pytorch(&imported[operands->first_on_gpu]);
    return arguments->subok &&
           (ga_is_from_pytorch(&imported[GA_A]) || ga_is_from_pytorch(&imported[GA_B]));
}

int ga_operands_read(ga_operands *operands, const ga_arguments *arguments, ga_purpose purpose)
{
    PyObject *const *given = arguments->operand;
    if (import_device_arrays(operands, given, purpose) < 0)
        return ga_note_operands(arguments);
    if (operands->for_operator)
        return 0;
    operands->for_numpy = arguments->for_numpy;
    if (look_for_protocols(operands, given) < 0)
        return -1;
    if (operands->for_numpy)
        return 0;

    if (given[GA_OUT] && read_out(operands, given[GA_OUT]) < 0)
        return -1;
    for (int which = GA_A; which <= GA_B; which++)
        if (given[which] && !is_weak_scalar(given[which]) && !operands->array[which] &&
            read_host_array(operands, which, given[which]) < 0)
            return -1;
    operands->gives_tensor = gives_tensor(operands, arguments);
    if (find_sum_type(operands, arguments) < 0)
        return -1;
    if (has_bfloat16_on_cpu(operands))
        return leave_to_operator(operands, purpose);
    return operands->for_numpy ? 0 : warn_if_imaginary_is_lost(operands);
}

int ga_operands_find_gpu(const ga_operands *operands, int *gpu)
{
    int first = 0;
    *gpu = GA_ANY_GPU;
    for (int which = 0; which < GA_OPERANDS; which++) {
        const ga_gpu_array *array = &operands->imported[which].array;
        if (!array->meta || array->gpu == GA_ANY_GPU || array->gpu == *gpu)
            continue;
        if (*gpu != GA_ANY_GPU) {
            PyErr_Format(
                PyExc_ValueError,
                "%s is on GPU %d and %s is on GPU %d. Move one with gpuadd.to_device(%s, %d)",
                ga_operand_names[first], *gpu, ga_operand_names[which], array->gpu,
                ga_operand_names[first], array->gpu);
            return -1;
        }
        first = which;
        *gpu = array->gpu;
    }
    return 0;
}

void ga_operands_release(ga_operands *operands)
{
    for (int which = 0; which < GA_OPERANDS; which++) {
        Py_CLEAR(operands->array[which]);
        ga_imported_clear(&operands->imported[which]);
    }
    Py_CLEAR(operands->descr);
}
