"""The runtime's functions that copy and set."""

from cuda_pitfalls.device.failures import FatalCallError, require
from cuda_pitfalls.device.settings import require_device
from cuda_pitfalls.device.transfers import DEVICE_TO_DEVICE, Extent, Rows
from cuda_pitfalls.hosts.cpp.runtime import BLOCKING, Runtime
from cuda_pitfalls.hosts.cpp.table import Int, Pitched, Sizes, Word, runtime

_COPY_3D = "<8Q8Q3Qi"  # cudaMemcpy3DParms. Each side is an array, a position and a pitched pointer


@runtime("cudaMemcpy", "cudaMemcpyAsync")
def copy(
    r: Runtime, to: Word, source: Word, size: Word, kind: Int, stream: Word = BLOCKING
) -> None:
    r.device.transfers.copy(Rows(to), Rows(source), Extent(size), kind, r.queue(stream))


@runtime("cudaMemcpy2D", "cudaMemcpy2DAsync")
def copy_2d(
    r: Runtime,
    to: Word,
    to_pitch: Word,
    source: Word,
    source_pitch: Word,
    width: Word,
    height: Word,
    kind: Int,
    stream: Word = BLOCKING,
) -> None:
    ends = Rows(to, to_pitch), Rows(source, source_pitch)
    r.device.transfers.copy(*ends, Extent(width, height), kind, r.queue(stream))


@runtime("cudaMemcpy3D", "cudaMemcpy3DAsync")
def copy_3d(r: Runtime, parameters: Word, stream: Word = BLOCKING) -> None:
    require(parameters, "got a null pointer")
    *sides, width, height, depth, kind = r.host.unpack(_COPY_3D, parameters, "its parameters")
    require(
        not (sides[0] or sides[8]), "got a CUDA array, or parameters that were not zeroed first"
    )
    source, to = (
        Rows(address, pitch, rows, (x, y, z))
        for _, x, y, z, address, pitch, _, rows in (sides[:8], sides[8:])
    )
    r.device.transfers.copy(to, source, Extent(width, height, depth), kind, r.queue(stream))


@runtime("cudaMemcpyPeer", "cudaMemcpyPeerAsync")
def copy_peer(
    r: Runtime,
    to: Word,
    to_device: Int,
    source: Word,
    source_device: Int,
    size: Word,
    stream: Word = BLOCKING,
) -> None:
    for device in (to_device, source_device) if size else ():
        require_device(device)
    copy(r, to, source, size, DEVICE_TO_DEVICE, stream)


@runtime("cudaMemcpyToSymbol", "cudaMemcpyToSymbolAsync")
def copy_to_symbol(
    r: Runtime,
    symbol: Word,
    source: Word,
    size: Word,
    offset: Word,
    kind: Int,
    stream: Word = BLOCKING,
) -> None:
    if size:
        found, queue = r.symbol(symbol), r.queue(stream)
        r.device.transfers.copy_symbol(found, offset, source, size, kind, True, queue)


@runtime("cudaMemcpyFromSymbol", "cudaMemcpyFromSymbolAsync")
def copy_from_symbol(
    r: Runtime, to: Word, symbol: Word, size: Word, offset: Word, kind: Int, stream: Word = BLOCKING
) -> None:
    if size:
        found, queue = r.symbol(symbol), r.queue(stream)
        r.device.transfers.copy_symbol(found, offset, to, size, kind, False, queue)


@runtime("cudaGetSymbolAddress")
def symbol_address(r: Runtime, out: Word, symbol: Word) -> None:
    _give_unchecked(r, out, r.symbol(symbol).address)


@runtime("cudaGetSymbolSize")
def symbol_size(r: Runtime, out: Word, symbol: Word) -> None:
    _give_unchecked(r, out, r.symbol(symbol).size)


@runtime("cudaMemset", "cudaMemsetAsync")
def fill(r: Runtime, to: Word, value: Int, size: Word, stream: Word = BLOCKING) -> None:
    r.device.transfers.fill(Rows(to), value, Extent(size), r.queue(stream))


@runtime("cudaMemset2D", "cudaMemset2DAsync")
def fill_2d(
    r: Runtime,
    to: Word,
    pitch: Word,
    value: Int,
    width: Word,
    height: Word,
    stream: Word = BLOCKING,
) -> None:
    r.device.transfers.fill(Rows(to, pitch), value, Extent(width, height), r.queue(stream))


@runtime("cudaMemset3D", "cudaMemset3DAsync")
def fill_3d(r: Runtime, to: Pitched, value: Int, extent: Sizes, stream: Word = BLOCKING) -> None:
    r.device.transfers.fill(Rows(to[0], to[1], to[3]), value, Extent(*extent), r.queue(stream))


def _give_unchecked(r: Runtime, out: int, value: int) -> None:
    if not out:
        raise FatalCallError("would write its result to a null pointer. Is `&` missing?")
    r.give(out, "Q", value)
