/* Keeps imported arrays valid until the kernels that use them have ended. No Python code runs
 * between a launch and this, so not even a KeyboardInterrupt can come between them. */
#include "python/interop/interop.h"

#include <stdlib.h>

/* A loop that outruns the GPU by more than this waits for it, and so does not pile up memory. */
enum { MOST_RETAINED = 8 };

/* The owners of one sum's operands, until the GPU reaches an event. */
typedef struct retained {
    struct retained *next;
    int gpu;
    ga_event event;
    PyObject *owners[GA_OPERANDS];
} retained;

/* The GIL guards this queue. */
static retained *oldest, **end = &oldest;
static int length;

static void append(retained *entry)
{
    entry->next = NULL;
    *end = entry;
    end = &entry->next;
    length++;
}

/* The entry is out of the queue while it is asked about, so no other thread asks about it too. */
static void ask_oldest(bool waiting)
{
    retained *entry = oldest;
    oldest = entry->next;
    end = oldest ? end : &oldest;
    length--;
    bool done = false;
    GA_WITHOUT_GIL(done = ga_event_finish(entry->gpu, entry->event, waiting));
    if (!done) {
        append(entry);
        return;
    }
    for (int which = 0; which < GA_OPERANDS; which++)
        if (entry->owners[which])
            GA_WITH_RELAXED_CAPTURE(Py_DECREF(entry->owners[which]));
    free(entry);
}

static void ask_all(bool waiting)
{
    for (int left = length; left > 0 && oldest; left--)
        ask_oldest(waiting);
}

void ga_release_finished(void)
{
    ask_all(false);
}

PyObject *ga_py_release_retained(PyObject *Py_UNUSED(module), PyObject *waiting)
{
    ask_all(waiting == Py_True);
    return Py_NewRef(Py_None);
}

static bool retain(const ga_imported imported[GA_OPERANDS], int gpu, ga_event event)
{
    retained *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    *entry = (retained){.gpu = gpu, .event = event};
    for (int which = 0; which < GA_OPERANDS; which++)
        if (imported[which].sync == GA_RETAIN)
            entry->owners[which] = Py_NewRef(imported[which].owner);
    append(entry);
    ga_release_finished();
    if (length > MOST_RETAINED)
        ask_oldest(true);
    return true;
}

int ga_follow_sync_policy(const ga_imported imported[GA_OPERANDS], int gpu, ga_stream stream)
{
    ga_sync_policy strictest = GA_STREAM_ORDERED;
    for (int which = 0; which < GA_OPERANDS; which++)
        strictest = Py_MAX(strictest, imported[which].sync);
    if (strictest == GA_STREAM_ORDERED)
        return 0;
    ga_error error = {0};
    ga_event event = NULL;
    if (strictest == GA_RETAIN)
        GA_WITHOUT_GIL(event = ga_event_record(gpu, stream, false, &error));
    if (event && ga_ok(&error) && retain(imported, gpu, event))
        return 0;
    GA_WITHOUT_GIL(ga_stream_synchronize(gpu, stream, &error); ga_event_finish(gpu, event, true));
    return ga_raise(&error);
}
