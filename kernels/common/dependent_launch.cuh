// A dependent launch lets a kernel start while the one before it in the stream is still finishing,
// which saves about 2 microseconds. The kernel must then wait, before it touches global memory.
// csrc/cuda/launch.c asks for such a launch only if the code that was loaded has this instruction.
#pragma once

// Waits for the previous kernel, and then lets the next dependent launch start. That kernel can
// work out its indexes while this one adds. Its own wait still lasts until this kernel has ended.
__device__ inline void wait_for_previous_kernel()
{
#if __CUDA_ARCH__ >= 900 || defined(GA_STANDIN)
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
#endif
}
