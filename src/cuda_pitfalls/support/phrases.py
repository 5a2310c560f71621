"""Pieces of the sentences that learners read."""


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def sentences(*parts: str) -> str:
    """Those that are not empty."""
    return " ".join(filter(None, parts))
