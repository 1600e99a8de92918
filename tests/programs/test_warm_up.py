"""A launch of <<<1, 1>>> falls far short of its guard, and is still quick to judge."""

import pytest

import gpuadd
from gpuadd._device_model.launch import Launch

pytestmark = pytest.mark.programs

SOURCE = """
const int N = 100000;
float h[N];

__global__ void by_thread(float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = 1;
}

__global__ void by_block(float *x, int n) {
    if (blockIdx.x < n) x[blockIdx.x] = 1;
}

int main() {
    float *warmed, *x, *y;
    cudaMalloc(&warmed, sizeof h);
    cudaMalloc(&x, sizeof h);
    cudaMalloc(&y, sizeof h);
    by_thread<<<1, 1>>>(warmed, N);
    by_thread<<<(N + 255) / 256, 256>>>(warmed, N);
    cudaMemcpy(h, warmed, sizeof h, cudaMemcpyDeviceToHost);
    by_thread<<<1, 1>>>(x, N);
    cudaMemcpy(h, x, sizeof h, cudaMemcpyDeviceToHost);
    by_block<<<1, 1>>>(y, N);
    cudaMemcpy(h, y, sizeof h, cudaMemcpyDeviceToHost);
}
"""


def test_tiny_blocks_are_merged_for_a_replay_only_if_that_changes_nothing(environment):
    most_blocks, simulate = {}, Launch.run

    def note(launch, *arguments, **options):
        name = launch.function.name
        most_blocks[name] = max(most_blocks.get(name, 0), launch.configuration.blocks)
        simulate(launch, *arguments, **options)

    environment.setattr(Launch, "run", note)
    errors = [(x.kind, x.array, x.elements) for x in gpuadd.run(SOURCE).findings if x.error]
    assert errors == [("unwritten", "x", 99_999), ("unwritten", "y", 99_999)]
    assert most_blocks["by_thread"] < 10_000 < most_blocks["by_block"]
