"""What the simulated card says of itself.

Whatever `Card` does not hold was read from a real H100, with the features that the simulator lacks.
Whatever would identify one machine is zero.
"""

from collections.abc import Mapping
from functools import cache

from cuda_pitfalls.compiler.doubts import MAX_SHARED_BYTES
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.plan import WARP_SIZE

Property = int | str | tuple[int, ...] | bytes

_K, _M = 2**10, 2**20

# To ask this card for cudaLimitDevRuntimeSyncDepth is cudaErrorUnsupportedLimit.
DEFAULT_LIMITS = {
    "cudaLimitStackSize": _K,
    "cudaLimitPrintfFifoSize": 8448 * _K,
    "cudaLimitMallocHeapSize": 8 * _M,
    "cudaLimitDevRuntimePendingLaunchCount": 2 * _K,
    "cudaLimitMaxL2FetchGranularity": 64,
    "cudaLimitPersistingL2CacheSize": 9600 * _K,
}

# A fact is named "field", if its attribute is the same word with a capital, or "field Attribute".
# A dash stands for either where there is none. A field of several values lists an ending for each:
# "maxGridSize MaxGridDim X Y Z".
_FIXED: dict[str, Property] = {
    "warpSize": WARP_SIZE,
    "maxThreadsPerBlock": 1024,
    "maxThreadsDim MaxBlockDim X Y Z": (1024, 1024, 64),
    "maxGridSize MaxGridDim X Y Z": (2**31 - 1, 65535, 65535),
    "regsPerBlock MaxRegistersPerBlock": 64 * _K,
    "regsPerMultiprocessor MaxRegistersPerMultiprocessor": 64 * _K,
    "asyncEngineCount": 3,
    "- ClockRate": 1_980_000,
    "- SingleToDoublePrecisionPerfRatio": 2,
    # Memory
    "totalGlobalMem -": 85_017_493_504,
    "totalConstMem TotalConstantMemory": 64 * _K,
    "sharedMemPerBlock MaxSharedMemoryPerBlock": MAX_SHARED_BYTES,
    "memPitch MaxPitch": 2**31 - 1,
    "memoryBusWidth GlobalMemoryBusWidth": 5120,
    "- MemoryClockRate": 2_619_000,
    "l2CacheSize": 50 * _M,
    "persistingL2CacheMaxSize MaxPersistingL2CacheSize": 32_000 * _K,
    "accessPolicyMaxWindowSize MaxAccessPolicyWindowSize": 128 * _M,
    "- MemSyncDomainCount": 4,
    "memoryPoolSupportedHandleTypes": 9,
    "gpuDirectRDMAFlushWritesOptions GPUDirectRDMAFlushWritesOptions": 1,
    "gpuDirectRDMAWritesOrdering GPUDirectRDMAWritesOrdering": 100,
    "deviceNumaId NumaId": -1,
    # Textures and surfaces
    "textureAlignment": 512,
    "texturePitchAlignment": 32,
    "maxTexture1D MaxTexture1DWidth": 128 * _K,
    "maxTexture1DMipmap MaxTexture1DMipmappedWidth": 32 * _K,
    "maxTexture1DLayered MaxTexture1DLayered Width Layers": (32 * _K, 2048),
    "- MaxTexture1DLinearWidth": 256 * _M,
    "maxTexture2D MaxTexture2D Width Height": (128 * _K, 64 * _K),
    "maxTexture2DMipmap MaxTexture2DMipmapped Width Height": (32 * _K, 32 * _K),
    "maxTexture2DLinear MaxTexture2DLinear Width Height Pitch": (128 * _K, 65_000, 2_097_120),
    "maxTexture2DGather MaxTexture2DGather Width Height": (32 * _K, 32 * _K),
    "maxTexture2DLayered MaxTexture2DLayered Width Height Layers": (32 * _K, 32 * _K, 2048),
    "maxTexture3D MaxTexture3D Width Height Depth": (16 * _K, 16 * _K, 16 * _K),
    "maxTexture3DAlt MaxTexture3D WidthAlt HeightAlt DepthAlt": (8 * _K, 8 * _K, 32 * _K),
    "maxTextureCubemap MaxTextureCubemapWidth": 32 * _K,
    "maxTextureCubemapLayered MaxTextureCubemapLayered Width Layers": (32 * _K, 2046),
    "surfaceAlignment": 512,
    "maxSurface1D MaxSurface1DWidth": 32 * _K,
    "maxSurface1DLayered MaxSurface1DLayered Width Layers": (32 * _K, 2048),
    "maxSurface2D MaxSurface2D Width Height": (128 * _K, 64 * _K),
    "maxSurface2DLayered MaxSurface2DLayered Width Height Layers": (32 * _K, 32 * _K, 2048),
    "maxSurface3D MaxSurface3D Width Height Depth": (16 * _K, 16 * _K, 16 * _K),
    "maxSurfaceCubemap MaxSurfaceCubemapWidth": 32 * _K,
    "maxSurfaceCubemapLayered MaxSurfaceCubemapLayered Width Layers": (32 * _K, 2046),
    # Identity
    "uuid -": bytes(16),
    "luid -": bytes(8),
}

_ONES = """
    canMapHostMemory, canUseHostPointerForRegisteredMem, clusterLaunch, computePreemptionSupported,
    concurrentKernels, concurrentManagedAccess, cooperativeLaunch,
    deferredMappingCudaArraySupported, ECCEnabled EccEnabled, globalL1CacheSupported,
    gpuDirectRDMASupported GPUDirectRDMASupported, hostRegisterReadOnlySupported,
    hostRegisterSupported, ipcEventSupported IpcEventSupport, localL1CacheSupported, managedMemory,
    memoryPoolsSupported, sparseCudaArraySupported, streamPrioritiesSupported,
    timelineSemaphoreInteropSupported, unifiedAddressing, unifiedFunctionPointers -,
    - GpuOverlap, - HostMemoryPoolsSupported, - HostNumaMemoryPoolsSupported
"""

_ZEROS = """
    deviceNumaConfig NumaConfig, directManagedMemAccessFromHost, hostNativeAtomicSupported,
    hostNumaId, hostNumaMultinodeIpcSupported, integrated, isMultiGpuBoard, mpsEnabled,
    multiGpuBoardGroupID, pageableMemoryAccess, pageableMemoryAccessUsesHostPageTables, tccDriver,
    - CanFlushRemoteWrites, - ComputeMode, - D3D12CigSupported, - KernelExecTimeout,
    - OnlyPartialHostNativeAtomicSupported, - VulkanCigSupported,
    gpuPciDeviceID GpuPciDeviceId, gpuPciSubsystemID GpuPciSubsystemId, luidDeviceNodeMask -,
    pciBusID PciBusId, pciDeviceID PciDeviceId, pciDomainID PciDomainId
"""


@cache
def properties(card: Card) -> Mapping[str, Property]:
    """By the names of the fields of CUDA 13's cudaDeviceProp."""
    fields = {names.split()[0]: value for names, value in _facts(card).items()}
    del fields["-"]
    return fields


def attribute(card: Card, name: str) -> int | None:
    """By a name in cudaDeviceAttr, without its `cudaDevAttr`. None if it is unknown."""
    return attributes(card).get(name)


@cache
def attributes(card: Card) -> dict[str, int]:
    found: dict[str, int] = {}
    for names, value in _facts(card).items():
        field, *words = names.split()
        name, *endings = words or [field[0].upper() + field[1:]]
        if isinstance(value, tuple):
            found |= {name + end: size for end, size in zip(endings, value, strict=True)}
        elif isinstance(value, int) and name != "-":
            found[name] = value
    return found


def _facts(card: Card) -> dict[str, Property]:
    shared, reserved = card.shared_bytes_per_multiprocessor, card.reserved_shared_bytes
    return {
        "name -": f"Simulated {card.name}",
        "major ComputeCapabilityMajor": card.architecture // 10,
        "minor ComputeCapabilityMinor": card.architecture % 10,
        "multiProcessorCount": card.multiprocessors,
        "maxThreadsPerMultiProcessor": card.threads_per_multiprocessor,
        "maxBlocksPerMultiProcessor MaxBlocksPerMultiprocessor": card.blocks_per_multiprocessor,
        "sharedMemPerMultiprocessor MaxSharedMemoryPerMultiprocessor": shared,
        "sharedMemPerBlockOptin MaxSharedMemoryPerBlockOptin": card.most_shared_bytes,
        "reservedSharedMemPerBlock ReservedSharedMemoryPerBlock": reserved,
        **_FIXED,
        **dict.fromkeys(_ONES.split(","), 1),
        **dict.fromkeys(_ZEROS.split(","), 0),
    }
