"""Small random changes to bytes and to text."""

from collections.abc import Sequence
from random import Random

_EDGES = (b"\0", b"\1", b"\x7f", b"\x80", b"\xff", b"\xff" * 9 + b"\1", b"\x80" * 10)
_CHARACTERS = "\0\t\n\r \"%&'*,-./:<=>?@[\\]~#09eé×İß\u2028\ufeff\ud800\udfff😀"
LONGEST = 1 << 15


def changed_bytes(data: bytes, draw: Random) -> bytes:
    start = draw.randint(0, len(data))
    stop = start + draw.choice((0, 1, 1, 1, 2, 8, len(data)))
    copied = data[draw.randint(0, len(data)) :][: draw.randint(1, 32)]
    return data[:start] + draw.choice((b"", draw.randbytes(1), draw.choice(_EDGES), copied)) + data[stop:]


def changed_text(text: str, draw: Random, words: Sequence[str]) -> str:
    """Mutate text at random.

    Sometimes a range is repeated thousands of times, to expose a regular expression that backtracks.
    """
    for _ in range(draw.choice((1, 1, 2, 4, 8))):
        start = draw.randint(0, len(text))
        stop = start + draw.choice((0, 0, 0, 1, 4, 30))
        copied = text[draw.randint(0, len(text)) :][: draw.randint(1, 12)]
        piece = draw.choice(("", copied, draw.choice(_CHARACTERS), draw.choice(words), draw.choice(words)))
        times = draw.randint(2, LONGEST // (len(piece) + 1)) if draw.random() < 0.004 else 1
        text = text[:start] + piece * times + text[stop:]
    return text


def as_text(data: bytes) -> str:
    """Decode bytes as text. A lone surrogate is kept, because a JavaScript string can hold one."""
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeError:
        return data.decode(errors="replace")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
