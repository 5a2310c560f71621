"""One source, compiled on demand for the simulator and for a GPU."""

import functools
import json
import re
from dataclasses import dataclass
from pathlib import Path

from cuda_pitfalls.compiler import (
    doubts,
    elf,
    nvrtc,
    pasted,
    process,
    shared_types,
    stripping,
    unnamed,
)
from cuda_pitfalls.compiler.array_markers import with_array_markers
from cuda_pitfalls.compiler.cubin import register_counts
from cuda_pitfalls.compiler.debug_info import UNKNOWN, CType, DebugInfo, Declared
from cuda_pitfalls.compiler.log import MAIN_FILE, compile_error, messages_in
from cuda_pitfalls.compiler.process import Output, Request
from cuda_pitfalls.compiler.ptx import Function, Ptx, Variable, source_name
from cuda_pitfalls.compiler.source import Source
from cuda_pitfalls.support import cache
from cuda_pitfalls.support.errors import CompileError, UsageError

# The newest whose PTX the simulator knows. As everywhere, 90 is compute capability 9.0.
DEFAULT_ARCHITECTURE = 90
_OPTIONS = ("-std=c++17", "-default-device", "-device-int128", "--pre-include=pitfalls_prelude.h")

# What these declare for device code is built into NVRTC or stands in the prelude.
_EMPTY_HEADERS = """
    algorithm array assert.h cassert cfloat chrono climits cmath complex cstddef cstdint cstdio
    cstdlib cstring ctime ctype.h cuda.h cuda_profiler_api.h cuda_runtime.h cuda_runtime_api.h
    device_launch_parameters.h errno.h float.h fstream functional getopt.h inttypes.h iomanip
    iostream limits.h malloc.h map math.h memory memory.h numeric random set sstream stdbool.h
    stddef.h stdexcept stdint.h stdio.h stdlib.h string string.h sys/time.h sys/types.h time.h
    unistd.h vector
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Parameter:
    name: str
    type: CType
    offset: int
    size: int


@dataclass(frozen=True)
class Entry:
    """A kernel in a module."""

    module: "Module"
    name: str
    symbol: str
    parameters: tuple[Parameter, ...]

    def registers(self, architecture: int) -> int:
        """Those that a thread needs. The first answer costs a compilation."""
        cubin = self.module.cubin(architecture)
        return cubin.registers[cubin.symbol(self.symbol)]


@dataclass(frozen=True)
class Cubin:
    code: bytes
    registers: dict[str, int]

    def symbol(self, in_ptx: str) -> str:
        return unnamed.respelled(in_ptx, self._symbols)

    @functools.cached_property
    def _symbols(self) -> str:
        return " ".join(each.name for each in elf.read(self.code)[1])


class Module:
    """`instance` names a kernel that the compiler would leave out, such as `scale<int>`."""

    def __init__(
        self, source: Source, instance: str | None = None, architecture: int = DEFAULT_ARCHITECTURE
    ) -> None:
        self.source, self.instance, self._architecture = source, instance, architecture
        debug = self._compile_ptx("-G")
        self.ptx = Ptx(_text_of(debug))
        self.debug_info = DebugInfo(self.ptx.debug_sections)
        self.ptx.debug_sections = ""
        self._instance_symbols = debug.lowered_names
        self.warnings, self.lacks_markers = messages_in(debug.log), debug.lacks_markers
        self._cubins: dict[int, Cubin] = {}
        self._variants: dict[int, Module] = {}
        if doubts.may_need_too_much_memory(self.ptx):
            self.cubin(architecture)

    def for_architecture(self, architecture: int) -> "Module":
        """Raises CompileError if such a card could not have it."""
        if self._has_assembly:
            self.cubin(architecture)
        if architecture == self._architecture or not self._may_depend_on_card:
            return self
        if architecture not in self._variants:
            self._variants[architecture] = load_module(self.source, self.instance, architecture)
        return self._variants[architecture]

    @functools.cached_property
    def _has_assembly(self) -> bool:
        return doubts.has_assembly(self.source)

    @functools.cached_property
    def _may_depend_on_card(self) -> bool:
        return doubts.may_depend_on_card(self.source, self.ptx, _EMPTY_HEADERS)

    @functools.cached_property
    def optimised_ptx(self) -> Ptx:
        return Ptx(self.respelled(_text_of(self._compile_ptx("-lineinfo"))))

    def respelled(self, text: str) -> str:
        """With this module's symbols for those of another compilation of its source."""
        return unnamed.respelled(text, " ".join([*self.ptx.functions, *self.ptx.variables]))

    def cubin(self, architecture: int) -> Cubin:
        if architecture not in self._cubins:
            output = self._compile("CUBIN", self.source, f"-arch=sm_{architecture}", "-lineinfo")
            code = output.code or b""
            self._cubins[architecture] = Cubin(code, register_counts(code))
        return self._cubins[architecture]

    @functools.cached_property
    def may_call_undefined(self) -> bool:
        """In a kernel other than the one that is launched."""
        return len(self.kernels) > 1 and doubts.may_call_undefined(self.source, self.ptx)

    @functools.cached_property
    def can_signal(self) -> bool:
        """Whether one block could wait for another, without a race."""
        return doubts.may_poll(self.ptx)

    @functools.cached_property
    def uses_heap(self) -> bool:
        return any(re.search(r"\bmalloc,", each.body) for each in self.ptx.functions.values())

    @functools.cached_property
    def has_variables(self) -> bool:
        return bool(self._own_variables)

    @functools.cached_property
    def _own_variables(self) -> dict[str, Variable]:
        """Without the constants that CUDA's headers declare."""
        words = set(re.findall(r"\w+", "\n".join(self.source.texts)))
        return {
            source_name(symbol): variable
            for symbol, variable in self.ptx.variables.items()
            if variable.space != "shared"
            and (symbol.startswith("_ZZ") or set(source_name(symbol).split("::")) <= words)
        }

    @functools.cached_property
    def kernels(self) -> list[Entry]:
        return [self._entry(each) for each in self.ptx.functions.values() if each.is_kernel]

    def kernels_named(self, name: str) -> list[Entry]:
        if self.instance:
            return [entry for entry in self.kernels if entry.symbol in self._instance_symbols]
        exact = [entry for entry in self.kernels if name in (entry.name, entry.symbol)]
        return exact or [entry for entry in self.kernels if entry.name.endswith(f"::{name}")]

    def variable(self, name: str) -> Variable:
        """The `__constant__` or `__device__` variable that the learner calls `name`."""
        own = self._own_variables
        matches = [each for full, each in own.items() if full.endswith(f"::{name}")]
        if name in own or len(matches) == 1:
            return own.get(name) or matches[0]
        raise UsageError(
            f"{self.source.file_name} has no __constant__ or __device__ variable named {name!r}. "
            f"It has: {', '.join(own) or 'none'}."
        )

    def declared(self, variable: Variable, function: str = "") -> Declared:
        """`function` is one that uses the variable."""
        if found := self.debug_info.variables_at(variable.name).get(0):
            return found
        name, info = source_name(variable.name), self.debug_info
        pointers = info.types_named(shared_types.PREFIX + name, function)
        fitting = (
            each.target
            for each in pointers
            if each.target and each.target.total_size == variable.size
        )
        return Declared(name, next(fitting, UNKNOWN))

    def _entry(self, function: Function) -> Entry:
        declared = self.debug_info.parameters(function.name)
        if len(declared) != len(function.parameters):
            declared = [Declared("", UNKNOWN)] * len(function.parameters)
        parameters = tuple(
            Parameter(name or f"argument {number}", c_type, offset, variable.size)
            for number, ((name, c_type, _), variable, offset) in enumerate(
                zip(declared, function.parameters, parameter_offsets(function), strict=True), 1
            )
        )
        return Entry(self, source_name(function.name), function.name, parameters)

    def _compile_ptx(self, option: str) -> Output:
        """For a newer card, only the learner's own text is told the true architecture."""
        if self._architecture <= DEFAULT_ARCHITECTURE:
            return self._compile("PTX", self.source, f"-arch=compute_{self._architecture}", option)
        return self._compile(
            "PTX",
            self.source.with_word_replaced("__CUDA_ARCH__", "__CARD_ARCH__"),
            f"-arch=compute_{DEFAULT_ARCHITECTURE}",
            f"-D__CARD_ARCH__={self._architecture}0",
            option,
        )

    def _compile(self, product: str, source: Source, *options: str) -> Output:
        options = (*_OPTIONS, *options)
        instances = [self.instance] if self.instance else []

        def compile_texts(texts: list[str]) -> Output:
            headers = dict.fromkeys(_EMPTY_HEADERS, "")
            headers.update(zip(source.header_names, texts[1:], strict=True))
            request = Request(texts[0], MAIN_FILE, headers, list(options), instances, product)
            return process.output_for(request, source.file_name)

        def build() -> bytes:
            texts = stripping.without_host_code(source.texts)
            marked = list(map(_with_markers, texts)) if "-G" in options else texts
            output = compile_texts(marked)
            if lacks_markers := output.code is None and marked != texts:
                output = compile_texts(texts)  # errors must quote the learner's own lines
            if output.code is None:
                raise compile_error(output.log, source)
            facts = output.log, output.lowered_names, lacks_markers
            return json.dumps(facts).encode() + b"\n" + output.code

        key = (source.text, source.headers, instances, options, nvrtc.identity(), _own_digest())
        head, _, code = cache.cached("kernels", key, build).partition(b"\n")
        log, lowered_names, lacks_markers = json.loads(head)
        return Output(code, log, tuple(lowered_names), lacks_markers)


def _with_markers(text: str) -> str:
    return with_array_markers(shared_types.with_type_markers(text))


def parameter_offsets(function: Function) -> list[int]:
    offsets, end = [], 0
    for parameter in function.parameters:
        offsets.append(end + -end % parameter.alignment)
        end = offsets[-1] + parameter.size
    return offsets


@functools.lru_cache(maxsize=32)
def load_module(
    source: Source, instance: str | None = None, architecture: int = DEFAULT_ARCHITECTURE
) -> Module:
    return Module(source, instance, architecture)


def load_module_also_for(source: Source, architecture: int) -> Module:
    """As `load_module`, for a caller that will ask the module for `architecture` next.

    A library's headers take over a second for each card, so the two are compiled side by side.
    """
    if not doubts.headers_may_depend_on_card(source, _EMPTY_HEADERS):
        return load_module(source)
    with process.meanwhile(lambda: load_module(source, None, architecture)):
        return load_module(source)


def find_kernel(source: Source, name: str) -> Entry:
    if not isinstance(name, str):
        raise UsageError(f"A kernel's name must be text, not {type(name).__name__}.")
    module = load_module(source)
    found = module.kernels_named(name)
    if not found and re.fullmatch(r"[\w:]+(<[\w\s:,<>*+-]*>)?", name):
        try:
            found = load_module(source, name).kernels_named(name)
        except CompileError as error:
            if error.line is not None:
                raise
    if len(found) == 1:
        return found[0]
    if found:
        symbols = ", ".join(f"{entry.name} ({entry.symbol})" for entry in found)
        raise UsageError(f"{name!r} could mean several kernels. Name one of: {symbols}.")
    names = ", ".join(entry.name for entry in module.kernels) or "none"
    message = f"{source.file_name} has no __global__ function named {name!r}. Its kernels: {names}."
    if "template" in source.text:
        message += ' A template needs its arguments, as in "scale<float>".'
    raise UsageError("\n".join([message, *(remark for _, remark in pasted.remarks(source))]))


@functools.cache
def _own_digest() -> str:
    folder = nvrtc.STAND_IN_HEADERS
    return cache.digest_of_files(
        [*folder.parent.glob("*.py"), *filter(Path.is_file, folder.rglob("*"))]
    )


def _text_of(output: Output) -> str:
    return (output.code or b"").rstrip(b"\0").decode(errors="replace")
