#include "python/target.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "gpu/gpu.h"
#include "python/arguments.h"

enum { CURRENT_GPU = -3 };

#define DEVICE_FORMS "\"cpu\", \"cuda\", \"cuda:N\" or a GPU's index"

static bool parse_index(const char *text, int *gpu)
{
    const size_t digits = strspn(text, "0123456789");
    if (digits == 0 || text[digits] != '\0')
        return false;
    *gpu = digits > 9 ? INT_MAX : (int)strtol(text, NULL, 10);
    return true;
}

static bool parse(const char *text, ga_target *target)
{
    if (strcasecmp(text, "cpu") == 0) {
        *target = (ga_target){.asked = GA_ASKED_CPU, .gpu = GA_ON_CPU};
        return true;
    }
    target->asked = GA_ASKED_GPU;
    return strcasecmp(text, "cuda") == 0 ||
           parse_index(strncasecmp(text, "cuda:", 5) == 0 ? text + 5 : text, &target->gpu);
}

static int read_argument(ga_target *target, PyObject *device)
{
    if (PyUnicode_Check(device)) {
        Py_ssize_t length = 0;
        const char *text = PyUnicode_AsUTF8AndSize(device, &length);
        if (!text)
            return -1;
        if (strlen(text) == (size_t)length && parse(text, target))
            return 0;
    } else {
        int64_t index = 0;
        if (ga_read_integer(device, "device must be " DEVICE_FORMS, &index) < 0)
            return -1;
        *target = (ga_target){.asked = GA_ASKED_GPU, .gpu = (int)Py_MIN(index, INT_MAX)};
        if (index >= 0)
            return 0;
    }
    PyErr_Format(PyExc_ValueError, "device must be " DEVICE_FORMS ", not %R", device);
    return -1;
}

int ga_target_read(ga_target *target, PyObject *device)
{
    *target = (ga_target){.asked = GA_ASKED_NOTHING, .gpu = CURRENT_GPU};
    if (device)
        return read_argument(target, device);
    const char *setting = getenv("GPUADD_DEVICE");
    if (!setting || !setting[0] || parse(setting, target))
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

int ga_target_choose(ga_target *target)
{
    if (target->asked == GA_ASKED_CPU)
        return 0;
    ga_start_cuda();
    const int gpu = target->gpu == CURRENT_GPU ? ga_gpu_current() : target->gpu;
    target->why_not = ga_gpu_why_not(gpu);
    target->gpu = target->why_not ? GA_ON_CPU : gpu;
    if (!target->why_not || target->asked == GA_ASKED_NOTHING)
        return 0;
    ga_error error;
    return ga_raise(
        ga_fail(&error, GA_NO_GPU, "GPU %d was asked for, but %s.", gpu, target->why_not), &error);
}

int ga_target_choose_gpu(ga_target *target, PyObject *device, int holder)
{
    *target = (ga_target){.gpu = CURRENT_GPU};
    if ((device || holder < 0) && ga_target_read(target, device) < 0)
        return -1;
    if (device && target->asked == GA_ASKED_CPU) {
        PyErr_SetString(PyExc_ValueError,
                        "device is 'cpu', but an array is on a GPU or bound for one");
        return -1;
    }
    if (holder >= 0 && target->gpu != CURRENT_GPU && target->gpu != holder) {
        PyErr_Format(PyExc_ValueError, "device is %R, but an operand is on GPU %d", device, holder);
        return -1;
    }
    if (holder >= 0 || target->gpu == GA_ON_CPU)
        target->gpu = holder >= 0 ? holder : CURRENT_GPU;
    target->asked = GA_ASKED_GPU;
    return ga_target_choose(target);
}

int ga_target_warn(const ga_target *target)
{
    static const char *last_cause; /* spares every later call the trip into Python */
    if (!target->why_not || target->why_not == last_cause)
        return 0;
    PyObject *warned = PyObject_CallMethod(ga_py.errors, "warn_of_fallback", "s", target->why_not);
    if (!warned)
        return -1;
    Py_DECREF(warned);
    last_cause = target->why_not;
    return 0;
}
