/* The main of a HostFunction's program, which calls the user's function once.
 *
 * It makes ordinary CUDA calls, so it serves the simulator and a real GPU alike. Its first argument
 * is a file to read, which has 64-bit numbers, and blocks that are a size and then that many bytes:
 *
 *     whether the function takes device pointers
 *     the count of arrays, and a block for each
 *     the count of parameters, and for each the number of its array, or -1 and a block
 *
 * Once the function has returned and its work has ended, the arrays' bytes go to the second file.
 * ../function_program.py is the other end. */
#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Calls the user's function. It is C++, whose templates can deduce the parameters' types. */
void gpuadd_call_function(void *const *arguments);
/* Only the stand-in has this. It lets findings call an array by its parameter's name. */
__attribute__((weak)) void gpuadd_name_array(const void *array, int64_t number);

enum { MOST_PARAMETERS = 256 };

typedef struct {
    size_t size;
    void *host, *passed;
} array;

static void require(bool is_done, const char *what)
{
    if (!is_done) {
        fprintf(stderr, "gpuadd could not %s\n", what);
        exit(EXIT_FAILURE); // NOLINT(concurrency-mt-unsafe): nothing else is running
    }
}

static int64_t read_number(FILE *file)
{
    int64_t number;
    require(fread(&number, sizeof number, 1, file) == 1, "read the arguments");
    return number;
}

static int64_t read_count(FILE *file)
{
    const int64_t count = read_number(file);
    require(count <= MOST_PARAMETERS, "pass so many arguments");
    return count;
}

static void *read_block(FILE *file, size_t size)
{
    void *block = malloc(size); // NOLINT(*.TaintedAlloc): gpuadd has written the size
    require(block && fread(block, 1, size, file) == size, "read the arguments");
    return block;
}

static array read_array(FILE *file, int64_t number, bool is_on_device)
{
    array x = {.size = read_number(file)};
    x.passed = x.host = read_block(file, x.size);
    if (is_on_device) {
        require(!cudaMalloc(&x.passed, x.size), "allocate an array on the GPU");
        if (gpuadd_name_array)
            gpuadd_name_array(x.passed, number);
        require(!x.size || !cudaMemcpy(x.passed, x.host, x.size, cudaMemcpyHostToDevice),
                "copy an array to the GPU");
    }
    return x;
}

static void write_array(FILE *file, array x, bool is_on_device)
{
    if (is_on_device && x.size) {
        require(!cudaMemcpy(x.host, x.passed, x.size, cudaMemcpyDeviceToHost),
                "copy an array back: the function must not free it, or reset the device");
        require(!cudaFree(x.passed), "free an array on the GPU");
    }
    require(fwrite(x.host, 1, x.size, file) == x.size, "write the results");
}

/* The linker's --wrap=main starts the program here, even if the source has a main of its own. */
int __wrap_main(int count, char **paths) // NOLINT(bugprone-reserved-identifier)
{
    FILE *input = fopen(paths[1], "rb"), *output = fopen(paths[2], "wb");
    require(input && output, "open the files of the arguments");
    const bool is_on_device = read_number(input);
    const int64_t array_count = read_count(input);
    static array arrays[MOST_PARAMETERS];
    for (int64_t i = 0; i < array_count; i++)
        arrays[i] = read_array(input, i, is_on_device);
    const int64_t argument_count = read_count(input);
    static void *arguments[MOST_PARAMETERS];
    for (int64_t i = 0; i < argument_count; i++) {
        const int64_t number = read_number(input);
        arguments[i] = number < 0 ? read_block(input, read_number(input)) : &arrays[number].passed;
    }
    require(fclose(input) == 0, "read the arguments");

    gpuadd_call_function(arguments);

    require(!cudaDeviceSynchronize(), "get the results, since a kernel has faulted");
    for (int64_t i = 0; i < array_count; i++)
        write_array(output, arrays[i], is_on_device);
    /* The last byte tells gpuadd that the function has returned, even if it has no array. */
    require(fputc(0, output) != EOF && fclose(output) == 0, "write the results");
    return EXIT_SUCCESS;
}
