"""An unnamed namespace gets another name in each compilation, and so does all that is in it."""

import re

# A length, and then as many characters.
_START = re.compile(r"(\d\d)(_GLOBAL__N__|_INTERNAL_)")


def respelled(text: str, like: str) -> str:
    """`text`, with the names that its unnamed namespaces have in `like`."""
    theirs = _spellings(like)
    for kind, spelling in _spellings(text).items():
        text = text.replace(spelling, theirs.get(kind, spelling))
    return text


def _spellings(text: str) -> dict[str, str]:
    return {
        found[2]: text[found.start() : found.start(2) + int(found[1])]
        for found in _START.finditer(text)
    }
