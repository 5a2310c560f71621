"""The runtime's functions on the device as a whole, and on errors."""

from cuda_pitfalls.device import properties
from cuda_pitfalls.device.failures import ConditionError, require
from cuda_pitfalls.device.settings import require_choice, require_device
from cuda_pitfalls.hosts.cpp import headers
from cuda_pitfalls.hosts.cpp.runtime import Runtime, code_of
from cuda_pitfalls.hosts.cpp.table import Flags, Int, Word, runtime


@runtime("cudaGetLastError", is_for_callbacks=True)
def last_error(r: Runtime) -> int:
    return code_of(r.device.last_errors.pop(r.thread, None))


@runtime("cudaPeekAtLastError", is_for_callbacks=True)
def peek_at_error(r: Runtime) -> int:
    return code_of(r.device.last_errors.get(r.thread))


@runtime("cudaGetErrorName", is_for_callbacks=True)
def error_name(r: Runtime, code: Int) -> int:
    return r.string(headers.error_name(code))


@runtime("cudaGetErrorString", is_for_callbacks=True)
def error_words(r: Runtime, code: Int) -> int:
    return r.string(headers.error_words(code))


@runtime("cudaDeviceSynchronize")
def synchronize(r: Runtime) -> None:
    r.device.synchronize()


@runtime("cudaDeviceReset")
def reset(r: Runtime) -> None:
    r.device.reset()


@runtime("cudaGetDeviceCount", is_for_callbacks=True)
def device_count(r: Runtime, out: Word) -> None:
    r.give(out, "i", 1)


@runtime("cudaGetDevice")
def current_device(r: Runtime, out: Word) -> None:
    r.give(out, "i", 0)


@runtime("cudaSetDevice", "cudaInitDevice")
def set_device(r: Runtime, device: Int) -> None:
    r.device.choose(device)


@runtime("cudaChooseDevice")
def choose_device(r: Runtime, out: Word, wanted: Word) -> None:
    r.expect(wanted)
    r.give(out, "i", 0)


@runtime("cudaGetDeviceProperties")
def device_properties(r: Runtime, out: Word, device: Int) -> None:
    require_device(device)
    r.give_bytes(
        out, headers.packed("cudaDeviceProp", properties.properties(r.device.context.card))
    )


@runtime("cudaDeviceGetAttribute")
def attribute(r: Runtime, out: Word, number: Int, device: Int) -> None:
    require_device(device)
    name = headers.name_in("cudaDeviceAttr", number)
    require(name, f"got the attribute {number}, which there is not")
    card, short_name = r.device.context.card, (name or "").removeprefix("cudaDevAttr")
    r.give(out, "i", properties.attribute(card, short_name) or 0)


@runtime("cudaDeviceGetPCIBusId")
def bus_id(r: Runtime, out: Word, room: Int, device: Int) -> None:
    require_device(device)
    r.give_bytes(out, b"0000:00:00.0"[: max(room - 1, 0)] + b"\0")


@runtime("cudaDeviceCanAccessPeer")
def can_access_peer(r: Runtime, out: Word, device: Int, peer: Int) -> None:
    require_device(device or peer)
    r.give(out, "i", 0)


@runtime("cudaDeviceEnablePeerAccess")
def enable_peer(r: Runtime, peer: Int) -> None:
    require_device(peer)
    raise ConditionError("cudaErrorPeerAccessUnsupported")


@runtime("cudaDeviceDisablePeerAccess")
def disable_peer(r: Runtime, peer: Int) -> None:
    require_device(peer)
    raise ConditionError("cudaErrorPeerAccessNotEnabled")


@runtime("cudaGetDeviceFlags")
def flags(r: Runtime, out: Word) -> None:
    r.give(out, "I", r.device.settings.flags)


@runtime("cudaSetDeviceFlags")
def set_flags(r: Runtime, given: Flags) -> None:
    r.device.settings.set_flags(given)


@runtime("cudaDeviceGetLimit")
def limit(r: Runtime, out: Word, number: Int) -> None:
    r.give(out, "Q", r.device.settings.limit(headers.name_in("cudaLimit", number)))


@runtime("cudaDeviceSetLimit")
def set_limit(r: Runtime, number: Int, value: Word) -> None:
    r.device.settings.set_limit(headers.name_in("cudaLimit", number), value)


@runtime("cudaDeviceGetCacheConfig")
def cache(r: Runtime, out: Word) -> None:
    r.give(out, "i", r.device.settings.cache_preference)


@runtime("cudaDeviceSetCacheConfig")
def set_cache(r: Runtime, preference: Int) -> None:
    r.device.settings.prefer_cache(preference)


@runtime("cudaDeviceGetSharedMemConfig")
def banks(r: Runtime, out: Word) -> None:
    r.give(out, "i", headers.numbers("cudaSharedMemConfig")["cudaSharedMemBankSizeFourByte"])


@runtime("cudaDeviceSetSharedMemConfig")
def set_banks(r: Runtime, preference: Int) -> None:
    require_choice(preference, 3)


@runtime("cudaRuntimeGetVersion", "cudaDriverGetVersion")
def version(r: Runtime, out: Word) -> None:
    r.give(out, "i", headers.version())


@runtime("cudaProfilerStart", "cudaProfilerStop", "cudaCtxResetPersistingL2Cache")
def nothing(r: Runtime) -> None:
    """These change no result."""
