"""A learner's text as NVRTC compiles it: its device code alone, in each form when it is asked."""

import functools
import json
from pathlib import Path, PurePath

from cuda_pitfalls.compiler import nvrtc, process, stripping
from cuda_pitfalls.compiler.linking import DebugForm
from cuda_pitfalls.compiler.log import MAIN_FILE, compile_error
from cuda_pitfalls.compiler.marking import with_markers
from cuda_pitfalls.compiler.process import Output, Request
from cuda_pitfalls.compiler.source import Source
from cuda_pitfalls.support import cache

_OPTIONS = ("-std=c++17", "-default-device", "-device-int128", "--pre-include=pitfalls_prelude.h")

# What these declare for device code is built into NVRTC or stands in the prelude.
EMPTY_HEADERS = """
    algorithm array assert.h cassert cfloat chrono climits cmath complex cstddef cstdint cstdio
    cstdlib cstring ctime ctype.h cuda.h cuda_profiler_api.h cuda_runtime.h cuda_runtime_api.h
    device_launch_parameters.h errno.h float.h fstream functional getopt.h inttypes.h iomanip
    iostream limits.h malloc.h map math.h memory memory.h numeric random set sstream stdbool.h
    stddef.h stdexcept stdint.h stdio.h stdlib.h string string.h sys/time.h sys/types.h time.h
    unistd.h vector
""".split()  # noqa: SIM905


class NvrtcUnit:
    """Its PTX is never for an architecture above `newest`."""

    def __init__(
        self, source: Source, instance: str | None, architecture: int, newest: int
    ) -> None:
        self._newest = newest
        self._source, self._instance, self._architecture = source, instance, architecture
        self._own = {PurePath(name).name: name for name in source.header_names} | {MAIN_FILE: ""}

    def debug(self) -> DebugForm:
        output = self._compile_ptx("-G")
        return DebugForm(_text_of(output), output.log, output.lacks_markers, output.lowered_names)

    def optimised(self) -> str:
        return _text_of(self._compile_ptx("-lineinfo"))

    def cubin(self, architecture: int) -> bytes:
        options = f"-arch=sm_{architecture}", "-lineinfo"
        return self._compile("CUBIN", self._source, *options).code or b""

    def own_file(self, path: str) -> str | None:
        return self._own.get(PurePath(path).name)

    def _compile_ptx(self, option: str) -> Output:
        """For a newer card, only the learner's own text is told the true architecture."""
        if self._architecture <= self._newest:
            return self._compile("PTX", self._source, f"-arch=compute_{self._architecture}", option)
        return self._compile(
            "PTX",
            self._source.with_word_replaced("__CUDA_ARCH__", "__CARD_ARCH__"),
            f"-arch=compute_{self._newest}",
            f"-D__CARD_ARCH__={self._architecture}0",
            option,
        )

    def _compile(self, product: str, source: Source, *options: str) -> Output:
        options = (*_OPTIONS, *options)
        instances = [self._instance] if self._instance else []

        def compile_texts(texts: list[str]) -> Output:
            headers = dict.fromkeys(EMPTY_HEADERS, "")
            headers.update(zip(source.header_names, texts[1:], strict=True))
            request = Request(texts[0], MAIN_FILE, headers, list(options), instances, product)
            return process.output_for(request, source.file_name)

        def build() -> bytes:
            texts = stripping.without_host_code(source.texts)
            marked = list(map(with_markers, texts)) if "-G" in options else texts
            output = compile_texts(marked)
            if lacks_markers := output.code is None and marked != texts:
                output = compile_texts(texts)  # errors must quote the learner's own lines
            if output.code is None:
                raise compile_error(output.log, source)
            facts = output.log, output.lowered_names, lacks_markers
            return json.dumps(facts).encode() + b"\n" + output.code

        key = (source.text, source.headers, instances, options, nvrtc.identity(), own_digest())
        head, _, code = cache.cached("kernels", key, build).partition(b"\n")
        log, lowered_names, lacks_markers = json.loads(head)
        return Output(code, log, tuple(lowered_names), lacks_markers)


@functools.cache
def own_digest() -> str:
    """Changes with any file of this package that could change what is compiled."""
    folder = nvrtc.STAND_IN_HEADERS
    return cache.digest_of_files(
        [*folder.parent.glob("*.py"), *filter(Path.is_file, folder.rglob("*"))]
    )


def _text_of(output: Output) -> str:
    return (output.code or b"").rstrip(b"\0").decode(errors="replace")
