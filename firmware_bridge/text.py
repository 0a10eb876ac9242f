"""Makes text from devices and files safe to show."""


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out so that a terminal does not obey them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
