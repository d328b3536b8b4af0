"""Reads a target's file in the caller's process, because a query takes its text and never a path."""

from pathlib import Path

from viewer.errors import ViewerError
from viewer.queries.findings import NamedTarget, runtime_names
from viewer.sources.text import decode_text

_LARGEST_FILE = 1 << 20


def target_of(text: str | None) -> NamedTarget | None:
    """Return the target's name and, for a file, its text. A runtime wins over a file of the same name."""
    if text is None:
        return None
    if text.partition("==")[0].strip().lower() in runtime_names():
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
    # TOML is UTF-8, but Windows tools also save it in other encodings.
    return path.name, decode_text(content)
