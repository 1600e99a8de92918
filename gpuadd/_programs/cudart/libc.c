/* Watches the program's calls of the C and C++ libraries, whose code has none of the hooks of
 * hooks.c: those that use its arrays, and those that signal another thread.
 *
 * The dynamic linker searches this library first, so each function here takes the place of the
 * library's own, which it calls. */
#include "libc.h"

#include <dlfcn.h>
#include <printf.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

#include "callbacks.h"
#include "process.h"
#include "watchpoints.h"

/* Defines a function that calls the library's between `before` and `after`, which can use `result`.
 * Its name in C is another, since the headers declare these functions in differing ways. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WRAP_BOTH(type, name, parameters, arguments, before, after)                                \
    type wrapped_##name parameters __asm__(#name);                                                 \
    type wrapped_##name parameters                                                                 \
    {                                                                                              \
        static type(*_Atomic next) parameters;                                                     \
        if (!next)                                                                                 \
            next = (type(*) parameters)dlsym(RTLD_NEXT, #name);                                    \
        before;                                                                                    \
        type result = next arguments;                                                              \
        after;                                                                                     \
        return result;                                                                             \
    }
// NOLINTEND(bugprone-macro-parentheses)
#define WRAP(type, name, parameters, arguments, after)                                             \
    WRAP_BOTH(type, name, parameters, arguments, , after)
#define WRAP_BEFORE(type, name, parameters, arguments, before)                                     \
    WRAP_BOTH(type, name, parameters, arguments, before, )

/* Memory. A size that is negative stands for a failed call. */

static void reads(const void *address, ptrdiff_t size)
{
    gpuadd_check(address, size > 0 ? size : 0, GPUADD_READ);
}

static void writes(const void *address, ptrdiff_t size)
{
    gpuadd_check(address, size > 0 ? size : 0, GPUADD_WRITE);
}

/* Returns the bytes of a string with its terminator, but at most `limit`, if it needs a check. */
static ptrdiff_t measure(const char *text, size_t limit)
{
    const size_t length = gpuadd_is_allocated_by_cuda(text) ? strnlen(text, limit) : 0;
    return (ptrdiff_t)(length + (length < limit));
}

static void reads_text(const char *text)
{
    reads(text, measure(text, PTRDIFF_MAX));
}

static void writes_text(const char *text)
{
    writes(text, measure(text, PTRDIFF_MAX));
}

static void reads_parts(const struct iovec *parts, int count)
{
    for (int i = 0; i < count; i++)
        reads(parts[i].iov_base, (ptrdiff_t)parts[i].iov_len);
}

// clang-format off
WRAP(void *, memcpy, (void *a, void *b, ssize_t n), (a, b, n), (reads(b, n), writes(a, n)))
WRAP(void *, memmove, (void *a, void *b, ssize_t n), (a, b, n), (reads(b, n), writes(a, n)))
WRAP(void *, memset, (void *a, int value, ssize_t n), (a, value, n), writes(a, n))
WRAP(int, memcmp, (void *a, void *b, ssize_t n), (a, b, n), (reads(a, n), reads(b, n)))
WRAP(size_t, strlen, (char *a), (a), reads(a, result + 1))
WRAP(int, strcmp, (char *a, char *b), (a, b), (reads_text(a), reads_text(b)))
WRAP(char *, strcpy, (char *a, char *b), (a, b), (reads_text(b), writes_text(a)))
WRAP(char *, strncpy, (char *a, char *b, ssize_t n), (a, b, n),
     (reads(b, measure(b, n)), writes(a, n)))
WRAP(int, puts, (char *a), (a), reads_text(a))
WRAP(int, fputs, (char *a, FILE *file), (a, file), reads_text(a))
WRAP(char *, fgets, (char *a, int n, FILE *file), (a, n, file), writes_text(result))
WRAP(ssize_t, fread, (void *a, ssize_t size, size_t n, FILE *file), (a, size, n, file),
     writes(a, size * result))
WRAP(ssize_t, fwrite, (void *a, ssize_t size, size_t n, FILE *file), (a, size, n, file),
     reads(a, size * result))
WRAP(ssize_t, read, (int file, void *a, size_t n), (file, a, n), writes(a, result))
WRAP(ssize_t, write, (int file, void *a, size_t n), (file, a, n), reads(a, result))
WRAP(ssize_t, pread, (int file, void *a, size_t n, off_t at), (file, a, n, at), writes(a, result))
WRAP(ssize_t, pwrite, (int file, void *a, size_t n, off_t at), (file, a, n, at), reads(a, result))
WRAP(ssize_t, writev, (int file, struct iovec *a, int n), (file, a, n), reads_parts(a, n))

/* std::istream's >> for an int, a float and a double. */
// NOLINTBEGIN(bugprone-reserved-identifier)
WRAP(void *, _ZNSirsERi, (void *stream, int *a), (stream, a), writes(a, sizeof *a))
WRAP(void *, _ZNSirsERf, (void *stream, float *a), (stream, a), writes(a, sizeof *a))
WRAP(void *, _ZNSirsERd, (void *stream, double *a), (stream, a), writes(a, sizeof *a))
// NOLINTEND(bugprone-reserved-identifier)
// clang-format on

/* The whole body of a function that takes a format: it makes a call with its `arguments`, and then
 * evaluates `after`, which can use `result` and go through the arguments again. */
#define WRAP_FORMAT(call, after)                                                                   \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    const int result = call;                                                                       \
    va_end(arguments);                                                                             \
    va_start(arguments, format);                                                                   \
    after;                                                                                         \
    va_end(arguments);                                                                             \
    return result

/* Checks the first byte of each value that a scanf has stored. */
static void writes_values(int count, va_list pointers)
{
    for (int i = 0; i < count; i++)
        writes(va_arg(pointers, void *), 1);
}

int scanf(const char *format, ...)
{
    WRAP_FORMAT(vscanf(format, arguments), writes_values(result, arguments));
}

int fscanf(FILE *stream, const char *format, ...)
{
    WRAP_FORMAT(vfscanf(stream, format, arguments), writes_values(result, arguments));
}

int sscanf(const char *s, const char *format, ...)
{
    WRAP_FORMAT(vsscanf(s, format, arguments), writes_values(result, arguments));
}

int sprintf(char *s, const char *format, ...)
{
    WRAP_FORMAT(vsprintf(s, format, arguments), writes(s, result + 1));
}

int snprintf(char *s, size_t maxlen, const char *format, ...)
{
    WRAP_FORMAT(vsnprintf(s, maxlen, format, arguments), writes(s, measure(s, maxlen)));
}

/* glibc calls these two for each %s of any printf. What they return makes it go on as usual. */

static int check_printed(FILE *file, const struct printf_info *spec, const void *const *arguments)
{
    const char *text = *(const char *const *)arguments[0];
    if (!spec->is_long)
        reads(text, measure(text, spec->prec < 0 ? PTRDIFF_MAX : (size_t)spec->prec));
    return -2;
}

static int describe_printed(const struct printf_info *spec, size_t count, int *types, int *sizes)
{
    return -1;
}

void gpuadd_watch_printf(void)
{
    register_printf_specifier('s', check_printed, describe_printed);
}

/* Signals. Libraries use mutexes for their own ends, so only the program's calls count. */

static void unlocks(const void *caller)
{
    if (gpuadd_offset_in_executable(caller) < INT32_MAX)
        gpuadd_note_signal();
}

// clang-format off
WRAP_BEFORE(int, pthread_mutex_unlock, (void *mutex), (mutex), unlocks(__builtin_return_address(0)))
WRAP_BEFORE(int, pthread_barrier_wait, (void *barrier), (barrier), gpuadd_note_signal())
WRAP_BEFORE(int, sem_post, (void *semaphore), (semaphore), gpuadd_note_signal())
WRAP_BEFORE(int, pthread_create, (void *thread, void *options, void *function, void *argument),
            (thread, options, function, argument), gpuadd_note_signal())
// clang-format on
