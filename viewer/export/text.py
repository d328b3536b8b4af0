"""Escapes a model's text for XML and DOT."""

import re

_UNWRITABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def writable(text: str) -> str:
    """Escape, as Python does, the characters that XML cannot hold or that are invisible."""
    return text if text.isprintable() else _UNWRITABLE.sub(lambda found: repr(found[0])[1:-1], text)
