"""Decode the bytes of a text file, whichever encoding a text editor saved it in."""

from __future__ import annotations

import re
from contextlib import suppress

# Without a byte order mark, charset-normalizer often guesses the wrong order. Our files start with
# ASCII characters, so the place of the zero bytes gives the order.
_WIDE_STARTS = {
    "utf_32": re.compile(rb"\xff\xfe\0\0|\0\0\xfe\xff"),
    "utf_16": re.compile(rb"\xff\xfe|\xfe\xff"),
    "utf_16_le": re.compile(rb"[\t-\xff]\0[\t-\xff]\0"),
    "utf_16_be": re.compile(rb"\0[\t-\xff]\0[\t-\xff]"),
}


def wide_encoding(data: bytes) -> str | None:
    """Return the UTF-16 or UTF-32 encoding that the first bytes show, or None if they show neither."""
    return next((encoding for encoding, start in _WIDE_STARTS.items() if start.match(data)), None)


def decode_text(data: bytes) -> str:
    """Decode UTF-8, UTF-16, UTF-32 or Windows-1252 ("ANSI") text, without its byte order mark.

    This function never fails. Bytes that fit no encoding become U+FFFD, and the caller's parser
    reports what is wrong with the text.
    """
    if (wide := wide_encoding(data)) is None:
        # Valid UTF-8 is never left to a guess, and this usual case needs no import.
        with suppress(UnicodeDecodeError):
            return data.decode().lstrip("\ufeff")
    from charset_normalizer import from_bytes

    # With more candidates, short Windows-1252 files are misread. Our files are lists of names and
    # numbers, so the threshold accepts text that does not look like prose.
    candidates = [wide] if wide else ["utf_8", "cp1252"]
    match = from_bytes(data, cp_isolation=candidates, threshold=1e9, preemptive_behaviour=False).best()
    return (data.decode(candidates[-1], "replace") if match is None else str(match)).lstrip("\ufeff")
