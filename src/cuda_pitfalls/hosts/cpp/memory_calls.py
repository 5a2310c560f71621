"""The runtime's functions that allocate and free."""

import math

from cuda_pitfalls.device.allocations import Sort
from cuda_pitfalls.device.failures import require
from cuda_pitfalls.device.memory import pitch_for
from cuda_pitfalls.device.settings import require_device
from cuda_pitfalls.hosts.cpp import headers
from cuda_pitfalls.hosts.cpp.runtime import Runtime
from cuda_pitfalls.hosts.cpp.table import Flags, Int, Sizes, Word, runtime

_POOL, _OWN_POOL = 0x4000, 0x4010  # handles; all pools are one behind them
_POINTER_TYPES = {Sort.PINNED: 1, Sort.REGISTERED: 1, Sort.MANAGED: 3}
_ON_DEVICE, _NO_DEVICE = 2, -2


@runtime("cudaMalloc")
def malloc(r: Runtime, out: Word, size: Word) -> None:
    r.give(out, "Q", 0)
    r.give(out, "Q", r.device.memory.allocate(size))


@runtime("cudaMallocPitch")
def malloc_pitch(r: Runtime, out: Word, pitch_out: Word, width: Word, height: Word) -> None:
    r.expect(out, pitch_out)
    r.give(out, "Q", 0)
    r.give(pitch_out, "Q", pitch := pitch_for(width) % 2**64 * bool(height))
    r.give(out, "Q", r.device.memory.allocate(pitch * height, pitch))


@runtime("cudaMalloc3D")
def malloc_3d(r: Runtime, out: Word, extent: Sizes) -> None:
    r.give(out, "2Q", 0, pitch := pitch_for(extent[0]) % 2**64 * all(extent))
    address = r.device.memory.allocate(pitch * math.prod(extent[1:]), pitch)
    r.give(out, "4Q", address, pitch, *extent[:2])


@runtime("cudaMallocHost", "cudaHostAlloc")
def malloc_host(r: Runtime, out: Word, size: Word, flags: Flags = 0) -> None:
    r.give(out, "Q", 0)
    r.give(out, "Q", r.device.memory.allocate_pinned(size, flags))


@runtime("cudaMallocManaged")
def malloc_managed(r: Runtime, out: Word, size: Word, flags: Flags) -> None:
    r.give(out, "Q", 0)
    r.give(out, "Q", r.device.memory.allocate_managed(size, flags))


@runtime("cudaMallocAsync")
def malloc_async(r: Runtime, out: Word, size: Word, stream: Word) -> None:
    r.give(out, "Q", 0)
    r.give(out, "Q", r.device.memory.allocate_in(r.stream(stream), size))


@runtime("cudaMallocFromPoolAsync")
def malloc_from_pool(r: Runtime, out: Word, size: Word, pool: Word, stream: Word) -> None:
    _require_pool(pool)
    malloc_async(r, out, size, stream)


@runtime("cudaHostRegister")
def register(r: Runtime, address: Word, size: Word, flags: Flags) -> None:
    r.device.memory.register(address, size, flags)


@runtime("cudaFree")
def free(r: Runtime, address: Word) -> None:
    r.device.memory.free(address, Sort.DEVICE, Sort.POOL, Sort.MANAGED)


@runtime("cudaFreeHost")
def free_host(r: Runtime, address: Word) -> None:
    r.device.memory.free(address, Sort.PINNED)


@runtime("cudaHostUnregister")
def unregister(r: Runtime, address: Word) -> None:
    require(address, "got a null pointer")
    r.device.memory.free(address, Sort.REGISTERED)


@runtime("cudaFreeAsync")
def free_async(r: Runtime, address: Word, stream: Word) -> None:
    r.device.memory.free_in(r.stream(stream), address)


@runtime("cudaHostGetDevicePointer")
def device_pointer(r: Runtime, out: Word, address: Word, flags: Flags) -> None:
    require(address, "got a null pointer")
    r.give(out, "Q", 0)
    require(not flags, "needs 0 for its flags")
    r.device.memory.mapped(address)
    r.give(out, "Q", address)


@runtime("cudaHostGetFlags")
def host_flags(r: Runtime, out: Word, address: Word) -> None:
    r.give(out, "I", r.device.memory.mapped(address).flags)


@runtime("cudaPointerGetAttributes")
def pointer_attributes(r: Runtime, out: Word, address: Word) -> None:
    values = {"device": _NO_DEVICE, "hostPointer": address}
    if found := r.device.context.allocations.at(address):
        values = {
            "type": _POINTER_TYPES.get(found.sort, _ON_DEVICE),
            "devicePointer": address,
            "hostPointer": address if found.window else 0,
        }
    r.give_bytes(out, headers.packed("cudaPointerAttributes", values))


@runtime("cudaMemGetInfo")
def memory_info(r: Runtime, unused_out: Word, total_out: Word) -> None:
    memory = r.device.memory
    for out, size in (unused_out, memory.unused_bytes), (total_out, memory.total_bytes):
        if out:
            r.give(out, "Q", size)


@runtime("cudaMemPrefetchAsync", "cudaMemAdvise")
def advise(r: Runtime, address: Word, size: Word) -> None:
    r.device.memory.require_managed(address, size)


@runtime("cudaStreamAttachMemAsync")
def attach(r: Runtime, stream: Word, address: Word, size: Word) -> None:
    r.stream(stream)
    r.device.memory.require_managed(address, size)


@runtime("cudaDeviceGetDefaultMemPool", "cudaDeviceGetMemPool")
def default_pool(r: Runtime, out: Word, device: Int) -> None:
    require_device(device)
    r.give(out, "Q", _POOL)


@runtime("cudaDeviceSetMemPool")
def set_pool(r: Runtime, device: Int, pool: Word) -> None:
    require_device(device)
    _require_pool(pool)


@runtime("cudaMemPoolGetAttribute")
def pool_attribute(r: Runtime, pool: Word, attribute: Int, out: Word) -> None:
    _require_pool(pool)
    r.give(out, _pool_layout(attribute), r.device.memory.pool.attribute(attribute))


@runtime("cudaMemPoolSetAttribute")
def set_pool_attribute(r: Runtime, pool: Word, attribute: Int, given: Word) -> None:
    _require_pool(pool)
    (value,) = r.host.unpack(_pool_layout(attribute), given, "its value")
    r.device.memory.pool.set_attribute(attribute, value)


@runtime("cudaMemPoolTrimTo")
def trim_pool(r: Runtime, pool: Word, kept: Word) -> None:
    _require_pool(pool)
    r.device.memory.pool.trim(kept)


@runtime("cudaMemPoolDestroy")
def destroy_pool(r: Runtime, pool: Word) -> None:
    require(pool == _OWN_POOL, "needs a pool from cudaMemPoolCreate")


@runtime("cudaMemPoolCreate")
def create_pool(r: Runtime, out: Word, wanted: Word) -> None:
    r.expect(wanted)
    r.give(out, "Q", _OWN_POOL)


def _pool_layout(attribute: int) -> str:
    return "i" if attribute < 4 else "Q"


def _require_pool(pool: int) -> None:
    require(pool in (_POOL, _OWN_POOL), "got a handle that is no pool")
