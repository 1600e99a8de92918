/* The CUDA samples' reading of arguments such as --size=1024, as far as courses use it. */
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define EXIT_WAIVED 2

/* Returns the value of the last argument with that name, "" if it has none, or NULL. */
inline const char *gpuadd_find_argument(int argc, const char **argv, const char *name)
{
    const size_t length = strcspn(name, "=");
    while (--argc > 0) {
        const char *given = argv[argc] + strspn(argv[argc], "-");
        if (strcspn(given, "=") == length && strncasecmp(given, name, length) == 0)
            return given + length + (given[length] == '=');
    }
    return NULL;
}

inline bool checkCmdLineFlag(int argc, const char **argv, const char *name)
{
    return gpuadd_find_argument(argc, argv, name) != NULL;
}

inline int getCmdLineArgumentInt(int argc, const char **argv, const char *name)
{
    const char *value = gpuadd_find_argument(argc, argv, name);
    return value ? atoi(value) : 0;
}
