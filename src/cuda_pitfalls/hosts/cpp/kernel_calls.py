"""The runtime's functions that register kernels and variables, launch kernels, and ask of them."""

import struct
from dataclasses import replace

from cuda_pitfalls.device.failures import require, require_flags
from cuda_pitfalls.device.settings import require_choice
from cuda_pitfalls.hosts.cpp import argument_table, headers
from cuda_pitfalls.hosts.cpp.runtime import Runtime
from cuda_pitfalls.hosts.cpp.table import Dim3, Flags, Int, Word, runtime
from cuda_pitfalls.work.plan import Launch

_CONFIG, _ATTRIBUTE, _ATTRIBUTE_BYTES = "<6I3QI", "<i4x3I", 72


@runtime("__cudaRegisterFatBinary")
def register_unit(r: Runtime) -> int:
    r.units += 1
    return r.units


@runtime("__cudaRegisterFunction")
def register_function(r: Runtime, unit: Word, function: Word, name: Word) -> None:
    r.functions.setdefault(function, (unit - 1, r.host.string(name)))


@runtime("__cudaRegisterVar")
def register_variable(r: Runtime, unit: Word, address: Word, name: Word) -> None:
    r.variables.setdefault(address, (unit - 1, r.host.string(name)))


@runtime("__cudaRegisterManagedVar")
def register_managed(r: Runtime, unit: Word, out: Word, name: Word) -> None:
    variable = r.build.variable(unit - 1, r.host.string(name))
    r.give(out, "Q", r.device.memory.variable(r.build.module, variable, is_managed=True).address)


@runtime("__cudaLaunchKernel", "cudaLaunchKernel")
def launch(
    r: Runtime, function: Word, grid: Dim3, block: Dim3, table: Word, shared: Word, stream: Word
) -> None:
    r.device.launch(_launch_of(r, function, grid, block, table, shared), r.stream(stream))


@runtime("cudaLaunchCooperativeKernel")
def launch_cooperative(
    r: Runtime, function: Word, grid: Dim3, block: Dim3, table: Word, shared: Word, stream: Word
) -> None:
    made = _launch_of(r, function, grid, block, table, shared)
    r.device.launch(replace(made, cooperative=True), r.stream(stream))


@runtime("cudaLaunchKernelExC")
def launch_configured(r: Runtime, config: Word, function: Word, table: Word) -> None:
    x, y, z, *rest = r.host.unpack(_CONFIG, config, "its configuration")
    width, height, depth, shared, stream, attributes, count = rest
    made = _launch_of(r, function, (x, y, z), (width, height, depth), table, shared)
    for address in range(attributes, attributes + count * _ATTRIBUTE_BYTES, _ATTRIBUTE_BYTES):
        number, x, y, z = r.host.unpack(_ATTRIBUTE, address, "an attribute")
        name = headers.name_in("cudaLaunchAttributeID", number)
        require(name, f"got the attribute {number}, which there is not")
        if name == "cudaLaunchAttributeCooperative":
            made = replace(made, cooperative=bool(x))
        elif name == "cudaLaunchAttributeClusterDimension":
            made = replace(made, cluster=(x, y, z))
    r.device.launch(made, r.stream(stream))


def _launch_of(
    r: Runtime, function: int, grid: Dim3, block: Dim3, table: int, shared: int
) -> Launch:
    context, kernel = r.device.context, r.kernel(function)
    context.check()
    is_handmade = bool(context.call and context.call.name.startswith("cuda"))
    args = argument_table.read(r, kernel, table, is_handmade)
    (shared,) = struct.unpack("<i", struct.pack("<Q", shared)[:4])
    return Launch(kernel, grid, block, args, shared, call=context.call)


@runtime("cudaFuncGetAttributes")
def attributes(r: Runtime, out: Word, function: Word) -> None:
    facts = r.device.kernels.facts(r.kernel(function))
    r.give_bytes(out, headers.packed("cudaFuncAttributes", facts))


@runtime("cudaFuncSetAttribute")
def set_attribute(r: Runtime, function: Word, attribute: Int, value: Int) -> None:
    name = headers.name_in("cudaFuncAttribute", attribute) or ""
    r.device.kernels.set_attribute(
        r.kernel(function), name.removeprefix("cudaFuncAttribute"), value
    )


@runtime("cudaFuncSetCacheConfig")
def set_cache(r: Runtime, function: Word, preference: Int) -> None:
    r.kernel(function)
    require_choice(preference, 4)


@runtime("cudaFuncSetSharedMemConfig")
def set_banks(r: Runtime, function: Word, preference: Int) -> None:
    r.kernel(function)
    require_choice(preference, 3)


@runtime(
    "cudaOccupancyMaxActiveBlocksPerMultiprocessor",
    "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
)
def active_blocks(
    r: Runtime, out: Word, function: Word, threads: Int, shared: Word, flags: Flags = 0
) -> None:
    require_flags(flags, 1)
    blocks = r.device.kernels.resident_blocks(r.kernel(function), threads, shared)
    r.give(out, "i", blocks // r.device.context.card.multiprocessors)


@runtime("cudaOccupancyAvailableDynamicSMemPerBlock")
def available_shared(r: Runtime, out: Word, function: Word, blocks: Int, threads: Int) -> None:
    r.give(out, "Q", r.device.kernels.available_dynamic_bytes(r.kernel(function), blocks, threads))
