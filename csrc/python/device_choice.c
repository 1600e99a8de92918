/* Decides where a call runs, and tells device_query what there is to choose from. */
#include "python/binding.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DEVICE_FORMS "\"cpu\", \"cuda\", \"cuda:N\" or a GPU's index"

static bool parse_index(const char *text, int *gpu)
{
    const size_t digits = strspn(text, "0123456789");
    if (digits == 0 || text[digits] != '\0')
        return false;
    *gpu = digits > 9 ? INT_MAX : (int)strtol(text, NULL, 10);
    return true;
}

static bool parse(const char *text, ga_device *device)
{
    if (strcasecmp(text, "cpu") == 0) {
        *device = (ga_device){.asked = GA_ASKED_CPU, .gpu = GA_ON_CPU};
        return true;
    }
    device->asked = GA_ASKED_GPU;
    return strcasecmp(text, "cuda") == 0 ||
           parse_index(strncasecmp(text, "cuda:", 5) == 0 ? text + 5 : text, &device->gpu);
}

static int read_argument(ga_device *device, PyObject *argument)
{
    if (PyUnicode_Check(argument)) {
        Py_ssize_t length = 0;
        const char *text = PyUnicode_AsUTF8AndSize(argument, &length);
        if (!text)
            return -1;
        if (strlen(text) == (size_t)length && parse(text, device))
            return 0;
    } else {
        int64_t index = 0;
        if (ga_read_integer(argument, "device must be " DEVICE_FORMS, &index) < 0)
            return -1;
        *device = (ga_device){.asked = GA_ASKED_GPU, .gpu = (int)Py_MIN(index, INT_MAX)};
        if (index >= 0)
            return 0;
    }
    PyErr_Format(PyExc_ValueError, "device must be " DEVICE_FORMS ", not %R", argument);
    return -1;
}

int ga_device_read(ga_device *device, PyObject *argument)
{
    *device = (ga_device){.asked = GA_ASKED_NOTHING, .gpu = GA_ANY_GPU};
    if (ga_unless_none(argument))
        return read_argument(device, argument);
    const char *setting = getenv("GPUADD_DEVICE");
    if (!setting || !setting[0] || parse(setting, device))
        return 0;
    PyErr_Format(PyExc_ValueError, "GPUADD_DEVICE must be " DEVICE_FORMS ", not '%s'", setting);
    return -1;
}

void ga_start_cuda(void)
{
    static bool started;
    if (!started)
        GA_WITHOUT_GIL(ga_gpu_count());
    started = true;
}

int ga_device_choose(ga_device *device)
{
    if (device->asked == GA_ASKED_CPU)
        return 0;
    ga_start_cuda();
    const int gpu = device->gpu == GA_ANY_GPU ? ga_gpu_current() : device->gpu;
    device->why_not = ga_gpu_why_not(gpu);
    device->gpu = device->why_not ? GA_ON_CPU : gpu;
    if (!device->why_not || device->asked == GA_ASKED_NOTHING)
        return 0;
    ga_error error = {0};
    if (gpu == INT_MAX) /* where every larger index ends up too */
        ga_fail(&error, GA_NO_GPU, "a GPU was asked for, but no machine has so large an index.");
    ga_fail(&error, GA_NO_GPU, "GPU %d was asked for, but %s.", gpu, device->why_not);
    return ga_raise(&error);
}

int ga_device_choose_gpu(ga_device *device, PyObject *argument, int operands_gpu)
{
    *device = (ga_device){.gpu = GA_ANY_GPU};
    argument = ga_unless_none(argument);
    if ((argument || operands_gpu < 0) && ga_device_read(device, argument) < 0)
        return -1;
    if (argument && device->asked == GA_ASKED_CPU) {
        PyErr_SetString(PyExc_ValueError,
                        "device is 'cpu', but an array is on a GPU or bound for one");
        return -1;
    }
    if (operands_gpu >= 0 && device->gpu != GA_ANY_GPU && device->gpu != operands_gpu) {
        PyErr_Format(PyExc_ValueError, "device is %R, but an operand is on GPU %d", argument,
                     operands_gpu);
        return -1;
    }
    if (operands_gpu >= 0 || device->gpu == GA_ON_CPU)
        device->gpu = operands_gpu;
    device->asked = GA_ASKED_GPU;
    return ga_device_choose(device);
}

int ga_device_warn(const ga_device *device)
{
    static const char *last_cause; /* saves every later call the trip into Python */
    if (!device->why_not || device->why_not == last_cause)
        return 0;
    if (ga_discard(PyObject_CallMethod(ga_py.errors, "warn_of_fallback", "s", device->why_not)) < 0)
        return -1;
    last_cause = device->why_not;
    return 0;
}

PyObject *ga_py_choose_gpu(PyObject *Py_UNUSED(module), PyObject *argument)
{
    ga_device device;
    if (ga_device_read(&device, argument) < 0 || ga_device_choose(&device) < 0)
        return NULL;
    return device.gpu == GA_ON_CPU ? Py_NewRef(Py_None) : PyLong_FromLong(device.gpu);
}

PyObject *ga_py_usable_gpus(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    ga_start_cuda();
    PyObject *usable = PyList_New(0);
    for (int gpu = 0; usable && gpu < ga_gpu_count(); gpu++)
        if (!ga_gpu_why_not(gpu))
            usable = ga_append(usable, PyLong_FromLong(gpu));
    return usable;
}

PyObject *ga_py_gpu_attributes(PyObject *Py_UNUSED(module), PyObject *index)
{
    ga_device device;
    ga_gpu_attributes attributes;
    ga_error error = {0};
    if (ga_device_choose_gpu(&device, index, GA_ANY_GPU) < 0)
        return NULL;
    GA_WITHOUT_GIL(ga_gpu_describe(device.gpu, &attributes, &error));
    if (ga_raise(&error) < 0)
        return NULL;
    PyObject *pairs = PyList_New(0);
    for (const ga_attribute *each = attributes.list; pairs && each->name; each++)
        pairs = ga_append(pairs, Py_BuildValue("sl", each->name, each->value));
    return Py_BuildValue("sN", attributes.name, pairs);
}

PyObject *ga_py_cpu_attributes(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    ga_start_cuda();
    if (ga_settings_load() < 0)
        return NULL;
    return Py_BuildValue("isz", ga_settings.threads, ga_settings.simd->name,
                         ga_gpu_why_not(ga_gpu_current()));
}
