"""Escapes text from a model, so that it cannot control a terminal."""


def terminal_text(text: str) -> str:
    """Spell out each character that does not print, line breaks included."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
