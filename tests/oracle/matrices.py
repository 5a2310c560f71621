"""Every form of the tensor cores' instructions, as inline PTX on a warp's raw registers."""

import functools
import re
import zlib

import numpy as np

from cuda_pitfalls import Kernel
from tests.oracle.opcodes import expand

CASES, WORDS_IN, WORDS_OUT = 4, 768, 384
SHAPES, LAYOUTS = "{m16n16k16,m32n8k16,m8n32k16}", "{row,col}"
BITS = {"f16": 16, "bf16": 16, "tf32": 32, "f32": 32, "s8": 8, "u8": 8, "s32": 32}

FAMILIES = {
    "moves": f"""
        {{ld,st}}matrix.sync.aligned.m8n8.{{x1,x2,x4}}{{,.trans}}.shared.b16
        movmatrix.sync.aligned.m8n8.trans.b16
        wmma.load.{{a,b}}.sync.aligned.{LAYOUTS}.{{{SHAPES}.{{f16,bf16,s8,u8}},m16n16k8.tf32}}
        wmma.{{load.c,store.d}}.sync.aligned.{LAYOUTS}.{{{SHAPES}.{{f16,f32,s32}},m16n16k8.f32}}""",
    "products": f"""
        mma.sync.aligned.{{m16n8k8,m16n8k16}}.row.col.{{f16.f16.f16.f16,f32.f16.f16.f32}}
        mma.sync.aligned.{{m16n8k8,m16n8k16}}.row.col.f32.bf16.bf16.f32
        mma.sync.aligned.{{m16n8k4,m16n8k8}}.row.col.f32.tf32.tf32.f32
        mma.sync.aligned.{{m8n8k16,m16n8k16,m16n8k32}}.row.col.s32.{{s8.s8,u8.s8}}.s32
        mma.sync.aligned.m16n8k32.row.col.satfinite.s32.s8.u8.s32
        wmma.mma.sync.aligned.{{row.row,col.row,col.col}}.{SHAPES}.f32.f32
        wmma.mma.sync.aligned.row.col.{SHAPES}.{{f16.f16,f32.f32,f32.bf16.bf16.f32,s32.s8.s8.s32}}
        wmma.mma.sync.aligned.row.col.m16n16k16.{{f16.f32,f32.f16,s32.u8.u8.s32.satfinite}}
        wmma.mma.sync.aligned.col.row.{SHAPES}.{{f32.bf16.bf16.f32,s32.s8.s8.s32}}
        wmma.mma.sync.aligned.{{row.col,col.row}}.m16n16k8.f32.tf32.tf32.f32""",
}


def opcodes(family):
    return list(dict.fromkeys(each for word in FAMILIES[family].split() for each in expand(word)))


def _extent(opcode, role):
    m, n, k = map(int, re.search(r"m(\d+)n(\d+)k(\d+)", opcode).groups())
    return {"a": (m, k), "b": (k, n)}.get(role, (m, n))


def _register_count(opcode, role, t):
    if opcode.startswith("wmma") and role in "ab" and t == "f16":
        return 8
    rows, columns = _extent(opcode, role)
    return rows * columns * BITS[t] // 1024


def _fragments(opcode):
    """Of a product: the type and the number of registers of d, a, b and c."""
    types = [word for word in opcode.split(".") if word in BITS]
    types = types if len(types) == 4 else [types[0], "f16", "f16", types[1]]
    return [(t, _register_count(opcode, role, t)) for role, t in zip("dabc", types, strict=True)]


def _braces(name, count, first=0):
    return "{" + ", ".join(f"{name}{first + n}" for n in range(count)) + "}"


def _instruction(opcode):
    """Its operands, and how many registers it gives. %0 is `in`, %1 `out` and %2 a shared row."""
    if "mma.sync" in opcode:
        (_, d), (_, a), (_, b), (_, c) = _fragments(opcode)
        ins = _braces("a", a), _braces("a", b, 8), _braces("a", c, 16)
        return f"{_braces('d', d)}, {', '.join(ins)}", d
    if opcode.startswith("movmatrix"):
        return "d0, a0", 1
    if found := re.search(r"\.x(\d)", opcode):
        count = int(found[1])
        if opcode.startswith("ld"):
            return f"{_braces('d', count)}, [%2]", count
        return f"[%2], {_braces('a', count)}", 0
    _, _, role, _, _, layout, _, t = opcode.split(".")
    count = _register_count(opcode, role, t)
    line = _extent(opcode, role)[layout == "row"]
    stride = max(line, 128 // BITS[t]) + 128 // BITS[t]
    if role == "d":
        return f"[%1], {_braces('a', count)}, {stride}", 0
    return f"{_braces('d', count)}, [%0], {stride}", count


def _statement(opcode):
    operands, count = _instruction(opcode)
    lines = [".reg .b32 a<24>, d<8>;"]
    lines += [f"ld.b32 a{n}, [%3+{128 * n}];" for n in map(int, re.findall(r"a(\d+)", operands))]
    lines += [f"{opcode} {operands};", *(f"st.b32 [%4+{128 * n}], d{n};" for n in range(count))]
    statement = (
        f'asm volatile("{{ {" ".join(lines)} }}" :: "l"(in), "l"(out), "r"(row), "l"(in + t),'
        ' "l"(out + t) : "memory");'
    )
    if opcode.startswith("ldmatrix"):
        return f"copy(tile, in); {statement}"
    if opcode.startswith("stmatrix"):
        return f"copy(tile, out); {statement} copy(out, tile);"
    return statement


def source(family):
    steps = "\n".join(
        f"{_statement(opcode)} in += {CASES * WORDS_IN}; out += {CASES * WORDS_OUT};"
        for opcode in opcodes(family)
    )
    return f"""__device__ void copy(unsigned* to, const unsigned* from) {{
        __syncwarp();
        for (int i = threadIdx.x; i < {WORDS_OUT}; i += 32) to[i] = from[i];
        __syncwarp();
    }}
    extern "C" __global__ void all(const unsigned* in, unsigned* out) {{
        __shared__ __align__(16) unsigned tile[{WORDS_OUT}];
        int t = threadIdx.x;
        unsigned row = __cvta_generic_to_shared(tile + t * 7 % 32 * 12);
        in += blockIdx.x * {WORDS_IN}; out += blockIdx.x * {WORDS_OUT};
        {steps}
    }}"""


def _numbers(rng, t, case):
    """Eight registers: ordinary numbers, far-flung ones, tiny ones, or some of the edges."""
    count = 8 * 1024 // BITS[t]
    if t[0] in "su":
        words = rng.randint(0, 2**32, 256, np.int64)
        near_an_end = (words >> 14) + 2**31 - 2**17
        return (near_an_end if t == "s32" and case % 2 else words).astype("u4")
    info = np.finfo("f2" if t == "f16" else "f4")
    values = rng.uniform(-2, 2, count)
    if case == 1:
        values *= 2.0 ** rng.randint(-12, 7, count)
    if case == 2:
        lowest = info.minexp if t in ("f16", "f32") else info.minexp // 2
        values *= 2.0 ** (lowest + rng.randint(-12, 4, count)) * rng.randint(0, 2, count)
    if case == 3:
        edges = [np.inf, -np.inf, np.nan, info.max, -info.max, info.tiny / 4, 0.0, -0.0]
        values = np.where(rng.rand(count) < 0.04, rng.choice(edges, count), values)
    values = values.astype(info.dtype)
    return ((values.view("u4") >> 16).astype("u2") if t == "bf16" else values).view("u4")


@functools.cache
def operands(family):
    """What is only moved has, in its first two cases, the two halves of each byte's own place."""
    table = np.zeros((len(opcodes(family)), CASES, WORDS_IN), np.uint32)
    if family == "moves":
        places = np.arange(1, 4 * WORDS_IN + 1)
        table[:, :2] = np.array([places & 255, places >> 8], "u1").view("u4")
        return table
    for row, opcode in enumerate(opcodes(family)):
        rng = np.random.RandomState(zlib.crc32(opcode.encode()))
        for case in range(CASES):
            table[row, case] = np.concatenate(
                [_numbers(rng, t, case) for t, _ in _fragments(opcode)[1:]]
            )
    return table


def results(family, on):
    out = np.zeros((len(opcodes(family)), CASES, WORDS_OUT), np.uint32)
    run = Kernel(source(family), "all")(CASES, 32, (operands(family), out), on=on)
    assert run.error is None
    assert not run.findings
    return dict(zip(opcodes(family), run.args[1], strict=True))
