"""Whole numbers, rounded up."""


def divide_up(size: int, unit: int) -> int:
    return -(-size // unit)


def round_up(size: int, unit: int) -> int:
    return size + -size % unit
