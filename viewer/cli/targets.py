"""The value of `--target`."""

import codecs
from pathlib import Path

from viewer.errors import ViewerError

_LARGEST_FILE = 1 << 20


def target_of(text: str | None) -> tuple[str, str | None] | None:
    """A runtime's name wins over a file or folder of that name."""
    if text is None:
        return None
    if text.partition("==")[0].strip().lower() in ("onnxruntime", "openvino"):
        return text, None
    try:
        path = Path(text).expanduser()
        if path.suffix.lower() != ".toml" and (path.is_dir() or not path.exists()):
            return text, None
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", error)
        raise ViewerError("usage", f"The target {text} cannot be read: {cause}. Check the path.") from None
    if len(content) > _LARGEST_FILE:
        raise ViewerError("usage", f"{path.name} is too large to be a target. Name a TOML file.")
    return path.name, _decoded(content)


def _decoded(content: bytes) -> str:
    """TOML is UTF-8, but Windows tools save it in other ways too."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    try:
        return content.decode()
    except UnicodeError:
        return content.decode("cp1252", errors="replace")
