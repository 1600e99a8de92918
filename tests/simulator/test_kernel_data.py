"""Kernel's structs and variables, as NumPy's records and arrays."""

import re
from functools import cache

import numpy as np
import pytest
from learner import INDEX, needs_nvrtc
from support import not_on_standin

import gpuadd
from gpuadd import Kernel

pytestmark = needs_nvrtc

BODY = np.dtype([("alive", "?"), ("mass", "f8"), ("at", "f4", 3)], align=True)
MATRIX = np.dtype([("width", "i4"), ("elements", object)], align=True)


@cache
def move():
    return Kernel("""
        struct Body { bool alive; double mass; float3 at; };
        __global__ void move(Body *bodies, Body by) {
            bodies[threadIdx.x].mass += by.mass;
            bodies[threadIdx.x].at.z += by.at.z;
        }""")


@cache
def copy_matrix():
    return Kernel("""
        typedef struct { int width; float *elements; } Matrix;
        __global__ void copy(const Matrix from, Matrix to) {
            to.elements[threadIdx.x] = from.elements ? from.elements[threadIdx.x] : from.width;
        }""")


def smooth():
    return Kernel("""
        #define WIDTH 3
        struct Step { char by; int limit; };
        __constant__ float mask[2][WIDTH];
        namespace counts { static __device__ unsigned launches = 5; }
        __constant__ Step step;
        __constant__ const int fixed[2] = {1, 2};
        __device__ unsigned *last = &counts::launches;
        __global__ void smooth(float *c) { *c = mask[1][2] + step.by; ++*last; }""")


@pytest.fixture(params=["simulated", pytest.param("gpu", marks=not_on_standin)])
def device(request):
    if request.param == "simulated":
        return None
    request.getfixturevalue("gpu")
    return "cuda"


class TestStructs:
    def test_a_record_and_an_array_of_them(self, device):
        bodies, by = np.zeros(3, BODY), np.array([(True, 2.5, (1, 2, 3))], BODY)
        for given in by, by[0], by.view(np.recarray)[0]:
            assert move()[1, 2](bodies, given, device=device).ok
        assert bodies["mass"].tolist() == [7.5, 7.5, 0]
        assert bodies["at"][:, 2].tolist() == [9, 9, 0]

    def test_a_finding_counts_records(self):
        bodies = np.zeros(3, BODY)
        run = move()[1, 4](bodies, np.zeros((), BODY))
        assert "bodies, which has 3 elements. It is thread 3 of block 0, at bodies[3]." in (
            run.findings[0].message
        )
        assert run.writes(bodies).reshape(3, 8).tolist() == [[0, 0, 1, 1, 0, 0, 1, 0]] * 3
        assert {x.element for x in run.thread(0, 1) if x.argument == 0} == {"bodies[1]"}
        assert "bodies" in run._repr_html_()

    @pytest.mark.parametrize(
        "dtype",
        [
            [("alive", "?"), ("mass", "f8"), ("at", "f4", 3)],
            np.dtype([("alive", "?"), ("mass", "i8"), ("at", "f4", 3)], align=True),
            np.dtype([("mass", "f8"), ("alive", "?"), ("at", "f4", 4)], align=True),
            np.dtype([("alive", "?"), ("charge", "f8"), ("at", "f4", 3)], align=True),
            BODY.newbyteorder(),
            "f4",
        ],
    )
    def test_another_layout_is_refused_with_the_right_one(self, dtype):
        right, wrong = np.zeros(1, BODY), np.zeros(1, dtype)
        for arguments in (wrong, right), (right, wrong):
            with pytest.raises(TypeError, match=re.escape(f"np.{BODY!r}")):
                move()[1, 1](*arguments)

    def test_a_value_is_one_record(self):
        bodies = np.zeros(2, BODY)
        with pytest.raises(TypeError, match=r"one record, not an array of shape \(2,\)"):
            move()[1, 1](bodies, bodies)

    def test_the_layout_is_the_compilers(self):
        show = Kernel("""
            #include <cuda_fp16.h>
            enum class Side : unsigned char { left, right = 200 };
            struct Base { short id; };
            #pragma pack(push, 1)
            struct Packed { char c; int i; };
            #pragma pack(pop)
            template <class T> struct __align__(32) All : Base {
                Side side; half h; Packed packed[2]; union { T t; int bits; };
                static constexpr int count = 2;
            };
            __global__ void show(double *c, All<float> x, Side side, int2 v) {
                c[0] = x.id; c[1] = x.side == side; c[2] = float(x.h); c[3] = x.packed[1].i;
                c[4] = x.t; c[5] = v.y;
            }""")
        c, v = np.zeros(6), np.array([5, 6], "i4")
        with pytest.raises(TypeError, match="takes one record, not the int 0") as raised:
            show[1, 1](c, 0, 200, v)
        x = np.zeros((), eval(str(raised.value).partition("(...), ")[2][:-1]))
        x["id"], x["side"], x["h"], x["packed"]["i"], x["t"] = 1, 200, 2.5, 3, 4
        assert show[1, 1](c, x, 200, v).ok
        assert (x.itemsize, c.tolist()) == (32, [1, 1, 2.5, 3, 4, 6])

    def test_a_pointer_member_takes_an_array(self, device):
        a, c = np.arange(3, dtype="f4"), np.zeros(3, "f4")
        source, to, null = (np.array((7, x), MATRIX) for x in (a, c, None))
        run = copy_matrix()[1, 3](source, to, device=device)
        assert (c.tolist(), run.writes(c).tolist()) == ([0, 1, 2], [1, 1, 1])
        assert copy_matrix()[1, 3](null, to, device=device).ok
        assert c.tolist() == [7, 7, 7]

    def test_a_pointer_member_is_checked(self):
        to = np.array((3, np.zeros(3, "f4")), MATRIX)
        assert (
            "at to.elements[3]"
            in copy_matrix()[1, 4](np.array((3, None), MATRIX), to).findings[0].message
        )
        with pytest.raises(TypeError, match=r"`float \*from.elements` takes an array of float32"):
            copy_matrix()[1, 1](np.array((3, np.zeros(3)), MATRIX), to)

    @pytest.mark.parametrize(
        ("parameter", "words"),
        [
            ("float **p", "cannot hold more pointers"),
            ("Node node", "cannot hold more pointers"),
            ("int &r", "no dtype for a reference"),
            ("Flags flags", "no dtype for the bit-field on"),
        ],
    )
    def test_what_python_cannot_pass(self, parameter, words):
        a, node = np.zeros(1), [("next", object)]
        types = "struct Node { Node *next; }; struct Flags { int on : 1; };"
        with pytest.raises(TypeError, match=f"cannot pass.*{words}"):
            Kernel(f"{types} __global__ void f({parameter}) {{}}")[1, 1](np.array((a,), node))

    def test_a_struct_that_is_never_used_has_no_layout_to_check(self):
        starter = Kernel("struct Body { float mass; }; __global__ void move(Body *bodies) {}")
        assert starter[1, 1](np.zeros(2, [("mass", "f4")])).ok

    def test_check_follows_a_sum_through_records(self):
        source = f"""struct Pair {{ float a, b; }};
            __global__ void zip(const float *a, const float *b, Pair *p, int n) {{
                {INDEX} if (i < n) p[i] = {{a[i], b[i]}}; }}
            __global__ void add(const Pair *p, float *c, int n) {{
                {INDEX} if (i < n) c[i] = p[i].a + p[i].b; }}"""

        def launch(a, b, c):
            pairs = np.empty(a.size, [("a", "f4"), ("b", "f4")])
            first[4, 256](a, b, pairs, a.size)
            second[4, 256](pairs, c, a.size)

        first, second = Kernel(source, "zip"), Kernel(source, "add")
        assert gpuadd.check(launch, shapes=[1000]).ok


class TestVariables:
    def test_they_are_views_that_launches_read_and_write(self, device):
        kernel, c = smooth(), np.zeros(1, "f4")
        mask, launches = kernel.variables["mask"], kernel.variables["counts::launches"]
        assert (mask.dtype, mask.shape, launches.dtype, launches.shape) == ("f4", (2, 3), "u4", ())
        mask[:] = [[1, 2, 3], [4, 5, 6]]
        kernel.variables["step"]["by"] = 10
        first = kernel[1, 1](c, device=device)
        assert (c[0], launches) == (16, 6)
        kernel.variables["mask"] *= 2
        kernel[1, 1](c)
        kernel[1, 1](c, device=device)
        assert (c[0], launches) == (22, 8)
        assert [x.value for x in first.thread(0, 0) if x.array == "c"] == [16]

    def test_what_is_refused(self):
        variables = smooth().variables
        with pytest.raises(KeyError, match=r"named 'Mask'. It has .*'mask', "):
            variables["Mask"]
        with pytest.raises(TypeError, match="last holds a pointer"):
            variables["last"]
        with pytest.raises(ValueError, match="read-only"):
            variables["fixed"] = 0
        with pytest.raises(KeyError, match="It has none"):
            move().variables["mask"]

    def test_the_unoptimised_run_has_their_values(self):
        late = Kernel("""
            __constant__ int n;
            __global__ void late(float *a) {
                float x = a[threadIdx.x + n];
                if (threadIdx.x + n < 4) a[threadIdx.x + n] = 2 * x;
            }""")
        assert late[1, 4](np.zeros(4, "f4")).ok
        late.variables["n"] = 1
        assert "The optimiser happens to hide" in late[1, 4](np.zeros(4, "f4")).findings[0].message

    def test_each_launch_of_a_check_has_its_own_values(self, device):
        add = Kernel(f"""
            __constant__ int range[2];
            __global__ void add(const float *a, const float *b, float *c) {{
                {INDEX} i += range[0];
                if (i < range[1]) c[i] = a[i] + b[i];
            }}""")

        def in_halves(a, b, c):
            for start, end in (0, a.size // 2), (a.size // 2, a.size):
                add.variables["range"][:] = start, end
                add[(end - start) // 256 + 1, 256](a, b, c)
            add.variables["range"][:] = 0

        report = gpuadd.check(in_halves, shapes=[1000], device=device)
        assert report.ok, report
        assert report.estimate("T4").limiter == "dram"
