#include "python/query.h"

#include "gpu/gpu.h"
#include "python/settings.h"
#include "python/target.h"

/* Appends a new reference, and gives the list back; or drops both, and gives NULL. */
static PyObject *append(PyObject *list, PyObject *item)
{
    if (!item || PyList_Append(list, item) < 0)
        Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

PyObject *ga_py_choose_gpu(PyObject *Py_UNUSED(module), PyObject *device)
{
    ga_target target;
    if (ga_target_read(&target, device == Py_None ? NULL : device) < 0 ||
        ga_target_choose(&target) < 0)
        return NULL;
    return target.gpu == GA_ON_CPU ? Py_NewRef(Py_None) : PyLong_FromLong(target.gpu);
}

PyObject *ga_py_usable_gpus(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    ga_start_cuda();
    PyObject *usable = PyList_New(0);
    for (int gpu = 0; usable && gpu < ga_gpu_count(); gpu++)
        if (!ga_gpu_why_not(gpu))
            usable = append(usable, PyLong_FromLong(gpu));
    return usable;
}

PyObject *ga_py_gpu_facts(PyObject *Py_UNUSED(module), PyObject *index)
{
    const long gpu = PyLong_AsLong(index);
    if (gpu == -1 && PyErr_Occurred())
        return NULL;
    ga_gpu_facts facts;
    ga_error error;
    ga_status status = GA_OK;
    GA_WITHOUT_GIL(status = ga_gpu_describe((int)gpu, &facts, &error));
    if (ga_raise(status, &error) < 0)
        return NULL;
    PyObject *pairs = PyList_New(0);
    for (int i = 0; pairs && i < facts.count; i++)
        pairs = append(pairs, Py_BuildValue("sl", facts.fact[i].name, facts.fact[i].value));
    return Py_BuildValue("sN", facts.name, pairs);
}

PyObject *ga_py_cpu_facts(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    const ga_settings *settings = ga_settings_get();
    if (!settings)
        return NULL;
    ga_start_cuda();
    return Py_BuildValue("isz", settings->threads, settings->simd->name,
                         ga_gpu_why_not(ga_gpu_current()));
}

PyObject *ga_py_simd_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    PyObject *names = PyList_New(0);
    for (int i = 0; names && ga_simd_supported(i); i++)
        names = append(names, PyUnicode_FromString(ga_simd_supported(i)->name));
    return names;
}
