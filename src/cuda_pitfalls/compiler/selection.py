"""Finds the part of a source that NVRTC is given, since it compiles device code alone.

What CUDA's rules make host code goes first. The compiler judges the rest: a declaration that it
refuses is left out too, and comes back if device code then misses it. So the errors that remain
are in the kernels or in what they use. All that is left out becomes spaces, and no line moves.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from cuda_pitfalls.compiler import libraries, log
from cuda_pitfalls.compiler.log import MAIN_FILE, Complaint
from cuda_pitfalls.compiler.outline import Declaration, Outline, Side
from cuda_pitfalls.compiler.process import Output
from cuda_pitfalls.compiler.source import Source, blank, without_comments
from cuda_pitfalls.support.errors import CompileError

_MOST_ROUNDS = 40
_MOST_NAMED = 6
# These stay: an #endif or a #define may stand inside a host function.
_LASTING_DIRECTIVE = re.compile(
    r"(^[ \t]*#[ \t]*(?:if|el|endif|define|undef)(?:\\\n|[^\n])*)", re.MULTILINE
)
_HOST_CALL = re.compile(r"<<<|\bcuda[A-Z]\w*\s*\(")
_CONDITION = re.compile(r"[ \t]*#[ \t]*(?:el)?if\b((?:\\\n|[^\n])+)")


class Selection(NamedTuple):
    texts: list[str]  # as `Source.texts`
    empty: list[str]  # headers that count as empty
    supplied: list[str]  # headers that are included before the texts
    notes: list[str]


class Selector:
    """With an `instance`, only that kernel has to compile, should others need a missing header."""

    def __init__(self, source: Source, instance: str | None) -> None:
        self._source = source
        self._wanted = instance and instance.partition("<")[0].rpartition("::")[2].strip()
        self._outline = Outline(source.texts, source.options)
        self._all = self._outline.declarations
        self._absent = libraries.absent(source)
        self._refused: dict[str, str] = {}  # library headers, each with the compiler's reason
        self._supplied: list[str] = []
        self._has_main = any(each.defines_function and "main" in each.names for each in self._all)
        self._unmarked = [each for each in self._all if each.side is Side.HOST]
        self._is_for_nvcc = (
            self._has_main
            or libraries.has_one_for_hosts(source)
            or any(_HOST_CALL.search(self._code_of(each)) for each in self._unmarked)
        )
        self.has_host_code = any(
            each.defines_function or self._is_for_nvcc for each in self._unmarked
        )
        self._host = set(self._unmarked if self.has_host_code else ())
        self._out: set[Declaration] = set(self._host)
        self._needed: set[Declaration] = set()
        self._texts = source.texts

    def selection(self) -> Selection:
        texts = [
            _without(text, (each for each in self._out if each.file == file))
            for file, text in enumerate(self._texts)
        ]
        return Selection(
            texts, [*self._absent, *self._refused], list(self._supplied), list(self._notes())
        )

    def search(
        self, check: Callable[[Selection], Output], refusal_of: Callable[[str], str]
    ) -> Selection:
        """`refusal_of` says why a library's header does not compile by itself, or gives ""."""
        for _ in range(_MOST_ROUNDS):
            output = check(selection := self.selection())
            if output.code is not None:
                return selection
            complaints = log.complaints_in(output.log)
            if not (
                self._leave_out_headers(complaints, refusal_of)
                or self._settle_conditions(complaints)
                or self._supply(list(filter(self._is_on_device, complaints)))
                or self._leave_out(complaints)
                or self._supply(complaints)
                or self._bring_back(complaints)
            ):
                break
        raise self.error(output.log)

    def error(self, said: str) -> CompileError:
        complaints = log.complaints_in(said)
        faulty = {each for one in complaints for each, _ in self._around(one) if each.is_marked}
        if any("<<<" in without_comments(self._texts[d.file][d.start : d.end]) for d in faulty):
            remark = "A kernel that launches another (dynamic parallelism) is not supported."
            return log.compile_error(said, self._source, [remark])
        remarks = [
            f"`{name}`, at {self._place(each)}, is host code. For a kernel to use it, mark it"
            " __device__ or constexpr, or pass it as an argument."
            for name in self._missed(complaints)
            for each in self._all
            if each in self._host and each in self._out and name in each.names
        ]
        remarks += [_not_found(self._foreign)] if self._foreign else []
        remarks += (
            f"{name} is taken as empty, since NVRTC cannot compile it: {reason}"
            for name, reason in itertools.islice(self._refused.items(), _MOST_NAMED)
        )
        return log.compile_error(said, self._source, remarks)

    @property
    def _foreign(self) -> list[str]:
        return [name for name in self._absent if not libraries.is_standard(name)]

    @property
    def _lacks_library(self) -> bool:
        return bool(self._foreign or self._refused)

    def _leave_out_headers(
        self, complaints: list[Complaint], refusal_of: Callable[[str], str]
    ) -> bool:
        own = {MAIN_FILE, *self._source.header_names}
        if all(each.file in own or each.callers for each in complaints):
            return False
        untried = (name for name in libraries.present(self._source) if name not in self._refused)
        refused = {name: reason for name in untried if (reason := refusal_of(name))}
        self._refused |= refused
        return bool(refused)

    def _settle_conditions(self, complaints: list[Complaint]) -> bool:
        """An #if that calls a missing header's macro is false, as one that only names it is."""
        before = list(self._texts)
        for complaint in complaints if self._lacks_library else []:
            for file, start, _ in itertools.islice(self._spans(complaint._replace(column=0)), 1):
                text = self._texts[file]
                if found := _CONDITION.match(text, start):
                    code = without_comments(text)[found.start(1) : found.end()].rstrip()
                    end = found.start(1) + len(code)
                    self._texts[file] = f"{text[: found.start(1)]} 0{blank(code)[2:]}{text[end:]}"
        return self._texts != before

    def _leave_out(self, complaints: list[Complaint]) -> bool:
        found: set[Declaration] = set()
        for complaint in complaints:
            for culprit, is_in_body in self._around(complaint):
                if self._may_go(culprit):
                    found.add(culprit)
                    if is_in_body:
                        # An overload or a specialisation would take its place without a word.
                        found.update(filter(self._may_go, filter(culprit.has_rival, self._all)))
                    break
        self._out |= found
        return bool(found)

    def _around(self, complaint: Complaint) -> Iterator[tuple[Declaration, bool]]:
        """The innermost at each of its places, and whether that place is in its body."""
        for file, start, end in self._spans(complaint):
            around = [d for d in self._all if d.file == file and d.start < end and start < d.end]
            if kept := [each for each in around if each not in self._out]:
                yield kept[-1], start >= kept[-1].body

    def _is_on_device(self, complaint: Complaint) -> bool:
        return any(each.is_marked for each, _ in self._around(complaint))

    def _may_go(self, declaration: Declaration) -> bool:
        if declaration in self._needed:
            return False
        if declaration.side is Side.KERNEL:
            is_other = self._wanted and self._wanted not in declaration.names
            return self._lacks_library and bool(is_other)
        if declaration.side is Side.DEVICE:
            return self._lacks_library
        return declaration.is_method or self.has_host_code or bool(self._absent or self._refused)

    def _supply(self, complaints: list[Complaint]) -> bool:
        names = [name for name in self._missed(complaints) if self._lacks_library or name == "std"]
        new = [each for each in libraries.supplying(names) if each not in self._supplied]
        if new:
            self._supplied += dict.fromkeys(new)
            self._out &= self._host  # the others may have lacked only this
        return bool(new)

    def _bring_back(self, complaints: list[Complaint]) -> bool:
        """NVRTC lets a kernel use what has no mark. nvcc does not, and host code is for nvcc."""
        names = set(self._missed(complaints))
        found = {each for each in self._out if each.names & names}
        found -= self._host if self._is_for_nvcc else set()
        self._out -= found
        self._needed |= found
        return bool(found)

    def _missed(self, complaints: list[Complaint]) -> list[str]:
        """The names that the compiler points at or quotes, through any macros."""
        words = (word for each in complaints for word in each.names)
        return sorted(self._outline.expanded(words))

    def _spans(self, complaint: Complaint) -> Iterator[tuple[int, int, int]]:
        """In the learner's files: its own place, and the lines that instantiated that."""
        files = [MAIN_FILE, *self._source.header_names]
        places = [(complaint.file, complaint.line, complaint.column)]
        for name, line, column in (*places, *((*each, None) for each in complaint.callers)):
            if name in files:
                starts = self._source.line_starts[file := files.index(name)]
                if not 0 < line < len(starts):
                    continue
                start = starts[line - 1] + (column or 0)
                yield file, start, starts[line] if column is None else start + 1

    def _code_of(self, declaration: Declaration) -> str:
        text = self._source.texts[declaration.file]
        return without_comments(text[declaration.start : declaration.end])

    def _used_unmarked(self) -> list[Declaration]:
        if self.has_host_code or not self._unmarked:
            return [each for each in self._unmarked if each in self._needed]
        # With only variables to doubt, the compiler was not asked.
        marked = " ".join(self._code_of(each) for each in self._all if each.is_marked)
        words = set(re.findall(r"\w+", marked))
        return [x for x in self._unmarked if x.names & words and "(" not in self._code_of(x)]

    def _place(self, declaration: Declaration) -> str:
        line = self._source.texts[declaration.file].count("\n", 0, declaration.start) + 1
        names = [self._source.file_name, *self._source.header_names]
        return f"line {line} of {names[declaration.file]}"

    def _notes(self) -> Iterator[str]:
        if self._has_main:
            yield (
                "`main` was left out, with the other host code. To run and check the whole program,"
                " use `Program`."
            )
        if not self._source.is_for_cupy and (used := self._used_unmarked()):
            names = dict.fromkeys(f"`{name}`" for each in used for name in sorted(each.names))
            yield (
                f"Device code uses what is not marked __device__: {_some(names)}. CuPy's compiler"
                " allows that, and nvcc would refuse it."
            )
        texts = self._source.texts
        if own := [name for name in self._foreign if any(f'"{name}"' in each for each in texts)]:
            yield _not_found(own)
        gone = sorted(
            (each for each in self._out if each.is_marked),
            key=lambda each: (each.file, each.start),
        )
        if gone:
            places, lacked = map(self._place, gone), [*self._foreign, *self._refused]
            yield (
                f"Device code that is not used here was left out, at {_some(places)}. It does not"
                f" compile, perhaps for want of {_some(lacked)}."
            )


def _not_found(headers: list[str]) -> str:
    return (
        f"Not found, and taken as empty: {_some(headers)}. If device code needs one, put it beside"
        ' the file under that name, or in Python give its folder, as in options=["-Iinclude"].'
    )


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:_MOST_NAMED]) + (" and more" if len(listed) > _MOST_NAMED else "")


def _without(text: str, declarations: Iterable[Declaration]) -> str:
    pieces, done = [], 0
    for start, end in sorted((each.start, each.end) for each in declarations):
        if start >= done:  # and not in a struct that has gone
            parts = _LASTING_DIRECTIVE.split(without_comments(text[start:end], keep_literals=True))
            pieces += [text[done:start], *(p if n % 2 else blank(p) for n, p in enumerate(parts))]
            done = end
    return "".join([*pieces, text[done:]])
