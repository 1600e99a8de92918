"""Random kernels with planted mistakes, to compare the simulator's fast and general paths.

    case = make(seed)
    run = gpuadd.Kernel(case.source)[case.grid, case.block](*case.arguments())

A kernel is a list of statements, each with arrays of its own. They pass values on through four
variables, which are stored at the end so that the optimiser can drop nothing:

    k, l, f, d      an int, a long long, a float and a double
    t, b, i         the flat index of the thread in its block, of the block, and of both
    row, column     the thread's place in a matrix that the grid covers
"""

import math
import random
from textwrap import indent
from typing import NamedTuple

import numpy as np

BLOCKS = [(32, 1, 1), (33, 1, 1), (64, 1, 1), (100, 1, 1), (128, 1, 1), (256, 1, 1)]
BLOCKS += [(16, 16, 1), (8, 4, 1), (5, 7, 1), (32, 4, 1), (4, 4, 4)]
MOST_SHARED_BYTES = 4608  # of one array, so that a kernel's arrays all fit in 48 KiB

ARITHMETIC = [
    "k = k * 1664525u + t;",
    "k = k / (t % 7 + 1) ^ k % 5 ^ k >> t % 32;",
    "k = max(k, t) ^ __popc(k) ^ __mulhi(k, 123456789);",
    "k ^= __float2int_rz(f) ^ __double2int_rn(d) ^ (int)(l >> 20);",
    "k ^= (f < d) | (f != f) << 1 | (l > k) << 2;",
    "l = l * 6364136223846793005ull + k;",
    "l = l / (t + 3) ^ (unsigned long long)l << t % 64;",
    "l ^= __double2ll_rd(d) ^ __float2ll_ru(f);",
    "f = f * 0.75f + (float)d;",
    "f = fminf(f, (float)k) - fmaxf(f, -1.0f) + (float)(l % 1000);",
    "f = f / (t - 3.0f) + sqrtf(fabsf(f));",
    "f = f > 0 ? floorf(f) : -f * f;",
    "d = d * f + k;",
    "d = fmin(d, (double)l) / (t - 5.0);",
]
CONDITIONS = ["t % 2", "t % 32 < 11", "t < 20", "t >= 32", "b % 2", "k & 4", "f > 0", "d != d"]


class Element(NamedTuple):
    """What one access moves: `width` scalars. `variable` is where they come from and go to."""

    name: str
    scalar: str
    dtype: str
    variable: str
    width: int = 1

    @property
    def bytes(self):
        return np.dtype(self.dtype).itemsize * self.width

    def at(self, array, index):
        if self.width == 1:
            return f"{array}[{index}]"
        return f"(({self.name} *)({array}))[{index}]"

    def value(self):
        if self.width == 1:
            return self.variable
        parts = [self.variable, "t", "b", "i"][: self.width]
        return f"make_{self.name}({', '.join(parts)})"

    def load(self, place):
        """Uses every part of a vector, or the optimiser would narrow the load."""
        parts = ["v"] if self.width == 1 else [f"v.{part}" for part in "xyzw"[: self.width]]
        operator = "+" if self.variable in "fd" else "^"
        mixed = f" {operator} ".join(parts)
        return f"{{ {self.name} v = {place}; {self.variable} {operator}= {mixed}; }}"


BYTE = Element("unsigned char", "unsigned char", "u1", "k")
INT = Element("int", "int", "i4", "k")
LONG = Element("long long", "long long", "i8", "l")
FLOAT = Element("float", "float", "f4", "f")
DOUBLE = Element("double", "double", "f8", "d")
SCALARS = [BYTE, Element("short", "short", "i2", "k"), INT, LONG, FLOAT, FLOAT, DOUBLE]
VECTORS = [
    Element("uchar4", "unsigned char", "u1", "k", 4),
    Element("float2", "float", "f4", "f", 2),
    Element("float4", "float", "f4", "f", 4),
    Element("int4", "int", "i4", "k", 4),
    Element("double2", "double", "f8", "d", 2),
]


class Case(NamedTuple):
    """A kernel with no `mistakes` is right. A few that have one are right by luck."""

    source: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    arrays: tuple[np.ndarray, ...]
    mistakes: tuple[str, ...]

    def arguments(self):
        """Fresh copies of the arrays, since a launch changes them."""
        return [array.copy() for array in self.arrays]


def braced(head, body):
    return f"{head} {{\n{indent(body, '    ')}\n}}"


class Writer:
    """Writes one kernel's statements, and collects the arrays that they use.

    A method that takes a `mistake` writes a right statement if that is None.
    """

    def __init__(self, seed, rng, grid, block):
        self.rng, self.data = rng, np.random.default_rng(seed)
        self.grid, self.block = grid, block
        self.blocks, self.threads = math.prod(grid), math.prod(block)
        self.width, self.height = block[0], block[1] * block[2]
        # The vector and the matrix are a little smaller than the grid, so they need guards.
        self.size = self.blocks * self.threads - rng.randrange(1, self.threads)
        self.rows = grid[1] * self.height - rng.randrange(self.height)
        self.columns = grid[0] * self.width - rng.randrange(1, self.width)
        self.parameters, self.arrays, self.shared = [], [], []

    # Arrays and indexes

    def parameter(self, scalar, values):
        name = f"a{len(self.arrays)}"
        self.parameters.append(f"{scalar} *{name}")
        self.arrays.append(values)
        return name

    def global_array(self, element, size, const=False):
        count, dtype = size * element.width, np.dtype(element.dtype)
        if dtype.kind == "f":
            values = self.data.normal(0, 100, count).astype(dtype)
            special = [np.nan, np.inf, -np.inf, -0.0, np.finfo(dtype).smallest_subnormal]
            values[self.data.integers(0, count, count // 25)] = self.data.choice(
                special, count // 25
            )
        else:
            values = np.frombuffer(self.data.bytes(count * dtype.itemsize), dtype)
        return self.parameter(f"const {element.scalar}" if const else element.scalar, values)

    def shared_array(self, element, size):
        name = f"s{len(self.shared)}"
        count = size * element.width
        self.shared.append(f"__shared__ __align__(16) {element.scalar} {name}[{count}];")
        return name

    def element(self):
        return self.rng.choice(SCALARS + SCALARS + VECTORS)

    def layout(self, most=4096):
        """Gives each thread of a block an element of its own, among at most `most`.

        Returns the index, with {0} for the thread's number, and the count of elements.
        """
        threads, width, height = self.threads, self.width, self.height
        stride, pitch = self.rng.choice([2, 3, 8, 32]), width + self.rng.choice([1, 3, 16])
        layouts = {
            "unit": ("{0}", threads),
            "reversed": (f"{threads - 1} - {{0}}", threads),
            "strided": (f"{{0}} * {stride}", (threads - 1) * stride + 1),
            "rows": (f"{{0}} / {width} * {pitch} + {{0}} % {width}", (height - 1) * pitch + width),
            "columns": (f"{{0}} % {width} * {height} + {{0}} / {width}", threads),
            "permuted": (f"({{0}} * 13 + 5) % {threads}", threads),  # 13 divides no block's size
            "looked up": (None, threads),
        }
        names = [name for name, (_, extent) in layouts.items() if extent <= most]
        index, extent = layouts[self.rng.choice(["unit", "unit", *names])]
        if index is None:
            order = self.parameter("const int", self.data.permutation(threads).astype("i4"))
            index = f"{order}[{{0}}]"
        return index, extent

    def other_thread(self):
        """The number of a thread in the block, which several threads may pick."""
        threads = self.threads
        shifted = [f"((t + 1) % {threads})", f"((t + 32) % {threads})", f"({threads - 1} - t)"]
        broadcast = [str(self.rng.randrange(threads)), f"(t / {self.width})", f"(t % {self.width})"]
        return self.rng.choice([*shifted, *broadcast, f"((unsigned)k % {threads})"])

    def guarded_place(self):
        """A global element for each thread that passes a guard: (index, array's size, guard)."""
        inside = f"row < {self.rows} && column < {self.columns}"
        return self.rng.choice(
            [
                ("i", self.size, f"i < {self.size}"),
                (f"{self.size - 1} - i", self.size, f"i < {self.size}"),
                (f"row * {self.columns} + column", self.rows * self.columns, inside),
                (f"column * {self.rows} + row", self.rows * self.columns, inside),
            ]
        )

    def where(self, last=False):
        """A C expression that is 1 where a mistake is made: in all blocks, or in one late one."""
        late = self.blocks - 1 if last else self.rng.randrange(self.blocks // 2, self.blocks)
        return self.rng.choice(["1", f"(b == {late})"])

    # Statements that each thread runs by itself

    def arithmetic(self):
        return "\n".join(self.rng.sample(ARITHMETIC, 3))

    def access(self, element, array, index, kind):
        place = element.at(array, index)
        load, store = element.load(place), f"{place} = {element.value()};"
        return {"load": load, "store": store, "update": f"{load}\n{store}"}[kind]

    def guarded_access(self, mistake=None):
        element = self.rng.choice(VECTORS) if mistake == "misaligned vector" else self.element()
        kind = self.rng.choice(["load", "store", "update"])
        index, size, guard = self.guarded_place()
        array = self.global_array(element, size, const=kind == "load")
        if mistake == "off by one":
            index = f"{index} {self.rng.choice('+-')} {self.where(last=True)}"
        elif mistake == "missing guard":
            guard = f"({guard}) || {self.where(last=True)}"
        elif mistake == "misaligned vector":
            array = f"{array} + {self.where()}"
        return braced(f"if ({guard})", self.access(element, array, index, kind))

    def store(self, mistake=None):
        """Each block writes, or updates, its own part of an array."""
        element, (index, extent) = self.element(), self.layout(1024)
        array = self.global_array(element, self.blocks * extent)
        block, thread = "b", "t"
        if mistake == "threads collide":
            shared = self.rng.choice(["t / 2", "t % 32 / 2", "max(t, 1)", "0"])
            thread = f"({self.where()} ? {shared} : t)"
        elif mistake == "blocks collide":
            block = f"max(b - {self.where()}, 0)"
        kind = self.rng.choice(["store", "update"])
        code = self.access(element, array, f"{block} * {extent} + {index.format(thread)}", kind)
        if mistake == "neighbour's output":
            neighbour = f"(b + {self.rng.choice([1, self.blocks - 1])}) % {self.blocks}"
            place = element.at(array, f"{neighbour} * {extent} + {index.format('t')}")
            code += f"\nif ({self.where()}) {element.load(place)}"
        return code

    def load(self):
        """The blocks read their own parts of an array, or all the same part."""
        element, (index, extent) = self.element(), self.layout(1024)
        parts = self.rng.choice([1, self.blocks])
        array = self.global_array(element, parts * extent, const=True)
        thread = self.rng.choice(["t", self.other_thread()])
        return element.load(element.at(array, f"b % {parts} * {extent} + {index.format(thread)}"))

    def product(self):
        element, depth = self.rng.choice([FLOAT, DOUBLE]), self.rng.randint(2, 5)
        left = self.global_array(element, self.rows * depth, const=True)
        right = self.global_array(element, depth * self.columns, const=True)
        term = f"{left}[row * {depth} + j] * {right}[j * {self.columns} + column]"
        loop = f"for (int j = 0; j < {depth}; j++) {element.variable} += {term};"
        return braced(f"if (row < {self.rows} && column < {self.columns})", loop)

    def atomic(self, element, array, bins):
        operations = ["Add", "Max", "Xor"] if element is INT else ["Add"]
        index = self.rng.choice(["0", f"t % {bins}", f"(unsigned)k % {bins}"])
        call = f"atomic{self.rng.choice(operations)}(&{array}[{index}], {element.variable})"
        return self.rng.choice([f"{call};", f"{call};", element.load(call)])

    def global_atomic(self):
        element, bins = self.rng.choice([INT, INT, FLOAT, DOUBLE]), self.rng.choice([1, 7, 64])
        return self.atomic(element, self.global_array(element, bins), bins)

    def under_divergence(self, statement):
        """Perhaps puts the statement in a branch or a short loop, where a warp's threads part."""
        form, condition = self.rng.randrange(6), self.rng.choice(CONDITIONS)
        if form == 0:
            return braced(f"if ({condition})", statement)
        if form == 1:
            return braced(f"if ({condition})", statement) + braced(" else", self.arithmetic())
        if form == 2:
            count = self.rng.choice(["2", "t % 3", "(k & 3)"])
            return braced(f"for (int turns = {count}; turns > 0; turns--)", statement)
        return statement

    # Statements that the threads of a block must all reach

    def shuffle(self):
        """Reads only lanes that exist, since the last warp may not be full."""
        lanes = f"min(32, {self.threads} - t / 32 * 32)"
        forms = [("_up", "3"), ("", "0"), ("", f"(unsigned)k % {lanes}")]
        if self.threads % 32 == 0:
            forms += [("_down", "4"), ("_xor", "17")]
        (form, lane), variable = self.rng.choice(forms), self.rng.choice("klfd")
        return f"{variable} = __shfl{form}_sync(~0u >> (32 - {lanes}), {variable}, {lane});"

    def exchange(self, mistake=None):
        """Each thread writes an element, waits at a barrier, and reads another thread's."""
        element = self.element()
        index, extent = self.layout(MOST_SHARED_BYTES // element.bytes)
        if mistake == "unwritten shared memory" or self.rng.random() < 0.75:
            array = self.shared_array(element, extent)
        else:
            array = self.global_array(element, self.blocks * extent)
            index = f"b * {extent} + {index}"
        barrier, other = "__syncthreads();", self.other_thread()
        if self.rng.random() < 0.25:
            barrier, other = "__syncwarp();", f"min(t ^ 5, {self.threads - 1})"

        write = self.access(element, array, index.format("t"), "store")
        read = element.load(element.at(array, index.format(other)))
        if self.rng.random() < 0.2:  # Reads one byte, so that accesses of two sizes meet.
            byte = f"({index.format(other)}) * {element.bytes} + t % {element.bytes}"
            read = BYTE.load(f"((unsigned char *){array})[{byte}]")
        wait = barrier
        if mistake == "missing barrier":
            wait = f"if (!{self.where()}) {barrier}"
        elif mistake == "unwritten shared memory":
            write = f"if (!({self.where()} && t % 3 != 1)) {write}"
        if self.rng.random() < 0.3:
            return braced("for (int j = 0; j < 3; j++)", "\n".join([write, wait, read, barrier]))
        return "\n".join([write, wait, read])

    def shared_atomic(self, mistake=None):
        element, bins = self.rng.choice([INT, INT, FLOAT]), self.rng.choice([1, 7, 32])
        array = self.shared_array(element, bins)
        clears = f"t < {bins}"
        if mistake == "uncleared shared counters":
            clears += f" && !{self.where()}"
        return "\n".join(
            [
                f"if ({clears}) {array}[t] = 0;",
                "__syncthreads();",
                self.under_divergence(self.atomic(element, array, bins)),
                "__syncthreads();",
                element.load(f"{array}[t % {bins}]"),
            ]
        )

    # The whole kernel

    def right_statement(self):
        if self.rng.random() < 0.35:
            together = [self.exchange, self.exchange, self.shuffle, self.shared_atomic]
            return self.rng.choice(together)()
        alone = [self.arithmetic, self.guarded_access, self.store, self.load, self.product]
        return self.under_divergence(self.rng.choices(alone, [3, 3, 2, 2, 1])[0]())

    def source(self, statements):
        first, last = [], []
        for element in (INT, LONG, FLOAT, DOUBLE):
            place = f"{self.global_array(element, self.blocks * self.threads)}[i]"
            first.append(f"{element.name} {element.variable} = {place};")
            last.append(f"{place} = {element.variable};")
        indexes = [
            "int y = threadIdx.z * blockDim.y + threadIdx.y, t = y * blockDim.x + threadIdx.x;",
            f"int b = blockIdx.y * gridDim.x + blockIdx.x, i = b * {self.threads} + t;",
            f"int row = blockIdx.y * {self.height} + y;",
            "int column = blockIdx.x * blockDim.x + threadIdx.x;",
        ]
        head = f"__global__ void random_kernel({', '.join(self.parameters)})"
        body = "\n".join([*self.shared, *indexes, *first, *statements, *last])
        # Some kernels use neither row nor column, and the compiler's warning would be a finding.
        return f"#pragma nv_diag_suppress declared_but_not_referenced\n{braced(head, body)}\n"


# Each mistake, and the method that writes a statement with it.
MISTAKES = {
    "off by one": Writer.guarded_access,
    "missing guard": Writer.guarded_access,
    "misaligned vector": Writer.guarded_access,
    "threads collide": Writer.store,
    "blocks collide": Writer.store,
    "neighbour's output": Writer.store,
    "missing barrier": Writer.exchange,
    "unwritten shared memory": Writer.exchange,
    "uncleared shared counters": Writer.shared_atomic,
}


def make(seed):
    """The kernel for a seed, which is the same each time. About a third have no mistake."""
    rng = random.Random(seed)
    mistakes = rng.sample(list(MISTAKES), rng.randrange(3))
    needs_two_blocks = bool({"blocks collide", "neighbour's output"} & set(mistakes))
    block = rng.choice(BLOCKS)
    if block[1] == 1:
        grid = rng.choice([2 if needs_two_blocks else 1, 2, 3, 8, 17, 40]), 1, 1
    else:
        grid = rng.randint(2 if needs_two_blocks else 1, 7), rng.randint(1, 6), 1

    writer = Writer(seed, rng, grid, block)
    statements = [writer.right_statement() for _ in range(rng.randint(3, 7))]
    statements += [MISTAKES[mistake](writer, mistake) for mistake in mistakes]
    if rng.random() < 0.15:
        statements.append(writer.under_divergence(writer.global_atomic()))
    rng.shuffle(statements)
    source = writer.source(statements)
    return Case(source, grid, block, tuple(writer.arrays), tuple(mistakes))
