"""A learner's text as NVRTC compiles it: its device code alone, in each form when it is asked."""

import functools
import json
import re
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

from cuda_pitfalls.compiler import libraries, log, nvrtc, process
from cuda_pitfalls.compiler.linking import DebugForm
from cuda_pitfalls.compiler.log import MAIN_FILE
from cuda_pitfalls.compiler.marking import with_markers
from cuda_pitfalls.compiler.process import Output, Request
from cuda_pitfalls.compiler.selection import Selection, Selector
from cuda_pitfalls.compiler.source import Source
from cuda_pitfalls.support import cache

_OPTIONS = ("-std=c++17", "-default-device", "-device-int128", "--pre-include=pitfalls_prelude.h")
_ONLY_CHECK = ("-fdevice-syntax-only", "-w")


class NvrtcUnit:
    """Its PTX is never for an architecture above `newest`."""

    def __init__(
        self, source: Source, instance: str | None, architecture: int, newest: int
    ) -> None:
        self._newest = newest
        self._source, self._instance, self._architecture = source, instance, architecture
        self._own = {PurePath(name).name: name for name in source.header_names} | {MAIN_FILE: ""}
        # Its notes depend on these.
        form = source.file_name, libraries.absent(source), source.is_for_cupy
        head, _, code = self._cached(form, self._build_debug).partition(b"\n")
        chosen, said, lacks_markers, lowered_names = json.loads(head)
        self.selection = Selection(*chosen)
        facts = said, lacks_markers, tuple(lowered_names), tuple(self.selection.notes)
        self._debug = DebugForm(_text_of(code), *facts)

    def debug(self) -> DebugForm:
        return self._debug

    def optimised(self) -> str:
        return _text_of(self._product("PTX", "-lineinfo"))

    def cubin(self, architecture: int) -> bytes:
        return self._product("CUBIN", f"-arch=sm_{architecture}", "-lineinfo")

    def own_file(self, path: str) -> str | None:
        return self._own.get(PurePath(path).name)

    def _build_debug(self) -> bytes:
        def marked(plain: Selection) -> Output:
            texts = list(map(with_markers, plain.texts))
            return self._compile(plain._replace(texts=texts), "PTX", "-G")

        selector = Selector(self._source, self._instance)
        selection = selector.selection()
        # Most sources have nothing to search for, and are compiled once.
        if selector.has_host_code or (output := marked(selection)).code is None:
            selection = selector.search(
                lambda each: self._compile(each, "PTX", *_ONLY_CHECK), self._refusal_of
            )
            output = marked(selection)
        if lacks_markers := output.code is None:
            output = self._compile(selection, "PTX", "-G")
        if output.code is None:
            raise selector.error(output.log)
        facts: list[Any] = [selection, output.log, lacks_markers, output.lowered_names]
        return json.dumps(facts).encode() + b"\n" + output.code

    def _product(self, product: str, *options: str) -> bytes:
        def build() -> bytes:
            output = self._compile(self.selection, product, *options)
            if output.code is None:
                raise log.compile_error(output.log, self._source)
            return output.code

        return self._cached(options, build)

    def _cached(self, form: object, build: Callable[[], bytes]) -> bytes:
        source = self._source
        key = (source.text, source.headers, source.options, self._instance, self._architecture)
        return cache.cached("kernels", (key, form, nvrtc.identity(), own_digest()), build)

    def _compile(self, selection: Selection, product: str, *options: str) -> Output:
        texts = selection.texts
        if product == "PTX":
            options = (self._target, *options)
            if self._architecture > self._newest:
                # For a newer card, only the learner's own text is told the true architecture.
                texts = [re.sub(r"\b__CUDA_ARCH__\b", "__CARD_ARCH__", each) for each in texts]
                options = (f"-D__CARD_ARCH__={self._architecture}0", *options)
        headers = libraries.stand_ins(libraries.included(self._source), selection.empty)
        headers.update(zip(self._source.header_names, texts[1:], strict=True))
        supplied = (f"--pre-include={name}" for name in selection.supplied)
        all_options = [*_OPTIONS, *supplied, *self._source.options, *options]
        instances = [self._instance] if self._instance else []
        request = Request(texts[0], MAIN_FILE, headers, all_options, instances, product)
        return process.output_for(request, self._source.file_name)

    @property
    def _target(self) -> str:
        return f"-arch=compute_{min(self._architecture, self._newest)}"

    def _refusal_of(self, header: str) -> str:
        options = [*_OPTIONS, self._target, *_ONLY_CHECK]
        headers = libraries.stand_ins([header], [])
        request = Request(f"#include <{header}>", MAIN_FILE, headers, options, [], "PTX")

        def ask() -> bytes:
            said = process.output_for(request, header).log
            return next((each.text for each in log.complaints_in(said)), "").encode()

        return cache.cached("kernels", (request, nvrtc.identity(), own_digest()), ask).decode()


@functools.cache
def own_digest() -> str:
    """Changes with any file of this package that could change what is compiled."""
    folder = nvrtc.STAND_IN_HEADERS
    return cache.digest_of_files(
        [*folder.parent.glob("*.py"), *filter(Path.is_file, folder.rglob("*"))]
    )


def _text_of(code: bytes) -> str:
    return code.rstrip(b"\0").decode(errors="replace")
