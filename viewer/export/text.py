"""A model's text, made fit for XML and DOT."""

import re

_UNWRITABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def writable(text: str) -> str:
    """Characters that XML cannot hold, or that would not show, are spelled out as in Python."""
    return text if text.isprintable() else _UNWRITABLE.sub(lambda found: repr(found[0])[1:-1], text)
