"""Escape text from a model, so that it cannot control a terminal."""


def terminal_text(text: str) -> str:
    """Replace each unprintable character, including line breaks, with its escape sequence."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
