"""Seeded random kernels: every supported instruction on hard operands, and random programs."""

import itertools
import random
import re

import numpy as np

import gpuadd

THREADS = 1024
SIGNED, UNSIGNED, BITS = (["s16", "s32", "s64"], ["u16", "u32", "u64"], ["b16", "b32", "b64"])
INTEGERS, WORDS = SIGNED + UNSIGNED, ["s32", "u32", "s64", "u64"]
ROUNDINGS = ["rn", "rz", "rm", "rp"]
ORDERED = ["eq", "ne", "lt", "le", "gt", "ge"]
UNORDERED = [*(f"{name}u" for name in ORDERED), "num", "nan"]


def forms(template, **choices):
    """In a form, <=t> is the result, <t> a random operand of that type, and <n> a small count."""
    return [
        template.format(**dict(zip(choices, picked, strict=True)))
        for picked in itertools.product(*choices.values())
    ]


def shown(predicate="p"):
    return f"selp.u32 <=u32>, 1, 0, {predicate}"


def divided(op, t):
    """A divisor of 0 is made 1, since the result would be undefined."""
    x = {"16": "h", "32": "r", "64": "w"}[t[1:]]
    divisor = f"mov.{t} {x}, <{t}>; setp.eq.{t} p, {x}, 0; selp.{t} {x}, 1, {x}, p"
    return f"{divisor}; {op}.{t} <={t}>, <{t}>, {x}"


COIN = "setp.lt.s32 q, <s32>, 0"
EXACT = {
    "integers": [
        *forms(
            "{op}.{t} <={t}>, <{t}>, <{t}>",
            op=["add", "sub", "mul.lo", "mul.hi", "min", "max"],
            t=INTEGERS,
        ),
        *(divided(op, t) for op in ("div", "rem") for t in INTEGERS),
        *forms("{op}.{t} <={t}>, <{t}>, <{t}>, <{t}>", op=["mad.lo", "mad.hi", "sad"], t=INTEGERS),
        *forms("{op}.sat.s32 <=s32>, <s32>, <s32>", op=["add", "sub"]),
        *forms("mul.wide.{k}16 <={k}32>, <{k}16>, <{k}16>", k="su"),
        *forms("mul.wide.{k}32 <={k}64>, <{k}32>, <{k}32>", k="su"),
        *forms("mad.wide.{k}32 <={k}64>, <{k}32>, <{k}32>, <{k}64>", k="su"),
        *forms("mul24.{half}.{t} <={t}>, <{t}>, <{t}>", half=["lo", "hi"], t=WORDS[:2]),
        *forms("mad24.{half}.{t} <={t}>, <{t}>, <{t}>, <{t}>", half=["lo", "hi"], t=WORDS[:2]),
        *forms("{op}.{t} <={t}>, <{t}>", op=["abs", "neg"], t=SIGNED),
        *forms("dp4a.{t}.{u} <=b32>, <b32>, <b32>, <b32>", t=WORDS[:2], u=WORDS[:2]),
        *forms(
            "{op}.cc.{t} <={t}>, <{t}>, <{t}>; "
            "{op}c.cc.{t} <={t}>, <={t}>, <{t}>; {op}c.{t} <={t}>, <={t}>, 0",
            op=["add", "sub"],
            t=WORDS,
        ),
        *forms(
            "mad.lo.cc.{t} <={t}>, <{t}>, <{t}>, <{t}>; "
            "madc.hi.cc.{t} <={t}>, <{t}>, <{t}>, <={t}>; addc.{t} <={t}>, <={t}>, 0",
            t=WORDS,
        ),
    ],
    "bits": [
        *forms("{op}.{t} <={t}>, <{t}>, <{t}>", op=["and", "or", "xor"], t=BITS),
        *forms("not.{t} <={t}>, <{t}>", t=BITS),
        *forms("lop3.b32 <=b32>, <b32>, <b32>, <b32>, {table}", table=[0x96, 0xE8, 0x1B]),
        *forms("shl.{t} <={t}>, <{t}>, <n>", t=BITS),
        *forms("shr.{t} <={t}>, <{t}>, <n>", t=BITS + INTEGERS),
        *forms(
            "shf.{side}.{mode}.b32 <=b32>, <b32>, <b32>, <n>", side="lr", mode=["wrap", "clamp"]
        ),
        *forms("{op}.{t} <=u32>, <{t}>", op=["popc", "clz"], t=BITS[1:]),
        *forms("{op}.{t} <=u32>, <{t}>", op=["bfind", "bfind.shiftamt"], t=WORDS),
        *forms("brev.{t} <={t}>, <{t}>", t=BITS[1:]),
        *forms("bfe.{t} <={t}>, <{t}>, <n>, <n>", t=WORDS),
        *forms("bfi.{t} <={t}>, <{t}>, <{t}>, <n>, <n>", t=BITS[1:]),
        *forms("and.b32 r, <n>, 31; fns.b32 <=u32>, <b32>, r, {n}", n=[-3, -1, 0, 1, 4]),
        *forms("bmsk.{m}.b32 <=b32>, <n>, <n>", m=["clamp", "wrap"]),
        "prmt.b32 <=b32>, <b32>, <b32>, <b32>",
        "mov.b32 <=b32>, {<b16>, <b16>}",
        "mov.b64 <=b64>, {<b32>, <b32>}",
        "mov.b64 <=b64>, {<b16>, <b16>, <b16>, <b16>}",
        "mov.b64 {r, <=b32>}, <b64>",
        "mov.b32 {<=b16>, _}, <b32>",
        *forms("mov.u32 <=u32>, %%lanemask_{which}", which=["eq", "lt", "le", "gt", "ge"]),
        *forms("mov.u32 <=u32>, {name}", name=["%%laneid", "WARP_SZ", "%%dynamic_smem_size"]),
    ],
    "floats": [
        *forms(
            "{op}.{r}{m}.f32 <=f32>, <f32>, <f32>",
            op=["add", "sub", "mul"],
            r=ROUNDINGS,
            m=["", ".ftz", ".sat"],
        ),
        *forms("div.{r}{m}.f32 <=f32>, <f32>, <f32>", r=ROUNDINGS, m=["", ".ftz"]),
        *forms("fma.{r}{m}.f32 <=f32>, <f32>, <f32>, <f32>", r=ROUNDINGS, m=["", ".ftz", ".sat"]),
        *forms("{op}.{r}{m}.f32 <=f32>, <f32>", op=["rcp", "sqrt"], r=ROUNDINGS, m=["", ".ftz"]),
        *forms("{op}.{r}.f64 <=f64>, <f64>, <f64>", op=["add", "sub", "mul", "div"], r=ROUNDINGS),
        *forms("fma.{r}.f64 <=f64>, <f64>, <f64>, <f64>", r=ROUNDINGS),
        *forms("{op}.{r}.f64 <=f64>, <f64>", op=["rcp", "sqrt"], r=ROUNDINGS),
        # Just below the smallest normal, where it matters whether rounding or flushing comes first.
        *forms(
            "add.u32 r, <n>, 0x7fffe0; {op} <=f32>, r, {rest}",
            op=["mul.rn.ftz.f32", "mul.rp.ftz.f32"],
            rest=["0f3F7FFFFF", "0f3F7FFFFE", "0f3F7FFFF0"],
        ),
        "add.u32 r, <n>, 0x7fffe0; fma.rn.ftz.f32 <=f32>, r, 0f3F7FFFFF, 0f00000000",
        "add.u32 r, <n>, 0x7fffe0; div.rn.ftz.f32 <=f32>, r, 0f3F800001",
        *forms("mad.rn.{t} <={t}>, <{t}>, <{t}>, <{t}>", t=["f32", "f64"]),
        *forms("{op}.{t} <={t}>, <{t}>, <{t}>", op=["min", "max", "copysign"], t=["f32", "f64"]),
        *forms("{op}.ftz.f32 <=f32>, <f32>, <f32>", op=["min", "max"]),
        *forms("{op}.{t} <={t}>, <{t}>", op=["abs", "neg"], t=["f16", "f16x2", "f32", "f64"]),
        *forms(
            "{op}.rn{m}.{t} <={t}>, <{t}>, <{t}>",
            op=["add", "sub", "mul"],
            m=["", ".ftz", ".sat"],
            t=["f16", "f16x2"],
        ),
        *forms(
            "fma.rn{m}.{t} <={t}>, <{t}>, <{t}>, <{t}>", m=["", ".ftz", ".sat"], t=["f16", "f16x2"]
        ),
    ],
    "conversions": [
        *forms("cvt.{t}.{u} <={t}>, <{u}>", t=["s8", "u8", *INTEGERS], u=["s8", "u8", *INTEGERS]),
        *forms("cvt.sat.{t}.{u} <={t}>, <{u}>", t=["s8", "u8", "s16", "u16"], u=WORDS),
        *forms("cvt.sat.{t}.{u} <={t}>, <{u}>", t=WORDS[:2], u=WORDS[2:]),
        *forms(
            "cvt.{r}.{t}.{u} <={t}>, <{u}>",
            r=ROUNDINGS,
            t=["f16", "f32", "f64"],
            u=["s8", *INTEGERS],
        ),
        *forms(
            "cvt.{r}i.{t}.{u} <={t}>, <{u}>",
            r=ROUNDINGS,
            t=["u8", *INTEGERS],
            u=["f16", "f32", "f64"],
        ),
        *forms("cvt.{r}i.{t}.{t} <={t}>, <{t}>", r=ROUNDINGS, t=["f16", "f32", "f64"]),
        *forms("cvt.{r}.f16.{u} <=f16>, <{u}>", r=ROUNDINGS, u=["f32", "f64"]),
        *forms("cvt.{r}{m}.f32.f64 <=f32>, <f64>", r=ROUNDINGS, m=["", ".ftz"]),
        *forms("cvt{m}.f64.f32 <=f64>, <f32>", m=["", ".ftz"]),
        *forms("cvt.{t}.f16 <={t}>, <f16>", t=["f32", "f64"]),
        *forms("cvt.{m}.f32.f32 <=f32>, <f32>", m=["sat", "ftz", "rpi.ftz"]),
    ],
    "comparisons": [
        *forms("setp.{c}.{t} p, <{t}>, <{t}>; " + shown(), c=ORDERED, t=INTEGERS),
        *forms("setp.{c}.u32 p, <u32>, <u32>; " + shown(), c=["lo", "ls", "hi", "hs"]),
        *forms(
            "setp.{c}.{t} p, <{t}>, <{t}>; " + shown(),
            c=ORDERED + UNORDERED,
            t=["f16", "f32", "f64"],
        ),
        *forms(
            COIN + "; setp.lt.{op}.ftz.f32 p|q, <f32>, <f32>, !q; selp.u32 <=u32>, 1, 0, {p}",
            op=["and", "or", "xor"],
            p="pq",
        ),
        *forms("setp.gt.f16x2 p|q, <f16x2>, <f16x2>; selp.u32 <=u32>, 1, 0, {p}", p="pq"),
        *forms("set.leu.{t}.{u} <={t}>, <{u}>, <{u}>", t=["u32", "f32"], u=["f32", "f64"]),
        *forms("set.lt.{t}.s64 <={t}>, <s64>, <s64>", t=["s32", "f32"]),
        *forms("set.ge.{t}.f16 <={t}>, <f16>, <f16>", t=["f16", "u16", "u32"]),
        *forms("set.neu.{t}.f16x2 <={t}>, <f16x2>, <f16x2>", t=["f16x2", "u32"]),
        *forms(
            "testp.{c}.{t} p, <{t}>; " + shown(),
            c=["finite", "infinite", "number", "notanumber", "normal", "subnormal"],
            t=["f32", "f64"],
        ),
        *forms(COIN + "; selp.{t} <={t}>, <{t}>, <{t}>, q", t=["b16", "s32", "f32", "f64"]),
        *forms(
            COIN + "; setp.gt.u32 p, <n>, 20; {op}.pred p, p, q; not.pred p, p; " + shown(),
            op=["and", "or", "xor"],
        ),
        COIN + "; mov.b32 <=b32>, 5; @!q add.s32 <=b32>, <=b32>, -7",
        "rem.u32 r, <n>, 3; T: .branchtargets A, B, C; mov.b32 <=b32>, 0; brx.idx r, T; "
        "A: add.s32 <=b32>, <=b32>, 1; B: add.s32 <=b32>, <=b32>, 2; C: add.s32 <=b32>, <=b32>, 4",
    ],
    "warps": [
        *forms(
            "shfl.sync.{mode}.b32 <=b32>|p, <b32>, <n>, {c}, -1; @p not.b32 <=b32>, <=b32>",
            mode=["up", "down", "bfly", "idx"],
            c=[0, 31, 0x1800, 0x181F, 0x101F, 11],
        ),
        *forms(
            "setp.gt.u32 q, <n>, {n}; vote.sync.{mode}.pred p, {q}, -1; " + shown(),
            n=[0, 68],
            mode=["all", "any", "uni"],
            q=["q", "!q"],
        ),
        COIN + "; vote.sync.ballot.b32 <=b32>, q, -1",
        *forms("match.any.sync.{t} <=b32>, <{t}>, -1", t=BITS[1:]),
        "min.u32 r, <n>, 1; match.all.sync.b32 <=b32>|p, r, -1; @p add.s32 <=b32>, <=b32>, 9",
        "bar.warp.sync -1; activemask.b32 <=b32>",
        COIN + "; bar.red.popc.u32 <=u32>, 0, q",
        *forms(
            "setp.gt.u32 q, <n>, {n}; barrier.red.{op}.pred p, 0, !q; " + shown(),
            n=[0, 99],
            op=["and", "or"],
        ),
        "nanosleep.u32 1; membar.cta; fence.sc.gpu; barrier.sync 0; mov.b32 <=b32>, <b32>",
    ],
    "memory": [
        *forms(
            "st.{s}.{t} [{s}_], <{t}>; ld.{s}.{t} <={t}>, [{s}_]",
            s=["global", "shared"],
            t=["s8", "u8", "f32", "f64", *INTEGERS],
        ),
        *forms(
            "st.{s}.b64 [{s}_], <b64>; ld.volatile.{s}.{t} <=b64>, [{s}_+4]",
            s=["global", "shared"],
            t=["s8", "u16", "s32"],
        ),
        *forms(
            "st.{s}.v2.b32 [{s}_], {{<b32>, <b32>}}; ld.{s}.v2.b16 {{h, <=b16>}}, [{s}_+4]",
            s=["global", "shared"],
        ),
        "st.release.gpu.b32 [global_], <b32>; ld.acquire.gpu.b32 <=b32>, [global_]",
        *forms(
            "cvt.u64.u32 w, shared_; cvta.shared.u64 w, w; isspacep.{s} p, w; " + shown(),
            s=["global", "shared", "local"],
        ),
        *(
            f"st.{s}.b{bits} [{s}_], <{t}>; {form}; ld.{s}.b{bits} <={t}>, [{s}_]"
            for s in ["global", "shared"]
            for op, types in {
                "add": ["u32", "s32", "u64", "f32", "f64"],
                "add.noftz": ["f16", "f16x2"],
                **dict.fromkeys(["min", "max"], WORDS),
                **dict.fromkeys(["inc", "dec"], ("u32",)),
                **dict.fromkeys(["and", "or", "xor", "exch"], BITS[1:]),
                "cas": BITS,
            }.items()
            for t in types
            for bits in [32 if t == "f16x2" else t[1:]]
            for form in [f"atom.{s}.{op}.{t} <={t}>, [{s}_], <{t}>" + f", <{t}>" * (op == "cas")]
        ),
        "st.b32 [global_], <b32>; atom.add.u32 <=u32>, [global_], <u32>",
        "st.b32 [global_], <b32>; red.add.u32 [global_], <u32>; ld.b32 <=b32>, [global_]",
    ],
}

APPROXIMATE = [
    *forms(
        "{op}.approx{m}.f32 <=f32>, <f32>",
        op=["rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2"],
        m=["", ".ftz"],
    ),
    *forms("div.{m}.f32 <=f32>, <f32>, <f32>", m=["approx", "full"]),
    "tanh.approx.f32 <=f32>, <f32>",
    *forms("{op}.f64 <=f64>, <f64>", op=["rcp.approx.ftz", "rsqrt.approx", "rsqrt.approx.ftz"]),
]


def bits_in(kind):
    return 32 if kind in ("n", "f16x2") else int(kind[1:])


def _hard_values(kind, rng):
    """A third are edge cases, a third lie close together, and a third are any bits."""
    bits = bits_in(kind)
    if kind == "n":
        return [rng.randrange(70) for _ in range(THREADS)]
    if kind == "f16x2":
        halves = zip(_hard_values("f16", rng), _hard_values("f16", rng), strict=True)
        return [low | high << 16 for low, high in halves]
    top = 1 << bits - 1
    if kind[0] == "f":
        dtype = np.dtype(f"f{bits // 8}")
        info = np.finfo(dtype)
        numbers = [0, 0.5, 1, 1.5, 2.5, 255.5, 65504, np.inf, info.max, info.tiny, info.eps / 2]
        numbers += [2.0**31, 2.0**32, 2.0**63, 2.0**64, 65520, 2.0**-25, 2.0**-126] * (bits > 16)
        near = [rng.uniform(-4, 4) for _ in range(THREADS)]
        edges, near = (np.array(x, dtype).view(f"u{bits // 8}").tolist() for x in (numbers, near))
        edges = [
            (x + step) % top | sign for x in edges for step in (-1, 0, 0, 1) for sign in (0, top)
        ]
    else:
        edges = [0, 1, 2, 31, 32, 255, top - 1, top, top + 1, 2 * top - 2, 2 * top - 1]
        near = [rng.randrange(-300, 300) for _ in range(THREADS)]
    choices = ([rng.choice(edges), x, rng.getrandbits(bits)] for x in near)
    return [rng.choice(three) % 2**bits for three in choices]


def _tame_values(kind, rng):
    values = np.array([rng.uniform(0.01, 3) for _ in range(THREADS)], f"f{bits_in(kind) // 8}")
    return values.view(f"u{values.itemsize}").tolist()


_OPERAND = re.compile(r"<(=?)(\w+)>")
_REGISTERS = {8: ("ushort", "h"), 16: ("ushort", "h"), 32: ("uint", "r"), 64: ("ulong", "l")}


def build(listed, tame=False):
    """Gives a kernel with a row of results for each form, its operands, and each form's rows."""
    lines, operands, rows = [], [], []
    for i, form in enumerate(listed):
        rng, inputs = random.Random(form), []
        result = bits_in(next(kind for same, kind in _OPERAND.findall(form) if same))

        def number(found, rng=rng, inputs=inputs):
            if found[1]:
                return "%0"
            name, letter = _REGISTERS[bits_in(found[2])]
            inputs.append(f'"{letter}"(({name})in[{len(operands)} * {THREADS} + i])')
            operands.append((_tame_values if tame else _hard_values)(found[2], rng))
            return f"%{2 + len(inputs)}"

        first = len(operands)
        text = _OPERAND.sub(number, form).replace("global_", "%1").replace("shared_", "%2")
        rows.append(slice(first, len(operands)))
        name, letter = _REGISTERS[result]
        given = ", ".join(['"l"(own)', '"r"(shared)', *inputs])
        lines.append(
            f'{{ {name} x; asm volatile("{{ .reg .pred p, q; .reg .b16 h; .reg .b32 r; '
            ".reg .b64 w; "
            f'{text}; }}" : "={letter}"(x) : {given} '
            f': "memory"); out[{i} * {THREADS} + i] = x & {2**result - 1}ul; }}'
        )
    source = f"""__global__ void forms(const ulong *in, ulong *out, ulong *scratch) {{
        __shared__ ulong tile[256];
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        ulong *own = scratch + i;
        uint shared = __cvta_generic_to_shared(tile + threadIdx.x);
        {chr(10).join(lines)}
    }}"""
    return gpuadd.Kernel(source, options=["--fmad=false"]), np.array(operands, "u8"), rows


def results_of(kernel, operands, count, device=None, block=256):
    out = np.zeros((count, THREADS), "u8")
    run = kernel[THREADS // block, block](operands, out, np.zeros(THREADS, "u8"), device=device)
    assert run.ok, run
    assert run.simulated == (device is None)
    return out


def random_program(seed):
    """Divergent branches and loops around calls, local arrays, shuffles and barriers."""
    rng = random.Random(seed)

    def integer(depth=2):
        if not depth:
            return rng.choice([*"wxyz", "i", str(rng.randrange(1, 99)) + "u"])
        a, b = integer(depth - 1), integer(rng.randrange(depth))
        return rng.choice(
            [
                *(f"({a} {op} {b})" for op in "+-*&|^"),
                *(f"({a} / ({b} | 1))", f"({a} % ({b} | 1))", f"({a} << {b} % 32)"),
                *(f"uint(int({a}) >> {b} % 32)", f"uint(short({a}))", f"min({a}, {b})"),
                *(f"uint(ulong({a}) * {b} >> 29)", f"({a} < {b} ? w : z)", f"mix({a}, {b})"),
                *(f"local[{a} % 5]", f"in[{a} % {THREADS}]", f"table[{a} % 4]"),
                f"uint(__float2int_rz(f * ({a} % 999)))",
                f"uint(__double2ll_rn(sqrt(double({a})) * f))",
            ]
        )

    def block(depth, in_loop):
        return "{ " + " ".join(statement(depth, in_loop) for _ in range(rng.randrange(1, 4))) + " }"

    def statement(depth, in_loop=False):
        test = f"{integer(1)} % {rng.randrange(2, 6)} == 0"
        sort = rng.randrange(9 if depth else 5)
        if sort < 2:
            return f"{rng.choice('wxyz')} += {integer()};"
        if sort == 2:
            return f"local[{integer(1)} % 5] = {integer()};"
        if sort == 3:
            return f"f = fminf(f * 0.75f + {integer(1)} % 1000 / 7.0f, 999);"
        if sort == 4:
            return f"if ({test}) {rng.choice(['break', 'continue']) if in_loop else 'w = ~w'};"
        if sort == 5:
            cases = (f"case {k}: {block(depth - 1, in_loop)} break;" for k in range(3))
            return f"switch ({integer(1)} % 4) {{ {' '.join(cases)} }}"
        if sort == 6:
            return f"if ({test}) {block(depth - 1, in_loop)} else {block(depth - 1, in_loop)}"
        return f"for (uint k = {integer(1)} % 5; k; k--) {block(depth - 1, True)}"

    def exchange():
        value = integer(1)
        return rng.choice(
            [
                f"x ^= __shfl_sync(~0u, {value}, y % 32);",
                f"y += __ballot_sync(~0u, {value} & 1);",
                f"tile[threadIdx.x] = {value}; __syncthreads(); "
                "z += tile[x % 128]; __syncthreads();",
                f"atomicAdd(out + {THREADS} + {value} % 16, w);",
            ]
        )

    body = "\n".join(f"{statement(3)}\n{exchange()}" for _ in range(6))
    return f"""__constant__ uint table[] = {{3, 141, 59265, 3589793}};
    __device__ __noinline__ uint mix(uint a, uint b) {{
        return a % 3 ? a * 31 + b : b ? mix(b, b >> 9) : a;
    }}
    __global__ void program(const uint *in, uint *out) {{
        __shared__ uint tile[128];
        uint i = blockIdx.x * blockDim.x + threadIdx.x, w = in[i], x = w >> 7, y = w * 5, z = i;
        uint local[5] = {{w, x, y, z, 1}};
        float f = 1;
        {body}
        out[i] = w + 3 * x + 5 * y + 7 * z + local[w % 5] + __float_as_uint(f);
    }}"""


def run_program(seed, device=None):
    kernel = gpuadd.Kernel(random_program(seed), options=["--fmad=false"])
    rng = random.Random(seed)
    given = np.array([rng.getrandbits(32) for _ in range(THREADS)], "u4")
    out = np.zeros(THREADS + 16, "u4")
    run = kernel[THREADS // 128, 128](given, out, device=device)
    assert run.ok, run
    assert run.simulated == (device is None)
    return out
