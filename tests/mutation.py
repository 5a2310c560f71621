"""Small changes to a solution, and a far longer search than `check` makes to judge them by."""

import itertools
import random
import re

from cuda_pitfalls import CompileError, UsageError
from cuda_pitfalls.compiler.source import blank, without_comments
from cuda_pitfalls.course.check import search
from cuda_pitfalls.course.check.search import Trial
from cuda_pitfalls.course.check.verdict import Examiner, judge
from cuda_pitfalls.support import effort

# fmt: off
SWAPS = {
    "<": ["<=", ">"], "<=": ["<"], ">": [">=", "<"], ">=": [">"], "==": ["!=", ">=", "<="],
    "!=": ["==", ">"], "+": ["-"], "-": ["+"], "*": ["+"], "/": ["*", "%"], "//": ["%"], "%": ["/"],
    "+=": ["=", "-="], "*=": ["+="], "/=": ["-="], "//=": ["-="], "++": ["+=2"], "&&": ["||"],
    "||": ["&&"], "or": ["and"], "not": [""], "True": ["False"], "False": ["True"],
    "min": ["max"], "max": ["min"], "abs": [""], "atomicAdd": ["atomicMax", "atomicAdd_block"],
    "atomicMax": ["atomicExch", "atomicMax_block"], ".x": [".y"], ".y": [".x"],
    "blockDim": ["gridDim"], "gridDim": ["blockDim"], "blockIdx": ["threadIdx"],
    "__syncthreads": ["__syncwarp", "__threadfence"], "__syncwarp": ["__threadfence_block"],
    "__threadfence": ["__threadfence_block"], "__shared__": [""], "4LL": ["4", "4u"],
    "int": ["short", "unsigned"], "float": ["int"], "long long": ["int", "unsigned"],
    "int32": ["int16", "int64"], "float32": ["float64"], "zeros": ["malloc"],
    "launch_raw": ["launch"],
}
# fmt: on
TOKEN = re.compile(r"long long|\.[xy]\b|\w+|//=?|\+\+|&&|\|\||<<|>>|[-+*/<>=!]=?|%")
LONGER = 10  # times the budget of `check`, after every corner of the sliders


def mutants(text, is_python):
    """Each with a description: an operator, a constant, a type or a name changed; a line gone."""
    code = (
        re.sub("#.*", lambda found: blank(found[0]), text) if is_python else without_comments(text)
    )
    for token in TOKEN.finditer(code):
        old, line = token[0], code.count("\n", 0, token.start()) + 1
        others = SWAPS.get(old, [])
        if old.isdigit():
            number = int(old)
            others = map(
                str, sorted({number + 1, abs(number - 1), number // 2, 2 * number} - {number})
            )
        for new in others:
            where = f"line {line}, column {token.start() - code.rfind(chr(10), 0, token.start())}"
            yield f"{where}: {old} to {new!r}", text[: token.start()] + new + text[token.end() :]
    lines = text.split("\n")
    for number, line in enumerate(code.split("\n")):
        if line.startswith("    ") and (
            ":" not in line if is_python else line.rstrip()[-1:] == ";"
        ):
            rest = re.match(" *", line)[0] + ("pass" if is_python else ";")
            yield (
                f"line {number + 1} dropped",
                "\n".join([*lines[:number], rest, *lines[number + 1 :]]),
            )


def mutants_of(exercise):
    return list(mutants(exercise.version("fixed").text, exercise.is_about_host_code))


def long_search(exercise, version, times=LONGER):
    """The first failure within the sliders, at settings chosen apart from those of `check`."""
    examiner, rng = Examiner(exercise, version), random.Random(1)
    names, ranges = [knob.name for knob in exercise.knobs], [knob.values for knob in exercise.knobs]

    def draw(values):
        spread = int((len(values) + 1) ** rng.random()) - 1
        return rng.choice(
            [rng.choice(values), values[spread], values[spread], values[0], values[-1]]
        )

    def attempt(values):
        trial = Trial(
            dict(zip(names, values, strict=True)),
            rng.randint(-9999, 9999),
            rng.choice(examiner.cards),
        )
        return examiner.attempt(trial)

    for corner in itertools.product(*({min(each), max(each)} for each in ranges)):
        if failure := attempt(corner):
            return failure
    left = times * search.BUDGET
    while left > 0:
        with effort.metered(search.BUDGET / 4) as meter:
            try:
                if failure := attempt(map(draw, ranges)):
                    return failure
            except effort.Overspent:
                pass
        left -= 1 + effort.price(meter.counts)
    return None


def fate(exercise, text, times=LONGER):
    """One of: does not compile, refused, right, missed. With the failure that `check` missed."""
    try:
        version = exercise.version_from(text)
        if not judge(exercise, version).passed:
            return "refused", None
    except (CompileError, UsageError):
        return "does not compile", None
    failure = long_search(exercise, version, times)
    return "missed" if failure else "right", failure
