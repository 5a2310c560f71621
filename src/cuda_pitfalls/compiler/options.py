"""Sorts the options of an nvcc command by the tool that needs them.

nvcc hands its arguments to a shell, so any that holds a learner's text goes round it.
"""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from cuda_pitfalls.support.errors import UsageError


def _kinds(**spellings: str) -> dict[str, str]:
    return {each: kind for kind, names in spellings.items() for each in names.split()}


_WITH_VALUE = _kinds(
    folders="-I --include-path",
    system_folders="-isystem --system-include",
    included="-include --pre-include",
    define="-D --define-macro",
    undefine="-U --undefine-macro",
    library="-l --library",
    library_folder="-L --library-path",
    host="-Xcompiler --compiler-options",
    linker="-Xlinker --linker-options",
    assembler="-Xptxas --ptxas-options",
    relocatable="-rdc --relocatable-device-code",
    # The target, the runtime and the host's compiler are not the learner's to choose.
    ignored="-arch --gpu-architecture -code --gpu-code -gencode --generate-code -cudart --cudart"
    " -ccbin --compiler-bindir -x --x -t --threads",
    refused="-o --output-file -odir --output-directory -optf --options-file -MF -time --time"
    " -keep-dir --keep-dir -run-args --run-args",
)
_IGNORED = {"-g", "--debug", "-G", "--device-debug", "-lineinfo", "--generate-line-info"}
_REFUSED = re.compile(
    r"--?(c|compile|dc|dw|device-[cw]|dlink|device-link|E|preprocess|MM?D?|generate-dependencies.*"
    r"|ptx|cubin|fatbin|cuda|optix-ir|ltoir|lib|shared|run|dryrun|keep|save-temps|clean.*|dlto|lto"
    r"|h|help|V|version|v|verbose|list-gpu-\w+|arch-ls|code-ls)"
)
_PLAIN = re.compile(r"[\w=,.+:/-]+", re.ASCII)
# A program that calls one of these is refused by the name of the function.
_CUDA_LIBRARY = re.compile(
    r"cu(da|blas|fft|rand|dnn|sparse|solver|libos)\w*|npp\w+|nv(rtc|ToolsExt|tx\w*)|nccl|mpi\w*"
    r"|GL\w*|glut|glfw"
)
_SHARED_WITH_NVRTC = re.compile(
    r"--?(std|use_fast_math|ftz|prec-div|prec-sqrt|fmad|maxrregcount|restrict)(=.*)?"
)


@dataclass
class Options:
    nvcc: list[str] = field(default_factory=list)  # safe in a shell
    host: list[str] = field(default_factory=list)  # for g++ whenever it runs
    macros: list[str] = field(default_factory=list)
    linker: list[str] = field(default_factory=list)
    cuda_libraries: list[str] = field(default_factory=list)
    # Paths as the learner gave them.
    folders: list[str] = field(default_factory=list)
    system_folders: list[str] = field(default_factory=list)
    included: list[str] = field(default_factory=list)
    library_folders: list[str] = field(default_factory=list)
    is_relocatable: bool = False


def parse(words: Sequence[str]) -> Options:
    if isinstance(words, str) or not all(isinstance(each, str) for each in words):
        raise UsageError('The options must be a list of texts, as in ["-Iinclude", "-DN=64"].')
    options, pending, may_be_value = Options(), list(words)[::-1], False
    while pending:
        word = pending.pop()
        if "\0" in word or "\n" in word:
            raise UsageError(f"The option {word!r} is not one line of text.")
        name, equals, value = word.partition("=")
        if name not in _WITH_VALUE and word[:2] in ("-I", "-D", "-U", "-L", "-l"):
            is_flag = word in _IGNORED or _REFUSED.fullmatch(word)
            name, equals, value = (name, equals, value) if is_flag else (word[:2], "=", word[2:])
        kind = _WITH_VALUE.get(name)
        if kind == "refused" or _REFUSED.fullmatch(word):
            raise UsageError(
                f"The option {name} has no use here, where a program is always built whole and"
                " then run. Leave it out."
            )
        if kind:
            if not (value := value if equals else pending.pop() if pending else ""):
                raise UsageError(f"The option {name} needs a value.")
            _add(options, kind, value)
        elif word in ("-fopenmp", "-pthread"):
            options.host.append(word)
        elif word not in _IGNORED:
            options.nvcc.append(plain(word, may_be_value))
        may_be_value = not (kind or equals) and word.startswith("-")
    return options


def for_nvrtc(options: Options) -> list[str]:
    """Those that change device code. The others are for the host's compiler or the linker."""
    joined = re.sub(r" (?!-)", "=", " ".join(options.nvcc)).split()
    return [*options.macros, *filter(_SHARED_WITH_NVRTC.fullmatch, joined)]


def _add(options: Options, kind: str, value: str) -> None:
    match kind:
        case "folders" | "system_folders" | "included":
            getattr(options, kind).append(os.path.expanduser(value))  # noqa: PTH111
        case "define" | "undefine":
            options.macros.append(("-D" if kind == "define" else "-U") + value)
        case "library":
            for name in value.split(","):
                is_cudas = _CUDA_LIBRARY.fullmatch(name)
                (options.cuda_libraries if is_cudas else options.linker).append(f"-l{name}")
        case "library_folder":
            options.library_folders.append(value)
        case "host":
            options.host += _listed(value)
        case "linker":
            options.linker += _listed(value)
        case "assembler":
            options.nvcc.append(plain(f"-Xptxas={','.join(_listed(value))}"))
        case "relocatable":
            if value not in ("true", "false"):
                raise UsageError(f"-rdc must be true or false, not {value!r}.")
            options.is_relocatable = value == "true"


def plain(word: str, may_be_value: bool = False) -> str:
    """One that is safe in a shell."""
    if not (_PLAIN.fullmatch(word) and (word.startswith("-") or may_be_value)):
        raise UsageError(f"{word!r} is not an option of nvcc. Give each option as one text.")
    return word


def _listed(value: str) -> list[str]:
    try:
        words = shlex.split(value)
    except ValueError:
        raise UsageError(f"A quote in {value!r} is not closed.") from None
    return [part for word in words for part in re.split(r"[,\s]+", word) if part]
