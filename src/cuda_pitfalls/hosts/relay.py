"""Passes this process's standard input on to one run of a program, and keeps it for the next."""

import contextlib
import os
import select
import threading
from typing import Self

_TICK = 0.05


class Relay:
    """It cannot read all of the input ahead: that may never end, and may not be needed."""

    def __init__(self, source: int = 0) -> None:
        self.taken, self._source, self._is_over = bytearray(), source, False
        self.descriptor, self._inlet = os.pipe()
        self._thread = threading.Thread(target=self._pass_on, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over = True
        os.close(self.descriptor)  # which ends a write that waits
        self._thread.join(10 * _TICK)

    def _pass_on(self) -> None:
        with contextlib.suppress(OSError), os.fdopen(self._inlet, "wb") as inlet:
            while not self._is_over:
                if select.select([self._source], [], [], _TICK)[0]:
                    if not (data := os.read(self._source, 2**16)):
                        break
                    self.taken += data
                    inlet.write(data)
                    inlet.flush()
