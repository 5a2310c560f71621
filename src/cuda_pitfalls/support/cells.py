"""Where a notebook's cell has its magic."""


def magic_first(lines: list[str]) -> list[str]:
    """IPython refuses the magic after a comment or with no text, and the old version would stay."""
    for number, line in enumerate(lines):
        if line.split()[:1] in (["%%fix"], ["%%cuda"]):
            return [f"{line.strip()}\n", *["\n"] * number, *(lines[number + 1 :] or ["\n"])]
        if line.strip() and not line.lstrip().startswith(("# ", "//")):
            break
    return lines
