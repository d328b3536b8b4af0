"""The access token of a server that was given none."""

import os
import secrets
from pathlib import Path


def kept_token(folder: Path) -> str:
    """Makes it on first use. Call this within a writing transaction, so that processes agree."""
    descriptor = os.open(folder / "token", os.O_RDWR | os.O_CREAT, 0o600)
    with os.fdopen(descriptor, "r+", encoding="utf-8") as file:
        if not (token := file.read().strip()):
            token = secrets.token_hex(24)
            file.write(token + "\n")
    return token
