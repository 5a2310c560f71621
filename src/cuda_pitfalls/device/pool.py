"""The default pool of stream-ordered memory, as far as a program can ask about it."""

from cuda_pitfalls.device.failures import require
from cuda_pitfalls.support.rounding import round_up

THRESHOLD, RESERVED, MOST_RESERVED, USED, MOST_USED = range(4, 9)  # as cudaMemPoolAttr has them
_GRAIN = 32 * 2**20


class Pool:
    def __init__(self) -> None:
        self._values = dict.fromkeys(range(1, THRESHOLD), 1) | dict.fromkeys(range(THRESHOLD, 9), 0)

    def attribute(self, number: int) -> int:
        require(number in self._values, f"got the attribute {number}, which there is not")
        return self._values[number]

    def set_attribute(self, number: int, value: int) -> None:
        self.attribute(number)
        is_allowed = number <= THRESHOLD or (number in (MOST_RESERVED, MOST_USED) and not value)
        require(is_allowed, "got an attribute that can only be read, or reset to 0")
        self._values[number] = value

    def use(self, size: int) -> None:
        """A negative size gives memory back."""
        values = self._values
        values[USED] += size
        values[RESERVED] = max(round_up(values[USED], _GRAIN), values[RESERVED])
        values[MOST_USED] = max(values[MOST_USED], values[USED])
        values[MOST_RESERVED] = max(values[MOST_RESERVED], values[RESERVED])
        self.trim(values[THRESHOLD])

    def trim(self, kept: int) -> None:
        needed = round_up(max(self._values[USED], kept), _GRAIN)
        self._values[RESERVED] = min(self._values[RESERVED], needed)
