"""The device's limits and preferences."""

from cuda_pitfalls.device import properties
from cuda_pitfalls.device.context import Context
from cuda_pitfalls.device.failures import ConditionError, require, require_flags
from cuda_pitfalls.support.rounding import round_up

STACK, PRINTF, HEAP = "cudaLimitStackSize", "cudaLimitPrintfFifoSize", "cudaLimitMallocHeapSize"

_MAP_HOST, _SCHEDULES = 8, (0, 1, 2, 4)
# A limit is raised to its least, and then to a multiple of its grain. Past its most it is refused.
_RULES = {
    STACK: (0, 16, 512 * 1024),
    PRINTF: (512 * 1024, 256, 2**63),
    HEAP: (4 * 2**20, 64 * 1024, 2**63),
    "cudaLimitDevRuntimePendingLaunchCount": (32, 1, 2**63),
    "cudaLimitMaxL2FetchGranularity": (0, 1, 128),
    "cudaLimitPersistingL2CacheSize": (0, 1, 2**63),
}


def require_device(number: int) -> None:
    """There is one. To ask for another is no mistake."""
    if number != 0:
        raise ConditionError("cudaErrorInvalidDevice")


def require_choice(value: int, count: int) -> None:
    require(0 <= value < count, f"got {value}, which is none of its choices")


class Settings:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.limits = dict(properties.DEFAULT_LIMITS)
        self.in_use: set[str] = set()  # limits that a kernel has needed, which are then fixed
        self.flags, self.cache_preference = _MAP_HOST, 0

    def limit(self, name: str | None) -> int:
        self._context.check()
        require(name, "got a limit that there is not")
        if name not in self.limits:
            raise ConditionError("cudaErrorUnsupportedLimit")
        return self.limits[name]

    def set_limit(self, name: str | None, value: int) -> None:
        old, context = self.limit(name), self._context
        assert name
        least, grain, most = _RULES[name]
        require(value <= most, f"got {value:,} for {name}, and the most is {most:,}")
        require(name not in self.in_use, f"must come before the first kernel that {name} is for")
        self.limits[name] = round_up(max(value, least), grain)
        if name == STACK and self.limits[name] != old:
            context.wait(context.order.everything())

    def set_flags(self, flags: int) -> None:
        require_flags(flags, 0xFF)
        require(flags & 7 in _SCHEDULES, "got more than one way of scheduling")
        self.flags = flags | _MAP_HOST

    def prefer_cache(self, preference: int) -> None:
        self._context.check()
        require_choice(preference, 4)
        self.cache_preference = preference
