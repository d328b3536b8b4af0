"""Writing a command's result."""

import sys
from pathlib import Path

from viewer.errors import ViewerError


def print_json(content: bytes) -> None:
    """JSON is UTF-8 whatever the terminal's encoding."""
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.write(b"\n")
    sys.stdout.buffer.flush()


def print_text(text: str) -> None:
    encoding = sys.stdout.encoding
    print(text.rstrip("\n").encode(encoding, "replace").decode(encoding), flush=True)


def write_file(path: Path, content: bytes) -> None:
    """The file is complete or as it was."""
    from viewer.scratch import partial_file

    try:
        destination = path.resolve()
        with partial_file(destination) as partial:
            partial.write_bytes(content)
            partial.replace(destination)
    except OSError as error:
        message = f"{path} cannot be written: {error.strerror}. Choose another place with -o."
        raise ViewerError("cannot_write", message) from None
