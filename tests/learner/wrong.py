"""Wrong kernels, of the sorts that compute-sanitizer can also catch."""

from learner import INDEX, XY
from learner.right import LOAD_TILE, Case, each

MEMCHECK = {
    "no guard": Case(f"{INDEX} c[i] = a[i] + b[i];"),
    "<=": Case(f"{INDEX} if (i <= n) c[i] = a[i] + b[i];"),
    "only the write is unguarded": Case(f"{INDEX} c[i] = i < n ? a[i] + b[i] : 0;"),
    "no guards in 2D": Case(f"{XY} c[y * 50 + x] = 1;", launch=((4, 2), (16, 16))),
    "the next element": each("c[i] = a[i + 1];"),
    "the element before": each("c[i] = a[i - 1];"),
    "a stride": each("c[2 * i] = a[i];"),
    "a float4 at the end": Case(
        f"{INDEX} if (4 * i < n) ((float4 *)c)[i] = make_float4(1, 2, 3, 4);", size=1001
    ),
    "a misaligned float4": each("if (i < 40) ((float4 *)c)[i] = ((const float4 *)(a + 1))[i];"),
    "a misaligned float": each("if (i < 40) *(float *)((char *)(c + 2 * i) + n % 3) = 1;"),
    "an atomic": each("atomicAdd(c + i + 5, 1);"),
    "a null pointer": each("if (i < 3) *(float *)(size_t)(n - 1000) = 1;"),
    "a wild pointer": each("if (i % 100 == 0) c[i] = a[i + 1000000007L * n];"),
    "far past a shared array": Case(
        f"{LOAD_TILE} __syncthreads();\nif (i < 40) c[i] = s[t + 100 * n];"
    ),
    "too little dynamic shared memory": Case(
        "extern __shared__ float s[]; s[threadIdx.x] = 1; "
        "__syncthreads();\nif (!threadIdx.x) c[blockIdx.x] = s[0];",
        launch=(1, 1024, 1024),
    ),
}

RACECHECK = {
    "no barrier": Case(f"{LOAD_TILE} if (i < n) c[i] = s[255 - t];"),
    "no second barrier": Case(
        f"{LOAD_TILE} __syncthreads();\nfloat v = s[255 - t];\n"
        "s[t] = v * 2; __syncthreads();\nif (i < n) c[i] = s[t ^ 64];"
    ),
    "one counter": Case(
        f"__shared__ float sum; {INDEX} if (!threadIdx.x) sum = 0; __syncthreads();\n"
        "sum += a[i % n]; __syncthreads();\nif (i < n) c[i] = sum;"
    ),
    "within a warp": Case(f"{LOAD_TILE} if (i < n) c[i] = ((volatile float *)s)[t ^ 1];"),
}
