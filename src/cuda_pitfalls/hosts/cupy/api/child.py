"""Runs a script, in the process that was started for it."""

import atexit
import contextlib
import ctypes
import os
import pickle
import signal
import socket
import struct
import sys
import traceback
from pathlib import Path
from types import FrameType, ModuleType, TracebackType
from typing import Any

from cuda_pitfalls.hosts.cupy.api import link, modules
from cuda_pitfalls.hosts.cupy.api.pages import Pages

MOST_REPLY_BYTES = 2**17


def main(sockets_variable: str, head: str, *argv: str) -> None:
    """`head` begins each message."""
    calls = socket.socket(fileno=int(os.environ.pop(sockets_variable).split()[0]))
    pages, pid = Pages(), os.getpid()

    def send(request: link.Request) -> Any:
        if os.getpid() != pid:
            raise link.CUDARuntimeError(3, "cudaErrorInitializationError: initialization error")
        data = ctypes.create_string_buffer(pickle.dumps((request, pages.stop())))
        calls.send(bytes.fromhex(head) + struct.pack("<2Q", ctypes.addressof(data), len(data)))
        if not (reply := calls.recv(MOST_REPLY_BYTES)):
            os._exit(1)
        value, watched = pickle.loads(reply)
        pages.watch(watched)
        if isinstance(value, Exception):
            raise value
        return value

    def tell_where(_number: int, frame: FrameType | None) -> None:
        link.link().ask("synchronize", (), link.site_of(frame))

    for name, module in modules.modules().items():  # a traceback names an exception's module
        for kind in (each for each in link.ERRORS if each.__name__ in vars(module)):
            kind.__module__ = name
    link.of_process = link.Link(send)
    signal.signal(signal.SIGXCPU, tell_where)
    lasting = contextlib.ExitStack()
    lasting.enter_context(modules.imported())
    atexit.register(lasting.close)  # or Python would, once it has no `sys.meta_path` any more
    atexit.register(lambda: os.getpid() == pid and link.ask("end"))
    sys.argv[:], path = argv, Path(argv[0]).absolute()
    sys.path.insert(0, str(path.parent))
    sys.modules["__main__"] = script = ModuleType("__main__")
    script.__file__ = str(path)
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(script))
    except Exception as error:
        _report(error)
        sys.exit(1)


def _report(error: Exception) -> None:
    """With a traceback that leaves this package out."""
    site, step = None, error.__traceback__
    while step:
        site = link.site_at(step.tb_frame, step.tb_lasti) if link.is_own(step.tb_frame) else site
        step = step.tb_next
    traceback.print_exception(error.with_traceback(_theirs(error.__traceback__)))
    said = [*str(error)[:2000].split("\n")[:2], *getattr(error, "__notes__", ())]
    link.link().ask("fail", (type(error).__name__, list(map(str, said))), site)


def _theirs(first: TracebackType | None) -> TracebackType | None:
    steps, kept = [], None
    while first:
        steps.append(first)
        first = first.tb_next
    for step in reversed(steps):
        if not step.tb_frame.f_code.co_filename.startswith(str(Path(__file__).parent)):
            kept = TracebackType(kept, step.tb_frame, step.tb_lasti, step.tb_lineno)
    return kept
