"""Right kernels in many styles, each with what NumPy says that it must give.

Each is the body of add(const T *a, const T *b, T *c, int n), where n is the size of a and b.
c starts as zeros.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from learner import INDEX, XY, kernel

HALF, BFLOAT = "#include <cuda_fp16.h>", "#include <cuda_bf16.h>"
GROUPS = "#include <cooperative_groups.h>\nnamespace cg = cooperative_groups;"
DTYPES = {
    "float": "f4",
    "double": "f8",
    "int": "i4",
    "unsigned": "u4",
    "short": "i2",
    "long long": "i8",
    "unsigned char": "u1",
    "__half": "f2",
    "__nv_bfloat16": "u2",
}


class Case(NamedTuple):
    body: str
    expected: Callable = np.add
    launch: tuple = (4, 256)
    size: int = 1000
    kind: str = "float"
    before: str = ""
    whole: bool = False  # the inputs are whole numbers, so sums in any order are equal
    tolerance: float = 0  # for the maths functions

    def compile(self):
        return kernel(self.body, self.before, self.kind, options=("--fmad=false",))

    def arguments(self):
        a, b = np.random.default_rng(1).uniform(1, 100, (2, self.size))
        if self.kind == "__nv_bfloat16":
            a, b = to_bfloat16(a.astype("f4")), to_bfloat16(b.astype("f4"))
        a, b = ((x // 1 if self.whole else x).astype(DTYPES[self.kind]) for x in (a, b))
        return a, b, np.zeros(np.size(self.expected(a, b)), a.dtype), self.size


def to_bfloat16(x):
    bits = x.view("u4")
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype("u2")


def add_bfloat16(a, b):
    a, b = ((x.astype("u4") << 16).view("f4") for x in (a, b))
    return to_bfloat16(a + b)


def each(statement, expected=np.add, **more):
    return Case(f"{INDEX}\nif (i < n) {{ {statement} }}", expected, **more)


def sums(width):
    return lambda a, _: np.add.reduceat(a, np.arange(0, a.size, width))


def collatz(x):
    return 0 if x == 1 else 1 + collatz(3 * x + 1 if x % 2 else x // 2)


def fibonacci(n):
    return round(((1 + 5**0.5) / 2) ** n / 5**0.5)


def elementwise(function):
    return lambda a, b: np.array(
        [function(*pair) for pair in zip(a.tolist(), b.tolist(), strict=True)]
    )


def count_votes(a, _):
    warps, blocks = a.reshape(-1, 32), a.reshape(-1, 256)
    of_warps = (warps > 50).sum(1) + 100 * (warps > 98).any(1) + 1000 * (warps > 2).all(1)
    return np.repeat(of_warps, 32) + 10000 * np.repeat((blocks > 50).sum(1), 256)


LOAD_TILE = f"__shared__ float s[256]; {INDEX} int t = threadIdx.x;\ns[t] = i < n ? a[i] : 0;\n"
WARP_SUM = "for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d);"

ADDS = {
    "guard": each("c[i] = a[i] + b[i];"),
    "early return": Case(f"{INDEX} if (i >= n) return; c[i] = a[i] + b[i];"),
    "size_t": Case(
        "size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; if (i < n) c[i] = a[i] + b[i];"
    ),
    "one thread": Case("for (int i = 0; i < n; i++) c[i] = a[i] + b[i];", launch=(1, 1)),
    "a block each": Case("c[blockIdx.x] = a[blockIdx.x] + b[blockIdx.x];", launch=(1000, 1)),
    "odd block": each("c[i] = a[i] + b[i];", launch=(21, 49)),
    "grid-stride": Case(
        f"{INDEX} for (; i < n; i += gridDim.x * blockDim.x) c[i] = a[i] + b[i];", launch=(3, 64)
    ),
    "backwards": each("int j = n - 1 - i; c[j] = a[j] + b[j];"),
    "pointers": each("*(c + i) = *(a + i) + i[b];"),
    "in two steps": each("volatile float *v = c; v[i] = a[i]; v[i] += b[i];"),
    "a run each": Case(
        f"{INDEX} for (int j = 7 * i; j < min(7 * i + 7, n); j++) c[j] = a[j] + b[j];"
    ),
    "unrolled": Case(
        "int i = blockIdx.x * 256 + threadIdx.x;\n#pragma unroll\n"
        "for (int k = 0; k < 4; k++, i += 64) if (i < n) c[i] = a[i] + b[i];",
        launch=(4, 64),
    ),
    "float4 with a tail": Case(
        f"""{INDEX}
        if (4 * i + 3 < n) {{
            float4 x = ((const float4 *)a)[i], y = ((const float4 *)b)[i];
            ((float4 *)c)[i] = make_float4(x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w);
        }} else for (int j = 4 * i; j < n; j++) c[j] = a[j] + b[j];""",
        size=1003,
    ),
    "float3": Case(
        f"""{INDEX} if (3 * i >= n) return;
        float3 x = ((const float3 *)a)[i], y = ((const float3 *)b)[i];
        ((float3 *)c)[i] = {{x.x + y.x, x.y + y.y, x.z + y.z}};""",
        size=999,
    ),
    "double2": Case(
        f"""{INDEX} if (2 * i >= n) return;
        double2 x = ((const double2 *)a)[i], y = ((const double2 *)b)[i];
        ((double2 *)c)[i] = {{x.x + y.x, x.y + y.y}};""",
        kind="double",
    ),
    "cache hints": each("__stcs(c + i, __ldg(a + i) + __ldcs(b + i));"),
    "2D": Case(
        f"{XY} if (x < 50 && y < 20) c[y * 50 + x] = a[y * 50 + x] + b[y * 50 + x];",
        launch=((4, 2), (16, 16)),
    ),
    "2D down columns": Case(
        f"{XY} if (x < 20 && y < 50) c[x * 50 + y] = a[x * 50 + y] + b[x * 50 + y];",
        launch=((1, 7), (32, 8)),
    ),
    "3D": Case(
        f"""{XY} int z = blockIdx.z * blockDim.z + threadIdx.z, i = (z * 10 + y) * 10 + x;
        if (x < 10 && y < 10 && z < 10) c[i] = a[i] + b[i];""",
        launch=((2, 3, 4), (8, 4, 3)),
    ),
    **{kind: each("c[i] = a[i] + b[i];", kind=kind) for kind in list(DTYPES)[1:7]},
    "half": each("c[i] = a[i] + b[i];", kind="__half", before=HALF),
    "half2": Case(
        f"{INDEX} if (2 * i < n) ((half2 *)c)[i] = __hadd2(((half2 *)a)[i], ((half2 *)b)[i]);",
        kind="__half",
        before=HALF,
    ),
    "bfloat16": each("c[i] = a[i] + b[i];", add_bfloat16, kind="__nv_bfloat16", before=BFLOAT),
    "bytes four at a time": Case(
        f"{INDEX} if (4 * i < n) ((uint *)c)[i] = __vadd4(((uint *)a)[i], ((uint *)b)[i]);",
        kind="unsigned char",
    ),
    "a byte of an int each": Case(
        f"{INDEX} ((char *)c)[i] = ((char *)a)[i] + ((char *)b)[i];",
        size=256,
        kind="unsigned",
    ),
    "atomically": each("atomicAdd(c + i, a[i]); atomicAdd(c + i, b[i]);"),
    "with an assert": each("assert(a[i] > 0); c[i] = a[i] + b[i];", before="#include <assert.h>"),
    "through shared memory": Case(
        f"""extern __shared__ float s[]; {INDEX} int t = threadIdx.x, j = i - t + 255 - t;
        s[255 - t] = j < n ? a[j] : 0; __syncthreads(); if (i < n) c[i] = s[t] + b[i];""",
        launch=(4, 256, 1024),
    ),
    "return before a barrier": Case(
        f"""__shared__ float s[256]; {INDEX} if (i >= n) return;
        s[threadIdx.x ^ 1] = a[i ^ 1]; __syncthreads(); c[i] = s[threadIdx.x] + b[i];"""
    ),
}

FUNCTIONS = {
    "inlined": each(
        "c[i] = f(a, b, i);",
        before="__device__ float f(const float *a, const float *b, int i) { return a[i] + b[i]; }",
    ),
    "a struct by value": each(
        "P p = swap({a[i], b[i], i}); c[p.i] = p.x - p.y;",
        lambda a, b: b - a,
        before="struct P { float x, y; int i; };\n"
        "__device__ __noinline__ P swap(P p) { return {p.y, p.x, p.i}; }",
    ),
    "recursion": each(
        "c[i] = f(a[i] % 11);",
        elementwise(lambda a, _: fibonacci(a % 11)),
        kind="int",
        before="__device__ int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }",
    ),
    "recursion with a local array": each(
        "int zero[3] = {}; c[i] = f(a[i] % 4, zero);",
        lambda a, _: a % 4 * (a % 4 + 1) // 2,
        kind="int",
        before="__device__ int f(int n, int *up) { int own[3] = {}; if (!n) return up[1];\n"
        "own[n % 3] = own[(n + 2) % 3] = n + up[(n + 1) % 3]; "
        "own[1] = own[n % 3]; return f(n - 1, own); }",
    ),
    "function pointers": each(
        "c[i] = table[i % 2](a[i], b[i]);",
        lambda a, b: np.where(np.arange(1000) % 2, a * b, a + b),
        before="__device__ float f(float a, float b) { return a + b; }\n"
        "__device__ float g(float a, float b) { return a * b; }\n"
        "__device__ float (*table[])(float, float) = {f, g};",
    ),
    "a generic pointer": Case(
        f"{LOAD_TILE} float own = i < n ? a[i] : 0;\n"
        "if (i < n) c[i] = get(i % 3 == 0 ? s + t : i % 3 == 1 ? a + i : &own) + b[i];",
        before="__device__ __noinline__ float get(const float *p) { return *p; }",
    ),
    "a lambda": each("auto f = [&](int j) { return a[j] + b[j]; }; c[i] = f(i);"),
    "a local array, sorted": each(
        """int v[6], w[3]; for (int k = 0; k < 6; k++) v[k] = a[(i + k) % n];
        for (int k = 1; k < 6; k++) for (int j = k; j && v[j] < v[j - 1]; j--) {
            int t = v[j]; v[j] = v[j - 1]; v[j - 1] = t; }
        for (int k = 0; k < 3; k++) w[(k + i) % 3] = v[k]; c[i] = w[(i + 2) % 3];""",
        lambda a, _: np.sort([np.roll(a, -k) for k in range(6)], axis=0)[2],
        kind="int",
    ),
    "a divergent loop": each(
        "int k = 0; for (int x = a[i]; x != 1; k++) x = x % 2 ? 3 * x + 1 : x / 2; c[i] = k;",
        elementwise(lambda a, _: collatz(a)),
        kind="int",
    ),
    "break and continue": each(
        """int sum = 0; for (int k = 0; k < 40; k++) { int v = a[(i + k) % n];
        if (v % 3 == 0) continue; if (v > 90) break; sum += b[(i + k) % n]; } c[i] = sum;""",
        lambda a, b: sum(
            np.roll(b * (a % 3 > 0), -k)
            * np.all([np.roll((a <= 90) | (a % 3 == 0), -j) for j in range(k + 1)], axis=0)
            for k in range(40)
        ),
        kind="int",
    ),
    "a switch": each(
        "switch (a[i] % 12) {"
        + "".join(f"case {k}: c[i] = b[i] / {k + 3} + a[{k}]; break;" for k in range(11))
        + "}",
        lambda a, b: (b // (a % 12 + 3) + a[a % 12]) * (a % 12 < 11),
        kind="int",
    ),
    "constant memory": each(
        "c[i] = a[i] * weights[i % 3];",
        lambda a, _: a * np.resize(np.float32([0.5, 2, -3]), 1000),
        before="__constant__ float weights[] = {0.5f, 2, -3};",
    ),
    "a __device__ array": each(
        "scratch[i] = a[i]; __threadfence(); c[i] = scratch[i] + b[i];",
        before="__device__ volatile float scratch[1000];",
    ),
    "memcpy": each("float x; memcpy(&x, a + i, 4); x += b[i]; memcpy(c + i, &x, 4);"),
    "division": each(
        "c[i] = -a[i] * 1000000007 / b[i] % 97;",
        lambda a, b: -(a * 1000000007 // b % 97),
        kind="long long",
    ),
    "saxpy": each("c[i] = 2.5f * a[i] + b[i];", lambda a, b: np.float32(2.5) * a + b),
    "square roots": each("c[i] = sqrtf(a[i]) / b[i];", lambda a, b: np.sqrt(a) / b),
    "rounding": each(
        "c[i] = floorf(a[i]) + ceilf(b[i]) + rintf(a[i]) + fmodf(a[i], b[i]);",
        lambda a, b: np.floor(a) + np.ceil(b) + np.rint(a) + np.fmod(a, b),
    ),
    "stencil": Case(
        f"{INDEX} if (0 < i && i < n - 1) c[i - 1] = a[i - 1] + a[i] + a[i + 1];",
        lambda a, _: a[:-2] + a[1:-1] + a[2:],
    ),
    "gather": each("c[i] = a[b[i] * 9];", lambda a, b: a[b * 9], kind="int"),
}

# These may use approximate instructions, whose last bits differ on a GPU.
MATHS = {
    f"{call} of {kind}": each(
        f"{kind} x = a[i], y = b[i]; c[i] = {call}; (void)y;",
        lambda a, b, function=function: function(a.astype("f8"), b.astype("f8")),
        kind=kind,
        tolerance=tolerance,
    )
    for kind, tolerance in [("float", 2e-6), ("double", 4e-15)]
    for call, function in {
        "sin(x * 65536)": lambda x, _: np.sin(x * 65536),
        "cos(x)": lambda x, _: np.cos(x),
        "exp(x / 4)": lambda x, _: np.exp(x / 4),
        "log(x)": lambda x, _: np.log(x),
        "tanh(x / 64)": lambda x, _: np.tanh(x / 64),
        "pow(x, y / 16)": lambda x, y: x ** (y / 16),
        "atan2(x, y)": np.arctan2,
        "rsqrt(x)": lambda x, _: x**-0.5,
    }.items()
}

COOPERATING = {
    "tree reduction": Case(
        f"""{LOAD_TILE} __syncthreads();
        for (int d = 128; d; d /= 2) {{ if (t < d) s[t] += s[t + d]; __syncthreads(); }}
        if (t == 0) c[blockIdx.x] = s[0];""",
        sums(256),
        whole=True,
    ),
    "interleaved reduction": Case(
        f"""{LOAD_TILE}
        for (int d = 1; d < 256; d *= 2) {{
            __syncthreads(); if (t % (2 * d) == 0) s[t] += s[t + d]; }}
        if (t == 0) atomicAdd(c, s[0]);""",
        sums(1000),
        whole=True,
    ),
    "reduction with __syncwarp": Case(
        f"""{LOAD_TILE} __syncwarp();
        for (int d = 16; d; d /= 2) {{ if (t % 32 < d) s[t] += s[t + d]; __syncwarp(); }}
        if (t % 32 == 0) c[i / 32] = s[t];""",
        sums(32),
        whole=True,
    ),
    "__syncwarp in two branches": Case(
        f"""{LOAD_TILE} if (t % 2) {{ __syncwarp(); c[i] = s[t - 1]; }}
        else {{ float x = b[i]; __syncwarp(); c[i] = s[t + 1] + x; }}""",
        lambda a, b: a[np.arange(1024) ^ 1] + b * (np.arange(1024) % 2 == 0),
        size=1024,
    ),
    "__syncwarp of halves": Case(
        f"{LOAD_TILE} __syncwarp(t % 32 < 16 ? 0xffff : 0xffff0000); c[i] = s[t ^ 15];",
        lambda a, _: a[np.arange(1024) ^ 15],
        size=1024,
    ),
    "shuffled reduction": Case(
        f"{INDEX} float v = i < n ? a[i] : 0; {WARP_SUM} if (i % 32 == 0) atomicAdd(c, v);",
        sums(1000),
        whole=True,
    ),
    "shuffled doubles": Case(
        f"{INDEX} double v = i < n ? a[i] : 0; {WARP_SUM} if (i % 32 == 0) c[i / 32] = v;",
        sums(32),
        kind="double",
        whole=True,
    ),
    "shuffle under a ballot": Case(
        f"""{INDEX} unsigned mask = __ballot_sync(~0u, i < n);
        if (i < n) c[i] = __shfl_xor_sync(mask, a[i], 1);""",
        lambda a, _: a[np.arange(1000) ^ 1],
    ),
    "warp scan": Case(
        f"""{INDEX} int v = a[i];
        for (int d = 1; d < 32; d *= 2) {{
            int up = __shfl_up_sync(~0u, v, d); if (i % 32 >= d) v += up; }}
        c[i] = v;""",
        lambda a, _: a.reshape(-1, 32).cumsum(axis=1),
        size=1024,
        kind="int",
    ),
    "block scan": Case(
        f"""{LOAD_TILE} for (int d = 1; d < 256; d *= 2) {{
            __syncthreads(); float v = t >= d ? s[t - d] : 0; __syncthreads(); s[t] += v; }}
        c[i] = s[t];""",
        lambda a, _: a.reshape(-1, 256).cumsum(axis=1),
        size=1024,
        whole=True,
    ),
    "bitonic sort": Case(
        f"""{LOAD_TILE} __syncthreads();
        for (int k = 2; k <= 256; k *= 2) for (int j = k / 2; j; j /= 2) {{
            int u = t ^ j;
            if (u > t && (s[t] > s[u]) == !(t & k)) {{ float x = s[t]; s[t] = s[u]; s[u] = x; }}
            __syncthreads();
        }}
        c[i] = s[t];""",
        lambda a, _: np.sort(a.reshape(-1, 256)),
        size=1024,
    ),
    "votes": Case(
        f"""{INDEX} c[i] = __popc(__ballot_sync(~0u, a[i] > 50)) + 100 * __any_sync(~0u, a[i] > 98)
        + 1000 * __all_sync(~0u, a[i] > 2) + 10000 * __syncthreads_count(a[i] > 50);""",
        count_votes,
        size=1024,
        kind="int",
    ),
    "histogram": each("atomicAdd(c + a[i], 1);", lambda a, _: np.bincount(a), kind="int"),
    "a sum by atomics": each("atomicAdd(c, a[i]);", sums(1000), whole=True),
    "a few sums by atomics": each(
        "if (atomicAdd(c + i % 5, a[i]) < 0) c[0] = 0;",
        lambda a, _: a.reshape(-1, 5).sum(0),
        kind="double",
        whole=True,
    ),
    "shared histogram": Case(
        f"""__shared__ int bins[100]; {INDEX} int t = threadIdx.x;
        if (t < 100) bins[t] = 0; __syncthreads();
        if (i < n) atomicAdd(bins + a[i], 1); __syncthreads();
        if (t < 100) atomicAdd(c + t, bins[t]);""",
        lambda a, _: np.bincount(a, minlength=100),
        kind="int",
    ),
    "maximum by CAS": each(
        "int old = *c, seen; do { seen = old; "
        "old = atomicCAS(c, seen, max(seen, a[i])); } while (old != seen);",
        lambda a, _: a.max(),
        kind="int",
    ),
    "a spin lock": each(
        """while (atomicCAS(&lock, 0, 1)); __threadfence();
        *(volatile int *)c += a[i]; __threadfence(); atomicExch(&lock, 0);""",
        lambda a, _: a.sum(),
        kind="int",
        before="__device__ int lock;",
    ),
    "the last block finishes": Case(
        f"""{LOAD_TILE} __syncthreads(); if (t) return;
        float sum = 0; for (int k = 0; k < 256; k++) sum += s[k];
        parts[blockIdx.x] = sum; __threadfence();
        if (atomicInc(&done, 99) == 3) {{
            *c = parts[0] + parts[1] + parts[2] + parts[3]; done = 0; }}""",
        sums(1000),
        whole=True,
        before="__device__ volatile float parts[4]; __device__ unsigned done;",
    ),
    "waiting for a later warp": Case(
        """__shared__ volatile int ready, value; if (threadIdx.x == 0) ready = 0; __syncthreads();
        if (threadIdx.x == 63) { value = a[0]; __threadfence_block(); ready = 1; }
        if (threadIdx.x == 0) { while (!ready); __threadfence_block(); *c = value; }""",
        lambda a, _: a[0],
        launch=(1, 64),
        kind="int",
    ),
    "transpose": Case(
        f"""__shared__ float s[32][33]; {XY}
        if (x < 50 && y < 20) s[threadIdx.y][threadIdx.x] = a[y * 50 + x];
        __syncthreads(); x = blockIdx.y * 32 + threadIdx.x; y = blockIdx.x * 32 + threadIdx.y;
        if (x < 20 && y < 50) c[y * 20 + x] = s[threadIdx.x][threadIdx.y];""",
        lambda a, _: a.reshape(20, 50).T,
        launch=((2, 1), (32, 32)),
    ),
    "matrix product": Case(
        f"{XY} float sum = 0; for (int k = 0; k < 48; "
        "k++) sum += a[y * 48 + k] * b[k * 48 + x]; c[y * 48 + x] = sum;",
        lambda a, b: a.reshape(48, 48) @ b.reshape(48, 48),
        launch=((3, 3), (16, 16)),
        size=48 * 48,
        whole=True,
    ),
    "tiled matrix product": Case(
        f"""__shared__ float s[16][16], u[16][16]; {XY}
        int tx = threadIdx.x, ty = threadIdx.y; float sum = 0;
        for (int at = 0; at < 48; at += 16) {{
            s[ty][tx] = a[y * 48 + at + tx]; u[ty][tx] = b[(at + ty) * 48 + x]; __syncthreads();
            for (int k = 0; k < 16; k++) sum += s[ty][k] * u[k][tx]; __syncthreads();
        }}
        c[y * 48 + x] = sum;""",
        lambda a, b: a.reshape(48, 48) @ b.reshape(48, 48),
        launch=((3, 3), (16, 16)),
        size=48 * 48,
        whole=True,
    ),
    "cooperative groups": Case(
        f"""{LOAD_TILE} auto block = cg::this_thread_block();
        auto tile = cg::tiled_partition<8>(block);
        block.sync(); float v = s[t ^ 255]; block.sync(); s[t ^ 7] = v; tile.sync(); v = s[t];
        for (int d = 4; d; d /= 2) v += tile.shfl_down(v, d);
        if (tile.thread_rank() == 0) c[(i ^ 255) / 8] = v;""",
        sums(8),
        size=1024,
        whole=True,
        before=GROUPS,
    ),
    "tiles of two warps": Case(
        f"""{INDEX} __shared__ cg::block_tile_memory<256> scratch;
        auto tile = cg::tiled_partition<64>(cg::this_thread_block(scratch));
        float v = cg::reduce(tile, a[i], cg::plus<float>());
        if (tile.thread_rank() == 0) c[i / 64] = v;""",
        sums(64),
        size=1024,
        whole=True,
        before=f"{GROUPS}\n#include <cooperative_groups/reduce.h>",
    ),
}

EXACT = ADDS | FUNCTIONS | COOPERATING
CASES = EXACT | MATHS
