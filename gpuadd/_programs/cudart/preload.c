/* The library that `gpuadd exec` preloads into every process of its command.
 *
 * It sends each start of nvcc, g++ or gcc to the script that $GPUADD_EXEC names, which builds for
 * the simulator. PATH alone could not do that, since many Makefiles give a compiler's full path,
 * and often one that this machine does not have. ../exec_tasks.py is the other end. */
#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are not uniform

/* The C library's own function of that name. */
#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* Starting a program */

static bool is_compiler(const char *path)
{
    const char *name = basename(path);
    /* A search along PATH tries folders that have no g++, and must see each of them fail. */
    const bool is_there = name == path || access(path, X_OK) == 0;
    return getenv("GPUADD_EXEC") &&
           (matches("nvcc", name) ||
            (is_there && matches("?(*-linux-gnu-)@(gcc|cc|[gc][+][+])?(-+([0-9.]))", name)));
}

static size_t count_words(char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return count;
}

/* The body of a function that starts `path` with `argv`. The new words lie on the stack, since a
 * child of vfork must not allocate. */
#define REDIRECT(call)                                                                             \
    const size_t count = count_words(argv);                                                        \
    char *command[count + 3];                                                                      \
    if (count && is_compiler(path)) {                                                              \
        command[0] = getenv("GPUADD_EXEC");                                                        \
        command[1] = "compile";                                                                    \
        command[2] = (char *)path;                                                                 \
        memcpy(command + 3, argv + 1, count * sizeof *argv);                                       \
        path = command[0];                                                                         \
        argv = command;                                                                            \
    }                                                                                              \
    return call

int execve(const char *path, char *const argv[], char *const envp[])
{
    REDIRECT(NEXT(execve)(path, argv, envp));
}

int execv(const char *path, char *const argv[])
{
    REDIRECT(NEXT(execv)(path, argv));
}

int execvp(const char *path, char *const argv[])
{
    REDIRECT(NEXT(execvp)(path, argv));
}

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    REDIRECT(NEXT(posix_spawn)(pid, path, actions, attributes, argv, envp));
}

int posix_spawnp(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    REDIRECT(NEXT(posix_spawnp)(pid, path, actions, attributes, argv, envp));
}

/* Looking for nvcc. Make and CMake check that it exists before they start it. These functions
 * answer for the script instead, so that any path to nvcc seems to exist. */

static const char *find_nvcc(const char *path)
{
    const char *script = getenv("GPUADD_EXEC");
    return script && matches("*/bin/nvcc", path) ? script : path;
}

int access(const char *path, int mode)
{
    return NEXT(access)(find_nvcc(path), mode);
}

int eaccess(const char *path, int mode)
{
    return NEXT(eaccess)(find_nvcc(path), mode);
}

int stat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, find_nvcc(path), status, 0);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/* The driver. This library has the driver's soname, so NVIDIA's own cudart calls these functions
 * when it starts. A program with that cudart was not built by gpuadd, so it is refused. */

int cuInit(void)
{
    char executable[PATH_MAX], *script = getenv("GPUADD_EXEC");
    if (script && realpath("/proc/self/exe", executable))
        execl(script, script, "refuse", executable, NULL); // NOLINT(*.GenericTaint)
    abort();
}

int cuGetProcAddress(void) __attribute__((alias("cuInit")));
int cuGetProcAddress_v2(void) __attribute__((alias("cuInit")));

/* cudart may ask this first, and goes on only if the driver is new enough. */
int cuDriverGetVersion(int *version)
{
    *version = 99000;
    return 0;
}
