"""A marked function means the same in machine code as in Python."""

import ctypes
import importlib.util
import itertools
import random

import numpy as np
import pytest

from cuda_pitfalls.simulator.native import functions, linking, marks, plain
from cuda_pitfalls.simulator.storage import address_in

HEAD = """
from cuda_pitfalls.simulator.native.marks import native
from cuda_pitfalls.simulator.native.pointers import I64, U8
from cuda_pitfalls.simulator.native.primitives import *
@native
def f(a: int, b: int, c: int) -> int:
"""
Function = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 4)
FORMS = [
    *(f"({{}} {each} {{}})" for each in ("+", "-", "*", "&", "|", "^", "and", "or")),
    *(f"({{}} {each} {{}})" for each in ("<", "<=", "==", "!=", ">", ">=")),
    *(f"({{}} {each} ({{}} & 63))" for each in ("<<", ">>")),
    *(f"({{}} {each} {by})" for each in ("//", "%") for by in (8, 7, -4, "({} % 9 - 4 or 5)")),
    *("(-{})", "(~({} + 0))", "(not {})", "abs({} >> 1)", "min({}, {}, {})", "max({}, {})"),
    *("({} if {} else {})", "({} < {} <= {})"),
]
STATEMENTS = [
    "a, b = {}, {}",
    "a = c = {}",
    "b ^= {}",
    "if (n := {}) & 1:\n c += n",
    "if {} & 1:\n a = {}\nelif {} & 6 == 0:\n return {}\nelse:\n c -= {}",
    "for n in range({} % 4, {} % 9, {} % 3 * 2 - 3):\n if {} & 1:\n  continue\n a += n + {}",
    "for n in range({} % 5):\n n += {}\n b += n",
    "n = 5\nwhile n:\n n -= 1\n c += {}\n if {} & 2:\n  break",
]


@pytest.fixture
def define(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_PITFALLS_CACHE", str(tmp_path))
    before = dict(marks.marked)

    def define(*lines):
        path = tmp_path / "example.py"
        path.write_text(HEAD + "".join(f"    {line}\n" for line in lines))
        spec = importlib.util.spec_from_file_location("example", path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module.f

    yield define
    for function in marks.marked.keys() - before.keys():
        del marks.marked[function]


def in_machine_code(function):
    symbol = function.__code__.co_filename
    module = linking.optimise(linking.parse(functions.translate(function, symbol)))
    address = linking.load({symbol: lambda: linking.object_code(module)}, "")[symbol]
    plain.wrap_marked()
    return Function(address)


def filled(form, dice, depth):
    def part():
        if depth and dice.random() < 0.8:
            return filled(dice.choice(FORMS), dice, depth - 1)
        return dice.choice(["a", "b", "c", "a", "b", "c", "0", "1", "-3"])

    return form.format(*(part() for _ in range(form.count("{}"))))


@pytest.mark.parametrize("seed", range(12))
def test_a_random_function_gives_what_python_gives(define, seed):
    dice = random.Random(seed)
    body = "\n".join(filled(each, dice, 2) for each in dice.sample(STATEMENTS, len(STATEMENTS)))
    function = define(*body.splitlines(), "return a * 31 + b * 17 + c")
    compiled = in_machine_code(function)
    for _ in range(200):
        words = [dice.getrandbits(bits) - (1 << bits - 1) for bits in dice.choices((3, 64), k=3)]
        assert compiled(*words) == function(*words), words


@ctypes.CFUNCTYPE(*[ctypes.c_int64] * 5)
def _handler(first, second, third, fourth):
    return first ^ second >> 1 ^ third >> 2 ^ fourth >> 3


def _edge_word(dice):
    edge = dice.choice([0, 0, 1 << 31, 1 << 32, 1 << 63, dice.getrandbits(64)])
    return ctypes.c_int64(edge + dice.randint(-2, 2)).value


@pytest.mark.parametrize(
    "line",
    [
        "c = first_lane(b) + 100 * count_lanes(c) + 10_000 * last_lane(c)",
        f"c = call({ctypes.cast(_handler, ctypes.c_void_p).value}, a, b, c, 5)",
        "copy(a, a + 256, b & 255); fill(a + 256, c, b >> 8 & 255); prefetch(c)",
        "set_lanes(I64(a), b, c)",
        "c = lanes_within(I64(a), b, c) << 32 | lanes_equal(I64(a), b)",
        "store_lanes(a, 8, -1, gather((words_in(I64(a)) & 63 * 8) + a, b))",
        "c = lanes_like_next(I64(a)) << 32 | (words_in(I64(a)) >= b)",
        "poke_lanes(a, 1 << (c & 3), b, peek_lanes(a + 256, 1 << (c >> 2 & 3), b >> 1))",
        "w = words_in(I64(a)); store_lanes(a, 8, -1, only(b, w * c - (w >> (c & 63)) | spread(3)))",
        "w = (lane_numbers() << (b & 63)) ^ words_in(I64(a)); c = w[c & 31] + (w < b) + (w != c)",
    ],
    ids=itertools.count(),  # one line holds an address
)
def test_the_primitives_agree_with_their_machine_code(define, line):
    function = define(line, "return c")
    compiled, dice, memory = in_machine_code(function), random.Random(0), np.zeros(64, np.int64)
    for _ in range(200):
        memory[:] = before = [_edge_word(dice) for _ in memory]
        words = address_in(memory), _edge_word(dice), _edge_word(dice)
        expected = compiled(*words), memory.tolist()
        memory[:] = before
        assert (function(*words), memory.tolist()) == expected, words


@pytest.mark.parametrize(
    "line", ["a = b / c", "a = [b]", "print(a)", "a = U8(b)", "a = 1 if U8(b) else 0", "del a"]
)
def test_what_has_no_machine_code_is_refused_at_its_line(define, line):
    with pytest.raises(SyntaxError) as refusal:
        functions.translate(define("b += 1", line), "example")
    assert refusal.value.lineno == HEAD.count("\n") + 2
