"""Every form of every supported instruction, as inline PTX on edge and random operands."""

import functools
import itertools
import random
import re

import numpy as np

from cuda_pitfalls import Kernel
from cuda_pitfalls.compiler.ptx import type_bits
from cuda_pitfalls.simulator.instructions import lookup

CASES = 512
INT, ROUND = "{s16,u16,s32,u32,s64,u64}", "{rn,rz,rm,rp}"
ANY_INT = "{s8,u8,s16,u16,s32,u32,s64,u64}"
SHORT, HALF, BRAIN = "{f16,f16x2,bf16,bf16x2}", "{f16,f16x2}", "{bf16,bf16x2}"
CONDITION = "{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}"

FAMILIES = {
    "integer": f"""
        {{add,sub,min,max,div,rem,sad}}.{INT} {{add,sub}}.sat.s32 {{abs,neg}}.{{s16,s32,s64}}
        {{add,min,max}}.{{s16x2,u16x2}} {{min,max}}.relu.{{s32,s16x2}}
        {{mul,mad}}.{{lo,hi}}.{INT} {{mul,mad}}.wide.{{s16,u16,s32,u32}}
        {{mul24,mad24}}.{{lo,hi}}.{{s32,u32}}
        {{add.cc,sub.cc,addc,subc,addc.cc,subc.cc}}.{{u32,s32,u64}}
        {{mad,madc}}.{{lo,hi}}.cc.{{u32,s32,u64}} madc.{{lo,hi}}.u32
        {{dp4a,dp2a.lo,dp2a.hi}}.{{u32,s32}}.{{u32,s32}}
        setp.{{eq,ne,lt,le,gt,ge}}.{INT} setp.{{lo,ls,hi,hs}}.u32 setp.{{eq,ne}}.b32
        set.{{lt,eq}}.u32.{{s32,u64}}
        {{vabsdiff4,vabsdiff2}}.{{u32.u32.u32,s32.s32.s32}}{{,.add}}""",
    "bits": """
        {mov,and,or,xor,not}.{pred,b16,b32,b64} {cnot,shl,selp}.{b16,b32,b64} selp.{f32,f64}
        {pack,unpack}.{b16.2,b16.4,b32.2} shr.{s16,u16,s32,u32,s64,u64,b32} lop3.b32 fns.b32
        shf.{l,r}.{wrap,clamp}.b32 {popc,clz,brev,bfi}.{b32,b64} bmsk.{wrap,clamp}.b32 prmt.b32
        {bfind,bfind.shiftamt,bfe}.{s32,u32,s64,u64}""",
    "floating": f"""
        {{add,sub,mul,div,fma,rcp,sqrt}}.{ROUND}.{{f32,ftz.f32,f64}} {{add,sub,mul}}.{{f32,f64}}
        {{add,mul,fma}}.rn.sat.f32 mad.rn.{{f32,f64}} {{abs,neg,min,max}}.{{f32,ftz.f32,f64}}
        {{min,max}}.NaN.f32 copysign.{{f32,f64}} setp.{CONDITION}.{{f32,f64}} setp.{{eq,lt}}.ftz.f32
        set.{{lt,neu}}.u32.{{f32,f64}}
        testp.{{finite,infinite,number,notanumber,normal,subnormal}}.{{f32,f64}}""",
    "short": f"""
        {{add,sub,mul,fma.rn,fma.rn.relu,abs,neg,min,max,min.NaN,max.NaN}}.{SHORT}
        {{add,sub,mul,fma.rn}}.{{ftz,sat}}.{HALF} {{add,mul}}.rn.{SHORT} setp.{CONDITION}.{SHORT}
        set.{{lt,equ}}.{{f16.f16,f16x2.f16x2,u32.f16x2,bf16x2.bf16x2,u32.bf16x2,u16.f16}}""",
    "approximate": f"""
        {{rcp,sqrt,rsqrt,ex2,lg2,sin,cos}}.approx.{{f32,ftz.f32}}
        div.{{approx,full}}.{{f32,ftz.f32}}
        tanh.approx.f32 tanh.approx.{SHORT} ex2.approx.{HALF} ex2.approx.ftz.{BRAIN}
        {{rcp,rsqrt}}.approx.ftz.f64 rsqrt.approx.f64""",
    "convert": f"""
        cvt.{ANY_INT}.{ANY_INT} cvt.sat.{{s8,u8,s16,u16}}.{{s32,u32,s64}}
        cvt.sat.{{s32.u32,u32.s32,s32.s64,u64.s64,s64.u64}}
        cvt.{ROUND}.{{f16,bf16,f32,f64}}.{INT} cvt.rn.{{f16,f32}}.{{s8,u8}}
        cvt.{ROUND}i.{INT}.{{f16,bf16,f32,f64}} cvt.rzi.{{s8,u8}}.{{f16,f32,f64}}
        cvt.rpi.ftz.s32.f32
        cvt.{ROUND}i.{{f16.f16,bf16.bf16,f32.f32,f64.f64}}
        cvt.{ROUND}.{{f32.f64,f16.f32,f16.f64,bf16.f32,bf16.f64}}
cvt.{{f32.f16,f32.bf16,f64.f32,f64.f16,f64.bf16,sat.f32.f32,ftz.f32.f32,ftz.f64.f32,rn.ftz.f32.f64}}
        cvt.{{rn,rz,rn.relu}}.{{f16x2,bf16x2}}.f32 cvt.rn.{{f16.bf16,bf16.f16}}
        cvt.{{rna,rn,rz}}.tf32.f32""",
    "atomic": """
        update.{min,max}.{s32,u32,s64,u64} update.{and,or,xor,exch}.{b32,b64} update.{inc,dec}.u32
        update.add.{u32,s32,u64,f32,f64,f16,f16x2,bf16,bf16x2}""",
}


def expand(word):
    found = re.search(r"\{([^{}]*)\}", word)
    if not found:
        return [word]
    return [
        each for choice in found[1].split(",") for each in expand(word.replace(found[0], choice, 1))
    ]


def opcodes(family):
    return [opcode for word in FAMILIES[family].split() for opcode in expand(word)]


def _float_edges(name):
    values = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        0.5,
        1.5,
        -2.5,
        3.0,
        0.1,
        255.5,
        -32768.5,
        65519.0,
        2.0**31,
        -(2.0**63),
    ]
    dtype = {"f16": np.float16, "f64": np.float64}.get(name, np.float32)
    info = np.finfo(dtype)
    values += [np.inf, -np.inf, np.nan, info.max, info.tiny]
    with np.errstate(over="ignore"):
        bits = np.array(values, dtype).view(f"u{info.bits // 8}").tolist()
    return [*(each >> 16 if name == "bf16" else each for each in bits), 1]


def _operands(opcode, position, name):
    """Every pair of 20 edge values in the first two positions, then random ones."""
    rng = random.Random(f"{opcode} {position}")
    bits = type_bits(name)
    if name.endswith("x2"):
        low = _operands(opcode, position, name[:-2])
        return [a | b << 16 for a, b in zip(low, reversed(low), strict=True)]
    if "f" in name:
        edges = _float_edges(name)

        def draw():
            if rng.random() < 0.3:
                return rng.getrandbits(bits)
            value = rng.uniform(-1, 1) * 2 ** rng.randint(-3, 8)
            raw = np.array(value, {"f16": "f2", "f64": "f8"}.get(name, "f4"))
            return int(raw.view(f"u{raw.itemsize}")) >> 16 * (name == "bf16")

    else:
        top = 1 << bits - 1
        edges = [
            0,
            1,
            2,
            3,
            7,
            8,
            15,
            16,
            31,
            32,
            33,
            63,
            64,
            255,
            -1,
            -2,
            -7,
            top,
            top - 1,
            top + 1,
        ]

        def draw():
            return rng.getrandbits(rng.choice([bits, bits, min(bits, 5), rng.randint(1, bits)]))

    picks = [
        pair[position] if position < 2 else rng.choice(edges)
        for pair in itertools.product(edges, edges)
    ]
    if position == 0 and len(lookup(opcode).inputs) == 1:
        picks = edges
    return [each % (1 << bits) for each in (*picks, *(draw() for _ in range(CASES - len(picks))))]


def input_types(opcode):
    """As PTX names them: the table holds the 16-bit floats as plain bits."""
    found, last = lookup(opcode), opcode.rpartition(".")[2]
    types = list(found.inputs[:2] if opcode.startswith("update") else found.inputs)
    return [last] * len(types) if "f16" in last else types


def _statement(opcode):
    """Reads in[0], in[1]... and leaves its results, packed, in `r`."""
    found = lookup(opcode)
    ins = [f"a{n}" for n in range(len(input_types(opcode)))]
    outs = [f"d{n}" for n in range(len(found.outputs))]
    lines = [".reg .b64 w;", "mov.b64 %0, 0;"]
    for n, (name, t) in enumerate(zip(ins, found.inputs, strict=False)):
        bits = type_bits(t)
        lines += (
            [f".reg .pred {name};", f"setp.ne.b64 {name}, %{n + 1}, 0;"]
            if bits == 1
            else [f".reg .b{bits} {name};", f"cvt.u{bits}.u64 {name}, %{n + 1};"]
        )
    lines += [
        f".reg .{'pred' if t == 'pred' else f'b{type_bits(t)}'} {name};"
        for name, t in zip(outs, found.outputs, strict=True)
    ]
    name, _, rest = opcode.partition(".")
    if name in ("addc", "subc", "madc"):
        carry = ins.pop()
        setter = (
            f"sub.cc.u32 {carry}, 0, {carry};"
            if name == "subc"
            else f"add.cc.u32 {carry}, {carry}, -1;"
        )
        lines += [f"and.b32 {carry}, {carry}, 1;", setter]
    if name == "lop3":
        ins[3] = "0x69"
    if name == "fns":
        lines += ["and.b32 a1, a1, 31;", "rem.s32 a2, a2, 32;"]
    if name == "update":
        bits, flags = type_bits(found.outputs[0]), ".noftz" * ("f16" in rest)
        update, _, t = rest.partition(".")
        lines += [
            f"st.b{bits} [%5], a0;",
            f"atom.{update}{flags}.{t} d0, [%5], a1;",
            f"ld.b{bits} d0, [%5];",
        ]
    elif name == "pack":
        lines.append(f"mov.b{type_bits(found.outputs[0])} d0, {{{', '.join(ins)}}};")
    elif name == "unpack":
        lines.append(f"mov.b{type_bits(found.inputs[0])} {{{', '.join(outs)}}}, a0;")
    else:
        lines.append(f"{opcode} {'d0' if '.cc' in opcode else '|'.join(outs)}, {', '.join(ins)};")
    if ".cc" in opcode:
        lines.append("subc.u32 d1, 0, 0;" if name.startswith("sub") else "addc.u32 d1, 0, 0;")
    for name, t in zip(outs, found.outputs, strict=True):
        widen = (
            f"selp.u64 w, 1, 0, {name};" if t == "pred" else f"cvt.u64.u{type_bits(t)} w, {name};"
        )
        lines += [widen, "mad.lo.u64 %0, %0, 65537, w;"]
    return (
        f'asm volatile("{{ {" ".join(lines)} }}" : "=l"(r) : '
        '"l"(in[0]), "l"(in[1]), "l"(in[2]), "l"(in[3]), "l"(out) : "memory");'
    )


def source(family):
    steps = "\n".join(
        f"{_statement(opcode)} *out = r; out += {CASES}; in += 4 * {CASES};"
        for opcode in opcodes(family)
    )
    return f"""__global__ void all(const unsigned long long* in, unsigned long long* out) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        unsigned long long r; in += 4 * i; out += i;
        {steps}
    }}"""


@functools.cache
def operands(family):
    table = np.zeros((len(opcodes(family)), CASES, 4), np.uint64)
    for row, opcode in enumerate(opcodes(family)):
        for position, name in enumerate(input_types(opcode)):
            table[row, :, position] = _operands(opcode, position, name)
    return table


def results(family, on):
    out = np.zeros((len(opcodes(family)), CASES), np.uint64)
    run = Kernel(source(family), "all")(CASES // 128, 128, (operands(family), out), on=on)
    assert run.error is None
    assert not run.findings
    return dict(zip(opcodes(family), run.args[1], strict=True))
