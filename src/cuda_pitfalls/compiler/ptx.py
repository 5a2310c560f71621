"""The syntax of PTX: a module's variables and functions, and a function's statements."""

import functools
import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_TOP_LEVEL = re.compile(
    r"^[ \t]*(?:\.(?:visible|weak|extern|common)\s+)*\.(entry|func|global|const|shared)\b",
    re.MULTILINE,
)
_FUNCTION_HEAD = re.compile(
    r"\s*(?:\((?P<results>[^)]*)\))?\s*(?P<name>[\w$%]+)\s*(?:\((?P<parameters>[^)]*)\))?"
    r"(?P<directives>(?:\.pragma[^;]*;|[^{;])*)(?P<end>[{;])"
)
_DECLARATION = re.compile(
    r"(?P<directives>(?:\s*\.(?:align\s+\d+|attribute\([^)]*\)|[\w:]+))+)\s*(?P<name>[\w$%]+)"
    r"(?P<extents>(?:\[\d*\])*)\s*(?:=(?P<initial>.*))?",
    re.DOTALL,
)
_STATEMENT = re.compile(r"\s*(?:\.loc\b([^\n]*)|([{}])|([\w$%]+)\s*:(?!:)|([^;]*);)")
_INSTRUCTION = re.compile(r"(?:@(!?[\w$%]+)\s+)?([\w.:]+)\s*(.*)", re.DOTALL)
_OPERAND = re.compile(r"\s*(\{[^}]*\}|\([^)]*\)|\[[^\]]*\]|[^,]+)\s*,?")
_BRACE = re.compile(r"[{}]")
_FILE = re.compile(r'\.file\s+(\d+)\s+"([^\n]*)"')

# Follows a name that is private to one of several source files, and comes before that one's number.
UNIT_MARK = "__unit"
_PLAIN_TYPES = {
    "b": "bool",
    "c": "char",
    "s": "short",
    "i": "int",
    "l": "long",
    "x": "long long",
    "h": "unsigned char",
    "t": "unsigned short",
    "j": "unsigned",
    "m": "unsigned long",
    "y": "unsigned long long",
    "f": "float",
    "d": "double",
}


@dataclass(frozen=True)
class Variable:
    """A declared piece of memory, or a parameter."""

    name: str
    space: str
    element: str
    size: int
    alignment: int
    is_array: bool
    initial: tuple[str, ...]

    @property
    def element_bytes(self) -> int:
        return type_bits(self.element) // 8


class Statement(NamedTuple):
    """An instruction, a directive such as ".reg", or a label (whose opcode is ":")."""

    opcode: str
    text: str
    guard: str | None
    scope: tuple[int, ...]
    places: tuple[tuple[int, int], ...]  # (file, line), then those of the calls it was inlined at


@dataclass(frozen=True)
class Function:
    name: str
    is_kernel: bool
    parameters: tuple[Variable, ...]
    results: tuple[Variable, ...]
    directives: str
    body: str

    @property
    def max_threads(self) -> int | None:
        """The limit that `__launch_bounds__` set."""
        found = re.search(r"\.maxntid\s+([\d, ]+)", self.directives)
        return math.prod(map(int, found[1].split(","))) if found else None

    @property
    def file(self) -> int | None:
        """The number of the one that defines it."""
        found = re.search(r"\.loc\s+(\d+)", self.body)
        return int(found[1]) if found else None

    def statements(self) -> Iterator[Statement]:
        scope: tuple[int, ...] = ()
        places: tuple[tuple[int, int], ...] = ()
        for number, found in enumerate(_STATEMENT.finditer(self.body)):
            location, brace, label, text = found.groups()
            if location:
                pairs = re.findall(r"(?:^|inlined_at)\s+(\d+)\s+(\d+)", location)
                places = tuple((int(file), int(line)) for file, line in pairs)
            elif brace:
                scope = (*scope, number) if brace == "{" else scope[:-1]
            elif label:
                yield Statement(":", label, None, scope, places)
            elif parts := _INSTRUCTION.match(text):
                guard, opcode, rest = parts.groups()
                if opcode.startswith("."):
                    opcode, rest = "." + opcode.split(".")[1], text
                yield Statement(opcode, rest, guard, scope, places)


class Ptx:
    """A PTX module. Function bodies stay text until they are needed."""

    def __init__(self, text: str) -> None:
        self.files = {int(number): path for number, path in _FILE.findall(text)}
        self.functions: dict[str, Function] = {}
        self.variables: dict[str, Variable] = {}
        code, position = _COMMENT.sub("", _FILE.sub("", text)), 0
        while found := _TOP_LEVEL.search(code, position):
            if found[1] in ("entry", "func"):
                position = self._read_function(code, found.end(), found[1] == "entry")
            else:
                position = code.index(";", found.end())
                variable = declaration(code[found.start() : position])
                self.variables[variable.name] = variable

    def _read_function(self, code: str, position: int, is_kernel: bool) -> int:
        head = _FUNCTION_HEAD.match(code, position)
        assert head is not None
        if head["end"] == ";":
            return head.end()
        depth, end = 1, head.end()
        for brace in _BRACE.finditer(code, end):
            depth, end = depth + (1 if brace[0] == "{" else -1), brace.start()
            if depth == 0:
                break
        parameters, results = (
            tuple(map(declaration, operands(head[part] or "")))
            for part in ("parameters", "results")
        )
        body = code[head.end() : end]
        self.functions[head["name"]] = Function(
            head["name"], is_kernel, parameters, results, head["directives"], body
        )
        return end


@functools.cache
def type_bits(name: str) -> int:
    """The width of a type such as "u32" or "f16x2"; 1 for "pred"; 0 if `name` is no type."""
    found = re.fullmatch(r"(?:[busf]|bf|tf)(\d+)(?:x(\d))?", name)
    return int(found[1]) * int(found[2] or 1) if found else int(name == "pred")


def declaration(text: str) -> Variable:
    found = _DECLARATION.fullmatch(text.strip())
    assert found is not None, text
    words = re.findall(r"\.(\w+)", found["directives"])
    element = next((word for word in words if type_bits(word)), "b64")
    element_bytes = type_bits(element) // 8
    extents = [int(extent or 0) for extent in re.findall(r"\[(\d*)\]", found["extents"])]
    # After ".ptr", an alignment describes what a parameter points to.
    alignment = re.search(r"\.align\s+(\d+)", found["directives"].partition(".ptr")[0])
    return Variable(
        name=found["name"],
        space=next(w for w in words if w in ("param", "global", "const", "shared", "local", "reg")),
        element=element,
        size=element_bytes * math.prod(extents),
        alignment=int(alignment[1]) if alignment else element_bytes,
        is_array=bool(extents),
        initial=tuple(re.findall(r"[^\s,{}]+", found["initial"] or "")),
    )


def operands(text: str) -> list[str]:
    return [operand.strip() for operand in _OPERAND.findall(text.strip())]


def literal(text: str, type_name: str) -> int | None:
    """The bits of a number written in PTX, as a `type_name`; None if `text` is no number."""
    if not (text[0].isdigit() or text[0] == "-"):
        return None
    value: float
    if text[:2].lower() in ("0f", "0d"):
        written = bytes.fromhex(text[2:])
        if len(written) * 8 == type_bits(type_name):
            return int.from_bytes(written)
        (value,) = struct.unpack(">f" if len(written) == 4 else ">d", written)
    elif "." in text or type_name in ("f32", "f64"):
        value = float(text)
    else:
        digits = text.rstrip("Uu")
        whole = int(digits, 8 if re.fullmatch(r"-?0\d+", digits) else 0)
        return whole & ((1 << type_bits(type_name)) - 1)
    return int.from_bytes(struct.pack(">f" if type_bits(type_name) == 32 else ">d", value))


def type_name(symbol: str) -> str:
    """As `source_name`, with a template's arguments if they are plain types."""
    found = re.search(rf"\wI([{''.join(_PLAIN_TYPES)}]+)EE?$", symbol)
    arguments = ", ".join(map(_PLAIN_TYPES.__getitem__, found[1])) if found else ""
    is_template = arguments and symbol.startswith("_Z")
    return f"{source_name(symbol)}<{arguments}>" if is_template else source_name(symbol)


def source_name(symbol: str) -> str:
    """The qualified name in a mangled symbol: "_ZN3img4blurEPf" gives "img::blur"."""
    symbol = re.sub(rf"{UNIT_MARK}\d+$", "", symbol)
    if symbol.startswith("_ZZ"):  # a function's own variable, whose name comes last
        endings = re.finditer(r"(?=E(\d{1,3})(\w+))", symbol)
        names = [
            f[2][: int(f[1])] for f in endings if re.fullmatch(rf"\w{{{f[1]}}}(_\d|__\d+_)?", f[2])
        ]
        return names[0] if names else symbol
    start = re.match(r"_Z(N?)L?", symbol)
    if not start:
        return symbol
    names, position = [], start.end()
    while length := re.match(r"L?(\d+)", symbol[position:]):
        position += length.end() + int(length[1])
        names.append(symbol[position - int(length[1]) : position])
        if not start[1]:
            break
    hidden = ("_GLOBAL__N", "_INTERNAL")
    return "::".join(name for name in names if not name.startswith(hidden)) or symbol
