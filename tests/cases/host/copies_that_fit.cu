// Each copy reaches the very end of a host array, and none passes it.
//
// >>> assert run.ok and not run.findings
#include <array>
#include <stdio.h>
#include <stdlib.h>
#include <string>
#include <thread>
#include <vector>

float *d, table[10][10];

struct Pair {
    float first[50], second[50];
    static float shared[100];
};
float Pair::shared[100];

void round_trip(void *h, size_t bytes)
{
    cudaMemcpy(d, h, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(h, d, bytes, cudaMemcpyDeviceToHost);
}

std::array<float, 100> returned()
{
    std::array<float, 100> result = {};
    round_trip(&result, sizeof result);
    return result;
}

void by_value(Pair pair)
{
    round_trip(&pair, sizeof pair);
}

int main(int argc, char **)
{
    const int n = 9 + argc;
    cudaMalloc(&d, 400);
    float variable_length[n][n], *pointers[2] = {d, d};
    alignas(64) float aligned[100] = {};
    Pair pair = {};
    round_trip(table[0], 400);
    round_trip(table[9], 40);
    round_trip(Pair::shared, 400);
    round_trip(variable_length, 400);
    round_trip(aligned, 400);
    round_trip(pair.first, 400);
    round_trip(&pointers[0], sizeof pointers);
    round_trip(&d, sizeof d);
    round_trip(alloca(400), 400);
    by_value(pair);
    {
        float small[10] = {};
        round_trip(small, 40);
    }
    round_trip(returned().data(), 400);
    std::thread([&] { round_trip(aligned, 400); }).join();
    cudaMemcpy2D(&table[0][5], 40, d, 20, 20, 10, cudaMemcpyDeviceToHost);

    std::vector<float> vector(10);
    vector.resize(100);
    round_trip(&vector[50], 200);
    std::string text = "short";
    round_trip(&text[0], text.size() + 1);
    for (size_t bytes = 4; bytes <= 200; bytes += 4) {
        char *block = (char *)realloc(malloc(bytes), 2 * bytes);
        round_trip(block + bytes, bytes);
        free(block);
    }
    cudaFree(d);
}
