"""An unnamed namespace gets another name in each compilation, and so does all that is in it."""

import re

# A length, and then as many characters.
_START = re.compile(r"_(?<=(\d\d)_)(GLOBAL__N__|INTERNAL_)")
_STATIC = re.compile(r"__nv_static_(\d+)_")


def respelled(text: str, like: dict[str, str]) -> str:
    """`text`, with its unnamed namespaces spelled as another compilation's `spellings` are."""
    text = without_static_prefix(text)
    for kind, spelling in spellings(text).items():
        text = text.replace(spelling, like.get(kind, spelling))
    return text


def without_static_prefix(text: str) -> str:
    """Relocatable code puts the compilation's name before each static kernel and variable."""
    found = _STATIC.search(text)
    return (
        text.replace(text[found.start() : found.end() + int(found[1]) + 1], "") if found else text
    )


def spellings(text: str) -> dict[str, str]:
    return {
        found[2]: text[found.start(1) : found.start() + int(found[1])]
        for found in _START.finditer(text)
    }
