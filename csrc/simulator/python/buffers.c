/* The table of a simulated GPU's buffers, as a Python object. It lasts from one launch to the next,
 * so that a launch need not list them all again. */
#include "simulator/python/binding.h"

#include "simulator/ptx/addresses.h"

static const char CAPSULE[] = "gpuadd._simulator.Memory";

/* The views of a buffer's Python objects. Holding them keeps the memory alive and in place. */
struct sim_views {
    Py_buffer data, written;
};

static void release_views(struct sim_views *views)
{
    PyBuffer_Release(&views->data);
    PyBuffer_Release(&views->written);
}

static void free_table(PyObject *capsule)
{
    sim_buffer_table *table = PyCapsule_GetPointer(capsule, CAPSULE);
    for (uint32_t i = 0; i < table->count; i++)
        release_views(&table->views[i]);
    free(table->buffers);
    free(table->views);
    free(table);
}

PyObject *sim_py_new_memory(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(unused))
{
    sim_buffer_table *table = calloc(1, sizeof *table);
    PyObject *capsule = table ? PyCapsule_New(table, CAPSULE, free_table) : PyErr_NoMemory();
    if (!capsule)
        free(table);
    return capsule;
}

sim_buffer_table *sim_take_table(PyObject *capsule)
{
    sim_buffer_table *table = PyCapsule_GetPointer(capsule, CAPSULE);
    if (!table || !atomic_exchange(&table->is_taken, true))
        return table;
    PyErr_SetString(PyExc_RuntimeError, "a launch is using this memory");
    return NULL;
}

static bool take_view(PyObject *object, Py_buffer *view)
{
    return object == Py_None || PyObject_GetBuffer(object, view, PyBUF_WRITABLE) == 0;
}

static bool is_valid(const sim_buffer *buffer, const struct sim_views *views)
{
    const uint64_t limit = (uint64_t)PTX_FIRST_VARIABLE << PTX_OFFSET_BITS;
    if (buffer->size >= PTX_MAX_BYTES ||
        (views->written.obj && views->written.len != views->data.len))
        return sim_reject(
            "the simulator cannot hold an array of that size: it must be under 16 GiB");
    if (buffer->address >= limit || buffer->margin > buffer->address ||
        buffer->address + buffer->size + buffer->margin > limit)
        return sim_reject("the simulator has no such address");
    return (buffer->element_bytes >= 0 && __builtin_popcount(buffer->element_bytes) <= 1) ||
           sim_reject("the size of an element must be a power of two");
}

static bool make_room(sim_buffer_table *table, uint32_t number)
{
    uint32_t view_count = table->count;
    if (number < table->count)
        return true;
    if (number > table->count)
        return sim_reject("the allocations must be numbered in order");
    return (SIM_APPEND(table->views, view_count) && SIM_APPEND(table->buffers, table->count)) ||
           PyErr_NoMemory();
}

PyObject *sim_py_put_allocation(PyObject *Py_UNUSED(self), PyObject *arguments)
{
    PyObject *capsule, *data, *written;
    unsigned number;
    unsigned long long address, margin;
    int element_bytes, variable;
    if (!PyArg_ParseTuple(arguments, "OIKKOiOi", &capsule, &number, &address, &margin, &data,
                          &element_bytes, &written, &variable))
        return NULL;
    sim_buffer_table *table = sim_take_table(capsule);
    if (!table)
        return NULL;
    struct sim_views views = {0};
    if (take_view(data, &views.data) && take_view(written, &views.written)) {
        const sim_buffer buffer = {
            .data = views.data.buf,
            .written = views.written.buf,
            .address = address,
            .size = views.data.len,
            .margin = margin,
            .element_bytes = element_bytes,
            .variable = variable,
            .is_freed = data == Py_None,
        };
        if (is_valid(&buffer, &views) && make_room(table, number)) {
            const struct sim_views replaced = table->views[number];
            table->buffers[number] = buffer;
            table->views[number] = views;
            views = replaced;
        }
    }
    table->is_taken = false;
    release_views(&views);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}
