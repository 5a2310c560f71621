"""Run as a program: compiles the requests on its standard input with the NVRTC that it is given.

It is started by its path, and imports nothing of the package, so that it starts at once.
"""

import _thread
import ctypes
import marshal
import os
import resource
import select
import sys

_IDLE_SECONDS = 60


def _strings(texts: list[str]) -> ctypes.Array[ctypes.c_char_p]:
    encoded = [text.encode(errors="replace") for text in texts]
    return (ctypes.c_char_p * len(encoded))(*encoded)


def _fetch(nvrtc: ctypes.CDLL, program: ctypes.c_void_p, what: str) -> bytes:
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    content = ctypes.create_string_buffer(size.value)
    getattr(nvrtc, f"nvrtcGet{what}")(program, content)
    return content.raw


def _compile(
    nvrtc: ctypes.CDLL,
    text: str,
    file_name: str,
    headers: dict[str, str],
    options: list[str],
    name_expressions: list[str],
    product: str,
) -> tuple[bytes | None, str, tuple[str, ...]]:
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program),
        text.encode(errors="replace"),
        file_name.encode(),
        len(headers),
        _strings(list(headers.values())),
        _strings(list(headers)),
    )
    try:
        for expression in name_expressions:
            nvrtc.nvrtcAddNameExpression(program, expression.encode())
        failed = nvrtc.nvrtcCompileProgram(program, len(options), _strings(options))
        log = _fetch(nvrtc, program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
        if failed:
            return None, log, ()
        lowered, name = [], ctypes.c_char_p()
        for expression in name_expressions:
            nvrtc.nvrtcGetLoweredName(program, expression.encode(), ctypes.byref(name))
            lowered.append((name.value or b"").decode())
        return _fetch(nvrtc, program, product), log, tuple(lowered)
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def _exit_with_parent(requests: int) -> None:
    """Even in the middle of a compilation that never ends."""
    watcher = select.poll()
    watcher.register(requests, select.POLLHUP)
    watcher.poll()
    os._exit(0)


def _load(library: str) -> ctypes.CDLL:
    """NVRTC opens its built-ins by name alone, and some releases do not look beside themselves."""
    nvrtc, major, minor = ctypes.CDLL(library), ctypes.c_int(), ctypes.c_int()
    nvrtc.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    beside = f"{library.rpartition('/')[0]}/libnvrtc-builtins.so.{major.value}.{minor.value}"
    if os.access(beside, os.R_OK):
        ctypes.CDLL(beside)
    return nvrtc


def serve(library: str) -> None:
    with os.fdopen(os.dup(0), "rb") as requests, os.fdopen(os.dup(1), "wb") as answers:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1):  # NVRTC must not read the requests, nor print among the answers
            os.dup2(nowhere, stream)
        _thread.start_new_thread(_exit_with_parent, (requests.fileno(),))
        nvrtc = _load(library)
        while select.select([requests], [], [], _IDLE_SECONDS)[0] and requests.peek(1):
            marshal.dump(_compile(nvrtc, *marshal.load(requests)), answers)
            answers.flush()
        os._exit(0)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    serve(sys.argv[1])
