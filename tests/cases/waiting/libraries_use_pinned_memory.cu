// The C and C++ libraries, a struct's copy and another thread each use a buffer that an async copy
// is still filling.
#include <algorithm>
#include <iostream>
#include <sstream>
#include <stdio.h>
#include <string.h>
#include <thread>
#include <unistd.h>

char *text, *d_text;

void fetch()
{
    cudaMemcpyAsync(text, d_text, 8, cudaMemcpyDeviceToHost);
}

int length(int2 vector)
{
    return vector.x + vector.y;
}

int main()
{
    char own[8];
    FILE *file = tmpfile();
    cudaMallocHost(&text, 8);
    cudaMalloc(&d_text, 8);
    cudaMemcpy(d_text, "a word\n", 8, cudaMemcpyHostToDevice);

    fetch(), memcpy(own, text, 8);
    fetch(), memset(text + 2, 0, 3);
    fetch(), std::copy(text, text + 8, own);
    fetch(), printf("%d: %s", 1, text);
    fetch(), sprintf(text, "%d", 1);
    fetch(), length(*(int2 *)text);
    fetch(), std::cout << text;
    fetch(), fwrite(text, 1, 7, file), rewind(file);
    fetch(), (void)!fread(text, 1, 7, file), rewind(file);
    fetch(), (void)!fscanf(file, "%c", text);
    fetch(), (void)!write(STDOUT_FILENO, text, 7);
    fetch(), (void)!pread(fileno(file), text, 7, 0);
    fetch(), std::istringstream("5") >> *(int *)text;
    fetch(), std::thread([&] { own[0] = text[4]; }).join();
    cudaDeviceReset();
}
