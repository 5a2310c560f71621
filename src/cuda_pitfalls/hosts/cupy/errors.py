"""CUDA's errors, as the exceptions that CuPy makes of them."""

from cuda_pitfalls.hosts.cupy.api import link

NOT_FOUND = "cudaErrorSymbolNotFound"

# The number, the driver's name less its prefix, and the text.
_KNOWN = {
    "cudaErrorInvalidValue": (1, "INVALID_VALUE", "invalid argument"),
    "cudaErrorMemoryAllocation": (2, "OUT_OF_MEMORY", "out of memory"),
    "cudaErrorInvalidMemcpyDirection": (21, "INVALID_VALUE", "invalid copy direction for memcpy"),
    "cudaErrorInvalidDevice": (101, "INVALID_DEVICE", "invalid device ordinal"),
    "cudaErrorInvalidResourceHandle": (400, "INVALID_HANDLE", "invalid resource handle"),
    NOT_FOUND: (500, "NOT_FOUND", "named symbol not found"),
    "cudaErrorNotReady": (600, "NOT_READY", "device not ready"),
    "cudaErrorIllegalAddress": (700, "ILLEGAL_ADDRESS", "an illegal memory access was encountered"),
    "cudaErrorLaunchOutOfResources": (
        701,
        "LAUNCH_OUT_OF_RESOURCES",
        "too many resources requested for launch",
    ),
    "cudaErrorLaunchTimeout": (702, "LAUNCH_TIMEOUT", "the launch timed out and was terminated"),
    "cudaErrorAssert": (710, "ASSERT", "device-side assert triggered"),
    "cudaErrorMisalignedAddress": (716, "MISALIGNED_ADDRESS", "misaligned address"),
    "cudaErrorInvalidAddressSpace": (
        717,
        "INVALID_ADDRESS_SPACE",
        "operation not supported on global/shared address space",
    ),
    "cudaErrorLaunchFailure": (719, "LAUNCH_FAILED", "unspecified launch failure"),
    "cudaErrorCooperativeLaunchTooLarge": (
        720,
        "COOPERATIVE_LAUNCH_TOO_LARGE",
        "too many blocks in cooperative launch",
    ),
}


def exception_for(error: str, is_drivers: bool, why: str = "") -> Exception:
    status, name, text = _KNOWN.get(error, (999, "UNKNOWN", "unknown error"))
    if is_drivers:
        made: Exception = link.CUDADriverError(status, f"CUDA_ERROR_{name}: {text}")
    else:
        made = link.CUDARuntimeError(status, f"{error}: {text}")
    if why:
        made.add_note(f"That is because {why}.")
    return made
