"""The name under which an answer is saved."""

import re
from urllib.parse import quote

_LONGEST_FILE_NAME = 120


def attachment(stem: str, suffix: str, fallback: str) -> str:
    """A Content-Disposition. The stem may be any text from a model."""
    name = (re.sub(r"[^\w.-]+", "_", stem[-_LONGEST_FILE_NAME:]).strip("._-") or fallback) + suffix
    plain = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
    return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}"
