"""Any run, as a CUDA C++ program that nvcc builds. Its inputs and reference lie in a file
beside it.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cuda_pitfalls.compiler import host_code
from cuda_pitfalls.compiler.module import Module, Parameter
from cuda_pitfalls.compiler.ptx import source_name
from cuda_pitfalls.course.result import AnyOrder, Result
from cuda_pitfalls.errors import UsageError
from cuda_pitfalls.host import UNSET_BYTE
from cuda_pitfalls.plan import Argument, Array, Buffer, Launch, Plan, ReadThrough, Shape
from cuda_pitfalls.results import Run

_C_TYPES = {
    **{
        f"{kind}{bits // 8}": f"{name}{bits}_t"
        for kind, name in (("i", "int"), ("u", "uint"))
        for bits in (8, 16, 32, 64)
    },
    "i4": "int",
    "u4": "unsigned",
    "i8": "long long",
    "f4": "float",
    "f8": "double",
    "b1": "bool",
}
_SUPPORT = r"""
// ---- Host code. Build with: nvcc -lineinfo -arch=native FILE_NAME
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#undef CHECK
#define CHECK(call)                                                       \
    do {                                                                  \
        cudaError_t status = (call);                                      \
        if (status != cudaSuccess) {                                      \
            printf("%s at line %d\n", cudaGetErrorName(status), __LINE__); \
            exit(2);                                                      \
        }                                                                 \
    } while (0)

// The next `count` values of the data file.
template <typename T>
std::vector<T> read_next(size_t count) {
    extern FILE* data_file;
    std::vector<T> values(count);
    if (!data_file || fread(values.data(), sizeof(T), count, data_file) != count) {
        printf("Cannot read DATA_NAME. Run this program in the folder that holds it.\n");
        exit(3);
    }
    return values;
}
FILE* data_file = fopen("DATA_NAME", "rb");

// Compares an array with the next values of the data file.
// The first `unordered` may come in any order.
template <typename T, typename Reference>
size_t count_wrong(const T* array, size_t count, double tolerance, size_t unordered = 0) {
    std::vector<T> got(count);
    CHECK(cudaMemcpy(got.data(), array, count * sizeof(T), cudaMemcpyDefault));
    std::vector<Reference> expected = read_next<Reference>(count);
    std::sort(got.begin(), got.begin() + unordered);
    std::sort(expected.begin(), expected.begin() + unordered);
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        double allowed = tolerance * (1 + std::fabs((double)expected[i]));
        wrong += got[i] != expected[i] && !(std::fabs((double)got[i] - expected[i]) < allowed);
    }
    return wrong;
}
"""


def export(what: Result | Run, path: str | os.PathLike[str], overwrite: bool = False) -> Path:
    """Writes `path` and, beside it, the data file."""
    path = Path(path)
    run = what.run if isinstance(what, Result) else what
    modules = {launch.kernel.module for launch in run.plan.launches}
    if len(modules) != 1:
        raise UsageError("Only a run whose kernels come from one source can be exported.")
    if not re.fullmatch(r"[\w .+-]+\.cu", path.name):
        raise UsageError(
            "The file's name must end in .cu, and hold only letters, digits, spaces and . + - _,"
            f" not {path.name!r}."
        )
    data_path, program = path.with_suffix(".data"), _Program(run.plan)
    main = program.main(what if isinstance(what, Result) else None)
    support = _SUPPORT.replace("FILE_NAME", path.name).replace("DATA_NAME", data_path.name)
    files = {
        path: (_device_code(modules.pop()) + support + main).encode(),
        data_path: b"".join(program.data),
    }
    for file, content in files.items():
        if not overwrite and file.exists() and file.read_bytes() != content:
            raise UsageError(f"{file} exists. Choose another name, or pass overwrite=True.")
    try:
        for file, content in files.items():
            file.write_bytes(content)
    except OSError as error:
        raise UsageError(f"Cannot write {error.filename}: {error.strerror}.") from None
    return path


def _device_code(module: Module) -> str:
    """With its own headers pasted in. It comes first, so that tools give the learner's own
    lines.
    """
    names, texts = (
        ["", *(name for name, _ in module.source.headers)],
        [module.source.text, *(text for _, text in module.source.headers)],
    )
    pending = dict(
        zip(
            names,
            host_code.without_host_code(texts) if host_code.has_host_code(texts) else texts,
            strict=True,
        )
    )

    def paste(name: str) -> str:
        pattern = r'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"'
        return re.sub(
            pattern,
            lambda found: paste(found[1]) if found[1] in names else found[0],
            pending.pop(name, ""),
            flags=re.MULTILINE,
        )

    text = paste("")
    built_in = (
        ("printf", "cstdio"),
        ("assert", "cassert"),
        (r"u?int\d+_t", "cstdint"),
        ("(FLT|DBL)_(MAX|MIN|EPSILON)", "cfloat"),
    )
    needed = [
        f"#include <{header}>\n"
        for pattern, header in built_in
        if re.search(rf"\b{pattern}\b", text)
    ]
    return "".join([*needed, "#line 1\n" * bool(needed), text.rstrip(), "\n"])


def _c_type(array: Array) -> tuple[str, int]:
    name = _C_TYPES.get(array.dtype.str[1:])
    return (name, array.size) if name and name != "bool" else ("uint8_t", array.nbytes)


def _dimensions(shape: Shape) -> str:
    sizes = shape if shape[2] != 1 else shape[:2] if shape[1] != 1 else shape[:1]
    return str(sizes[0]) if len(sizes) == 1 else f"dim3({', '.join(map(str, sizes))})"


class _Program:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.data: list[bytes] = []
        self.names: dict[Buffer, str] = {}
        for buffer in plan.buffers:
            name = "d_" + re.sub(r"\W", "_", plan.name_of(buffer))
            self.names[buffer] = name + f"_{len(self.names) + 1}" * (name in self.names.values())

    def main(self, result: Result | None) -> str:
        lines = [line for buffer in self.plan.buffers for line in self._allocate(buffer)]
        for (_, symbol), array in self.plan.variables.items():
            lines.append(
                f"CHECK(cudaMemcpyToSymbol({source_name(symbol)}, {self._next(array)},"
                f" {array.nbytes}));"
            )
        lines += ["", *(line for launch in self.plan.launches for line in self._launch(launch))]
        lines += ["CHECK(cudaDeviceSynchronize());", ""]
        if result:
            lines += self._compare(result)
        lines += (
            f"CHECK({'cudaFreeHost' if each.is_pinned else 'cudaFree'}({name}));"
            for each, name in self.names.items()
        )
        lines.append("CHECK(cudaDeviceReset());")
        lines.append("return wrong != 0;" if result else "return 0;")
        return "\nint main() {\n" + "".join(f"    {line}".rstrip() + "\n" for line in lines) + "}\n"

    def _next(self, array: Array) -> str:
        self.data.append(array.tobytes())
        return "read_next<{}>({}).data()".format(*_c_type(array))

    def _allocate(self, buffer: Buffer) -> Iterator[str]:
        name, (element, count) = self.names[buffer], _c_type(buffer.content)
        size, raw = f"{count} * sizeof({element})", buffer.content.reshape(-1).view(np.uint8)
        yield f"{element}* {name};"
        yield f"CHECK({'cudaMallocHost' if buffer.is_pinned else 'cudaMalloc'}(&{name}, {size}));"
        if not raw.any():
            yield f"CHECK(cudaMemset({name}, 0, {size}));"
        elif (raw != UNSET_BYTE).any():
            yield (
                f"CHECK(cudaMemcpy({name}, {self._next(buffer.content)}, {size},"
                " cudaMemcpyDefault));"
            )

    def _value(self, parameter: Parameter, argument: Argument) -> str:
        wanted = parameter.type
        if not isinstance(argument, bytes):
            buffer, offset = argument.pointer if isinstance(argument, ReadThrough) else argument
            element, count = _c_type(buffer.content)
            moved = self.names[buffer] + (
                f" + {offset * count // buffer.content.nbytes}" if offset else ""
            )
            is_same = wanted.name.replace("unsigned int", "unsigned") == f"{element}*"
            return (
                moved
                if is_same or isinstance(argument, ReadThrough)
                else f"({wanted.name})({moved})"
            )
        if wanted.kind == "P":
            return "nullptr"
        if (
            wanted.kind in ("i", "u", "f", "b")
            and (code := f"{wanted.kind}{wanted.size}") in _C_TYPES
        ):
            value: Any = np.frombuffer(argument, code)[0]
            if wanted.kind != "f":
                text = f"{int(value)}{'ull' if code == 'u8' else ''}"
                return (
                    text
                    if wanted.name in ("int", "unsigned int", "long long")
                    else f"({wanted.name}){text}"
                )
            if np.isfinite(value):
                return f"{value!s}{'f' * (wanted.size == 4)}"
        return f"*({wanted.name}*){self._next(np.frombuffer(argument, np.uint8))}"

    def _launch(self, launch: Launch) -> Iterator[str]:
        kernel, shape = launch.kernel, f"{_dimensions(launch.grid)}, {_dimensions(launch.block)}"
        name, values = kernel.module.instance or kernel.name, list[str]()
        yield from (f"// {mismatch}" for _, mismatch in launch.mismatches)
        setup = []
        for parameter, argument in zip(kernel.parameters, launch.args, strict=True):
            value = self._value(parameter, argument)
            is_entry = isinstance(argument, ReadThrough)
            # The data file must be read in order, and C++ may evaluate arguments in any.
            if (
                launch.cooperative and not is_entry and not value.isidentifier()
            ) or "read_next" in value:
                setup.append(f"{parameter.type.name} value_{len(values) + 1} = {value};")
                value = f"value_{len(values) + 1}"
            values.append(value if is_entry or not launch.cooperative else f"(void*)&{value}")
        if launch.cooperative:
            setup.append(f"void* table[] = {{{', '.join(values) or 'nullptr'}}};")
            calls = [
                f"CHECK(cudaLaunchCooperativeKernel((void*){name}, {shape}, table,"
                f" {launch.shared_mem}));"
            ]
        else:
            shared = f", {launch.shared_mem}" * bool(launch.shared_mem)
            calls = [
                f"{name}<<<{shape}{shared}>>>({', '.join(values)});",
                "CHECK(cudaGetLastError());",
            ]
        yield from ["{", *(f"    {line}" for line in (*setup, *calls)), "}"] if setup else calls

    def _compare(self, result: Result) -> Iterator[str]:
        yield "size_t wrong = 0;"
        for buffer, part, reference in zip(
            result.buffers, result.parts, result.references, strict=True
        ):
            element, _ = _c_type(buffer.content)
            expected = (
                part
                if part.dtype.str[1:] in _C_TYPES and element != "uint8_t"
                else part.astype(buffer.content.dtype)
            )
            self.data.append(expected.tobytes())
            kind, count = _c_type(expected)
            unordered = f", {reference.count}" if isinstance(reference, AnyOrder) else ""
            yield (
                f"wrong += count_wrong<{element}, {kind}>({self.names[buffer]}, {count},"
                f" {result.tolerance:g}{unordered});"
            )
        yield f'printf("%zu of {result.wrong.size} cells are wrong\\n", wrong);'
