"""Compiled things, kept on disk under a hash of all that went into them."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

MAX_BYTES = 256 * 2**20
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def folder() -> Path:
    if chosen := os.environ.get("CUDA_PITFALLS_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cuda-pitfalls"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def digest_of_files(paths: Iterable[Path]) -> str:
    return digest(*(hashlib.sha256(path.read_bytes()).digest() for path in sorted(paths)))


def cached(kind: str, key: object, build: Callable[[], bytes]) -> bytes:
    """What `build` returns. A damaged or unwritable cache only costs the time to build again."""
    path = folder() / kind / digest(key)
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(content).digest() == checksum:
            with contextlib.suppress(OSError):
                path.touch()
            return content
    content = build()
    with contextlib.suppress(OSError):
        _store(path, hashlib.sha256(content).digest() + content)
    return content


def _store(path: Path, content: bytes) -> None:
    path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.write_bytes(content)
        draft.replace(path)
    _drop_least_used(path.parent)


def _drop_least_used(kind_folder: Path) -> None:
    files = [(entry.stat(), entry.path) for entry in os.scandir(kind_folder) if entry.is_file()]
    excess = sum(status.st_size for status, _ in files) - MAX_BYTES
    for status, path in sorted(files, key=lambda file: file[0].st_mtime):
        if excess <= 0:
            break
        Path(path).unlink()
        excess -= status.st_size
